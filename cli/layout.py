"""Fits text and tables into a width. No number is ever cut, and no word is broken across lines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile, zip_longest

from rich.cells import cell_len

_NARROWEST = 18  # a name or a word of this length is not shortened
_TIGHTEST = 14  # unless it is a name, and that keeps its table in one piece
_WORD = re.compile(r" *[^ ]+")
_WORD_OR_COMMAND = re.compile(r" *(?:`[^`]{1,40}`|[^ ])+")
_FIGURE = re.compile(r"(?:.*=)?[-+±(\[]*\d[-+\d.,e/%)\]]*")


def wrap(line: str, width: int, indent: str = "") -> list[str]:
    """Breaks only at spaces, and not inside a short `command`. A word that is too long has a line to itself."""
    if cell_len(line) <= width:
        return [line]
    lines = [""]
    for group in _WORD_OR_COMMAND.findall(line):
        for word in [group] if cell_len(indent + group.lstrip()) <= width else _WORD.findall(group):
            if lines[-1] and cell_len(lines[-1] + word) > width:
                lines.append(indent + word.lstrip())
            else:
                lines[-1] += word
    return lines


def shorten(name: str, width: int) -> str:
    """Drops the middle, since the end holds a size, a version or a milestone."""
    if cell_len(name) <= width:
        return name
    end = _start(name[::-1], width * 2 // 3)[::-1]
    return f"{_start(name, width - 1 - cell_len(end))}…{end}"


def _start(text: str, width: int) -> str:
    text = text[:width]
    while cell_len(text) > width:
        text = text[:-1]
    return text


def _shorten_all(names: Collection[str], width: int) -> dict[str, str]:
    """Names that would look alike keep the part where they begin to differ."""
    short, alike = {}, defaultdict(list)
    for name in names:
        alike[shorten(name, width)].append(name)
    for usual, group in alike.items():
        shared = len(list(takewhile(lambda chars: len(set(chars)) == 1, zip(*group, strict=False))))
        part = re.sub(r"[^\W_]{0,4}$", "", group[0][:shared])  # back to the start of a word, if that is near
        lead = f"{_start(part, width // 4)}…" if len(part) > width // 4 else part
        for name in group:
            own = f"{_start(lead + name[len(part) :], width - 1)}…"
            short[name] = usual if len(group) == 1 or name == usual else own
    return short


@dataclass(frozen=True)
class Column:
    cells: Sequence[str]  # the heading first
    is_right: bool  # it holds figures, which stay as they are
    is_name: bool  # its cells stay on one line each

    @cached_property
    def widest(self) -> int:
        return max(map(cell_len, self.cells))

    @cached_property
    def narrowest(self) -> int:
        if self.is_right or self.widest <= _NARROWEST:
            return self.widest
        words = () if self.is_name else {word for cell in self.cells for word in cell.split()}
        whole = (word for word in words if word.isalpha() or _FIGURE.fullmatch(word))
        return max([_NARROWEST, *(min(cell_len(word), 2 * _NARROWEST) for word in whole)])

    @property
    def tightest(self) -> int:
        return min(self.narrowest, _TIGHTEST) if self.is_name and not self.is_right else self.narrowest

    def lines(self, width: int) -> list[list[str]]:
        """For each cell."""
        if width >= self.widest:
            return [[cell] for cell in self.cells]
        if self.is_name:
            short = _shorten_all(set(self.cells), width)
            return [[short[cell]] for cell in self.cells]
        short = _shorten_all({word for cell in self.cells for word in cell.split(" ")}, width)
        return [wrap(" ".join(short[word] for word in cell.split(" ")), width) for cell in self.cells]


def table_lines(columns: Sequence[Column], width: int, gap: str, keys: int) -> Iterator[str]:
    """Columns that do not fit go into further blocks, each of which begins with the first `keys` columns."""
    if _span(tightest := [column.tightest for column in columns], gap) <= width:
        roomy = [column.narrowest for column in columns]
        yield from _block_lines(columns, roomy if _span(roomy, gap) <= width else tightest, width, gap)
        return
    leading = list(columns[:keys])
    blocks = [leading.copy()]
    for column in columns[keys:]:
        if len(blocks[-1]) > keys and _span((item.narrowest for item in (*blocks[-1], column)), gap) > width:
            blocks.append(leading.copy())
        blocks[-1].append(column)
    for index, block in enumerate(blocks):
        if index:
            yield ""
        yield from _block_lines(block, [column.narrowest for column in block], width, gap)


def _span(widths: Iterable[int], gap: str) -> int:
    return sum(width + len(gap) for width in widths) - len(gap)


def _block_lines(columns: Sequence[Column], least: Sequence[int], width: int, gap: str) -> Iterator[str]:
    widths = [min(column.widest, max(width, column.narrowest)) for column in columns]
    while _span(widths, gap) > width:
        if not (loose := [index for index, room in enumerate(widths) if room > least[index]]):
            break
        widths[max(loose, key=widths.__getitem__)] -= 1
    for row in zip(*map(Column.lines, columns, widths, strict=True), strict=True):
        for line in zip_longest(*row, fillvalue=""):
            cells = []
            for cell, room, column in zip(line, widths, columns, strict=True):
                padding = " " * (room - cell_len(cell))
                cells.append(padding + cell if column.is_right else cell + padding)
            yield gap.join(cells).rstrip()
