"""Makes a task of a user's labelled table. Needs no torch."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import CLASS_METRICS, SCORE_METRICS, Task
from sb.trainers.data.tables import SUFFIXES, reading, row_error
from sb.trainers.data.tasks.labels import class_key, label_text, number
from sb.trainers.data.tasks.task_files import named_files, read_tables, split_files, task_folder

MAX_CLASSES = 1000
_FEW_CLASSES = 20  # more whole numbers than this may as well be scores


def describe_task(wanted: OwnTask, data: Path) -> tuple[Task, Path]:
    """The task, with its classes or its range as the training file has them, and the file or folder that holds it."""
    texts = tuple((name,) for name in wanted.texts) or (("text", "sentence"),)
    task = Task(wanted.name, wanted.title or wanted.name, texts, (), own=True)
    task = replace(task, label_columns=(wanted.label,)) if wanted.label else task
    place = _place(task, data)
    files = split_files(task, place)["train"]
    tables = list(read_tables(files, [*texts, task.label_columns]))
    labels, characters, names = [], [], tables[0][1].class_names
    for path, table in tables:
        for row, (*cells, label) in table.rows:
            try:
                labels.append(label_text(label))
            except InputError as error:
                raise row_error(path, row, error) from None
            characters.append(sum(len(str(cell)) for cell in cells))
    if not labels:
        raise InputError(f"{files[0]} has no rows.")
    counts = Counter(labels)
    if len({class_key(label) for label in counts}) < 2:
        raise InputError(f"{files[0]} needs two different labels or more in its {task.label_columns[0]} column.")
    task = replace(task, tokens=round(fmean(characters) / CHARACTERS_A_TOKEN) + 1)
    is_regression = wanted.metric in SCORE_METRICS if wanted.metric else not names and _are_scores(counts, files[0])
    if is_regression:
        values = [value for label in counts if math.isfinite(value := number(label))] or [0]
        # A label that is no number is reported with its line when the file is read.
        task = replace(task, offset=min(values), top_score=max(values) - min(values) or 1, metrics=SCORE_METRICS)
    else:
        classes = tuple(map(label_text, names)) if names else _classes(counts)
        if len(classes) > min(MAX_CLASSES, max(_FEW_CLASSES, len(labels) / 2)):
            raise InputError(
                f"{files[0]} has {len(classes):,} different labels in {len(labels):,} rows, such as "
                f"{classes[0][:40]!r}: too many for classes. Is {task.label_columns[0]} the label column? "
                "Scores must be plain numbers."
            )
        if wanted.metric == "f1" and len(classes) > 2:
            raise InputError(f"f1 is for two classes, and {task.name} has {len(classes)}. Use macro_f1.")
        metrics = tuple(name for name in CLASS_METRICS if name != "f1" or len(classes) == 2)
        task = replace(task, labels=classes, metrics=metrics)
    return replace(task, metrics=tuple(sorted(task.metrics, key=lambda name: name != wanted.metric))), place


def _place(task: Task, data: Path) -> Path:
    if data.is_dir():
        with reading(data):
            tables = [
                path
                for path in data.iterdir()
                if path.suffix.lower() in SUFFIXES and not path.name.lower().startswith((".", "~$", "readme", "licen"))
            ]
        return tables[0] if len(tables) == 1 and not named_files(task, data, "train") else task_folder(task, data)
    return data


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
