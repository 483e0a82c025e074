"""Any number of labels for each text or pair."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import SCORE_METRICS, Task
from sb.trainers.data.readers.columns import Row, Table
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.flags import flag_columns, flags
from sb.trainers.data.tasks.label_column import MAX_CLASSES, survey
from sb.trainers.data.tasks.labels import own_class, sorted_classes
from sb.trainers.data.tasks.several_labels import labels_in, may_be_numbers
from sb.trainers.data.tasks.split import Texts
from sb.trainers.data.tasks.task_tables import listed_classes
from sb.trainers.kinds.kind import NOTHING, Answer, Array, Case, fractions
from sb.trainers.kinds.tabular import Tabular
from sb.trainers.models.head import Head


class Multilabel(Tabular):
    name, reads_class_list = "multilabel", True

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        if wanted.metric == "micro_f1" or flag_columns(task, files[0], wanted.label):
            return True
        if wanted.metric in SCORE_METRICS:
            return False
        column = survey(task, files)
        # Cells such as `0,2` are left to the user, unless something names the classes.
        if not column.several or not may_be_numbers(column.cells):
            return bool(column.several)
        return bool(column.class_names or listed_classes(files[0].parent))

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        if columns := flag_columns(task, files[0], wanted.label):
            task = replace(task, labels=columns, label_columns=columns, has_flag_columns=True)
            return replace(task, metrics=("micro_f1", "macro_f1"), tokens=survey(task, files).tokens)
        column = survey(task, files)
        task = replace(task, separator=column.several.separator if column.several else ",", tokens=column.tokens)
        names, counts = column.class_names or listed_classes(files[0].parent), Counter[str]()
        width = column.several.flags if column.several else 0
        for cell, count in column.cells.items():
            counts.update(dict.fromkeys(labels_in(cell, task.separator, bool(width)), count))
        classes = tuple(map(str, range(width))) if width else sorted_classes(counts)
        if names and all(name in names or (name.isdecimal() and int(name) < len(names)) for name in classes):
            classes = tuple(names)
        if not 1 < len(classes) <= MAX_CLASSES:
            raise InputError(
                f"{files[0]} has {len(classes):,} different labels in its {task.label_columns[0]} column, and a "
                f"multi-label task takes from 2 to {MAX_CLASSES:,}."
            )
        return replace(task, labels=classes, metrics=("micro_f1", "macro_f1"), has_flag_lists=bool(width))

    def _label_reader(self, table: Table, rows: list[Row]) -> Callable[[object], Any]:
        task = self.task
        if task.has_flag_columns:
            return lambda cells: flags(cells, task.labels)
        if task.has_flag_lists:
            return lambda cell: flags(items, task.labels) if (items := labels_in(cell, "")) else ()
        # Numbers follow the file's own list of the classes, or else the task's, unless its classes are numbers.
        names = listed_classes(Path(str(table.where)).parent)
        if not names or not set(names) <= set(task.labels):
            names = None if task.labels[0].isdecimal() else list(task.labels)
        read = cache(own_class(task, table.class_names or names))
        return lambda cell: tuple(sorted({int(read(item)) for item in labels_in(cell, task.separator)}))

    def summary(self) -> str:
        return f"{len(self.task.labels)} labels, any number to a row"

    def classes_in(self, label: Any) -> list[str]:
        return self.shown(label)

    @property
    def head(self) -> Head:
        return Head(len(self.task.labels), is_multilabel=True)

    def _targets(self, labels: list[Any]) -> Array:
        table = np.zeros((len(labels), len(self.task.labels)), np.uint8)
        table[np.repeat(np.arange(len(labels)), list(map(len, labels))), [n for row in labels for n in row]] = 1
        return table

    def class_counts(self, train: Encoded) -> Array:
        return np.asarray(train.targets.sum(0, np.int64))

    def fitted_shift(self, outputs: Array, labels: list[Any]) -> Array:
        """One threshold for all labels, since one for each would fit the dev set's noise."""
        order, true = np.argsort(-outputs.ravel(), kind="stable"), self._targets(labels)
        logits, is_hit = outputs.ravel()[order], true.ravel()[order]
        if not len(cuts := np.flatnonzero(logits[:-1] > logits[1:])):  # after which a threshold can lie
            return super().fitted_shift(outputs, labels)
        # What each logit in turn adds to the F1 of its label, or of all labels, once the threshold falls below it.
        groups = order % outputs.shape[1] if self.task.metrics[0] == "macro_f1" else np.zeros_like(order)
        gains = np.zeros(len(order))
        for places in np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1]):
            hits = is_hit[places].cumsum(dtype=np.int64)
            gains[places] = np.diff(hits / (np.arange(1, len(hits) + 1) + hits[-1]), prepend=0)
        last = cuts[gains.cumsum()[cuts].argmax()]
        return np.full(outputs.shape[1], -(logits[last] + logits[last + 1]) / 2, outputs.dtype)

    def label_config(self) -> dict[str, Any]:
        return super().label_config() | {"problem_type": "multi_label_classification"}

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        chosen, shares = (np.flatnonzero(row > 0) for row in outputs), (1 + np.tanh(outputs.astype(np.float64) / 2)) / 2
        return [Answer(tuple(found.tolist()), row[found].tolist()) for found, row in zip(chosen, shares, strict=True)]

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        ours, true = self._targets(said), self._targets(labels)
        counts = fractions(2 * (ours & true), ours + true)
        return counts if metric == "macro_f1" else counts.sum(2, np.int64, keepdims=True), true

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        commonest = int(self._targets(labels).sum(0).argmax())
        return self.task.labels[commonest], [(commonest,)] * len(labels)

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        """A label that was missed counts as confused with one that was given wrongly, if there is one."""
        names = self.task.labels
        for example, ((said, shares), true) in enumerate(zip(answers, labels, strict=True)):
            given = sorted(zip(shares, said, strict=True), reverse=True)
            yield from (Case(example, names[n], names[n], share) for share, n in given if n in true)
            missed, wrong = (
                [names[n] for n in true if n not in said],
                [(s, names[n]) for s, n in given if n not in true],
            )
            for lacking, extra in zip_longest(missed, wrong):
                share, name = extra or (0.0, NOTHING)
                yield Case(example, lacking or NOTHING, name, share)

    def shown(self, label: Any) -> list[str]:
        return [self.task.labels[index] for index in label]
