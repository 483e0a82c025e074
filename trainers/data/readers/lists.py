"""Cells that hold lists: as such, or as the text that Python, JSON or NumPy prints for one."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|True|False"""
_SPACED = re.compile(rf"\[\s*(?:(?:{_ITEM})\s+)+(?:{_ITEM})\s*\]")  # NumPy puts no commas
# The values of a dict, as `datasets` writes one to a CSV.
_ARRAY = re.compile(rf"(?<=: )array\((\[(?:\s*(?:{_ITEM})\s*,)*(?:\s*(?:{_ITEM}))?\s*\])(?:,\s*dtype=\w+)?\)")


def is_several(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def literal(cell: Any) -> Any:
    """The list or the dict that a text spells. Anything else stays as it is."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] not in ("[", "{"):
        return cell
    if _SPACED.fullmatch(text):
        text = f"[{','.join(re.findall(_ITEM, text))}]"
    elif text.endswith(")}"):
        text = _ARRAY.sub(r"\1", text)
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    return cell


def listed(cell: Any) -> list[Any] | None:
    found = literal(cell)
    return list(found) if is_several(found) and not isinstance(found, dict) else None
