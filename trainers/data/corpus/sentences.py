"""Cuts a document into sentences, which are tokenized one by one so that an input can begin at any of them."""

import re
from collections.abc import Iterator

_CLOSERS = "\"'\u201d\u2019)\\]\u00bb\u300d\u300f\uff09"
_SHORT_FORMS = ("[A-Za-z]", "[MmDdJjSs]r|[Mm]s|[Ss]t|vs|No|cf|al", "[Mm]rs|Gen|Gov|Sen|Rep|Rev|Col|Fig|Inc", "[Pp]rof")
# A closing quote that a small letter follows ends no sentence: "Why?" she said. The marks of Chinese need no space.
_END = re.compile(
    "[.!?\u2026\u061f\u0964\u3002\uff01\uff1f]"
    + "".join(rf"(?<!\b(?:{forms})\.)" for forms in _SHORT_FORMS)
    + rf"(?:(?<=[\u3002\uff01\uff1f])[{_CLOSERS}]*|(?=\s)|[{_CLOSERS}]+(?=\s[^a-z]))"
)
_LONG = 600  # characters. Lines may be wrapped, so a line's end counts only in a longer stretch with no full stop
LONGEST = 4096  # characters in one call of the tokenizer, whose memory grows by hundreds of bytes with each


def sentences(document: str, keep_newlines: bool = False) -> Iterator[str]:
    """They add up to the document. White space goes with the next, which changes no token.

    With `keep_newlines`, for a tokenizer that has a token for it, a newline stays with the line that it ends.
    """
    start = 0
    for end in (*(found.end() for found in _END.finditer(document)), len(document)):
        end += keep_newlines and document.startswith("\n", end)
        is_long = end - start > _LONG
        while is_long and (cut := _cut(document, start, end, keep_newlines)) < end:
            yield document[start:cut]
            start = cut
        if end > start:
            yield document[start:end]
            start = end


def _cut(document: str, start: int, end: int, keep_newlines: bool) -> int:
    """At the line's end; in a very long line, between words if it has any."""
    limit = start + LONGEST
    if (newline := document.find("\n", start + 1, min(end, limit))) > 0:
        return newline + keep_newlines
    if end <= limit:
        return end
    words = document[start : max(start, document.rfind(" ", start, limit))].rstrip()
    return start + len(words) if words else limit
