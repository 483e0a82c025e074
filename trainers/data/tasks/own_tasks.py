"""Makes a task of a user's labelled table. Needs no torch."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import CLASS_METRICS, SCORE_METRICS, Task
from sb.trainers.data.tasks.label_column import MAX_CLASSES, LabelColumn
from sb.trainers.data.tasks.labels import class_key, label_text, number
from sb.trainers.data.tasks.split_names import own_place, split_files

_FEW_CLASSES = 20  # more whole numbers than this may as well be scores
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"))


def describe_task(wanted: OwnTask, data: Path) -> tuple[Task, Path]:
    """The task, with its classes or its range as the training file has them, and the file or folder that holds it."""
    texts = tuple((name,) for name in wanted.texts) or (("text", "sentence"),)
    task = Task(wanted.name, wanted.title or wanted.name, texts, (), bare_columns=wanted.columns, own=True)
    task = replace(task, label_columns=(wanted.label,)) if wanted.label else task
    place = own_place(task, data)
    files = split_files(task, place)["train"]
    metric = wanted.metric or ("f1" if wanted.positive is not None else None)
    column = LabelColumn(task, files)
    counts, names = column.counts(are_scores=metric in SCORE_METRICS), column.class_names
    if len({class_key(label) for label in counts}) < 2:
        raise InputError(f"{files[0]} needs two different labels or more in its {task.label_columns[0]} column.")
    task = replace(task, tokens=round(column.characters / counts.total() / CHARACTERS_A_TOKEN) + 1)
    if metric in SCORE_METRICS if metric else not names and _are_scores(counts, files[0]):
        values = [value for label in counts if math.isfinite(value := number(label))] or [0]
        # A label that is no number is reported with its line when the file is read.
        task = replace(task, offset=min(values), top_score=max(values) - min(values) or 1, metrics=SCORE_METRICS)
    else:
        classes = tuple(map(label_text, names)) if names else _classes(counts)
        if len(classes) > min(MAX_CLASSES, max(_FEW_CLASSES, counts.total() / 2)):
            raise InputError(
                f"{files[0]} has {len(classes):,} different labels in {counts.total():,} rows, such as "
                f"{classes[0][:40]!r}: too many for classes. The limit is {MAX_CLASSES:,}, with two rows for each on "
                f"average. Is {task.label_columns[0]} the label column? Scores must be plain numbers."
            )
        metrics = tuple(name for name in CLASS_METRICS if name != "f1" or len(classes) == 2)
        task = replace(task, labels=classes, metrics=metrics)
    if len(task.labels) == 2:
        task = replace(task, positive=_positive(task.labels, counts, wanted.positive))
    elif metric == "f1" or wanted.positive is not None:
        advice = f"{len(task.labels)}. Use macro_f1" if task.labels else "scores"
        raise InputError(f"f1 and --positive are for two classes, and {task.name} has {advice}.")
    return replace(task, metrics=tuple(sorted(task.metrics, key=lambda name: name != metric))), place


def _positive(classes: tuple[str, ...], counts: Counter[str], chosen: str | None) -> int:
    """The rarer class, unless the user or the labels say which: a constant model has a high F1 of the commoner."""
    keys = [class_key(name) for name in classes]
    if chosen is not None:
        if chosen not in classes and (not chosen.strip() or class_key(label_text(chosen)) not in keys):
            raise unknown("--positive class", chosen, classes)
        return classes.index(chosen) if chosen in classes else keys.index(class_key(label_text(chosen)))
    if tuple(sorted(keys)) in _NO_AND_YES:
        return keys.index(max(keys))
    first, second = (sum(count for label, count in counts.items() if class_key(label) == key) for key in keys)
    return int(second <= first)


def _are_scores(counts: Counter[str], path: Path) -> bool:
    values = [value for label in counts if math.isfinite(value := number(label))]
    if 2 * len(values) <= len(counts):
        return False
    if not all(value.is_integer() for value in values):
        return True
    if len(values) > _FEW_CLASSES:
        raise InputError(
            f"The labels of {path} are {len(values):,} different whole numbers. "
            "Say what they are: the metric accuracy makes them classes, and spearman makes them scores."
        )
    return False


def _classes(counts: Counter[str]) -> tuple[str, ...]:
    """Each in its commonest spelling; numbers by size, then words by alphabet."""
    spelled = {class_key(label): label for label, _ in reversed(counts.most_common())}
    keys = sorted(spelled, key=lambda key: (math.inf if math.isnan(value := number(key)) else value, key))
    return tuple(spelled[key] for key in keys)
