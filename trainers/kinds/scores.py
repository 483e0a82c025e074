"""One number for each text or pair: a regression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import SCORE_METRICS, Task
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.label_column import FEW_CLASSES, survey
from sb.trainers.data.tasks.labels import number
from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds.kind import Answer, Array, Case
from sb.trainers.kinds.metrics import sentence_metrics
from sb.trainers.kinds.tabular import Tabular
from sb.trainers.models.head import Head


class Scores(Tabular):
    name = "scores"

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        if wanted.metric:
            return wanted.metric in SCORE_METRICS
        if wanted.positive is not None or (column := survey(task, files)).class_names:
            return False
        labels = column.counts(are_scores=False)
        values = [value for label in labels if math.isfinite(value := number(label))]
        if 2 * len(values) <= len(labels):
            return False
        if not all(value.is_integer() for value in values):
            return True
        if len(values) > FEW_CLASSES:
            raise InputError(
                f"The labels of {files[0]} are {len(values):,} different whole numbers. "
                "Say what they are, with --kind classes or --kind scores."
            )
        return False

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        column = survey(task, files)
        # A label that is no number is reported with its line when the file is read.
        values = [value for label in column.counts(are_scores=True) if math.isfinite(value := number(label))] or [0]
        task = replace(task, offset=min(values), top_score=max(values) - min(values) or 1)
        return replace(task, metrics=SCORE_METRICS, tokens=column.tokens)

    def summary(self) -> str:
        return f"scores from {self.task.offset:g} to {self.task.offset + self.task.top_score:g}"

    @property
    def head(self) -> Head:
        return Head(1)

    def label_config(self) -> dict[str, Any]:
        return {"id2label": {0: "score"}, "label2id": {"score": 0}, "problem_type": "regression"}

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        return [Answer(self.task.top_score * value) for value in outputs[:, 0].tolist()]

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        return np.array(said, np.float64) / self.task.top_score, np.array(labels, np.float64)

    def scores(self, said: list[Any], labels: list[Any]) -> dict[str, float]:
        return sentence_metrics(self.task, *self.outcomes("", said, labels))

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        return f"{self.shown(mean := fmean(labels)):.3g}", [mean] * len(labels)

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        """The size of the error, as a share of the scale, stands in for the confidence."""
        for example, ((said, _), label) in enumerate(zip(answers, labels, strict=True)):
            yield Case(
                example, f"{self.shown(label):.4g}", f"{self.shown(said):.4g}", abs(said - label) / self.task.top_score
            )

    def shown(self, label: Any) -> float:
        return float(self.task.offset + label)
