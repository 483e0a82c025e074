"""What a pretraining trains and is scored on, in an order that depends on the seed and the step alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.passages import Passage, common_start, evenly, hold_out
from sb.trainers.data.corpus.windows import Windows
from sb.trainers.data.sequences import Ints, Sequences
from sb.trainers.data.tokenizer import Tokenizer

HELD_OUT_WINDOWS = 512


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


def _rates(settings: Pretraining) -> tuple[float, float, float]:
    return settings.single_segment_rate, settings.short_input_rate, settings.echo_rate


@dataclass(frozen=True)
class Corpus:
    train: Windows
    evaluation: Windows
    counts: Ints  # of each token, in the training text that runs of any length share
    shared: int  # the windows of that text, which come first

    @classmethod
    def of(cls, text: list[Passage], evaluation: list[Passage] | None, tokenizer: Tokenizer, pairs: bool) -> "Corpus":
        """With no `evaluation`, some of `text` is held out."""
        if evaluation is not None and not evaluation:
            raise InputError("The evaluation corpus holds no text.")
        common = common_start(text)
        kept, evaluation = (common, evaluation) if evaluation else hold_out(common)
        train = Windows(kept + text[len(common) :], tokenizer, pairs)
        if sum(passage.stop - passage.start for passage in text) < 4 * train.size or not len(train):
            raise InputError("The corpus fills fewer than 4 inputs. Give --corpus more text.")
        counts = np.zeros(len(tokenizer), np.int64)
        for passage in kept:
            counts += np.bincount(passage.tokens[passage.start : passage.stop], minlength=len(counts))
        return cls(train, Windows(evaluation, tokenizer, pairs), counts, int(train.firsts[len(kept)]))

    def __len__(self) -> int:
        return len(self.train)

    def indices(self, seed: int, first: int, count: int) -> Ints:
        """The windows at `count` places of the training order. Each epoch is a fresh permutation."""
        epochs, places = np.divmod(first + np.arange(count), len(self))
        for epoch in np.unique(epochs).tolist():
            places[epochs == epoch] = shuffled(places[epochs == epoch], len(self), derive_seed(seed, "order", epoch))
        return places

    def batch(self, seed: int, step: int, settings: Pretraining, rng: np.random.Generator) -> Sequences:
        first = settings.inputs_before(step)
        indices = self.indices(seed, first, settings.inputs_before(step + 1) - first)
        return self.train.inputs(indices, rng, *_rates(settings))

    def examples(self, settings: Pretraining, count: int) -> Sequences:
        """Training inputs from all over the corpus, the same for a run of any length."""
        indices = np.resize(evenly(count, self.shared), count)
        return self.train.inputs(indices, np.random.default_rng(0), *_rates(settings))

    def held_out(
        self, rng: np.random.Generator, count: int = HELD_OUT_WINDOWS, like: Pretraining | None = None
    ) -> Sequences:
        """Full inputs, or such as training with the settings `like` has."""
        return self.evaluation.inputs(evenly(count, len(self.evaluation)), rng, *(_rates(like) if like else (0, 0, 0)))

    def mean_length(self, settings: Pretraining) -> float:
        """Of a training input, from 10,000 of them."""
        rates = _rates(settings)
        return float(self.train.inputs(self.indices(0, 0, 10_000), np.random.default_rng(0), *rates).lengths.mean())

    def unigram_loss(self, targets: NDArray[np.integer]) -> float:
        """The loss on `targets` of a model that knows only how common each token is in the training text."""
        counts = self.counts + 1
        return float(-np.log(counts[targets] / counts.sum()).mean())
