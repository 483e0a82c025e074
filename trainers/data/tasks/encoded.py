"""A split as token ids and targets, from which batches are drawn."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sb.trainers.data.sequences import Ints, Sequences, offsets, ranges
from sb.trainers.models.head import LabelledBatch


@dataclass(frozen=True)
class Encoded:
    """A batch is drawn from items: examples, or their windows. An item is one sequence, or one for each option.

    The model gives a row of logits for each sequence, or for those of its tokens that `places` has.
    """

    inputs: Sequences
    targets: NDArray[Any]  # for each row, or where rows are rivals, for each item. Empty if there are no labels
    sizes: Ints | None = None  # the sequences of each item, if not one
    counts: Ints | None = None  # the places of each sequence
    places: NDArray[np.integer] | None = None  # of tokens in their sequences, end to end
    are_rivals: bool = False  # an item's rows compete, and its target is the number of one of them
    taught: NDArray[Any] | None = None  # a teacher's logits for each row
    notes: dict[str, NDArray[Any]] = field(default_factory=dict)  # what its kind needs to read the logits

    def __len__(self) -> int:
        return len(self.inputs if self.sizes is None else self.sizes)

    @cached_property
    def row_counts(self) -> Ints:
        """Of each item."""
        counts = self.sizes if self.counts is None else self.counts
        return np.ones(len(self), np.int64) if counts is None else counts

    @cached_property
    def row_starts(self) -> Ints:
        return offsets(self.row_counts)

    @cached_property
    def lengths(self) -> Ints:
        """Of each item's longest sequence."""
        return self.inputs.lengths if self.sizes is None else np.maximum.reduceat(self.inputs.lengths, self.row_starts)

    def rows_of(self, items: Ints) -> Ints:
        return ranges(self.row_starts[items], self.row_counts[items])

    def taken(self, items: Ints) -> tuple[Sequences, Ints | None]:
        """The items' sequences, and the indices of the tokens that get logits."""
        inputs = self.inputs[items if self.sizes is None else self.rows_of(items)]
        if self.places is None:
            return inputs, None
        return inputs, np.repeat(inputs.starts, self.row_counts[items]) + self.places[self.rows_of(items)]

    def batch(self, items: Ints, whole: Ints) -> LabelledBatch:
        """`items` are a part of the batch `whole`."""
        (inputs, tokens), rows, counts = self.taken(items), self.rows_of(items), self.row_counts[items]
        taught = None if self.taught is None else self.taught[rows]
        if not self.are_rivals:
            count = max(1, int(self.row_counts[whole].sum()))
            return LabelledBatch(inputs, self.targets[rows], count, tokens, taught=taught)
        steps = np.arange(counts.max())
        rivals = np.where(steps < counts[:, None], offsets(counts)[:, None] + steps, -1)
        return LabelledBatch(inputs, self.targets[items].ravel(), self.targets[whole].size, tokens, rivals, taught)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """For a file."""
        own = {"targets": self.targets, "sizes": self.sizes, "counts": self.counts, "places": self.places}
        own |= {"ids": self.inputs.ids, "types": self.inputs.types, "lengths": self.inputs.lengths}
        own |= {"are_rivals": np.array([self.are_rivals]), **{f"note.{key}": note for key, note in self.notes.items()}}
        return {name: np.ascontiguousarray(array) for name, array in own.items() if array is not None}

    @classmethod
    def of(cls, arrays: dict[str, Any]) -> "Encoded":
        inputs = Sequences(*(arrays.pop(name) for name in ("ids", "types", "lengths")))
        notes = {key.removeprefix("note."): arrays.pop(key) for key in list(arrays) if key.startswith("note.")}
        return replace(cls(inputs, **arrays), are_rivals=bool(arrays["are_rivals"][0]), notes=notes)
