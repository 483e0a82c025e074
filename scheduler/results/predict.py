"""Labels texts and files with the winners of searches."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import plain
from sb.store.database import Store
from sb.store.records import Job
from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.kind import Answer, Kind

if TYPE_CHECKING:
    from sb.trainers.winner import Winner

_BLOCK = 8192  # rows that are held at once. They are batched by length, which a smaller block does less well


class Prediction(NamedTuple):
    # A class's name; a score on the task's own scale; a list of tags or of labels; an answer; or an option's number.
    label: Any
    probability: Any  # the model's, of that; a list for a list, and None for a score


class Predictor:
    """The winner of one search. Its weights are loaded on first use, so that bad input is refused at once."""

    def __init__(self, store: Store, job: Job) -> None:
        trial = store.winner(job)
        assert trial
        assert isinstance(job.spec, FinetuneSpec)
        self.spec, self.task, self.settings = job.spec, job.spec.task, job.spec.trial(trial.params)
        self.kind, self.folder = kind_of(self.task), store.workspace.weights(job.id, trial.number)
        self.identity = self.folder, self.spec, trial.score
        self.winner: Winner | None = None

    def __call__(self, texts: list[Texts]) -> list[Prediction]:
        return [Prediction(self.kind.shown(label), probability) for label, probability in self.answers(texts)]

    def answers(self, texts: list[Texts]) -> list[Answer]:
        from sb.trainers.winner import Winner, keep_few_kernels

        if not texts:
            return []
        keep_few_kernels()
        winner = self.winner = self.winner or Winner(self.folder, self.spec, self.settings.micro_batch_size)
        return [answer for block in batched(texts, _BLOCK, strict=False) for answer in winner.answers(list(block))]

    def reader(self, text_columns: Sequence[str], label_column: str | None = None, names: Sequence[str] = ()) -> Kind:
        """For a file whose columns differ from the task's. `names` stand in for a header."""
        task = self.task
        if text_columns and len(text_columns) != len(task.texts):
            raise InputError(f"{task.name} takes {len(task.texts)} --text-column, not {len(text_columns)}.")
        task = replace(task, texts=tuple((name,) for name in text_columns) or task.texts)
        if label_column:
            task = replace(task, label_columns=(label_column,), has_flag_columns=False)
        return kind_of(replace(task, bare_columns=tuple(names) or task.bare_columns))


def label_file(
    predictor: Predictor, path: Path, text_columns: Sequence[str], kept: Sequence[str], all_columns: Sequence[str] = ()
) -> Iterator[dict[str, Any]]:
    """A record for each row: the kept columns, the texts and the prediction. `all_columns` stand in for a header."""
    kind = predictor.reader(text_columns)
    results = ["prediction", *(["probability"] if kind.task.labels else [])]
    names = [*kept, *kind.shown_texts(("",) * len(kind.task.texts)), *results]
    if len(set(map(plain, names))) < len(names):
        raise InputError(f"Two columns of the output would have one name: {', '.join(names)}.")
    rows = partial(kind.read_texts, [path], [(name,) for name in kept], all_columns)
    if path.is_file():  # a fault in the last row is better found before the first is labelled
        deque(rows(), maxlen=0)
    return (
        dict(zip(names, (*more, *kind.shown_texts(example).values(), *prediction), strict=False))
        for block in batched(rows(), _BLOCK, strict=False)
        for (example, more), prediction in zip(block, predictor([example for example, _ in block]), strict=True)
    )
