"""Reads cells with several labels, and tells them from classes and from numbers with a decimal comma."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from sb.trainers.data.readers.lists import listed
from sb.trainers.data.tasks.labels import FLAGS, label_text

_LIST = re.compile(r"\[(.*)\]|\((.*,.*)\)|\{(.*,.*)\}")
_IDS = re.compile(r"(0|[1-9]\d*)(,(0|[1-9]\d*))*")
_PADDED = re.compile(r"0\d")
_DECIMAL = re.compile(r"[+−-]?[\d.]*,?\d+([eE][+-]?\d+)?")
_NONE = ("", "nan", "NaN", "NA", "<NA>", "NULL", "\\N")


class Several(NamedTuple):
    cell: str  # one that holds several labels
    labels: int  # the different ones in the column
    separator: str = ","  # empty where the cells are lists
    flags: int = 0  # the length of the lists, if they hold a 0 or a 1 for each label


def several_labels(cells: Collection[str]) -> Several | None:
    """`cells` are the column's distinct ones."""
    if any(map(_PADDED.match, cells)):  # `01,02`: no number begins so
        found_ids = {label for cell in cells for label in cell.split(",")}
        if all(map(str.isdigit, found_ids)) and (cell := next((cell for cell in cells if "," in cell), None)):
            return Several(cell, len(found_ids))
    if all(_DECIMAL.fullmatch(cell) or _IDS.fullmatch(cell) for cell in cells):
        return _ids(cells)
    if any(map(_LIST.fullmatch, cells)):
        lists = {cell: labels_in(cell, "") for cell in cells}
        widest = max(lists, key=lambda cell: len(lists[cell]))
        labels, width = {label.lower() for items in lists.values() for label in items}, len(lists[widest])
        if width > 1:
            is_flags = labels <= FLAGS.keys() and len(set(map(len, lists.values()))) == 1
            return Several(widest, width, "", width) if is_flags else Several(widest, len(labels), "")
    for separator in ",;|+/ ":
        parts = {cell: [part.strip() for part in cell.split(separator)] for cell in cells}
        labels = {label for items in parts.values() for label in items}
        joined = [cell for cell, items in parts.items() if len(items) > 1]
        # `Arts, Crafts` is one class, unless each part is a label by itself or the parts combine freely.
        of_labels = [cell for cell in joined if all(part in parts for part in parts[cell])]
        if of_labels or (separator in ",;|" and len(parts) > len(labels)):
            return Several((of_labels or joined)[0], len(labels), separator)
    return None


def labels_in(cell: Any, separator: str, are_flags: bool = False) -> list[str]:
    """Of a cell of several. Flags give the numbers of those that are set."""
    text = "" if cell is None else " ".join(str(cell).split())
    if (items := listed(cell)) is None:
        match = _LIST.fullmatch(text)
        items = _items(match[match.lastindex or 0]) if match else text.split(separator) if separator else [text]
    labels = [label_text(item) for item in items if item is not None and str(item).strip() not in _NONE]
    return [str(place) for place, flag in enumerate(labels) if FLAGS.get(flag.lower())] if are_flags else labels


def may_be_numbers(cells: Collection[str]) -> bool:
    """`1,5` may be a score. Numbers of labels also stand alone, rise within a cell, and end in more than 0 and 5."""
    if not all(could_be_number(cell) for cell in cells if cell):
        return False
    pairs = [cell.split(",") for cell in cells if "," in cell]
    are_labels = all(a in cells and b in cells and int(a) < int(b) for a, b in pairs)
    return not are_labels or all(second in "05" for _, second in pairs)


def could_be_number(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell))


def _items(text: str) -> list[str]:
    """Of a list as Python, JSON or NumPy prints it."""
    return [item.strip(" '\"") for item in re.split("," if "," in text else r"(?<=['\"\d.]) +", text) if item.strip()]


def _ids(cells: Collection[str]) -> Several | None:
    """`0,2` is a number only beside what no list of ids has: a sign, a point, `3,05`, `2,2`, or `,0` throughout."""
    if not all(map(_IDS.fullmatch, cells)):
        return None
    lists = [cell.split(",") for cell in cells]
    pairs = [items for items in lists if len(items) > 1]
    repeats, are_halves = sum(len(set(items)) == 1 for items in pairs), all(items[1] in "05" for items in pairs)
    if repeats and all(len(items) == 2 for items in pairs) and (repeats >= min(2, len(pairs)) or are_halves):
        return None  # one alone may be a slip in a list
    if all(items[1:] == ["0"] for items in lists) or all(len(items[1]) == 3 for items in pairs):
        return None  # thousands are refused with their line when they are read
    firsts, seconds = ({int(items[place]) for items in pairs} for place in (0, 1))
    ids = firsts | seconds
    if set(map(len, lists)) == {2} and not firsts & seconds and max(ids) - min(ids) >= len(ids):
        return None  # ids would sometimes stand alone or change places, and would leave no gaps
    longest = max(pairs, key=len)
    return Several(",".join(longest), len({label for items in lists for label in items}))
