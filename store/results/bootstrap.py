"""How sure a difference between two models is, given a finite dev set and a few seeds.

The dev examples are resampled, the same draw for every run of both models. Seeds are too few to resample: a bootstrap
of five numbers is far too narrow. Their variance is added instead, and Student's t allows for how rough it is.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

Array = NDArray[Any]
DRAWS = 1000
LEVEL = 0.95
_CELLS = 1 << 21  # examples times draws that are held at once


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    doubt: float  # the squares of the seed variances, each over its degrees of freedom: Satterthwaite's denominator

    @property
    def interval(self) -> tuple[float, float]:
        freedom = self.variance**2 / self.doubt if self.doubt else math.inf
        half = float(stats.t.ppf((1 + LEVEL) / 2, freedom)) * math.sqrt(self.variance)
        return self.value - half, self.value + half


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Of independent tasks."""
    count = len(estimates)
    value, variance, doubt = np.sum([(item.value, item.variance, item.doubt) for item in estimates], axis=0).tolist()
    return Estimate(value / count, variance / count**2, doubt / count**4)


class Runs(NamedTuple):
    """The scores of two models' runs."""

    scores: Array  # [runs, draws]; the first draw is the examples as they are
    firsts: int  # so many of the runs are of the first model

    def grouped(self, sizes: Sequence[int], firsts: int) -> Runs:
        """With each stretch of runs as one, as the finetunings of one pretraining are."""
        return Runs(np.stack([part.mean(0) for part in np.split(self.scores, np.cumsum(sizes)[:-1])]), firsts)


def resample(metric: str, labels: Array, first: Array, second: Array, draws: int = DRAWS) -> Runs:
    """`first` and `second` are predictions, [seeds, examples]."""
    count, rng = len(labels), np.random.default_rng(0)
    scorers = [scorer(metric, labels, predictions) for predictions in (*first, *second)]
    parts, size = [[score(np.ones((count, 1))) for score in scorers]], max(1, _CELLS // count)
    for start in range(0, draws, size):
        drawn = [np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(min(size, draws - start))]
        weights = np.stack(drawn, axis=1).astype(np.float64)
        parts.append([score(weights) for score in scorers])
    return Runs(np.concatenate(parts, axis=1), len(first))


def difference(found: Runs) -> Estimate:
    """The first model's mean score less the second's."""
    observed, resampled = found.scores[:, 0], found.scores[:, 1:]
    a, b = slice(found.firsts), slice(found.firsts, None)
    variance, doubt = float(np.var(resampled[a].mean(0) - resampled[b].mean(0), ddof=1)), 0.0
    for runs in (a, b):
        if (seeds := len(observed[runs])) > 1:
            between = np.var(observed[runs], ddof=1) / seeds
            # Runs that err on different examples differ in score, and the resampling has counted that part already.
            counted = np.var(resampled[runs] - observed[runs, None], axis=0, ddof=1).mean() / seeds
            variance += float(max(0, between - counted))
            doubt += float(max(between, counted)) ** 2 / (seeds - 1)
    if doubt:  # there are never fewer degrees of freedom than the smaller set of seeds has
        doubt = min(doubt, variance**2 / max(1, min(len(observed[a]), len(observed[b])) - 1))
    return Estimate(float(observed[a].mean() - observed[b].mean()), variance, doubt)


def scorer(metric: str, labels: Array, predictions: Array) -> Callable[[Array], Array]:
    """From how often each example was drawn, [examples, draws], to each draw's score.

    scikit-learn and SciPy give the same numbers one draw at a time, a hundred times slower.
    """
    if predictions.ndim == 3:  # [examples, above and below the line, classes]: a mean of fractions over the classes
        terms = sparse.csr_array(predictions.reshape(len(predictions), -1).T.astype(np.float64))
        return lambda weights: _ratio(*np.split(terms @ weights, 2)).mean(0)
    if metric == "pearson":
        return lambda weights: _correlation(weights, labels[:, None], predictions[:, None])
    if metric == "spearman":
        rankers = _ranker(labels), _ranker(predictions)
        return lambda weights: _correlation(weights, rankers[0](weights), rankers[1](weights))
    classes = max(2, int(max(labels.max(), predictions.max())) + 1)
    true, said = _members(labels, classes), _members(predictions, classes)
    groups = sparse.vstack([true, said, true.multiply(said)]).tocsr()
    return lambda weights: _class_score(metric, *np.split(groups @ weights, 3))


def _members(groups: Array, count: int) -> Any:
    """[groups, examples]"""
    places = groups.astype(np.int64), np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), places), shape=(count, len(groups)))


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(100 * np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def _class_score(metric: str, true: Array, said: Array, hits: Array) -> Array:
    """Each is counts, [classes, draws]."""
    total = true.sum(0)
    if metric == "accuracy":
        return _ratio(hits.sum(0), total)
    if metric == "matthews":
        spread = (total**2 - (true**2).sum(0)) * (total**2 - (said**2).sum(0))
        return _ratio(hits.sum(0) * total - (true * said).sum(0), np.sqrt(spread))
    f1 = _ratio(2 * hits, true + said)
    return np.asarray(f1[1] if metric == "f1" else f1.sum(0) / (true + said > 0).sum(0))


def _ranker(values: Array) -> Callable[[Array], Array]:
    """Each example's rank within each draw. Ties share their mean rank."""
    distinct, group = np.unique(values, return_inverse=True)
    members = _members(group, len(distinct))

    def ranks(weights: Array) -> Array:
        counts = members @ weights
        return np.asarray((counts.cumsum(0) - counts / 2)[group])

    return ranks


def _correlation(weights: Array, x: Array, y: Array) -> Array:
    x, y = x - x[:1], y - y[:1]  # a constant then gives exactly zero, and not rounding noise
    x, y = (values - (weights * values).sum(0) / weights.sum(0) for values in (x, y))
    return _ratio((weights * x * y).sum(0), np.sqrt((weights * x * x).sum(0) * (weights * y * y).sum(0)))
