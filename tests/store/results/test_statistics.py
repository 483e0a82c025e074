"""The bootstrap and the expected best, against scikit-learn, SciPy, simulations and brute force."""

import runpy
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sb.search_spaces.tasks import CLASS_METRICS, SCORE_METRICS, Task
from sb.store.results.bootstrap import difference, resample, scorer
from sb.store.results.curves import expected_best
from sb.trainers.kinds.metrics import sentence_metrics
from support import ROOT

SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "intervals.py"))
Case = SIMULATION["Case"]


@pytest.mark.parametrize("metric", [*CLASS_METRICS, *SCORE_METRICS])
@given(rows=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12))
def test_a_weighted_score_is_the_score_of_the_resampled_examples(metric, rows):
    labels, predictions, counts = np.array([*rows, (0, 0, 2)]).T
    labels, predictions = (labels % 2, predictions % 2) if metric == "f1" else (labels, predictions)
    task = Task("t", "T", (), tuple("abcd") if metric in CLASS_METRICS else (), (metric,))
    outputs = predictions if task.labels else predictions / 3
    expected = sentence_metrics(task, outputs.repeat(counts, 0), labels.repeat(counts))[metric]
    found = scorer(metric, labels, outputs)(counts[:, None].astype(float))
    assert found[0] == pytest.approx(expected, abs=1e-5)


def test_single_runs_get_scipys_paired_standard_error():
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=400)
    first = np.where(rng.random(400) < 0.8, labels, 1 - labels)
    second = np.where(rng.random(400) < 0.9, first, 1 - first)
    gains = 100.0 * (first == labels) - 100.0 * (second == labels)
    found = difference(resample("accuracy", labels, first[None], second[None]))
    assert found.value == pytest.approx(gains.mean())
    assert found.variance**0.5 == pytest.approx(stats.sem(gains), rel=0.06)
    assert difference(resample("accuracy", labels, first[None], first[None])).interval == (0, 0)


@pytest.mark.parametrize(
    "case",
    [Case("accuracy", 200, 5, 0.0), Case("matthews", 200, 4, 0.3), Case("spearman", 100, 3, 0.1, tasks=2)],
    ids=["examples decide", "seeds decide", "an average"],
)
def test_intervals_hold_the_truth_about_as_often_as_they_say(case):
    assert 0.91 <= SIMULATION["coverage"](case, repeats=200, draws=60)[0] <= 0.99


def test_without_repeats_they_do_not_which_is_why_no_verdict_is_given():
    assert SIMULATION["coverage"](Case("accuracy", 200, 1, 0.3), repeats=100, draws=60)[0] < 0.7


@given(scores=st.lists(st.integers(-5, 90), min_size=1, max_size=5), pruned=st.integers(0, 3))
def test_the_expected_best_is_the_mean_over_every_choice_of_trials(scores, pruned):
    trials = [*scores, *[None] * pruned]
    for count in range(1, len(trials) + 1):
        choices = [[score for score in choice if score is not None] for choice in combinations(trials, count)]
        expected = fmean(max(choice) for choice in choices if choice)
        assert expected_best(sorted(scores, reverse=True), len(trials), count) == pytest.approx(expected)
