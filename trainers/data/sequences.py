"""Token sequences of different lengths, stored end to end with no padding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


def offsets(lengths: Ints) -> Ints:
    """Where each run begins when runs of these lengths lie end to end."""
    return np.cumsum(lengths) - lengths


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    return np.repeat(starts - offsets(lengths), lengths) + np.arange(lengths.sum())


def chunks(count: int, size: int | None) -> Iterator[slice]:
    size = size or count
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


@dataclass(frozen=True)
class Sequences:
    ids: NDArray[np.integer]  # [tokens]
    types: NDArray[np.integer]  # [tokens]
    lengths: Ints  # [sequences]

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return offsets(self.lengths)

    @cached_property
    def positions(self) -> Ints:
        """Each token's place in its sequence."""
        return ranges(np.zeros_like(self.lengths), self.lengths)

    def padded(self, pad_id: int, length: int | None = None, left: bool = False) -> dict[str, Ints]:
        """As transformers' models take them."""
        real = np.arange(length or self.lengths.max()) < self.lengths[:, None]
        real = real[:, ::-1] if left else real
        ids, types = np.full(real.shape, pad_id), np.zeros(real.shape, np.int64)
        ids[real], types[real] = self.ids, self.types
        return {"input_ids": ids, "token_type_ids": types, "attention_mask": real.astype(np.int64)}

    def __getitem__(self, rows: Ints | slice) -> "Sequences":
        tokens = ranges(self.starts[rows], self.lengths[rows])
        return Sequences(self.ids[tokens], self.types[tokens], self.lengths[rows])
