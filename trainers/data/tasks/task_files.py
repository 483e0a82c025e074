"""Reads a task's splits as checked examples, with none of those for scoring among those for training. No torch."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import cell_text
from sb.trainers.data.tasks.labels import class_key, ends_in_total, label_reader
from sb.trainers.data.tasks.split_names import named_files, passed_over, split_files
from sb.trainers.data.tasks.task_tables import labelled_tables, unlabelled_rows


@dataclass(frozen=True)
class Split:
    texts: list[tuple[str, ...]]
    labels: list[float]  # class numbers in the task's order, or scores
    remarks: list[str] = field(default_factory=list, compare=False)  # on what was left out of it, for the user


def read_task(task: Task, place: Path, wary: bool = True) -> dict[str, Split]:
    """`wary` refuses rows that can be read, but look like mistakes. A job that has begun is past asking."""
    files = split_files(task, place)
    splits = {name: _read_split(task, paths, wary) for name, paths in files.items()}
    if not task.own:
        return splits
    _check_range(task, splits["train"], files["train"][0])
    if "dev" not in splits:
        splits["train"], splits["dev"] = _hold_out(task, splits["train"], place)
    if wary:
        _check_dev(task, splits["dev"], files.get("dev", [place])[0])
    if place.is_dir():
        splits["train"] = _without_leaks(
            task, splits, place, [path for paths in files.values() for path in paths], wary
        )
    return splits


def data_facts(task: Task, splits: dict[str, Split]) -> Facts:
    data = data_fingerprint(splits)
    if task.metrics[0] == "f1" and task.positive != 1:  # the F1 of another class is another score
        data = fingerprint(data, task.positive)
    return Facts(data=data, examples=data, rows=(len(splits["train"].labels), len(splits["dev"].labels)))


def data_fingerprint(splits: dict[str, Split]) -> str:
    """Of the examples that decide the score, whatever form their files have."""
    return fingerprint([(splits[name].texts, splits[name].labels) for name in ("train", "dev")])


def _read_split(task: Task, files: list[Path], wary: bool) -> Split:
    split = Split([], [])
    for table in labelled_tables(task, files, wary):
        rows = list(table.rows)
        if task.own and rows and ends_in_total(task, rows, table.class_names):
            raise table.error(rows[-1][0], "the last row looks like a total, not an example. Remove it.")
        read_label = label_reader(task, rows, table.class_names)
        rows.reverse()
        while rows:  # each is freed as its example is made
            number, (*cells, label) = rows.pop()
            try:
                split.labels.append(read_label(label))
                split.texts.append(texts := tuple(map(cell_text, cells)))
                if wary and task.own and not any(texts):
                    raise InputError("a text is missing.")
            except InputError as error:
                raise table.error(number, error) from None
    if len(split.labels) < 2:
        raise InputError(f"{files[0]} has {len(split.labels)} examples; a split needs at least two.")
    for place, names in enumerate(task.texts):
        if not any(texts[place] for texts in split.texts):
            raise InputError(f"{files[0]} has no text at all in its {names[0]} column.")
    return split


def _check_range(task: Task, train: Split, path: Path) -> None:
    """Scores are scaled by the range that they had when the job was queued."""
    low, high = min(train.labels), max(train.labels)
    if not task.labels and (low != 0 or not math.isclose(high, task.top_score)):
        raise InputError(
            f"The scores in {path} run from {task.offset + low:g} to {task.offset + high:g}, and ran from "
            f"{task.offset:g} to {task.offset + task.top_score:g} when the job was queued. Queue it again."
        )


def _check_dev(task: Task, dev: Split, path: Path) -> None:
    """On one class, F1 and Matthews' correlation are always zero, or no higher than a constant model's."""
    if task.labels and task.metrics[0] != "accuracy" and len(set(dev.labels)) < 2:
        label = task.labels[int(dev.labels[0])]
        raise InputError(
            f"Every dev row from {path} has the label {label!r}, so {task.metrics[0]} cannot tell a good model from a "
            "bad one. Add rows with another label."
        )


def _input(texts: tuple[str, ...]) -> tuple[str, ...]:
    """The same for copies of a text in another case or spacing, and for a pair in either order."""
    return tuple(sorted(" ".join(class_key(text).split()) for text in texts))


def _hold_out(task: Task, whole: Split, place: Path) -> tuple[Split, Split]:
    """A tenth of each class, chosen by a hash of the texts, so that every model and seed meets the same dev set.

    Copies of an input stay on one side: a dev example that was trained on would flatter the score.
    """
    keys = [fingerprint(_input(texts)) for texts in whole.texts]
    strata: dict[float, list[str]] = defaultdict(list)
    for key, label in dict(sorted(zip(keys, whole.labels, strict=True))).items():
        strata[label if task.labels else 0].append(key)
    held = {key for group in strata.values() for key in group[: max(round(len(group) / 10), len(group) > 1)]}
    if len(held) < 2:
        raise InputError(f"{place} has too few different examples to hold some out. Add more, or a dev file.")
    return _part(whole, [key not in held for key in keys]), _part(whole, [key in held for key in keys])


def _part(whole: Split, is_kept: list[bool]) -> Split:
    return Split(list(compress(whole.texts, is_kept)), list(compress(whole.labels, is_kept)))


def _without_leaks(task: Task, splits: dict[str, Split], folder: Path, read: list[Path], wary: bool) -> Split:
    scored = {_input(texts) for name, split in splits.items() if name != "train" for texts in split.texts}
    remarks = []
    try:  # a test file is not needed, so one that cannot be read stops nothing
        if tests := named_files(task, folder, "test"):
            read = read + tests
            scored.update(_input(texts) for texts, _ in unlabelled_rows(task, tests))
    except InputError as error:
        remarks.append(f"The test set was not searched for training rows. {error}")
    whole = splits["train"]
    train = _part(whole, [_input(texts) not in scored for texts in whole.texts])
    if len(train.labels) < 2:
        if not wary:
            return whole
        raise InputError(
            f"{len(whole.labels) - len(train.labels):,} of the {len(whole.labels):,} training rows in {folder} are "
            "in its dev or test set too, which leaves too few to train on."
        )
    if count := len(whole.labels) - len(train.labels):
        remarks.append(f"{count:,} of {len(whole.labels):,} training rows are left out: their input is in dev or test.")
    if unused := passed_over(folder, read):
        remarks.append(f"Not used: {', '.join(unused[:20])}{f' and {len(unused) - 20:,} more' * (len(unused) > 20)}.")
    train.remarks.extend(remarks)
    return train
