"""Finds a task's splits in a folder and reads them as checked examples. Needs no torch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.tasks import TASKS, Task, plain, spellings
from sb.trainers.data.tables import SUFFIXES, Columns, Table, cell_text, read_table, reading, row_error
from sb.trainers.data.tasks.labels import class_key, ends_in_total, label_reader

MAX_BYTES = 4 << 30  # a split is held in memory; MNLI with its parses is a tenth of this
_DEV = "(?:dev|val|valid|validation)"
_SPLITS = {
    "train": "train(?:ing)?",
    "dev": f"{_DEV}(?:matched)?",
    "mismatched": f"{_DEV}mismatched",
    "test": "test(?:matched)?",
    "test_mismatched": "testmismatched",
    "diagnostic": "diagnostic|ax",
}
_SHARD = re.compile(r"-\d+-of-(\d+)(-[0-9a-f]+)?$")


@dataclass(frozen=True)
class Split:
    texts: list[tuple[str, ...]]
    labels: list[float]  # class numbers in the task's order, or scores


def task_folder(task: Task, data: Path) -> Path:
    """`data` holds the task folders, or is this task's own."""
    if not data.is_dir():
        raise InputError(f"--data takes a folder, and {data} is not one.")
    with reading(data):
        folders = sorted(item for item in data.iterdir() if item.is_dir())
    named = [folder for folder in folders if plain(folder.name) in spellings(task)]
    if len(named) > 1:
        raise InputError(f"{data} has two folders for {task.name}: {named[0].name} and {named[1].name}. Name one.")
    if named:
        return named[0]
    for other in TASKS.values():  # RTE and QNLI, or MRPC and QQP, would otherwise pass for each other
        if other.name != task.name and not task.own and plain(data.name) in spellings(other):
            raise InputError(f"{data} is the folder of {other.name}, not of {task.name}.")
    if named_files(task, data, "train") or named_files(task, data, "test"):
        return data
    shown = ", ".join(folder.name for folder in folders[:20]) or "none"
    raise InputError(f"{data} has no folder for {task.name} and no train file of its own. Its folders: {shown}.")


def task_folders(tasks: Sequence[Task], data: Path) -> list[Path]:
    folders = [task_folder(task, data) for task in tasks]
    if len(tasks) > 1 and data in folders:
        raise InputError(f"{data} is one task's folder. For several tasks, give the folder that holds theirs.")
    return folders


def split_files(task: Task, place: Path) -> dict[str, list[Path]]:
    """`train`, `dev` and MNLI's `mismatched`. A user's own task may lack `dev`, or be a single file."""
    if task.own and place.is_file():
        return {"train": [place]}
    found = {name: files for name in ("train", "dev", "mismatched") if (files := named_files(task, place, name))}
    for name in ("train",) if task.own else ("train", "dev"):
        if name not in found:
            names = "train" if name == "train" else "dev, val or validation"
            raise InputError(f"{place} has no {name} file: one named {names}, ending in {', '.join(SUFFIXES)}.")
    return found


def read_task(task: Task, place: Path) -> dict[str, Split]:
    splits = {name: _read_split(task, files) for name, files in split_files(task, place).items()}
    if "dev" not in splits:
        splits["train"], splits["dev"] = _hold_out(task, splits["train"], place)
    return splits


def read_tables(files: list[Path], columns: Columns, bare: Sequence[str] = ()) -> Iterator[tuple[Path, Table]]:
    with reading(files[0]):
        if sum(path.stat().st_size for path in files) > MAX_BYTES:
            raise InputError(f"{files[0]} is larger than the limit of {MAX_BYTES >> 30} GB for a split.")
    return ((path, read_table(path, columns, bare)) for path in files)


def read_unlabelled(
    files: list[Path], texts: Columns, others: Columns, bare: Sequence[str] = ()
) -> tuple[list[tuple[str, ...]], list[list[Any]]]:
    """Each row's texts, and its cells in the other columns."""
    examples, cells = [], []
    for path, table in read_tables(files, [*texts, *others], bare):
        for number, row in table.rows:
            try:
                examples.append(tuple(map(cell_text, row[: len(texts)])))
            except InputError as error:
                raise row_error(path, number, error) from None
            cells.append(row[len(texts) :])
    if not examples:
        raise InputError(f"{files[0]} has no rows.")
    return examples, cells


def data_facts(splits: dict[str, Split]) -> Facts:
    return Facts(data=data_fingerprint(splits), rows=(len(splits["train"].labels), len(splits["dev"].labels)))


def data_fingerprint(splits: dict[str, Split]) -> str:
    """Of the examples that decide the score, whatever form their files have."""
    return fingerprint([(splits[name].texts, splits[name].labels) for name in ("train", "dev")])


def named_files(task: Task, folder: Path, split: str) -> list[Path]:
    pattern = re.compile(f"(?:{'|'.join(spellings(task))})?(?:{_SPLITS[split]})")
    with reading(folder):
        files = sorted(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in SUFFIXES
            and not path.name.startswith((".", "~$"))
            and pattern.fullmatch(plain(_SHARD.sub("", path.stem)))
        )
    if len({(_SHARD.sub("", path.stem), path.suffix) for path in files}) > 1:
        raise InputError(f"{folder} has several {split} files: {', '.join(path.name for path in files)}. Keep one.")
    if files and (shard := _SHARD.search(files[0].stem)) and int(shard[1]) != len(files):
        raise InputError(f"{folder} has {len(files)} of the {int(shard[1])} parts of its {split} split.")
    return files


def _read_split(task: Task, files: list[Path]) -> Split:
    split = Split([], [])
    for path, table in read_tables(files, [*task.texts, task.label_columns], task.bare_columns):
        if task.own and table.rows and ends_in_total(task, table):
            total = InputError("the last row looks like a total, not an example. Remove it.")
            raise row_error(path, table.rows[-1][0], total)
        read_label = label_reader(task, table)
        for number, (*texts, label) in table.rows:
            try:
                split.labels.append(read_label(label))
                split.texts.append(tuple(map(cell_text, texts)))
            except InputError as error:
                raise row_error(path, number, error) from None
    if len(split.labels) < 2:
        raise InputError(f"{files[0]} has {len(split.labels)} examples; a split needs at least two.")
    for names, column in zip(task.texts, zip(*split.texts, strict=True), strict=True):
        if not any(column):
            raise InputError(f"{files[0]} has no text at all in its {names[0]} column.")
    return split


def _hold_out(task: Task, whole: Split, place: Path) -> tuple[Split, Split]:
    """A tenth of each class, chosen by a hash of the texts, so that every model and seed meets the same dev set.

    Copies of a text, or of a pair in either order, stay on one side: a dev example that was trained on would flatter
    the score.
    """
    keys = [fingerprint(sorted(" ".join(class_key(text).split()) for text in texts)) for texts in whole.texts]
    strata: dict[float, list[str]] = defaultdict(list)
    for key, label in dict(sorted(zip(keys, whole.labels, strict=True))).items():
        strata[label if task.labels else 0].append(key)
    held = {key for group in strata.values() for key in group[: max(round(len(group) / 10), len(group) > 1)]}
    train, dev = Split([], []), Split([], [])
    for key, texts, label in zip(keys, whole.texts, whole.labels, strict=True):
        split = dev if key in held else train
        split.texts.append(texts)
        split.labels.append(label)
    if len(held) < 2:
        raise InputError(f"{place} has too few different examples to hold some out. Add more, or a dev file.")
    return train, dev
