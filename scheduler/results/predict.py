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
from sb.trainers.data.tasks.task_tables import unlabelled_rows

if TYPE_CHECKING:
    from sb.trainers.winner import Winner

_BLOCK = 8192  # rows that are held at once. They are batched by length, which a smaller block does less well


class Prediction(NamedTuple):
    label: str | float  # a class's name, or a score on the task's own scale
    probability: float | None  # the model's, of that class


class Predictor:
    """The winner of one search. Its weights are loaded on first use, so that bad input is refused at once."""

    def __init__(self, store: Store, job: Job) -> None:
        trial = store.winner(job)
        assert trial
        assert isinstance(job.spec, FinetuneSpec)
        self.spec, self.task, self.settings = job.spec, job.spec.task, job.spec.trial(trial.params)
        self.folder = store.workspace.weights(job.id, trial.number)
        self.identity = self.folder, self.spec, trial.score
        self.winner: Winner | None = None

    def __call__(self, texts: list[tuple[str, ...]]) -> list[Prediction]:
        import numpy as np

        from sb.trainers.winner import Winner

        task = self.task
        if any(len(example) != len(task.texts) for example in texts):
            raise InputError(f"An example of {task.name} is {'one text' if len(task.texts) == 1 else 'two texts'}.")
        if not texts:
            return []
        self.winner = self.winner or Winner(
            self.folder, self.settings.seq_len, self.settings.micro_batch_size, self.spec.plugins
        )
        outputs = self.winner.outputs(texts, bool(task.labels))
        if not task.labels:
            return [Prediction(task.offset + task.top_score * value, None) for value in outputs[:, 0].tolist()]
        probabilities = 1 / np.exp(outputs - outputs.max(1, keepdims=True)).sum(1)
        best = zip(outputs.argmax(1).tolist(), probabilities.tolist(), strict=True)
        return [Prediction(task.labels[index], probability) for index, probability in best]


def label_file(
    predictor: Predictor, path: Path, text_columns: Sequence[str], kept: Sequence[str], all_columns: Sequence[str] = ()
) -> Iterator[dict[str, Any]]:
    """A record for each row: the kept columns, the texts and the prediction. `all_columns` stand in for a header."""
    task = predictor.task
    if text_columns and len(text_columns) != len(task.texts):
        raise InputError(f"{task.name} takes {len(task.texts)} --text-column, not {len(text_columns)}.")
    columns = tuple((name,) for name in text_columns) or task.texts
    names = [*kept, *(names[0] for names in columns), "prediction", *(["probability"] if task.labels else [])]
    if len(set(map(plain, names))) < len(names):
        raise InputError(f"Two columns of the output would have one name: {', '.join(names)}.")
    rows = partial(unlabelled_rows, replace(task, texts=columns), [path], [(name,) for name in kept], all_columns)
    if path.is_file():  # a fault in the last row is better found before the first is labelled
        deque(rows(), maxlen=0)
    return (
        dict(zip(names, (*more, *example, *prediction), strict=False))
        for block in batched(rows(), _BLOCK, strict=False)
        for (example, more), prediction in zip(block, predictor([example for example, _ in block]), strict=True)
    )
