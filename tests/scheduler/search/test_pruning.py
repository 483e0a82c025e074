"""The pruning policy on the recorded searches."""

import json

import pytest

from sb.scheduler.running.ray.start import guard_environment
from support import ROOT

guard_environment()  # Ray is imported below, for its ASHA, but never started
from sb.scheduler.search.pruning import Pruner  # noqa: E402

TRIALS = list(map(json.loads, (ROOT / "benchmarks" / "searches.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("search", sorted({trial["search"] for trial in TRIALS}))
def test_recorded_winners_survive_though_some_start_slowly(search):
    pruner, curves = Pruner(1, ()), [trial["curve"] for trial in TRIALS if trial["search"] == search]
    finished = [
        curve[-1]
        for number, curve in enumerate(curves)
        if not any(pruner.stops(number, tick, score) for tick, score in enumerate(curve, 1))
    ]
    assert len(finished) < len(curves)
    assert max(finished) == max(curve[-1] for curve in curves)
