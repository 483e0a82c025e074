"""Covers a long text with overlapping windows."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sb.search_spaces.errors import InputError
from sb.trainers.data.sequences import Ints, Sequences, chunks

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer


class Pieces(NamedTuple):
    """A text's tokens, with none that is special."""

    ids: list[int]
    spans: Ints  # [tokens, 2]: the characters of each


def pieces(texts: Sequence[str], tokenizer: "Tokenizer") -> Iterator[Pieces]:
    for part in chunks(len(texts), 256):
        for item in tokenizer.backend.encode_batch(list(texts[part]), add_special_tokens=False):
            yield Pieces(item.ids, np.array(item.offsets, np.int64).reshape(-1, 2))


class Windows:
    """Collects sequences, each of a stretch of a text, after a question if there is one."""

    def __init__(self, tokenizer: "Tokenizer") -> None:
        self.template, self.length = tokenizer.template, tokenizer.seq_len
        self.ids, self.firsts = list[list[int]](), list[int]()

    def add(self, text: list[int], question: list[int] | None = None) -> tuple[int, list[range]]:
        """The place at which the text begins in each window, and the tokens of it that each holds.

        Windows overlap by a third. A question takes at most a third of one.
        """
        template = self.template
        lead = template.before + ([] if question is None else question[: self.length // 3] + template.between)
        if (room := self.length - len(lead) - len(template.after)) < 2:
            raise InputError(f"seq_len={self.length} leaves no room for a text. Set a longer one.")
        step = room - room // 3
        stretches = [
            range(start, min(start + room, len(text))) for start in range(0, max(1, len(text) - room + step), step)
        ]
        for stretch in stretches:
            self.ids.append(lead + text[stretch.start : stretch.stop] + template.after)
            self.firsts.append(len(self.ids[-1] if question is None else lead))
        return len(lead), stretches

    def sequences(self) -> Sequences:
        ids, lengths = np.fromiter(chain.from_iterable(self.ids), np.int32), np.array(list(map(len, self.ids)))
        is_second = Sequences(ids, ids, lengths).positions >= np.repeat(self.firsts, lengths)
        return Sequences(ids, (is_second * self.template.second_type).astype(np.int8), lengths)
