"""One class for each text or pair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import CLASS_METRICS, Task
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.label_column import FEW_CLASSES, MAX_CLASSES, survey
from sb.trainers.data.tasks.labels import class_key, label_text, sorted_classes
from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds.kind import Answer, Array, Case, softmax
from sb.trainers.kinds.metrics import sentence_metrics
from sb.trainers.kinds.tabular import Tabular
from sb.trainers.models.head import Head

_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"))
_THRESHOLDS = 50  # that are tried, at even shares of the dev set


class Classes(Tabular):
    name = "classes"

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        return True

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        column = survey(task, files)
        counts, names = column.counts(are_scores=False), column.class_names
        classes = tuple(map(label_text, names)) if names else sorted_classes(counts)
        if len(classes) > min(MAX_CLASSES, max(FEW_CLASSES, counts.total() / 2)):
            raise InputError(
                f"{files[0]} has {len(classes):,} different labels in {counts.total():,} rows, such as "
                f"{classes[0][:40]!r}: too many for classes. The limit is {MAX_CLASSES:,}, with two rows for each on "
                f"average. Is {task.label_columns[0]} the label column? Scores must be plain numbers."
            )
        sizes = Counter[str]()
        for label, count in counts.items():
            sizes[class_key(label)] += count
        task = replace(task, labels=classes, tokens=column.tokens)
        if len(classes) == 2:
            task = replace(task, positive=_positive(classes, sizes, wanted.positive))
        elif wanted.metric == "f1" or wanted.positive is not None:
            raise InputError(
                f"f1 and --positive are for two classes, and {task.name} has {len(classes)}. Use macro_f1."
            )
        # The commonest class alone would score well by accuracy, and under half by macro F1.
        is_lopsided = max(sizes.values()) / sizes.total() > (2 / 3 if len(classes) == 2 else 1 / 2)
        first = "f1" if wanted.positive is not None else "macro_f1" if is_lopsided else "accuracy"
        metrics = (name for name in CLASS_METRICS if name != "f1" or len(classes) == 2)
        return replace(task, metrics=tuple(sorted(metrics, key=lambda name: name != first)))

    def summary(self) -> str:
        return f"{len(self.task.labels)} classes"

    def classes_in(self, label: Any) -> list[str]:
        return [self.shown(label)]

    @property
    def head(self) -> Head:
        return Head(len(self.task.labels))

    def class_counts(self, train: Encoded) -> Array:
        return np.bincount(train.targets.astype(np.int64), minlength=len(self.task.labels))

    def fitted_shift(self, outputs: Array, labels: list[Any]) -> Array:
        margins, kind = outputs[:, 1] - outputs[:, 0], Classes(replace(self.task, metrics=self.task.metrics[:1]))
        distinct = np.unique(margins)
        between = (distinct[1:] + distinct[:-1]) / 2
        tried = sorted([0, *between[:: max(1, len(between) // _THRESHOLDS)]], key=abs)
        best = max(tried, key=lambda cut: max(kind.scores((margins > cut).astype(int).tolist(), labels).values()))
        return np.array([best, 0], outputs.dtype)

    def label_config(self) -> dict[str, Any]:
        task, config = self.task, super().label_config() | {"problem_type": "single_label_classification"}
        if task.own and len(task.labels) == 2:
            config["positive_label"] = task.labels[task.positive]  # the class whose F1 was measured
        return config

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        return list(map(Answer, outputs.argmax(1).tolist(), softmax(outputs).max(1).tolist()))

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        return np.array(said, np.int64), np.array(labels, np.float64)

    def scores(self, said: list[Any], labels: list[Any]) -> dict[str, float]:
        return sentence_metrics(self.task, *self.outcomes("", said, labels))

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        [(commonest, _)] = Counter(labels).most_common(1)
        return self.shown(commonest), [commonest] * len(labels)

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        for example, (answer, label) in enumerate(zip(answers, labels, strict=True)):
            yield Case(example, self.shown(label), self.shown(answer.label), answer.probability)

    def shown(self, label: Any) -> str:
        return self.task.labels[int(label)]


def _positive(classes: tuple[str, ...], sizes: Counter[str], chosen: str | None) -> int:
    """The rarer class, unless the user or the labels say which: a constant model has a high F1 of the commoner."""
    keys = [class_key(name) for name in classes]
    if chosen is not None:
        if chosen not in classes and (not chosen.strip() or class_key(label_text(chosen)) not in keys):
            raise unknown("--positive class", chosen, classes)
        return classes.index(chosen) if chosen in classes else keys.index(class_key(label_text(chosen)))
    if tuple(sorted(keys)) in _NO_AND_YES:
        return keys.index(max(keys))
    return int(sizes[keys[1]] <= sizes[keys[0]])
