"""Text with a row to a line: fields between separators, fastText's lines, or a label and a space before the text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import (
    TITLE_LINES,
    Header,
    Row,
    Table,
    Wanted,
    find_columns,
    likeliest_header,
    locate,
    wanted_rows,
)
from sb.trainers.data.readers.opening import lines
from sb.trainers.data.readers.quoting import Dialect, dialect_of, records, take_sample

_DIALECTS = (Dialect("\t"), Dialect(",", '"'), Dialect(";", '"'), Dialect("|", '"'))
_HEADER_LENGTH = 100_000  # of a line, as much as is searched for names
_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)")
_FEW_WORDS = 20


def delimited_table(text: IO[str], suffix: str, where: object, wanted: Wanted) -> Table:
    rest = lines(text, where)
    sample = take_sample(rest)
    top = [(number, line) for number, line in enumerate(sample, 1) if line.strip()][:TITLE_LINES]
    if not top:
        raise InputError(f"{where} is empty.")
    candidates = [
        ((number, next(Dialect(usual.separator, '"').reader([line[:_HEADER_LENGTH]], strict=False))), usual)
        for number, line in top
        for usual in _DIALECTS
    ]
    best, is_whole = likeliest_header((row for row, _ in candidates), wanted)
    header, usual = Header(best[1], best[0]), next(usual for row, usual in candidates if row is best)
    if not is_whole:
        if _FASTTEXT.search(top[0][1]):
            return _labelled(_fasttext_rows(chain(sample, rest)), where, wanted)
        width = len(wanted.names) or len(max((row[1] for row, _ in candidates[: len(_DIALECTS)]), key=len))
        fitting = _separated(sample, width)
        if not fitting and suffix not in (".csv", ".tsv") and _begin_with_labels(sample, wanted):
            return _labelled(_spaced_rows(chain(sample, rest)), where, wanted)
        if wanted.names:
            usual = fitting or _nearest(sample, width)
            header = Header(list(wanted.names), 0)
    if len(header.names) == 1:
        usual = _DIALECTS[suffix == ".csv"]  # one column shows no separator, but a CSV is quoted like any other
    if header.number and (quote := sample[header.number - 1].lstrip(usual.separator)[:1]) in ('"', "'"):
        usual = usual._replace(quote=quote)
        header = Header(next(usual.reader([sample[header.number - 1]], strict=False)), header.number)
    named = max((place + 1 for place, name in enumerate(header.names) if name.strip()), default=1)
    below = chain(sample[header.number :], rest)
    found = records(below, header.number + 1, usual, range(named, len(header.names) + 1), where, wanted.wary)
    return Table(where, wanted_rows(found, header, wanted, where, "line"), has_header=header.number > 0)


def _separated(sample: list[str], width: int) -> Dialect | None:
    """The separator that cuts every line into `width` fields."""
    widths = range(width, width + 1)
    return next((usual for usual in _DIALECTS if width > 1 and dialect_of(sample, usual, widths)), None)


def _nearest(sample: list[str], width: int) -> Dialect:
    """Where no separator fits every line, the one that fits most finds the line at fault."""
    counts = {usual: [line.count(usual.separator) for line in sample] for usual in _DIALECTS}
    return max(counts, key=lambda usual: (counts[usual].count(width - 1), -counts[usual].count(0)))


def _begin_with_labels(sample: list[str], wanted: Wanted) -> bool:
    """So the user says; or else no first word is an ordinary one (`3`, `LOC:city`), or a few keep coming back."""
    tabbed = [line.partition("\t")[0].strip() for line in sample if "\t" in line]
    if 2 * len(tabbed) > sum(not line.isspace() for line in sample) and any(" " in first for first in tabbed):
        return False  # a table with a stray tab: a space would cut its labels in two
    if wanted.names:
        return len(wanted.names) == 2 and not _text_is_first(wanted)
    words = [line.split(None, 1) for line in sample if line.strip()]
    labels = {first for first, *_ in words}
    is_few = 1 < len(labels) <= min(_FEW_WORDS, len(words) / 2) and all(label[0].isalnum() for label in labels)
    is_coded = all(re.fullmatch(r"[+-]?\d+(\.\d+)?|\w+[:_][\w:]+", label) for label in labels)
    return any(len(line) > 1 for line in words) and (is_coded or (is_few and len(wanted.columns) > 1))


def _text_is_first(wanted: Wanted) -> bool:
    return find_columns(wanted.names, wanted.columns)[0] == 0


def _labelled(rows: Iterator[Row], where: object, wanted: Wanted) -> Table:
    """Of rows of a label and a text."""
    names = wanted.names if len(wanted.names) == 2 else ("label", "text")
    places = locate(names[::-1] if _text_is_first(wanted) else names, wanted.columns, where)
    return Table(where, ((number, [cells[place] for place in places]) for number, cells in rows))


def _spaced_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if cells := line.split(None, 1):
            yield number, [*cells, ""][:2]


def _fasttext_rows(lines: Iterable[str]) -> Iterator[Row]:
    """A line with several labels gives a list of them, and one with none gives None."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            parts = _FASTTEXT.split(line)
            labels = parts[1::2]
            yield number, [labels[0] if len(labels) == 1 else labels or None, "".join(parts[::2])]
