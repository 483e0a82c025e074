"""The entities that a sequence of tags marks, by the rules of the CoNLL scorer."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?")
_ANY_MARK = re.compile(r"^\W?[BIESLUM][-_].|.[-_][BIES]$", re.IGNORECASE)
_SAME = {"L": "E", "U": "S", "M": "I"}  # BILOU and BMES are BIOES in other letters

Entity = tuple[int, int, str]  # its first word, the one past its last, and its type


@lru_cache(4096)
def parts(tag: str) -> tuple[str, str]:
    """Its letter and its type. A bare type, as in the IO scheme, is inside an entity."""
    if found := _TAG.fullmatch(tag):
        return found[1], found[2] or ""
    return ("O", "") if tag == "O" else ("I", tag)


def is_marked(tag: str) -> bool:
    return tag == "O" or bool(_TAG.fullmatch(tag))


def have_marks(tags: Iterable[str]) -> bool:
    """Whether most are of a scheme such as IOB2, however spelled, and not bare types or parts of speech."""
    others = set(tags) - {"O"}
    if "B" in others and all(map(is_marked, others)):
        return True
    return 2 * sum(bool(_ANY_MARK.search(tag)) for tag in others) >= max(1, len(others))


def entities(tags: Sequence[str]) -> list[Entity]:
    """In IO, IOB1, IOB2 or BIOES. An entity that lacks its first or last mark still counts."""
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
