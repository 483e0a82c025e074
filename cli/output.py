"""Printing. Results go to stdout and all else to stderr; users' text is never read as markup or as escape codes."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TextIO

from sb.cli.layout import Column, table_lines, wrap

WIDTH, _LEAST_WIDTH = 80, 20


def printable(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def width_of(stream: TextIO) -> int | None:
    """None for a file or a pipe, unless COLUMNS is set."""
    if (columns := os.environ.get("COLUMNS", "")[:6]).isdecimal() and int(columns):
        return max(int(columns), _LEAST_WIDTH)
    with suppress(OSError, ValueError, AttributeError):  # the last for a stream that is closed
        return max(os.get_terminal_size(stream.fileno()).columns or WIDTH, _LEAST_WIDTH)
    return None


def prose(text: str, stream: TextIO, indent: str = "") -> str:
    """Wrapped for a terminal. A log keeps whole lines, so that grep finds them."""
    text = printable(text)
    if (width := width_of(stream)) is None:
        return text
    lines = []
    for line in text.split("\n"):
        margin = len(line) - len(line.lstrip(" "))
        lines += wrap(line, width, indent or " " * (margin and margin + 2))
    return "\n".join(lines)


def say(text: str, end: str = "\n") -> None:
    with suppress(OSError):  # a terminal that has hung up must not stop a checkpoint
        print(prose(text, sys.stderr), end=end, file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    """For sentences. Text that another program reads must not be wrapped, and goes through `print(printable(...))`."""
    print(prose(text, sys.stdout))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Sequence[str] = (),
    gap: str = "  ",
    *,
    keys: int = 1,
    names: Sequence[str] = (),
) -> None:
    """Fits the terminal, or 80 columns. `right` names the columns of figures, which are aligned right and never cut.

    Cells under `names` lose their middle if they must, and other text wraps at spaces. A table that is still too wide
    is split into blocks, each of which repeats the first `keys` columns.
    """
    lines = [
        ["" if cell is None else printable(str(cell)).replace("\n", " ") for cell in row] for row in (headings, *rows)
    ]
    columns = [
        Column(cells, heading in right, heading in names)
        for heading, cells in zip(headings, zip(*lines, strict=True), strict=True)
    ]
    print("\n".join(table_lines(columns, width_of(sys.stdout) or WIDTH, gap, keys)))


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h"
    if hours:
        return f"{hours}h {minutes % 60:02}m"
    return f"{minutes}m {int(seconds % 60):02}s" if minutes else f"{int(seconds)}s"
