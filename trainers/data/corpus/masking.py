"""Chooses the tokens to predict and hides them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sb.search_spaces.settings import Pretraining
from sb.trainers.data.sequences import Ints, Sequences, chunks, offsets, ranges
from sb.trainers.data.tokenizer import Tokenizer


@dataclass(frozen=True)
class MaskedBatch:
    inputs: Sequences  # with the chosen tokens hidden
    rows: Ints  # the chosen tokens, ascending
    targets: NDArray[np.integer]  # what they were
    draws: NDArray[np.float32]  # one uniform number for each, to sample its replacement with
    whole_masked: int  # the counts of the batch that this is part of
    whole_tokens: int

    def split(self, size: int | None) -> Iterator[Self]:
        for part in chunks(len(self.inputs), size):
            inputs, first = self.inputs[part], self.inputs.starts[part.start]
            mine = slice(*self.rows.searchsorted([first, first + len(inputs.ids)]))
            yield replace(
                self, inputs=inputs, rows=self.rows[mine] - first, targets=self.targets[mine], draws=self.draws[mine]
            )


class Masker:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer, self.mask_id = tokenizer, tokenizer.token_id("mask")
        self.is_ordinary = ~np.isin(np.arange(len(tokenizer)), tokenizer.special)
        self.ordinary = np.flatnonzero(self.is_ordinary)

    def __call__(self, inputs: Sequences, rng: np.random.Generator, settings: Pretraining, step: int) -> MaskedBatch:
        """Choose a share of each sequence's ordinary tokens in whole pieces, rounded at random so its mean is exact."""
        ordinary = self.is_ordinary[inputs.ids]
        wanted = settings.mask_rate_at(step) * np.add.reduceat(ordinary, inputs.starts, dtype=np.int64)
        rounding, starts = rng.random(len(inputs)), self._piece_starts(inputs, ordinary, rng, settings)
        sizes, owners = np.diff(starts, append=len(ordinary)), np.repeat(np.arange(len(inputs)), inputs.lengths)[starts]
        # Sorting by this keeps sequences apart, shuffles within each, and puts special tokens last.
        order = (2 * owners + ~ordinary[starts] + rng.random(len(starts))).argsort()
        before = offsets(sizes[order]) - inputs.starts[owners]
        chosen = np.sort(order[before + sizes[order] * (1 - rounding[owners]) <= wanted[owners]])
        rows, fate = ranges(starts[chosen], sizes[chosen]), np.repeat(rng.random(len(chosen)), sizes[chosen])
        ids, hidden = inputs.ids.copy(), fate < settings.mask_token_rate
        ids[rows[hidden]] = self.mask_id
        swapped = rows[~hidden & (fate < settings.mask_token_rate + settings.random_token_rate)]
        ids[swapped] = rng.choice(self.ordinary, len(swapped))
        draws = rng.random(len(rows), np.float32)
        return MaskedBatch(replace(inputs, ids=ids), rows, inputs.ids[rows], draws, len(rows), len(ids))

    def _piece_starts(
        self, inputs: Sequences, ordinary: NDArray[np.bool_], rng: np.random.Generator, settings: Pretraining
    ) -> Ints:
        """Where each token, word or span begins. A special token is a piece by itself."""
        if settings.masking == "token":
            return np.arange(len(ordinary))
        continues, may_go_on = self.tokenizer.word_parts
        joined = continues[inputs.ids] & np.roll(may_go_on[inputs.ids], 1)
        if settings.masking == "span":  # lengths are geometric, as SpanBERT's are
            joined |= rng.random(len(joined)) >= 1 / settings.span_words
        return np.flatnonzero(~(joined & ordinary & np.roll(ordinary, 1) & (inputs.positions > 0)))
