"""Tells a column with several labels in a cell from one of classes or of numbers with a decimal comma."""

import re
from collections.abc import Collection

_LIST = re.compile(r"\[(.*)\]|\((.*,.*)\)|\{(.*,.*)\}")
_IDS = re.compile(r"(0|[1-9]\d*)(,(0|[1-9]\d*))*")
_PADDED = re.compile(r"0\d")
_DECIMAL = re.compile(r"[+−-]?[\d.]*,?\d+([eE][+-]?\d+)?")


def several_labels(cells: Collection[str]) -> tuple[str, int] | None:
    """A cell that holds several labels, and how many different ones the column has. `cells` are its distinct ones."""
    if any(map(_PADDED.match, cells)):  # `01,02`: no number begins so
        found_ids = {label for cell in cells for label in cell.split(",")}
        if all(map(str.isdigit, found_ids)) and (cell := next((cell for cell in cells if "," in cell), None)):
            return cell, len(found_ids)
    if all(_DECIMAL.fullmatch(cell) or _IDS.fullmatch(cell) for cell in cells):
        return _ids(cells)
    if any(found := [_LIST.fullmatch(cell) for cell in cells]):
        lists = {
            cell: _items(match[match.lastindex or 0]) if match else [cell]
            for cell, match in zip(cells, found, strict=True)
        }
        widest = max(lists, key=lambda cell: len(lists[cell]))
        labels = {label for items in lists.values() for label in items}
        if len(lists[widest]) > 1:
            is_flags = labels <= {"0", "1", "0.0", "1.0", "True", "False"} and len(set(map(len, lists.values()))) == 1
            return widest, len(lists[widest]) if is_flags else len(labels)
    for separator in ",;|+/ ":
        parts = {cell: [part.strip() for part in cell.split(separator)] for cell in cells}
        labels = {label for items in parts.values() for label in items}
        joined = [cell for cell, items in parts.items() if len(items) > 1]
        # `Arts, Crafts` is one class, unless each part is a label by itself or the parts combine freely.
        of_labels = [cell for cell in joined if all(part in parts for part in parts[cell])]
        if of_labels or (separator in ",;|" and len(parts) > len(labels)):
            return (of_labels or joined)[0], len(labels)
    return None


def could_be_number(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell))


def _items(text: str) -> list[str]:
    """Of a list as Python, JSON or NumPy prints it."""
    return [item.strip(" '\"") for item in re.split("," if "," in text else r"(?<=['\"\d.]) +", text) if item.strip()]


def _ids(cells: Collection[str]) -> tuple[str, int] | None:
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
    return ",".join(longest), len({label for items in lists for label in items})
