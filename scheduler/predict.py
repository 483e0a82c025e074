"""Labels texts, files and GLUE's test sets with the winners of searches."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from sb.scheduler import references
from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import GLUE, TASKS, Task, plain
from sb.store.database import Store
from sb.store.records import Job
from sb.trainers import hub
from sb.trainers.data.task_files import named_files, read_unlabelled, task_folders
from sb.trainers.files import atomic, empty_target

if TYPE_CHECKING:
    from sb.trainers.winner import Winner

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
_BY_NAME = ("mnli", "qnli", "rte")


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
        self.winner: Winner | None = None

    def __call__(self, texts: list[tuple[str, ...]]) -> list[Prediction]:
        from scipy.special import softmax

        from sb.trainers.winner import Winner

        task = self.task
        if any(len(example) != len(task.texts) for example in texts):
            raise InputError(f"An example of {task.name} is {'one text' if len(task.texts) == 1 else 'two texts'}.")
        if not texts:
            return []
        self.winner = self.winner or Winner(
            self.folder, self.settings.seq_len, self.settings.micro_batch_size, self.spec.plugins
        )
        outputs = self.winner.outputs(texts)
        if not task.labels:
            return [Prediction(task.offset + task.top_score * value, None) for value in outputs[:, 0].tolist()]
        best = zip(outputs.argmax(1).tolist(), softmax(outputs, axis=1).max(1).tolist(), strict=True)
        return [Prediction(task.labels[index], probability) for index, probability in best]


def label_file(
    predictor: Predictor, path: Path, text_columns: Sequence[str], kept: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """A record for each row: the kept columns, the texts and the prediction."""
    task = predictor.task
    if text_columns and len(text_columns) != len(task.texts):
        raise InputError(f"{task.name} takes {len(task.texts)} --text-column, not {len(text_columns)}.")
    columns = tuple((name,) for name in text_columns) or task.texts
    names = [*kept, *(names[0] for names in columns), "prediction", *(["probability"] if task.labels else [])]
    if len(set(map(plain, names))) < len(names):
        raise InputError(f"Two columns of the output would have one name: {', '.join(names)}.")
    texts, cells = read_unlabelled([path], columns, [(name,) for name in kept], task.bare_columns)
    found = zip(cells, texts, predictor(texts), strict=True)
    return (dict(zip(names, (*more, *example, *prediction), strict=False)) for more, example, prediction in found)


def write_submission(
    store: Store, model: str, data: str | None, out: Path, job: int | None = None
) -> tuple[list[str], list[str]]:
    """A TSV for each test set of the model's GLUE tasks, and a zip of them. Returns those written and those lacking."""
    out, root = empty_target(out), references.existing_path("--data", data) if data else None
    rows = [row for row in references.rows_of(store, model) if row.suite == GLUE and job in (None, *row.jobs.values())]
    trained = [name for name in _SUBMISSION if any(name in row.jobs for row in rows)]
    given = dict(zip(trained, task_folders([TASKS[name] for name in trained], root), strict=True)) if root else {}
    work, lacking = [], ["WNLI.tsv: sb does not train WNLI"]
    for name, files in _SUBMISSION.items():
        if name not in trained:
            lacking += [f"{file}.tsv: no {name} model" for file in files.values()]
            continue
        predictor = Predictor(store, references.winning_search(store, rows, model, name, None)[0])
        task = TASKS[name]
        folder = given[name] if root else Path(predictor.spec.data) if predictor.spec.data else None
        for split, file in files.items():
            if paths := _test_files(task, folder, split):
                work.append((predictor, file, *read_unlabelled(paths, task.texts, [("index", "idx", "id")])))
            else:
                lacking.append(f"{file}.tsv: no {split} file")
    if not work:
        raise InputError(f"There is nothing to write for {model}: {'; '.join(lacking[1:])}.")
    with atomic(out) as draft:
        draft.mkdir()
        for predictor, file, texts, indexes in work:
            labels = (_submitted(predictor.task, prediction.label) for prediction in predictor(texts))
            with (draft / f"{file}.tsv").open("w", encoding="utf-8", newline="") as table:
                lines = [("index", "prediction"), *zip((index for (index,) in indexes), labels, strict=True)]
                csv.writer(table, delimiter="\t", lineterminator="\n").writerows(lines)
        with ZipFile(draft / "submission.zip", "w", ZIP_DEFLATED) as archive:
            for path in sorted(draft.glob("*.tsv")):
                archive.write(path, path.name)
    return [f"{file}.tsv" for _, file, *_ in work], lacking


def _test_files(task: Task, folder: Path | None, split: str) -> list[Path]:
    if split != "diagnostic":
        return named_files(task, folder or hub.glue_folder(task.name, ["test"]), split)
    if folder is None:
        return named_files(task, hub.glue_folder("ax", ["test"]), "test")
    beside = folder.parent / "diagnostic"
    return named_files(task, beside if beside.is_dir() else folder, split)


def _submitted(task: Task, label: str | float) -> str:
    if isinstance(label, float):
        return f"{min(max(label, 0), task.top_score):.3f}"  # the site refuses a score outside the scale
    return label if task.name in _BY_NAME else str(task.labels.index(label))
