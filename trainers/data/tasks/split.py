"""The examples of one split of a task, as its files have them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

Texts = tuple[str, ...]  # one text or two; a sentence's words; a question and its passage; a context and its options


@dataclass(frozen=True)
class Split:
    texts: list[Texts]
    labels: list[Any]  # class numbers in the task's order, scores, or what else its kind has; as JSON can hold them
    # What each example comes from, such as an article, where those of one source must stay on one side of a split.
    sources: list[str] = field(default_factory=list, compare=False)
    remarks: list[str] = field(default_factory=list, compare=False)  # on what was left out of it, for the user
    folds: list[int] = field(
        default_factory=list, compare=False
    )  # under cross-validation, the examples of each in turn

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Split") -> "Split":
        return Split(self.texts + other.texts, self.labels + other.labels, self.sources + other.sources, self.remarks)

    def where(self, is_kept: Sequence[object]) -> "Split":
        columns: tuple[list[Any], ...] = self.texts, self.labels, self.sources
        texts, labels, sources = (list(compress(column, is_kept)) for column in columns)
        return Split(texts, labels, sources)
