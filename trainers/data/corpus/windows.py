"""Cuts tokenized text into inputs that begin at a sentence."""

from bisect import bisect
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sb.trainers.data.corpus.passages import Passage
from sb.trainers.data.sequences import Ints, Sequences, ranges
from sb.trainers.data.tokenizer import Tokenizer

_ECHO_PIECE = 3  # tokens


class Windows:
    """Windows that fill one input. Pair windows stay inside a document; contiguous ones do not.

    A window that ends inside a sentence is followed by one that begins with that sentence, so inputs are full and no
    text is lost.
    """

    def __init__(self, text: list[Passage], tokenizer: Tokenizer, pairs: bool) -> None:
        template = self.template = tokenizer.template
        self.tokenizer, self.pairs, self.separator = tokenizer, pairs, tokenizer.token_id("sep")
        self.size = tokenizer.seq_len - len(template.before + template.after + (template.between if pairs else []))
        starts = [self._starts(passage) for passage in text]
        self.firsts = np.cumsum([0, *map(len, starts)])
        # Python indexes and bisects a memoryview several times faster than an array.
        self.views = [
            (passage, mine.data, passage.ends.data, passage.sentences.data)
            for passage, mine in zip(text, starts, strict=True)
        ]

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def inputs(
        self, indices: Ints, rng: np.random.Generator, single_rate: float, short_rate: float, echo_rate: float = 0
    ) -> Sequences:
        template, draws = self.template, rng.random((len(indices), 3)).tolist()
        before, between, after = (
            np.array(ids, np.int64) for ids in (template.before, template.between, template.after)
        )
        parts: list[NDArray[np.integer]] = []
        segments = []  # for each input, the tokens of its first and of its second
        for (tokens, sentences, start, stop), (single, short, share) in zip(self._windows(indices), draws, strict=True):
            if self.pairs and short < short_rate:
                stop = min(stop, start + 2 + int(share * (self.size - 1)))
            if self.pairs and single >= single_rate and stop - start > 1:
                cut = _middle(sentences, start, stop)
                first, second = tokens[start:cut], tokens[cut:stop]
                if echo_rate and rng.random() < echo_rate:
                    second = _echo(first, second, rng)
                parts += before, first, between, second, after
                segments.append((len(before) + len(first) + len(between), len(second) + len(after)))
            else:
                parts += before, tokens[start:stop], after
                segments.append((len(before) + stop - start + len(after), 0))
        lengths = np.array(segments)
        types = np.repeat(np.tile([0, template.second_type], len(indices)), lengths.ravel())
        return Sequences(np.concatenate(parts, dtype=np.int64), types, lengths.sum(1))

    def _windows(self, indices: Ints) -> Iterator[tuple[NDArray[np.integer], memoryview, int, int]]:
        owners = self.firsts.searchsorted(indices, "right") - 1
        for owner, index in zip(owners.tolist(), (indices - self.firsts[owners]).tolist(), strict=True):
            passage, starts, ends, sentences = self.views[owner]
            start = starts[index]
            stop = min(start + self.size, passage.stop)
            if self.pairs:
                stop = min(stop, ends[bisect(ends, start)] - 1)
            elif passage.tokens[stop - 1] == self.separator:  # the input's own follows
                stop -= 1
            yield passage.tokens, sentences, start, stop

    def _starts(self, passage: Passage) -> NDArray[np.int32]:
        """A window may begin at a sentence and, in one that no window can hold, wherever the last window ended."""
        places = passage.bounds(passage.sentences)
        follows_document = np.zeros(len(places), bool)
        follows_document[places.searchsorted(passage.bounds(passage.ends)[1:-1])] = True
        follows_document[-1] = passage.tokens[passage.stop - 1] == self.separator
        extra = (np.diff(places) - follows_document[1:] - 1).clip(0) // self.size
        long = np.flatnonzero(extra)
        at = np.repeat(long, extra[long])
        places = np.insert(places, at + 1, places[at] + self.size * ranges(np.ones_like(long), extra[long]))
        follows_document = np.insert(follows_document, at + 1, False)
        # For each place, the last one whose text before it fits in a window from here.
        following = (places - follows_document).searchsorted(places + self.size, "right") - 1
        if self.pairs:
            documents = np.append(np.flatnonzero(follows_document), len(places) - 1)
            following = np.minimum(following, documents[np.cumsum(follows_document)])
        chosen, index, last, steps = [], 0, len(places) - 1, following.data
        while index < last:
            chosen.append(index)
            index = steps[index]
        return places[chosen].astype(np.int32)


def _echo(first: NDArray[np.integer], second: NDArray[np.integer], rng: np.random.Generator) -> NDArray[np.integer]:
    """A second segment that partly repeats the first, as a paraphrase does and running text seldom does."""
    share, pieces = rng.uniform(0.3, 1), []
    for start in range(0, len(first), _ECHO_PIECE):
        source = first if rng.random() < share else second
        pieces.append(source[start : start + rng.integers(_ECHO_PIECE - 1, _ECHO_PIECE + 1)])
    turn = rng.integers(len(pieces)) * (rng.random() < 0.3)
    return np.concatenate([*pieces[turn:], *pieces[:turn], first[-1:]])[: len(second)]


def _middle(sentences: memoryview, start: int, stop: int) -> int:
    """The start of a sentence nearest the middle, or the middle."""
    middle = (start + stop) // 2
    index = bisect(sentences, middle)
    below, above = sentences[index - 1] if index else start, sentences[index]
    if below > start and (above >= stop or middle - below <= above - middle):
        return below
    return above if above < stop else middle
