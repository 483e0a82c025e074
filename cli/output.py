"""Printing. Results go to stdout and all else to stderr; users' text is never read as markup or as escape codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

from rich.cells import cell_len


def printable(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def say(text: str) -> None:
    with suppress(OSError):  # a terminal that has hung up must not stop a checkpoint
        print(printable(text), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    print(printable(text))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = (), gap: str = "  "
) -> None:
    """`right` names the columns to align right. Nothing is wrapped or cut, so that every figure can be copied."""
    lines = [list(headings), *(["" if cell is None else printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    to_right = [heading in right for heading in headings]
    for line in lines:
        spaces = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (pad + cell if flush else cell + pad for cell, pad, flush in zip(line, spaces, to_right, strict=True))
        print(gap.join(cells).rstrip())


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h"
    if hours:
        return f"{hours}h {minutes % 60:02}m"
    return f"{minutes}m {int(seconds % 60):02}s" if minutes else f"{int(seconds)}s"
