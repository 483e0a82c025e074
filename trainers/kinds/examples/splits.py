"""Reads a task's splits as checked examples, with none of those for scoring among those for training."""

import math
from dataclasses import replace
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.tasks import Task
from sb.trainers.data.tasks.split import Split
from sb.trainers.data.tasks.split_names import CLASS_LISTS, named_files, passed_over, split_files
from sb.trainers.data.tasks.task_tables import listed_classes
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.portions import hold_out, in_folds
from sb.trainers.kinds.kind import Kind


def read_task(task: Task, place: Path, wary: bool = True) -> dict[str, Split]:
    """`wary` refuses rows that can be read, but look like mistakes. A job that has begun is past asking."""
    kind, files = kind_of(task), split_files(task, place)
    if task.has_test:
        files["test"] = named_files(task, place, "test")
        if not files["test"]:
            raise InputError(f"{place} had a test file when the job was queued, and has none now.")
    splits = {name: read_split(kind, paths, wary) for name, paths in files.items()}
    if task.own:
        _check_range(task, splits["train"], files["train"][0])
        if "dev" not in splits and not task.folds:
            splits["train"], splits["dev"] = hold_out(kind, splits["train"], place)
        if wary and not task.folds:
            _check_dev(task, splits["dev"], files.get("dev", [place])[0])
    if task.folds and "dev" in splits:
        splits["train"] += splits.pop("dev")
    if task.own and place.is_dir():
        splits["train"] = _without_leaks(
            kind, splits, place, [path for paths in files.values() for path in paths], wary
        )
    if task.folds:
        splits["train"] = splits["dev"] = in_folds(kind, splits["train"], task.folds, place)
    return splits


def read_with_test(task: Task, place: Path) -> tuple[Task, dict[str, Split]]:
    """For a job that is being queued: the task, which then says whether its test split has labels, and its splits."""
    try:  # a test file is not needed, so one that cannot be read at all stops nothing
        files = named_files(task, place, "test") if place.is_dir() else []
        task = replace(task, has_test=bool(files) and kind_of(task).has_labels(files))
    except InputError:
        task = replace(task, has_test=False)
    splits = read_task(task, place)
    if task.has_test and len(labels := splits["test"].labels) > 9 and all(label == labels[0] for label in labels):
        splits["train"].remarks.append(
            "The test set is not scored: all its rows have one label, which must be a filler."
        )
        del splits["test"]
    return replace(task, has_test="test" in splits), splits


def read_split(kind: Kind, files: list[Path], wary: bool = True) -> Split:
    if len(split := kind.read(files, wary)) < 2:
        raise InputError(f"{files[0]} has {len(split)} examples; a split needs at least two.")
    return split


def data_facts(task: Task, splits: dict[str, Split]) -> Facts:
    data = data_fingerprint(splits)
    if task.metrics[0] == "f1" and task.positive != 1:  # the F1 of another class is another score
        data = fingerprint(data, task.positive)
    test = fingerprint(splits["test"].texts, splits["test"].labels) if "test" in splits else None
    return Facts(data=data, examples=data, test=test, rows=(len(splits["train"]), len(splits["dev"])))


def data_fingerprint(splits: dict[str, Split]) -> str:
    """Of the examples that decide the score, whatever form their files have."""
    return fingerprint([(splits[name].texts, splits[name].labels) for name in ("train", "dev")])


def _check_range(task: Task, train: Split, path: Path) -> None:
    """Scores are scaled by the range that they had when the job was queued."""
    if task.labels:
        return
    low, high = min(train.labels), max(train.labels)
    if low != 0 or not math.isclose(high, task.top_score):
        raise InputError(
            f"The scores in {path} run from {task.offset + low:g} to {task.offset + high:g}, and ran from "
            f"{task.offset:g} to {task.offset + task.top_score:g} when the job was queued. Queue it again."
        )


def _check_dev(task: Task, dev: Split, path: Path) -> None:
    """On one class, F1 and Matthews' correlation are always zero, or no higher than a constant model's."""
    if task.labels and task.metrics[0] != "accuracy" and len(set(dev.labels)) < 2:
        raise InputError(
            f"Every dev row from {path} has the label {kind_of(task).shown(dev.labels[0])!r}, so {task.metrics[0]} "
            "cannot tell a good model from a bad one. Add rows with another label."
        )


def _without_leaks(kind: Kind, splits: dict[str, Split], folder: Path, read: list[Path], wary: bool) -> Split:
    scored = {kind.identity(texts) for name, split in splits.items() if name != "train" for texts in split.texts}
    remarks = []
    try:
        if "test" not in splits and (tests := named_files(kind.task, folder, "test")):
            read = read + tests
            scored.update(kind.identity(texts) for texts, _ in kind.read_texts(tests))
            remarks.append(f"The test set is not scored: no labels were found in {tests[0].name}.")
    except InputError as error:
        remarks.append(f"The test set was not searched for training rows, and is not scored. {error}")
    whole = splits["train"]
    train = whole.where([kind.identity(texts) not in scored for texts in whole.texts])
    if len(train) < 2:
        if not wary:
            return whole
        raise InputError(
            f"{len(whole) - len(train):,} of the {len(whole):,} training rows in {folder} are "
            "in its dev or test set too, which leaves too few to train on."
        )
    if count := len(whole) - len(train):
        remarks.append(f"{count:,} of {len(whole):,} training rows are left out: their input is in dev or test.")
    if kind.reads_class_list and set(listed_classes(folder) or [""]) <= set(kind.task.labels):
        read = read + [folder / name for name in CLASS_LISTS]
    if unused := passed_over(folder, read):
        remarks.append(f"Not used: {', '.join(unused[:20])}{f' and {len(unused) - 20:,} more' * (len(unused) > 20)}.")
    train.remarks.extend(remarks)
    return train
