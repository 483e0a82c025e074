"""Opens the files of a split as tables, with labels or without. Needs no torch."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import Columns, Row, Table, Wanted, cell_text, find_columns
from sb.trainers.data.readers.opening import decoded, decompressed, lines, reading, uncompressed_name
from sb.trainers.data.readers.tables import SUFFIXES, open_table
from sb.trainers.data.tasks.labels import class_key, label_text
from sb.trainers.data.tasks.split_names import CLASS_LISTS, CLASS_NAMES, CLASS_NUMBERS, LABEL_LIST, labels_file

# A split is held in memory. MNLI with its parses has a tenth of each.
MAX_BYTES = 4 << 30
MAX_ROWS = 4_000_000
LOOKED_AT = 1000  # rows, which show whether a split has labels, and in what form
_USUAL_COLUMNS = ("question", "context", "answers", "answer", "tokens", "tags", "options", "choices")


class Limit:
    """Counts the rows of one split."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.path, self.count, self.size = files[0], 0, 0
        with reading(self.path):
            if sum(path.stat().st_size for path in files) > MAX_BYTES:
                raise InputError(f"{self.path} is larger than the limit of {MAX_BYTES >> 30} GB for a split.")

    def rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self.count += 1
            first = row[1][0]
            for cell in first.values() if isinstance(first, dict) else (first,):
                if isinstance(cell, (str, list)):  # a compressed file says little of its size
                    self.size += len(cell)
            if self.count > MAX_ROWS or self.size > MAX_BYTES:
                raise InputError(f"{self.path} is past the limit for a split: {MAX_ROWS:,} rows, {MAX_BYTES >> 30} GB.")
            yield row


def labelled_tables(task: Task, files: Sequence[Path], wary: bool = True) -> Iterator[Table]:
    """Their rows hold the texts and then the label. Each must be read before the next is asked for."""
    limit, count = Limit(files), len(task.texts)
    labels = [(name,) for name in task.label_columns] if task.has_flag_columns else [task.label_columns]
    wanted = Wanted(
        [*_text_columns(task), *labels], task.bare_columns, wary=wary, may_lack_last=task.own and len(labels) == 1
    )
    for path in files:
        if beside := labels_file(path):
            table = _joined(task, path, beside)
            yield replace(table, rows=limit.rows(table.rows))
            continue
        with open_table(path, wanted) as table:
            rows = _marked(task, table)
            if task.has_flag_columns:
                rows = ((number, [*cells[:count], cells[count:]]) for number, cells in rows)
            yield replace(table, rows=limit.rows(rows))


@contextmanager
def record_table(task: Task, path: Path, names: Sequence[str] = (), keep_empty: bool = False) -> Iterator[Table]:
    """Each row's one cell is a dict of all its columns."""
    hints = [*task.texts, task.label_columns, *((name,) for name in _USUAL_COLUMNS)]
    with open_table(path, Wanted(hints, names or task.bare_columns, keep_empty, as_records=True)) as table:
        if path.suffix == ".jsonl" and (beside := labels_file(path)) and beside.name.endswith(LABEL_LIST):
            rows = _side_by_side(table.rows, _column(beside, ()), path, beside)
            table = replace(table, rows=((number, [record | {"label": label}]) for number, (record, label) in rows))
        yield table


def _text_columns(task: Task) -> Columns:
    return [*task.texts, *((name,) for name in task.marks)]


def _marked(task: Task, table: Table) -> Iterator[Row]:
    """The rows without their columns of `marks`, whose words are put between asterisks."""
    if not task.marks:
        yield from table.rows
        return
    for number, cells in table.rows:
        try:
            yield number, [*with_marks(task, cells), *cells[len(task.texts) + len(task.marks) :]]
        except InputError as error:
            raise table.error(number, error) from None


def with_marks(task: Task, cells: Sequence[Any]) -> list[str]:
    """`cells` are the texts, and then the start and the end of a word in each."""
    bounds, texts = cells[len(task.texts) :], []
    for text, start, end in zip(cells[: len(task.texts)], bounds[::2], bounds[1::2], strict=False):
        if not (str(start).isdecimal() and str(end).isdecimal() and int(start) < int(end) <= len(str(text))):
            raise InputError(f"no word of the text runs from {start!r:.20} to {end!r:.20}.")
        texts.append(f"{text[: int(start)]}* {text[int(start) : int(end)]} *{text[int(end) :]}")
    return texts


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
        wanted = Wanted([*_text_columns(task), *others], names or _trained_names(task, path), keep_empty=True)
        with open_table(path, wanted) as table:
            for number, cells in _marked(task, table):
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


def _side_by_side(rows: Iterator[Row], others: Iterator[Row], texts: Path, labels: Path) -> Iterator[Row]:
    for text, label in zip_longest(rows, others):
        if text is None or label is None:
            longer, shorter, number = (labels, texts, label[0]) if text is None else (texts, labels, text[0])
            raise InputError(f"{longer}, line {number}: {shorter.name} has ended, with fewer rows.")
        yield text[0], text[1] + label[1]


def _joined(task: Task, texts: Path, labels: Path) -> Table:
    rows = _side_by_side(_column(texts, *task.texts), _column(labels, task.label_columns), texts, labels)
    for name in ("id", "idx", "index", "uid"):  # the labels' file is the smaller, and mostly has none
        for (_, theirs), (number, ours) in zip(_ids(labels, name), _ids(texts, name), strict=False):
            if ours != theirs:
                cause = f"the {name} is {ours[0]!r:.40}, and in {labels.name} {theirs[0]!r:.40}"
                raise InputError(f"{texts}, line {number}: {cause}. Give both files the same order.")
    return Table(f"{texts} with {labels.name}", rows, class_names=_class_names(texts.parent / CLASS_NAMES))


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


def listed_classes(folder: Path) -> list[str] | None:
    """What the numbers mean in a file that has several labels or tags to a row, if a list lies beside it."""
    for name in CLASS_LISTS:
        if (path := folder / name).is_file():
            return _read_list(path, path.stat().st_mtime_ns)
    return None


@lru_cache(4)
def _read_list(path: Path, changed: int) -> list[str] | None:
    if path.name == CLASS_NAMES:
        return _class_names(path)
    if path.name == CLASS_NUMBERS:
        with reading(path):
            numbers = dict(json.loads(path.read_bytes()))
            if sorted(map(str, numbers.values())) != sorted(map(str, range(len(numbers)))):
                raise InputError(f'{path} must give each name its number, from 0, as in {{"O": 0, "B-PER": 1}}.')
        return sorted(numbers, key=lambda name: int(numbers[name]))
    return [label_text(cells[0]) for _, cells in islice(_column(path, ()), 10_000) if cells[0]]


def _class_names(path: Path) -> list[str] | None:
    if not path.is_file():
        return None
    pairs = [cells[0].split(None, 1) for _, cells in _column(path, ()) if cells[0]]
    names = {pair[0]: pair[-1].strip() for pair in pairs}
    if names.keys() != set(map(str, range(len(pairs)))):
        raise InputError(f"{path} must have a line for each class: its number, from 0, and its name.")
    return [names[str(index)] for index in range(len(names))]
