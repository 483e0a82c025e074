"""The worker as a Ray actor."""

import faulthandler
import os
import signal
from contextlib import suppress
from typing import Any

from ray.tune import Trainable


class WorkerActor(Trainable):
    """A class and not a function: Tune hangs on a function whose clean-up takes more than two seconds."""

    def setup(self, config: dict[str, Any]) -> None:
        from sb.scheduler.running.worker import Worker  # here, so that the driver never imports torch

        faulthandler.register(signal.SIGUSR1, 2)  # the driver asks a hung worker where it is
        self.worker = Worker()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        order = new_config["order"]
        with suppress(OSError):  # a full disk is for the trial to find and report
            order.log.parent.mkdir(parents=True, exist_ok=True)
            with order.log.open("ab") as log:
                os.dup2(log.fileno(), 2)  # the descriptor, so that CUDA's last words are there too
        self.worker.take(order)
        return True

    def step(self) -> dict[str, Any]:
        return {"update": self.worker.step()}
