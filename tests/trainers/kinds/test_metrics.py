"""Metrics."""

from dataclasses import replace

import numpy as np
import pytest

from sb.search_spaces.tasks import TASKS
from sb.trainers.kinds.metrics import sentence_metrics


def test_metrics_on_worked_examples():
    labels, outputs = np.array([1, 1, 1, 0, 0.0]), np.array([1, 1, 0, 0, 1])
    assert sentence_metrics(TASKS["mrpc"], outputs, labels) == pytest.approx({"accuracy": 60, "f1": 200 / 3})
    assert sentence_metrics(TASKS["cola"], outputs, labels)["matthews"] == pytest.approx(100 / 6)
    scores = np.array([0, 1, 2, 3.0])
    assert sentence_metrics(TASKS["stsb"], np.array([0, 1, 9, 4.0]), scores)["spearman"] == pytest.approx(80)
    assert sentence_metrics(TASKS["stsb"], np.ones(4), scores) == {"spearman": 0, "pearson": 0}


def test_f1_is_of_the_positive_class():
    labels, constant = np.array([0, 1, 1, 1.0]), np.array([1, 1, 1, 1])
    found = [sentence_metrics(replace(TASKS["mrpc"], positive=index), constant, labels)["f1"] for index in (0, 1)]
    assert found == pytest.approx([0, 600 / 7])
