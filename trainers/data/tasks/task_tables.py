"""Opens the files of a split as tables, with labels or without. Needs no torch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import Columns, Row, Table, Wanted, cell_text, find_columns
from sb.trainers.data.readers.opening import decoded, decompressed, lines, reading, uncompressed_name
from sb.trainers.data.readers.tables import SUFFIXES, open_table
from sb.trainers.data.tasks.labels import class_key, label_text
from sb.trainers.data.tasks.split_names import CLASS_NAMES, labels_file

# A split is held in memory. MNLI with its parses has a tenth of each.
MAX_BYTES = 4 << 30
MAX_ROWS = 4_000_000


def labelled_tables(task: Task, files: Sequence[Path], wary: bool = True) -> Iterator[Table]:
    """Their rows hold the texts and then the label. Each must be read before the next is asked for."""
    with reading(files[0]):
        if sum(path.stat().st_size for path in files) > MAX_BYTES:
            raise InputError(f"{files[0]} is larger than the limit of {MAX_BYTES >> 30} GB for a split.")
    count = size = 0

    def limited(rows: Iterator[Row]) -> Iterator[Row]:
        nonlocal count, size
        for count, row in enumerate(rows, count + 1):  # noqa: B020
            size += len(row[1][0]) if isinstance(row[1][0], str) else 0  # a compressed file says little of its size
            if count > MAX_ROWS or size > MAX_BYTES:
                raise InputError(f"{files[0]} is past the limit for a split: {MAX_ROWS:,} rows, {MAX_BYTES >> 30} GB.")
            yield row

    for path in files:
        if labels := labels_file(path):
            table = _joined(task, path, labels)
            yield replace(table, rows=limited(table.rows))
            continue
        with open_table(path, Wanted([*task.texts, task.label_columns], task.bare_columns, wary=wary)) as table:
            yield replace(table, rows=limited(table.rows))


def unlabelled_rows(
    task: Task, files: Sequence[Path], others: Columns = (), names: Sequence[str] = ()
) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """The texts of every row, even an empty one, and its cells in the other columns.

    `names` are those of the columns of a file with no header.
    """
    count, is_empty = len(task.texts), True
    for path in files:
        if count == 1 and not others and labels_file(path):
            rows = _column(path, task.texts[0])
            yield from (((cell_text(cells[0]),), []) for _, cells in rows)
            is_empty = False
            continue
        wanted = Wanted([*task.texts, *others], names or _trained_names(task, path), keep_empty=True)
        with open_table(path, wanted) as table:
            for number, cells in table.rows:
                try:
                    texts = tuple("" if cell is None else cell_text(cell) for cell in cells[:count])
                except InputError as error:
                    raise table.error(number, error) from None
                is_empty = False
                yield texts, cells[count:]
    if is_empty:
        raise InputError(f"{files[0]} has no rows.")


def _trained_names(task: Task, path: Path) -> Sequence[str]:
    """Those of the task's own files with no header, if this one begins as they do: a header has no label."""
    if not task.bare_columns:
        return ()
    try:
        with open_table(path, Wanted([*task.texts, task.label_columns], task.bare_columns)) as table:
            labels = [class_key(label_text(cells[-1])) for _, cells in islice(table.rows, 20)]
    except InputError:
        return ()
    known = {*map(class_key, task.labels), "-1"}
    takes_numbers = not (task.own and task.labels)
    fits = [label in known or (takes_numbers and label.lstrip("-")[:1].isdigit()) for label in labels]
    return task.bare_columns if 2 * sum(fits) > len(fits) and fits[0] else ()


def _joined(task: Task, texts: Path, labels: Path) -> Table:
    def rows() -> Iterator[Row]:
        for text, label in zip_longest(_column(texts, *task.texts), _column(labels, task.label_columns)):
            if text is None or label is None:
                longer, shorter, number = (labels, texts, label[0]) if text is None else (texts, labels, text[0])
                raise InputError(f"{longer}, line {number}: {shorter.name} has ended, with fewer rows.")
            yield text[0], text[1] + label[1]

    for name in ("id", "idx", "index", "uid"):
        for (number, ours), (_, theirs) in zip(_ids(texts, name), _ids(labels, name), strict=False):
            if ours != theirs:
                cause = f"the {name} is {ours[0]!r:.40}, and in {labels.name} {theirs[0]!r:.40}"
                raise InputError(f"{texts}, line {number}: {cause}. Give both files the same order.")
    return Table(f"{texts} with {labels.name}", rows(), class_names=_class_names(texts.parent / CLASS_NAMES))


def _ids(path: Path, name: str) -> Iterator[Row]:
    """Nothing, if it has no such column."""
    with suppress(InputError), open_table(path, Wanted([(name,)])) as table:
        yield from ((number, [str(cell).strip()]) for number, (cell,) in table.rows)


def _column(path: Path, *columns: Sequence[str]) -> Iterator[Row]:
    """A table's columns, or else the lines of a plain text file, in which a quote or a tab is part of the text."""
    suffix = uncompressed_name(path.name).suffix
    if len(columns) > 1 or (suffix in SUFFIXES and suffix != ".txt"):
        with open_table(path, Wanted(columns, keep_empty=True, advice="")) as table:
            yield from table.rows
        return
    with reading(path), path.open("rb") as file:
        last = 0
        for number, line in enumerate(lines(decoded(decompressed(file, path.name)), path), 1):
            if number == 1 and find_columns([line], columns) == [0]:
                last = 1
            elif not line.isspace():  # blank lines count, but for those at the end
                yield from ((blank, [""]) for blank in range(last + 1, number))
                yield (last := number), [line]


def _class_names(path: Path) -> list[str] | None:
    if not path.is_file():
        return None
    pairs = [cells[0].split(None, 1) for _, cells in _column(path, ()) if cells[0]]
    names = {pair[0]: pair[-1].strip() for pair in pairs}
    if names.keys() != set(map(str, range(len(pairs)))):
        raise InputError(f"{path} must have a line for each class: its number, from 0, and its name.")
    return [names[str(index)] for index in range(len(names))]
