"""What trials reported as they ran, and what a search of another length would have found."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sb.store.database import Store


class Point(NamedTuple):
    tick: int
    step: int
    score: float | None
    metrics: dict[str, float]


def reports(store: Store, job: int) -> defaultdict[int, list[Point]]:
    """By trial."""
    found = defaultdict(list)
    sql = "select trial, tick, step, score, metrics from reports where job = ? order by trial, tick"
    for trial, tick, step, score, metrics in store.db.execute(sql, [job]).fetchall():
        found[trial].append(Point(tick, step, score, json.loads(metrics)))
    return found


def spans(store: Store, job: int) -> dict[int, tuple[str, str]]:
    """When each trial's first and last event happened, in UTC."""
    sql = "select trial, min(at), max(at) from events where job = ? and trial is not null group by trial"
    return {trial: (first, last) for trial, first, last in store.db.execute(sql, [job]).fetchall()}


def expected_best(scores: Sequence[float], trials: int, count: int) -> float:
    """The mean best score of `count` of a search's `trials`, over every such choice in which any finished.

    `scores` are those of the finished trials, the best first. Leaving out the pruned ones would make trials look
    better than they are, so they count as tries that found nothing.
    """
    total, none_yet = 0.0, 1.0
    for rank, score in enumerate(scores[: trials - count + 1]):
        chosen = none_yet * count / (trials - rank)
        total, none_yet = total + chosen * score, none_yet - chosen
    return total / (1 - none_yet)


def best_point(curve: Sequence[Point], sign: int) -> Point | None:
    """Of equals, the first. A trial's score is its last: a best of several looks at the dev set would flatter it."""
    return max((point for point in curve if point.score is not None), key=lambda p: sign * (p.score or 0), default=None)
