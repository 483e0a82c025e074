"""Cuts lines into fields with `csv`, once their quoting is known.

`csv.Sniffer` cannot tell the quoting: GLUE's TSV has none and is full of quotes, so it would lose rows silently.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import Row
from sb.trainers.data.readers.opening import MAX_LINE

_SAMPLE = 1 << 20  # characters that decide
_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?\s*")
csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))


class Dialect(NamedTuple):
    separator: str
    quote: str | None = None
    escape: str | None = None

    def reader(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.separator != "\t",
            strict=strict,
        )


def take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        if (size := size + len(line)) >= _SAMPLE:
            break
    return sample


def records(
    lines: Iterator[str], first: int, usual: Dialect, widths: range, where: object, wary: bool
) -> Iterator[Row]:
    """Each record with the number of its first line. One that fits has a number of fields in `widths`."""
    while sample := take_sample(lines):
        # Most writers quote only where they must, so lines with no quote at all settle nothing.
        has_quotes = any('"' in line for line in sample)
        sample += take_sample(lines) if has_quotes else []
        dialect = dialect_of(sample, usual, widths) or usual
        is_settled = has_quotes or dialect.quote
        is_row = _row_test(sample if wary else [], dialect, widths)
        yield from _cut(chain(sample, lines if is_settled else ()), first, dialect, is_row, where)
        first += len(sample)


def dialect_of(sample: list[str], usual: Dialect, widths: range) -> Dialect | None:
    """The usual one for the separator, unless the sample shows another. None if none fits."""
    rows = _fitting(sample, usual, widths)
    for escape in (None, "\\"):
        for quote in "\"'":
            other = Dialect(usual.separator, quote, escape)
            if other == usual or not (rows is None or (escape is None and _is_quoted(rows, quote))):
                continue
            opens = re.compile(f"(?:^|{re.escape(usual.separator)}) *{quote}")
            if any(map(opens.search, sample)) and _fitting(sample, other, widths) is not None:
                return other
    return None if rows is None else usual


def _fitting(sample: list[str], dialect: Dialect, widths: range) -> list[list[str]] | None:
    rows: list[list[str]] = []
    try:
        for cells in dialect.reader(sample):
            if len(cells) in widths or (len(cells) > widths[-1] and not any(cells[widths[-1] :])):
                rows.append(cells[: widths[-1]])
            elif any(map(str.strip, cells)):
                return None
    except csv.Error as error:  # a full sample may end inside a record
        if "end of data" not in str(error) or sum(map(len, sample)) < _SAMPLE:
            return None
    return rows


def _is_quoted(rows: list[list[str]], quote: str) -> bool:
    """Whether these cells, read as if `quote` meant nothing, are what a writer that quotes with it leaves."""
    whole = re.compile(f"{quote}(?:[^{quote}]++|{quote * 2})*+{quote}")
    columns = [[cell for cell in column if cell] for column in zip(*rows, strict=False)]
    marked = [cell for column in columns for cell in column if quote in cell]
    if len(columns) == 1:  # only the quotes show that a cell goes on in the next line
        text = "\n".join(columns[0])
        marked = re.findall(f"(?m)^{whole.pattern}$", text)
        if sum(cell.count(quote) for cell in marked) < text.count(quote):
            return False
    return (
        bool(marked)
        and all(map(whole.fullmatch, marked))
        and (
            any(sign in cell for cell in marked for sign in (quote * 2, ",", "\n"))
            or any(column and all(map(whole.fullmatch, column)) for column in columns)
        )
    )


def _row_test(sample: list[str], dialect: Dialect, widths: range) -> Callable[[str], bool]:
    """Tells a line that looks like a row: it has what other rows have in their columns of classes or numbers."""

    def cells(line: str) -> list[str]:
        return line.rstrip("\n").split(dialect.separator)

    rows, taken = list[list[str]](), list[str]()
    with suppress(csv.Error):
        for record in dialect.reader(_noted(sample[:2000], taken), strict=False):
            # A long record may be the rows that were taken in, and a small table has few others to go by.
            rows += [record] if len(taken) == 1 else map(cells, taken[1:-1] if len(taken) > 10 else [])
            taken.clear()
    rows = [row for row in rows if len(row) in widths]
    tests: dict[int, Callable[[str], object]] = {}
    for place, column in enumerate(zip(*rows, strict=False)):
        if 0 < len(seen := set(column) - {""}) <= len(column) / 2 and all(column):
            tests[place] = seen.__contains__
        elif all(map(_NUMBER.fullmatch, column)):
            tests[place] = _NUMBER.fullmatch
    # The texts of a small table may repeat as classes do, and one that a quote has touched is none of them.
    tests = {place: test for place, test in tests.items() if max(len(row[place].split()) for row in rows) <= 3}
    return lambda line: (
        bool(tests) and len(row := cells(line)) in widths and all(test(row[n]) for n, test in tests.items())
    )


def _cut(
    lines: Iterable[str], number: int, dialect: Dialect, is_row: Callable[[str], bool], where: object
) -> Iterator[Row]:
    taken: list[str] = []  # the lines of the record that is being read
    try:
        for cells in dialect.reader(_noted(lines, taken)):
            # A quote that is never closed ends at the next stray one, which is still valid CSV.
            if len(taken) > 1 and sum(map(is_row, taken)) > max(1, len(taken) / 2):
                raise InputError(
                    f"{where}, line {number}: a quote is not closed, and takes in the rows up to line "
                    f"{number + len(taken) - 1}. Write a quote in a text twice, and put the text in quotes."
                )
            yield number, cells
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        cause = f"a cell is longer than the limit of {MAX_LINE:,} characters" if "limit" in str(error) else error
        raise InputError(f"{where}, line {number}: a quote is out of place or not closed ({cause}).") from error


def _noted(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
