"""One update of the weights, by the fastest means that works here."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from sb.trainers.device import Hardware
from sb.trainers.models.packing import PackedModel
from sb.trainers.models.parts.regions import compiled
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
    return "compiled" if steps >= _STEPS_WORTH_COMPILING and not hardware.compiling_obstacle else "static"


class Stepper:
    def __init__(self, optimizer: Optimizer, execution: str) -> None:
        self.optimizer, self.execution, self.hardware = optimizer, execution, optimizer.hardware
        self.total = torch.zeros((), device=self.hardware.device)
        self.graphs = Graphs(self.hardware.device) if execution != "plain" and self.hardware.has_graphs else None
        self.is_torn = self.has_updated = False  # torn: an update has changed some of the weights and not the rest
        optimizer.gradients = {}  # of an attempt that failed halfway

    def step(self, batches: Iterable[object], step: int) -> Tensor:
        """The loss, left on the device."""
        self.backward(batches)
        self.update(step)
        return self.total.clone()

    def backward(self, batches: Iterable[object]) -> None:
        """Leaves the loss in `total`, and the gradients with the optimizer."""
        model, run = self.optimizer.model, self._begin
        for batch in batches:
            if self.execution == "plain" or not isinstance(model, PackedModel):
                run(batch)
            elif self.graphs:
                self.graphs.run(run, model.pack(batch, static=True))
            else:
                run(model.pack(batch, static=True))
            run = self._add

    def update(self, step: int) -> None:
        self.optimizer.set_rates(step)
        self.is_torn = not (self.graphs and self.has_updated)  # a recording changes nothing, and a replay is whole
        if self.graphs:
            self.graphs.run(self.optimizer.update)
        else:
            self.optimizer.update()
            self.optimizer.gradients = {}
        self.is_torn, self.has_updated = False, True

    def _begin(self, batch: object) -> None:
        loss, found = self._gradients(batch)
        self.total.copy_(loss)
        if not self.graphs:
            self.optimizer.gradients = found
            return
        # All graphs must write where the update's graph reads. A copy is one kernel for each type that it reads.
        kept = self.optimizer.gradients = self.optimizer.gradients or {p: torch.empty_like(p) for p in found}
        for dtype in dict.fromkeys(part.dtype for part in found.values()):
            alike = [parameter for parameter, part in found.items() if part.dtype == dtype]
            torch._foreach_copy_([kept[parameter] for parameter in alike], [found[parameter] for parameter in alike])

    def _add(self, batch: object) -> None:
        """A further micro-batch. The sums are in fp32."""
        loss, found = self._gradients(batch)
        self.total += loss
        kept = self.optimizer.gradients
        for parameter, part in found.items():
            kept[parameter] = kept[parameter].float().add_(part) if parameter in kept else part

    def _gradients(self, batch: object) -> tuple[Tensor, dict[Tensor, Tensor]]:
        with self.hardware.autocast(), compiled(self.execution == "compiled"):
            loss = self.optimizer.forward(batch)
        return loss.detach(), self.optimizer.backward(loss)
