"""Makes a task of a user's labelled files."""

from dataclasses import replace
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import MissingColumn
from sb.trainers.data.tasks.split_names import own_place, split_files
from sb.trainers.data.tasks.task_tables import record_table
from sb.trainers.kinds import KINDS
from sb.trainers.kinds.kind import Kind

_SAME_METRIC = {"f1": ("entity_f1", "micro_f1")}


def bare_task(wanted: OwnTask) -> Task:
    """With the user's columns or the usual ones, and nothing yet from the files."""
    texts = tuple((name,) for name in wanted.texts) or (("text", "sentence"),)
    task = Task(wanted.name, wanted.title or wanted.name, texts, (), bare_columns=wanted.columns, own=True)
    return replace(task, label_columns=(wanted.label,)) if wanted.label else task


def _recognised(wanted: OwnTask, task: Task, files: list[Path]) -> type[Kind]:
    try:
        return next(kind for kind in KINDS.values() if kind.recognises(wanted, task, files))
    except MissingColumn:
        # A fault in the first sentence or article hides the kind, and is then the thing to report.
        with record_table(task, files[0]) as table:
            if table.unit == "question" or not table.has_header:
                next(table.rows, None)
        raise


def describe_task(wanted: OwnTask, data: Path) -> tuple[Task, Path]:
    """The task, with its kind and classes as the training file has them, and the file or folder that holds it."""
    task = bare_task(wanted)
    place = own_place(task, data)
    files = split_files(task, place)["train"]
    kind = KINDS[wanted.kind] if wanted.kind else _recognised(wanted, task, files)
    if len(wanted.texts) > kind.most_texts:
        raise InputError(f"A task has one text column or two, and {wanted.name} has {len(wanted.texts)}.")
    task = kind.describe(wanted, replace(task, kind=kind.name), files)
    if wanted.positive is not None and kind.name != "classes":
        raise InputError(f"f1 and --positive are for two classes, and {task.name} has {kind(task).summary()}.")
    if wanted.metric is None:
        return task, place
    names = (wanted.metric, *_SAME_METRIC.get(wanted.metric, ()))
    if not (chosen := [metric for metric in task.metrics if metric in names]):
        raise InputError(
            f"{task.name} has {kind(task).summary()}, so its metric is one of {', '.join(task.metrics)}, "
            f"and not {wanted.metric}."
        )
    return replace(task, metrics=tuple(sorted(task.metrics, key=lambda name: name != chosen[0]))), place
