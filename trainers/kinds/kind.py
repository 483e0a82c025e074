"""What every kind of task provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.labels import class_key
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.models.head import Head

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer

Array = NDArray[Any]
NOTHING = "(none)"  # in a confusion matrix, the other side of something that was missed or made up


class Answer(NamedTuple):
    label: Any  # in the form of a split's labels
    probability: Any = None  # the model's; a list where the label is several


class Case(NamedTuple):
    """One decision about an example: its class, one of its entities, one of its labels."""

    example: int
    true: str
    said: str
    confidence: float
    detail: str = ""


class Kind(ABC):
    name: ClassVar[str]
    most_texts: ClassVar[int] = 2  # columns that a user may name
    reads_class_list: ClassVar[bool] = False  # a file beside the data may name its numbered classes
    passage: ClassVar[int] = 0  # which of an example's texts other examples may share
    has_windows: ClassVar[bool] = False  # a long input is covered by overlapping windows, and not cut

    def __init__(self, task: Task) -> None:
        self.task = task

    # Reading

    @classmethod
    @abstractmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        """Whether these training files are of this kind. `task` has the user's columns, or the usual ones."""

    @classmethod
    @abstractmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        """`task` with the columns, classes and metrics that the training files show."""

    @abstractmethod
    def read(self, files: Sequence[Path], wary: bool = True) -> Split:
        """`wary` refuses rows that can be read, but look like mistakes."""

    @abstractmethod
    def read_texts(
        self, files: Sequence[Path], others: Sequence[Sequence[str]] = (), names: Sequence[str] = ()
    ) -> Iterator[tuple[Texts, list[Any]]]:
        """Each example's texts, and its cells in the other columns. `names` stand in for a header."""

    @abstractmethod
    def has_labels(self, files: Sequence[Path]) -> bool:
        """A published test set often has none."""

    @abstractmethod
    def texts_of(self, example: Any) -> Texts:
        """Of an example as a Python program holds it."""

    @abstractmethod
    def summary(self) -> str:
        """What the labels are, in a few words."""

    def identity(self, texts: Texts) -> Texts:
        """The same for copies of an input in another case or spacing."""
        return tuple(" ".join(class_key(text).split()) for text in texts)

    @property
    def has_pairs(self) -> bool:
        """An example is two texts, either of which other examples may have too."""
        return False

    def classes_in(self, label: Any) -> list[str]:
        """The classes that a label is counted under."""
        return []

    def as_pairs(self, texts: Texts) -> list[Texts]:
        """The one text or two of each sequence that an example becomes."""
        return [self.readable(texts)]

    # Training

    @property
    @abstractmethod
    def head(self) -> Head: ...

    @abstractmethod
    def encode(self, texts: list[Texts], labels: list[Any] | None, tokenizer: "Tokenizer") -> Encoded: ...

    def class_counts(self, train: Encoded) -> Array | None:
        """How often each output is the target, if its classes can be weighted."""
        return None

    def fitted_shift(self, outputs: Array, labels: list[Any]) -> Array:
        """What to add to the logits, so that the usual decision has the threshold that scores best on these."""
        return np.zeros(outputs.shape[1], outputs.dtype)

    def label_config(self) -> dict[str, Any]:
        """The labels, as a configuration of transformers has them."""
        names = self.task.labels
        return {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}

    # Scoring

    @abstractmethod
    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        """One for each example, from the logits of each of its rows."""

    @abstractmethod
    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        """The predictions and the labels as `sb compare` resamples them, a row for each example."""

    def scores(self, said: list[Any], labels: list[Any]) -> dict[str, float]:
        """From 0 to 100. Here the outcomes are fractions, [examples, above and below the line, classes], and a score
        is the mean over the classes of the summed fraction.
        """
        sums = {metric: self.outcomes(metric, said, labels)[0].sum(0, np.float64) for metric in self.task.metrics}
        return {metric: float(100 * np.mean(above / np.maximum(below, 1))) for metric, (above, below) in sums.items()}

    def is_constant(self, said: list[Any]) -> bool:
        return len(set(said)) == 1

    @abstractmethod
    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        """The commonest answer in words, and as a label for each example."""

    @abstractmethod
    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]: ...

    def counted_as(self, said: str) -> str:
        """The class whose precision a case with this answer counts in."""
        return said

    # Predictions

    def readable(self, texts: Texts) -> Texts:
        return texts

    @abstractmethod
    def shown(self, label: Any) -> Any:
        """A label as users read it."""

    def shown_texts(self, texts: Texts) -> dict[str, Any]:
        """An example under the names of its columns."""
        return {names[0]: text for names, text in zip(self.task.texts, texts, strict=True)}


def fractions(above: Any, below: Any) -> Array:
    """Outcomes, of counts for each example, or for each example and class."""
    stacked: Array = np.stack(np.broadcast_arrays(above, below), axis=1)
    return stacked if stacked.ndim == 3 else stacked[:, :, None]


def softmax(logits: Array) -> Array:
    raised = np.exp(logits.astype(np.float64) - logits.max(-1, keepdims=True))
    shares: Array = raised / raised.sum(-1, keepdims=True)
    return shares
