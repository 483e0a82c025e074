"""One update of the weights, by the fastest means that works here."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from sb.trainers.device import Hardware
from sb.trainers.models.packing import Packed, PackedModel
from sb.trainers.models.regions import compiled
from sb.trainers.step.graphs import Graphs
from sb.trainers.step.optimizer import Optimizer

# An estimate, not yet measured on a GPU: a search of trials this long should repay a minute of compiling.
_STEPS_WORTH_COMPILING = 5_000
SIMPLER = {"compiled": "static", "static": "plain"}


def choose_execution(wanted: str, model: nn.Module, steps: int, hardware: Hardware) -> str:
    """From the trial alone, and never from a timing or a cache, so that a resumed trial computes as before."""
    if not isinstance(model, PackedModel):
        return "plain"
    if wanted != "auto":
        return wanted
    if hardware.device.type == "cpu":  # where compiled steps measured no faster
        return "plain"
    return "compiled" if steps >= _STEPS_WORTH_COMPILING else "static"


class Stepper:
    def __init__(self, model: nn.Module, optimizer: Optimizer, hardware: Hardware, execution: str) -> None:
        self.model, self.optimizer, self.hardware, self.execution = model, optimizer, hardware, execution
        self.total = torch.zeros((), device=hardware.device)
        self.graphs = Graphs(hardware.device) if execution != "plain" and hardware.has_graphs else None
        model.zero_grad()  # of an attempt that failed halfway

    def step(self, batches: Iterable[object], step: int) -> Tensor:
        """The loss, left on the device."""
        self.total.zero_()
        for batch in batches:
            if self.execution == "plain" or not isinstance(self.model, PackedModel):
                self._accumulate(batch)
            elif self.graphs:
                self.graphs.run(self._accumulate, self.model.pack(batch, static=True))
            else:
                self._accumulate(self.model.pack(batch, static=True))
        self.optimizer.set_rates(step)
        if self.graphs:
            self.graphs.run(self._update)
        else:
            self._update()
        return self.total.clone()

    def _accumulate(self, batch: Packed | object) -> None:
        with self.hardware.autocast(), compiled(self.execution == "compiled"):
            loss = self.model(batch)
        self.optimizer.backward(loss)
        self.total += loss.detach()

    def _update(self) -> None:
        self.optimizer.update(keep_gradient_memory=self.graphs is not None)
