"""Scores a search's winner on labelled files, and says where it fails."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sb.scheduler.results.predict import Predictor
from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import errors_file
from sb.store.database import Store
from sb.store.records import Job
from sb.trainers import hub
from sb.trainers.data.tasks.split import Split
from sb.trainers.kinds.examples.analysis import analyse
from sb.trainers.kinds.examples.splits import read_split, read_task


def read_labelled(
    predictor: Predictor, path: Path, texts: Sequence[str] = (), label: str | None = None, names: Sequence[str] = ()
) -> Split:
    if path.is_dir():
        raise InputError(f"--data takes one labelled file, and {path} is a folder.")
    split = read_split(kind := predictor.reader(texts, label, names), [path])
    if path.is_file() and not kind.has_labels([path]):  # blanks are valid tags, answers and lists of labels
        raise InputError(f"{path} has no labels to score against. To label it, use sb predict.")
    return split


def evaluate(predictor: Predictor, split: Split) -> dict[str, Any]:
    metrics = predictor.kind.scores([answer.label for answer in predictor.answers(split.texts)], split.labels)
    metric = predictor.spec.metric
    return {
        "task": predictor.task.name,
        "rows": len(split),
        "metric": metric,
        "score": metrics[metric],
        "metrics": metrics,
    }


def stored_errors(store: Store, job: Job) -> dict[str, Any] | None:
    """Those on the dev set, as the winner's trial wrote them. A winner of 0.1.0 has none."""
    winner = store.winner(job)
    if winner is None or not (path := errors_file(store.workspace.weights(job.id, winner.number))).exists():
        return None
    return dict(json.loads(path.read_text()))


def errors(store: Store, job: Job, split: Split | None = None) -> dict[str, Any]:
    """On `split`, or else on the dev set."""
    if split is None and (stored := stored_errors(store, job)):
        return stored
    predictor = Predictor(store, job)
    if split is None:
        task, data = predictor.task, predictor.spec.data
        split = read_task(task, Path(data) if data else hub.task_folder(task), wary=False)["dev"]
    return analyse(predictor.kind, split.texts, predictor.answers(split.texts), split.labels)
