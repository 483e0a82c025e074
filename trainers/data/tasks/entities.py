"""The entities that a sequence of tags marks, by the rules of the CoNLL scorer."""

import re
from collections.abc import Iterable, Sequence

_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?")
_SAME = {"L": "E", "U": "S", "M": "I"}  # BILOU and BMES are BIOES in other letters

Entity = tuple[int, int, str]  # its first word, the one past its last, and its type


def parts(tag: str) -> tuple[str, str]:
    """Its letter and its type."""
    return (found[1], found[2] or "") if (found := _TAG.fullmatch(tag)) else ("O", "")


def mark_entities(tags: Iterable[str]) -> bool:
    """Whether all are of a scheme such as IOB2. Otherwise they are plain tags, such as parts of speech."""
    marks = set(tags) - {"O"}
    return all(map(_TAG.fullmatch, marks)) and any(parts(tag)[1] or tag == "B" for tag in marks)


def entities(tags: Sequence[str]) -> list[Entity]:
    """In IOB1, IOB2 or BIOES. An entity that lacks its first or last mark still counts."""
    found, start, open_type = [], None, ""
    for index, tag in enumerate([*tags, "O"]):
        letter, kind = parts(tag)
        letter = _SAME.get(letter, letter)
        if start is not None and (letter in "OBS" or kind != open_type):
            found.append((start, index, open_type))
            start = None
        if start is None and letter != "O":
            start, open_type = index, kind
        if start is not None and letter in "ES":
            found.append((start, index + 1, open_type))
            start = None
    return found
