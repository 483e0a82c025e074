"""Writes test predictions as GLUE's site takes them."""

import csv
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from sb.scheduler.naming import locations
from sb.scheduler.results import lookup
from sb.scheduler.results.predict import Predictor
from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import GLUE, TASKS, Task
from sb.store.database import Store
from sb.trainers import hub
from sb.trainers.data.tasks.split_names import named_files, task_folders
from sb.trainers.data.tasks.task_tables import unlabelled_rows
from sb.trainers.files import atomic, empty_target

# The names that GLUE's site expects, by task and split. It takes class names for the inference tasks, else numbers.
_SUBMISSION = {
    "cola": {"test": "CoLA"},
    "sst2": {"test": "SST-2"},
    "mrpc": {"test": "MRPC"},
    "stsb": {"test": "STS-B"},
    "qqp": {"test": "QQP"},
    "mnli": {"test": "MNLI-m", "test_mismatched": "MNLI-mm", "diagnostic": "AX"},
    "qnli": {"test": "QNLI"},
    "rte": {"test": "RTE"},
}
# Few models beat WNLI's commoner class, not_entailment. BERT's authors submitted that, and it became the custom.
_WNLI_ROWS, _WNLI_MAJORITY = 146, "0"
_BY_NAME = ("mnli", "qnli", "rte")


def write_submission(
    store: Store, model: str, data: str | None, out: Path, job: int | None = None
) -> tuple[list[str], list[str]]:
    """A TSV for each test set of the model's GLUE tasks, and a zip of them. Returns those written and those lacking."""
    out, root = empty_target(out), locations.existing_path("--data", data) if data else None
    rows = [row for row in lookup.rows_of(store, model) if row.suite == GLUE and job in (None, *row.jobs.values())]
    trained = [name for name in _SUBMISSION if any(name in row.jobs for row in rows)]
    given = dict(zip(trained, task_folders([TASKS[name] for name in trained], root), strict=True)) if root else {}
    work, lacking = [], []
    for name, files in _SUBMISSION.items():
        if name not in trained:
            lacking += [f"{file}.tsv: no {name} model" for file in files.values()]
            continue
        predictor = Predictor(store, lookup.winning_search(store, rows, model, name, None)[0])
        task = TASKS[name]
        folder = given[name] if root else Path(predictor.spec.data) if predictor.spec.data else None
        for split, file in files.items():
            if paths := _test_files(task, folder, split):
                work.append((predictor, file, list(unlabelled_rows(task, paths, [("index", "idx", "id")]))))
            else:
                lacking.append(f"{file}.tsv: no {split} file")
    if not work:
        raise InputError(f"There is nothing to write for {model}: {'; '.join(lacking)}.")
    with atomic(out) as draft:
        draft.mkdir()
        for predictor, file, examples in work:
            texts = [example for example, _ in examples]
            labels = (_submitted(predictor.task, prediction.label) for prediction in predictor(texts))
            _write(draft / f"{file}.tsv", zip((index for _, (index,) in examples), labels, strict=True))
        _write(draft / "WNLI.tsv", ((index, _WNLI_MAJORITY) for index in range(_WNLI_ROWS)))
        with ZipFile(draft / "submission.zip", "w", ZIP_DEFLATED) as archive:
            for path in sorted(draft.glob("*.tsv")):
                archive.write(path, path.name)
    return [f"{file}.tsv" for _, file, *_ in work] + ["WNLI.tsv"], lacking


def _write(path: Path, lines: Iterable[tuple[object, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table, delimiter="\t", lineterminator="\n").writerows([("index", "prediction"), *lines])


def _test_files(task: Task, folder: Path | None, split: str) -> list[Path]:
    if split != "diagnostic":
        return named_files(task, folder or hub.task_folder(task, ["test"]), split)
    if folder is None:
        return named_files(task, hub.task_folder(replace(task, name="ax"), ["test"]), "test")
    beside = folder.parent / "diagnostic"
    return named_files(task, beside if beside.is_dir() else folder, split)


def _submitted(task: Task, label: str | float) -> str:
    if isinstance(label, float):
        return f"{min(max(label, 0), task.top_score):.3f}"  # the site refuses a score outside the scale
    return label if task.name in _BY_NAME else str(task.labels.index(label))
