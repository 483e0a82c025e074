"""From intervals to verdicts, and from tasks to their average."""

import pytest
from scipy import stats

from sb.store.results.bootstrap import Estimate, mean_of
from sb.store.results.comparison import Difference


@pytest.mark.parametrize(
    ("value", "seeds", "verdict"),
    [
        (2.0, (3, 3), "a"),
        (-2.0, (3, 3), "b"),
        (1.9, (3, 3), "unclear"),
        (-1.9, (3, 3), "unclear"),
        (2.0, None, "unproven"),
    ],
)
def test_a_verdict_needs_seeds_and_an_interval_without_zero(value, seeds, verdict):
    assert Difference.of(0, 0, Estimate(value, 1, 0), seeds, "dev").verdict == verdict


def test_an_average_of_tasks_has_welchs_degrees_of_freedom():
    first, second = [60.0, 62, 67], [-51.0, -50, -58, -49, -55]
    estimates = [
        Estimate(stats.tmean(scores), stats.sem(scores) ** 2, stats.sem(scores) ** 4 / (len(scores) - 1))
        for scores in (first, second)
    ]
    welch = stats.ttest_ind(first, [-score for score in second], equal_var=False).confidence_interval(0.95)
    assert mean_of(estimates).interval == pytest.approx((welch.low / 2, welch.high / 2))
