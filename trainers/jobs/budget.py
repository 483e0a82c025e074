"""Turns a time budget into a number of steps."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from sb.trainers.loop import Loop
from sb.trainers.messages import Progress, Working
from sb.trainers.pretrain import Pretrain

_WARM_UP, _FEWEST = 2, 3
_USUAL_STEP = 0.01  # seconds


def calibrate(workload: Pretrain, budget: float) -> Working[int]:
    """Time steps on a model that is then thrown away, for a fiftieth of the budget or half a minute."""
    workload.steps = int(budget / _USUAL_STEP) + 1  # so that it compiles if the real run will
    workload.settings = replace(workload.settings, steps=workload.steps)
    loop, mean = Loop(workload), 0.0
    # Steps that are timed as one. A GPU works while the host makes the next batch.
    uses = workload.settings.teacher_reuse
    run = uses * (1 if loop.hardware.device.type == "cpu" else 10)
    for steps, _ in reversed(workload.settings.batch_stages()):
        if share := len(steps) / workload.steps:
            # In the middle, a scheduled mask rate is at its mean. A student has no earlier batches to come back to
            # there, so it repeats each new one at once, which costs the same.
            usual = [step - step % uses for step in steps[len(steps) // 2 :][: 50 * uses]]
            mean += share * (yield from _step_seconds(loop, cycle(usual), run, share * min(30, budget / 50)))
    return max(1, int(budget / mean))


def _step_seconds(loop: Loop, steps: Iterator[int], run: int, allowed: float) -> Working[float]:
    seconds = list[float]()
    while len(seconds) < _WARM_UP + _FEWEST or sum(seconds[_WARM_UP:]) < allowed:
        start = time.perf_counter()
        for _ in range(run):
            loop.step = next(steps)
            loop.train_step()
        loop.hardware.wait()
        seconds.append(time.perf_counter() - start)
        yield Progress("timing steps", len(seconds), len(seconds))
    return statistics.median(seconds[_WARM_UP:]) / run
