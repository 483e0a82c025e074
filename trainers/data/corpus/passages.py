"""Tokenized text in memory-mapped shards, and the choice of what is held out."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file

from sb.search_spaces.cost import LEAST_SAMPLE
from sb.trainers.data.corpus.sample import Sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.sequences import Ints

# In tokens. Holding out a longer document whole would leave the loss to a few books, so those are cut into stretches.
LONGEST_WHOLE, STRETCH = 32_768, 4096


@dataclass(frozen=True)
class Passage:
    """The tokens of a shard from `start` to `stop`."""

    tokens: NDArray[np.integer]
    ends: NDArray[np.integer]
    sentences: NDArray[np.integer]
    start: int
    stop: int

    def bounds(self, offsets: NDArray[np.integer]) -> Ints:
        """Its start, those of `offsets` that lie inside it, and its stop."""
        inside = offsets[offsets.searchsorted(self.start, "right") : offsets.searchsorted(self.stop)]
        return np.concatenate([[self.start], inside, [self.stop]], dtype=np.int64)


def open_sample(shards: ShardCache, sample: Sample) -> list[Passage]:
    @cache
    def arrays(name: str) -> tuple[NDArray[np.integer], NDArray[np.integer], NDArray[np.integer]]:
        shard = load_file(shards.path(name))  # torch's loader maps the file, where NumPy's copies it
        # The shards of 0.1.0 mark no sentences, so each of their documents counts as one.
        return shard["tokens"].numpy(), shard["ends"].numpy(), shard.get("sentences", shard["ends"]).numpy()

    return [Passage(*arrays(item.name), item.start, item.stop) for item in sample.slices]


def common_start(text: list[Passage]) -> list[Passage]:
    """The passages that a run of any length has."""
    before = accumulate((passage.stop - passage.start for passage in text), initial=0)
    return [passage for passage, tokens in zip(text, before, strict=False) if tokens < LEAST_SAMPLE]


def evenly(count: int, total: int) -> Ints:
    """At most `count` of `total` places, each in the middle of an equal share."""
    count = min(count, total)
    return (2 * np.arange(count) + 1) * total // max(1, 2 * count)


def hold_out(text: list[Passage]) -> tuple[list[Passage], list[Passage]]:
    """What is left to train on, and one document in fifty (more of a small corpus), evenly spread."""
    twentieth = max(1, sum(passage.stop - passage.start for passage in text) // 20)
    units = [_units(passage, min(LONGEST_WHOLE, twentieth), min(STRETCH, twentieth)) for passage in text]
    firsts = np.cumsum([0, *(len(bounds) - 1 for bounds in units)])
    total = int(firsts[-1])
    chosen = evenly(max(1, total // 50, min(math.isqrt(total), total // 10)), total)
    kept, held = [], []
    for passage, bounds, (first, last) in zip(text, units, pairwise(firsts), strict=True):
        mine = chosen[slice(*chosen.searchsorted([first, last]))] - first
        cuts = [passage.start, *np.stack([bounds[mine], bounds[mine + 1]], 1).ravel().tolist(), passage.stop]
        parts = [replace(passage, start=start, stop=stop) for start, stop in pairwise(cuts)]
        kept += [part for part in parts[::2] if part.stop > part.start]
        held += parts[1::2]
    return kept, held


def _units(passage: Passage, longest: int, stretch: int) -> Ints:
    """The bounds of its documents, and of the stretches of its long ones, which end at a sentence if one is near."""
    bounds, cuts = passage.bounds(passage.ends), []
    for index in np.flatnonzero(np.diff(bounds) > longest):
        even = np.arange(bounds[index] + stretch, bounds[index + 1] - stretch // 2 - 1, stretch)
        near = passage.sentences[passage.sentences.searchsorted(even)]
        cuts.append(np.where(near - even < stretch // 2, near, even))
    return np.unique(np.concatenate([bounds, *cuts]))
