"""Pretraining inputs, read from memory-mapped shards in an order that depends on the seed and the step alone."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors.torch import load_file

from sb.search_spaces.cost import HELD_OUT_REGION
from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Pretraining
from sb.trainers.data.sequences import Ints, Sequences, offsets
from sb.trainers.data.tokenizer import Tokenizer

HELD_OUT_WINDOWS = 512


class Windows:
    """A corpus tiled into windows that fit one input. Pair windows stay inside a document; contiguous ones do not."""

    def __init__(self, paths: list[Path], tokenizer: Tokenizer, pairs: bool) -> None:
        template = self.template = tokenizer.template
        self.tokenizer, self.pairs = tokenizer, pairs
        self.size = tokenizer.seq_len - len(template.before + template.after + (template.between if pairs else []))
        self.is_end = np.isin(np.arange(len(tokenizer)), tokenizer.sentence_ends)
        shards = [load_file(path) for path in paths]
        self.tokens = [shard["tokens"].numpy() for shard in shards]
        self.ends = [shard["ends"].numpy()[0 if pairs else -1 :] for shard in shards]
        # For each shard, the number of windows up to the end of each document.
        self.counts = [np.cumsum(-(-(np.diff(ends, prepend=0) - 1) // self.size), dtype=np.int32) for ends in self.ends]
        self.shard_counts = np.cumsum([0, *(counts[-1] for counts in self.counts)])

    def __len__(self) -> int:
        return int(self.shard_counts[-1])

    def __getitem__(self, index: int) -> NDArray[np.integer]:
        shard = self.shard_counts.searchsorted(index, "right") - 1
        index -= int(self.shard_counts[shard])
        counts, ends = self.counts[shard], self.ends[shard]
        document = counts.searchsorted(np.int32(index), "right")
        start = (
            (ends[document - 1] + (index - int(counts[document - 1])) * self.size) if document else index * self.size
        )
        window: NDArray[np.integer] = self.tokens[shard][start : min(start + self.size, ends[document] - 1)]
        return window

    def inputs(self, indices: Ints, rng: np.random.Generator, single_rate: float, short_rate: float) -> Sequences:
        template, ids, firsts = self.template, [], []
        for index, (single, short, share) in zip(indices.tolist(), rng.random((len(indices), 3)).tolist(), strict=True):
            window = self[index]
            if self.pairs and short < short_rate:
                window = window[: 2 + int(share * (self.size - 1))]
            parts: list[ArrayLike]
            if self.pairs and single >= single_rate and len(window) > 1:
                cut = self._middle(window)
                parts = [template.before, window[:cut], template.between, window[cut:], template.after]
                firsts.append(len(template.before) + cut + len(template.between))
            else:
                parts = [template.before, window, template.after]
                firsts.append(self.tokenizer.seq_len)
            ids.append(np.concatenate(parts, dtype=np.int64, casting="unsafe"))
        lengths = np.array([len(item) for item in ids])
        second = np.arange(lengths.sum()) >= np.repeat(offsets(lengths) + firsts, lengths)
        return Sequences(np.concatenate(ids), second * template.second_type, lengths)

    def _middle(self, window: NDArray[np.integer]) -> int:
        """The sentence boundary nearest the middle, or the middle."""
        cuts, middle = np.flatnonzero(self.is_end[window[:-1]]) + 1, len(window) // 2
        return int(cuts[np.abs(cuts - middle).argmin()]) if len(cuts) else middle


def shuffled(places: Ints, count: int, seed: int) -> Ints:
    """Where `places` go under a seeded permutation of `count` items, in constant time and memory.

    It is a Feistel network over the next power of four; values that land outside go round again.
    """
    half = np.uint64(max(1, ((count - 1).bit_length() + 1) // 2))
    low = (np.uint64(1) << half) - np.uint64(1)
    keys = np.random.SeedSequence(seed).generate_state(6, np.uint64)
    values, outside = places.astype(np.uint64), np.ones(len(places), bool)
    while outside.any():
        left, right = values[outside] >> half, values[outside] & low
        for key in keys:
            mixed = (right ^ key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            left, right = right, left ^ (mixed >> (np.uint64(64) - half))
        values[outside] = (left << half) | right
        outside = values >= count
    return values.astype(np.int64)


@dataclass(frozen=True)
class Corpus:
    train: Windows
    evaluation: Windows  # `train` itself, unless the job has an evaluation corpus
    held_out: Ints  # sorted indices into `evaluation`

    @classmethod
    def of(cls, train: Windows, evaluation: Windows | None) -> "Corpus":
        if len(train) < 4:
            raise InputError(f"The corpus fills only {len(train)} inputs. Give --corpus more text.")
        if evaluation is None:
            region = min(len(train), HELD_OUT_REGION)
            count = min(HELD_OUT_WINDOWS, max(math.isqrt(region), region // 50))
        else:
            region = min(len(evaluation), HELD_OUT_REGION)
            count = min(HELD_OUT_WINDOWS, region)
        if not count:
            raise InputError("The evaluation corpus holds no text.")
        return cls(train, evaluation or train, np.arange(count) * region // count)

    @property
    def _excluded(self) -> Ints:
        return self.held_out if self.evaluation is self.train else self.held_out[:0]

    def __len__(self) -> int:
        return len(self.train) - len(self._excluded)

    def indices(self, seed: int, first: int, count: int) -> Ints:
        """The windows at `count` places of the training order. Each epoch is a fresh permutation."""
        epochs, places = np.divmod(first + np.arange(count), len(self))
        for epoch in np.unique(epochs).tolist():
            places[epochs == epoch] = shuffled(places[epochs == epoch], len(self), derive_seed(seed, "order", epoch))
        excluded = self._excluded
        found: Ints = places + (excluded - np.arange(len(excluded))).searchsorted(places, "right")
        return found

    def batch(self, seed: int, step: int, settings: Pretraining, rng: np.random.Generator) -> Sequences:
        first = settings.inputs_before(step)
        indices = self.indices(seed, first, settings.inputs_before(step + 1) - first)
        return self.train.inputs(indices, rng, settings.single_segment_rate, settings.short_input_rate)

    def unigram_loss(self, targets: NDArray[np.integer]) -> float:
        """The loss on `targets` of a model that knows only how common each token is in the training text."""
        size = len(self.train.tokenizer)
        counts = np.ones(size)
        for tokens in self.train.tokens[: self.train.shard_counts.searchsorted(HELD_OUT_REGION)]:
            counts += np.bincount(tokens, minlength=size)
        for index in self._excluded.tolist():
            counts -= np.bincount(self.train[index], minlength=size)
        return float(-np.log(counts[targets] / counts.sum()).mean())
