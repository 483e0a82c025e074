"""GLUE's metrics, from 0 to 100."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sb.search_spaces.tasks import Task


def sentence_metrics(task: Task, predictions: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
    """Of class numbers, or of a regression's values."""
    from scipy import stats  # not needed to train, so a bare GPU machine may lack them
    from sklearn import metrics

    functions = {
        "accuracy": metrics.accuracy_score,
        "f1": lambda a, b: metrics.f1_score(a, b, pos_label=task.positive),
        "macro_f1": lambda a, b: metrics.f1_score(a, b, average="macro"),
        "matthews": metrics.matthews_corrcoef,
        "spearman": lambda a, b: stats.spearmanr(a, b).statistic,
        "pearson": lambda a, b: stats.pearsonr(a, b).statistic,
    }
    with warnings.catch_warnings(action="ignore"):  # constant predictions have no correlation: they score 0
        return {name: 100 * float(np.nan_to_num(functions[name](labels, predictions))) for name in task.metrics}
