"""What a task asks of the layers on top of an encoder. Needs no torch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sb.trainers.data.sequences import Ints, Sequences

# The ends of the names of transformers' classes.
SEQUENCE, CHOICE = "SequenceClassification", "MultipleChoice"
TOKENS, SPANS = "TokenClassification", "QuestionAnswering"


class Head(NamedTuple):
    outputs: int
    form: str = SEQUENCE
    is_multilabel: bool = False

    @property
    def reads_tokens(self) -> bool:
        return self.form in (TOKENS, SPANS)

    @property
    def is_regression(self) -> bool:
        return self == Head(1)


@dataclass(frozen=True)
class LabelledBatch:
    """The model gives a row of logits for each sequence, or for each token in `rows`."""

    inputs: Sequences
    targets: NDArray[Any]  # class numbers, values from 0 to 1, or a flag for each label
    whole: int  # targets in the batch that this is part of
    rows: Ints | None = None
    # The rows that compete for one target, as options or an answer's places do: [groups, the most], filled up with -1.
    rivals: Ints | None = None
    taught: NDArray[Any] | None = None  # a teacher's logits for each row
