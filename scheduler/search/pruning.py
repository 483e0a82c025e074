"""Ray's ASHA for one job, rebuilt from its stored reports."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from sb.search_spaces.spaces import RUNGS


class Pruner:
    def __init__(self, sign: int, scores: Iterable[tuple[int, int, float]], rungs: Mapping[int, int] = RUNGS) -> None:
        # Ray ties a rung's place to one factor for all, so each rung here is a scheduler of one.
        self.rungs: dict[int, Any] = {
            tick: ASHAScheduler(
                time_attr="tick",
                metric="score",
                mode="max" if sign > 0 else "min",
                max_t=tick + 1,
                grace_period=tick,
                reduction_factor=factor,
            )
            for tick, factor in rungs.items()
        }
        for number, tick, score in scores:
            self.stops(number, tick, score)

    def stops(self, number: int, tick: int, score: float) -> bool:
        """Record a report, which must come only once, and say whether its trial should end early."""
        if tick not in self.rungs:
            return False
        asha, trial = self.rungs[tick], SimpleNamespace(trial_id=number)
        asha.on_trial_add(None, trial)
        return bool(asha.on_trial_result(None, trial, {"tick": tick, "score": score}) == ASHAScheduler.STOP)
