"""The one training loop. It is a generator, so its caller decides what to show and when to stop."""

import gc
import math
import time
from collections.abc import Generator, Iterable, Iterator
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Training
from sb.search_spaces.spaces import TICKS
from sb.trainers import checkpoint
from sb.trainers.device import Hardware, is_out_of_memory
from sb.trainers.messages import (
    COMPILING,
    TRAINING,
    Attempt,
    Diverged,
    Interrupted,
    Message,
    Notice,
    Progress,
    Report,
    Working,
)
from sb.trainers.models.packing import PackedModel
from sb.trainers.step.optimizer import Optimizer
from sb.trainers.step.stepper import SIMPLER, Stepper, choose_execution
from sb.trainers.step.verification import BATCHES, Verdict, remembered, verify

_CHECKED_ROWS = 8
_CHECK_EVERY = 50  # steps between looks at the loss, each of which stalls a GPU


class Workload(Protocol):
    """What differs between objectives. Batches must depend on the seed and the step alone."""

    @property
    def model(self) -> nn.Module:
        """Called on a micro-batch, it returns that part's share of the whole batch's loss."""

    @property
    def settings(self) -> Training: ...

    hardware: Hardware
    seed: int
    steps: int
    rates: dict[Tensor, float]
    micro_batch_size: int | None  # the loop lowers these two when memory runs out
    evaluation_size: int
    verdicts: Path | None  # where the checks of graphs and compiled code are stored; a benchmark makes none
    notices: list[str]  # for the user; the loop passes them on

    def micro_batches(self, step: int) -> Iterable[object]: ...

    def evaluate(self, tick: int) -> Working[tuple[float | None, dict[str, float]]]:
        """The score, if this tick has one, and the metrics. At the last tick it also keeps the final weights."""

    def reached(self, step: int) -> None:
        """Called after each update."""


class Loop:
    def __init__(self, workload: Workload, alone: bool = True) -> None:
        """Only a trial that is `alone` splits its batches for lack of memory, so that no neighbour changes its sums."""
        self.workload, self.hardware, self.alone = workload, workload.hardware, alone
        workload.model.to(self.hardware.device)
        execution = choose_execution(workload.settings.execution, workload.model, workload.steps, self.hardware)
        while fault := self._fault(execution):
            execution = self._give_up(execution, f"failed their check: {fault}")
        self.optimizer = Optimizer(workload.model, workload.settings, workload.steps, self.hardware, workload.rates)
        self._execute(execution)
        self.step = 0
        self.tick_steps = [math.ceil(workload.steps * tick / TICKS) for tick in range(TICKS + 1)]
        self.losses = torch.zeros(TICKS, dtype=torch.float64, device=self.hardware.device)  # summed for each tick

    def _fault(self, execution: str) -> str | None:
        """What is wrong with this execution here. It is checked on a few small batches, once in a workspace."""
        workload, model = self.workload, self.workload.model
        is_plain = execution == "plain" or (execution == "static" and not self.hardware.has_graphs)
        if is_plain or workload.verdicts is None or not workload.steps or not isinstance(model, PackedModel):
            return None

        def check() -> Verdict:
            small = copy(workload)
            small.micro_batch_size = min(_CHECKED_ROWS, workload.micro_batch_size or _CHECKED_ROWS)
            batches = [list(islice(small.micro_batches(step), 2)) for step in range(BATCHES)]
            return verify(model, workload.settings, self.hardware, execution, batches)

        try:
            return remembered(workload.verdicts, model, workload.settings, self.hardware, execution, check).fault
        except RuntimeError as error:
            if not (is_out_of_memory(error) and self.alone):
                raise
            return "it ran out of memory"  # for this trial only

    def _give_up(self, execution: str, reason: str) -> str:
        self.workload.notices.append(f"Training goes on without {execution} steps, which {reason}")
        return SIMPLER[execution]

    def _execute(self, execution: str) -> None:
        self.stepper = Stepper(self.optimizer, execution)

    def train_step(self) -> Tensor:
        workload = self.workload
        if not workload.model.training:
            workload.model.train()
        while True:
            self.hardware.seed(derive_seed(workload.seed, "dropout", self.step))
            try:
                loss = self.stepper.step(workload.micro_batches(self.step), self.step)
            except Exception as error:  # compilers and graphs fail in many ways; a real fault recurs without them
                if self.stepper.is_torn:  # only a checkpoint has sound weights now
                    raise
                execution = self._adapt(error)
            else:
                self.step += 1
                return loss
            self._execute(execution)
            gc.collect()

    def _adapt(self, error: Exception) -> str:
        """Find a way to repeat what failed, which has not changed the weights, and return its execution."""
        workload, execution = self.workload, self.stepper.execution
        size = min(workload.micro_batch_size or math.inf, workload.settings.batch_size)
        if is_out_of_memory(error) and not self.alone:
            raise error
        if is_out_of_memory(error) and size > 1:
            workload.micro_batch_size = math.ceil(size / 2)
            workload.notices.append(f"Out of memory. Each batch now goes in parts of {workload.micro_batch_size}.")
            return execution
        if execution not in SIMPLER:
            raise error
        cause = str(error).strip().partition("\n")[0]
        return self._give_up(execution, f"failed: {cause}")

    def _evaluate(self, tick: int) -> Working[tuple[float | None, dict[str, float]]]:
        while True:
            try:
                return (yield from self.workload.evaluate(tick))
            except RuntimeError as error:
                if not (is_out_of_memory(error) and self.alone) or self.workload.evaluation_size == 1:
                    raise
            self.workload.evaluation_size //= 2

    def train_to(self, last: int) -> Working[None]:
        while self.step < last:
            start = time.perf_counter()
            loss = self.train_step()
            # Under fp16 a step that overflows is skipped and halves the scale, so only a run of them counts.
            skipping = self.optimizer.scales_loss
            if self.step % _CHECK_EVERY == 0 and not (loss.isfinite() or (skipping and self.optimizer.loss_scale > 1)):
                raise Diverged(f"the loss was {float(loss)} at step {self.step}")
            self.losses[(self.step - 1) * TICKS // self.workload.steps] += loss.nan_to_num(posinf=0)
            seconds = time.perf_counter() - start
            self.workload.reached(self.step)
            yield Progress(TRAINING, self.step, self.workload.steps, loss, seconds)

    def run(self, path: Path, every: float, reported: int = 0, reports: bool = True) -> Generator[Message, None, None]:
        """Train from the checkpoint at `path`, if there is one, and report each tick after `reported`.

        The caller stores a report before it asks for more, so no checkpoint is ever ahead of a missing report.
        Without `reports` it only trains.
        """
        self._restore(path)
        saved_step, saved_at = self.step, time.monotonic()
        try:
            yield Attempt(self.step, self.hardware.describe() | {"execution": self.stepper.execution})
            yield from self._notices()
            if self.stepper.execution == "compiled":
                yield Progress(COMPILING, 0, 0)
            for tick in range(reported + 1, TICKS + 1):
                for progress in self.train_to(self.tick_steps[tick]):
                    if time.monotonic() - saved_at >= every:
                        self._save(path)
                        saved_step, saved_at = self.step, time.monotonic()
                    yield from self._notices()
                    yield progress
                if not reports:
                    continue
                score, metrics = yield from self._evaluate(tick)
                yield from self._notices()
                if count := self.tick_steps[tick] - self.tick_steps[tick - 1]:
                    metrics["train_loss"] = float(self.losses[tick - 1]) / count
                yield Report(tick, self.step, score, metrics)
        except Interrupted:
            if self.step > saved_step:
                self._save(path)
            raise

    def _tensors(self) -> dict[str, Tensor]:
        model = self.workload.model
        kept = model.state_dict().keys()
        buffers = {f"{name}/buffer": tensor for name, tensor in model.named_buffers() if name in kept}
        return {**self.optimizer.tensors(), **buffers, "losses": self.losses}

    def _notices(self) -> Iterator[Notice]:
        while self.workload.notices:
            yield Notice(self.workload.notices.pop(0))

    def _save(self, path: Path) -> None:
        checkpoint.save(path, self._tensors(), {"step": self.step, "micro_batch_size": self.workload.micro_batch_size})

    def _restore(self, path: Path) -> None:
        if values := checkpoint.restore(path, self._tensors(), self.workload.notices.append):
            self.step, self.workload.micro_batch_size = values["step"], values["micro_batch_size"]
            self.optimizer.refresh(self.optimizer.state)
