"""Turns a trial's stream of progress into figures to show."""

import math
import time
from collections import deque
from typing import Any, SupportsFloat

from sb.trainers.messages import TRAINING, Progress


class Meter:
    def __init__(self) -> None:
        self.latest: Progress | None = None
        self.training: Progress | None = None
        self.times: deque[float] = deque(maxlen=100)  # of the last steps
        self.losses: deque[SupportsFloat] = deque(maxlen=10)

    def note(self, progress: Progress) -> None:
        self.latest = progress
        if progress.phase == TRAINING and progress.loss is not None:
            self.training = progress
            self.times.append(time.monotonic())
            self.losses.append(progress.loss)

    def read(self) -> dict[str, Any] | None:
        if self.latest is None:
            return None
        figures: dict[str, Any] = {"phase": self.latest.phase, "done": self.latest.done, "total": self.latest.total}
        if self.training:
            loss, span = sum(map(float, self.losses)) / len(self.losses), self.times[-1] - self.times[0]
            figures |= {
                "step": self.training.done,
                "steps": self.training.total,
                "loss": loss if math.isfinite(loss) else None,
                "steps_per_second": (len(self.times) - 1) / span if span else None,
            }
        return figures
