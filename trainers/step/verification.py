"""Checks CUDA graphs and compiled regions against plain calls, since a wrong replay would give no other sign."""

import gc
import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor

from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.settings import Training
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.device import Hardware, is_out_of_memory
from sb.trainers.files import atomic
from sb.trainers.models.classifier import Classifier
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.packing import PackedModel
from sb.trainers.models.shape import DROPOUT
from sb.trainers.step.optimizer import Optimizer
from sb.trainers.step.stepper import Stepper

BATCHES = 3  # each is used twice, since a graph replays only from the second time that it meets a shape
# Compiled code rounds at other places. The update is compared on equal gradients, so it has no such excuse.
_LIMITS = {"loss": 0.02, "gradient": 0.15, "update": 0.001}
_NOISE = 0.01  # of the whole gradient: some tensors' own is zero but for rounding


@dataclass(frozen=True)
class Verdict:
    fault: str | None
    errors: dict[str, float]  # the largest of each kind, relative to the plain path's values


def verify(
    model: PackedModel, settings: Training, hardware: Hardware, execution: str, batches: Sequence[Sequence[object]]
) -> Verdict:
    """Trains two copies of the model side by side. Each of `batches` is a list of micro-batches."""
    try:
        return _compare(model, replace(settings, warmup_steps=0, decay_fraction=1), hardware, execution, batches)
    except Exception as error:  # compilers and graphs fail in many ways
        if isinstance(error, OSError) or is_out_of_memory(error):  # which pass, and say nothing about the path
            raise
        hardware.wait()  # raises if it is the GPU itself that has failed
        return Verdict(str(error).strip().partition("\n")[0] or type(error).__name__, {})
    finally:
        gc.collect()


def _compare(
    model: PackedModel, settings: Training, hardware: Hardware, execution: str, batches: Sequence[Sequence[object]]
) -> Verdict:
    steps = 2 * len(batches)
    fast, plain = (
        Stepper(Optimizer(deepcopy(model).to(hardware.device).train(), settings, steps, hardware, {}), way)
        for way in (execution, "plain")
    )
    pairs = list(zip(fast.optimizer.state, plain.optimizer.state, strict=True))

    def losses(batch: Sequence[object], seed: int) -> list[Tensor]:
        parts = list(map(_steady, batch))
        # In static shapes even on a CPU, so that both sides draw the same dropout masks.
        packed = [model.pack(part, static=True).to(hardware.device) for part in parts]
        for stepper, inputs in ((fast, parts), (plain, packed)):
            hardware.seed(seed)
            stepper.backward(inputs)
        return [fast.total.clone(), plain.total.clone()]

    errors = dict.fromkeys(_LIMITS, 0.0)
    for stepper in (fast, plain):  # fp16 starts with a scale that may overflow
        stepper.optimizer.loss_scale.fill_(2.0**7)
    _, (fast_one, plain_one), (fast_two, plain_two) = (losses(batches[0], seed) for seed in range(3))
    if fast_one == fast_two and plain_one != plain_two:
        return Verdict("dropout is the same at every step", {})
    for step in range(steps):
        found = {"loss": _error(*losses(batches[step % len(batches)], step))}
        used = [(a, b) for a, b in pairs if b in plain.optimizer.gradients]
        gradients = [(fast.optimizer.gradients[a].float(), plain.optimizer.gradients[b].float()) for a, b in used]
        floor = _NOISE * torch.stack([expected.norm() for _, expected in gradients]).nan_to_num(0, 0).norm()
        found["gradient"] = torch.stack([_error(*pair, floor) for pair in gradients]).max()
        plain.optimizer.gradients = {b: fast.optimizer.gradients[a].clone() for a, b in used}
        before = _weights(plain)
        fast.update(step)
        plain.update(step)
        found["update"] = _error(_weights(fast) - before, _weights(plain) - before)
        errors = {kind: max(errors[kind], float(error)) for kind, error in found.items()}
        for kind, limit in _LIMITS.items():
            if errors[kind] > limit:
                return Verdict(f"the {kind} differs from the plain path's by {errors[kind]:.1%}", errors)
    return Verdict(None, errors)


def _steady(batch: object) -> object:
    """Draws near 0 pick among the first few words. Further on, rounding alone would move samples to a neighbour."""
    return replace(batch, draws=batch.draws / 1000) if isinstance(batch, MaskedBatch) else batch


def _weights(stepper: Stepper) -> Tensor:
    return torch.cat([parameter.detach().flatten() for parameter in stepper.optimizer.state])


def _error(found: Tensor, expected: Tensor, floor: Tensor | float = 1e-12) -> Tensor:
    """What is not finite counts as wholly wrong, unless the plain path's is not finite either."""
    size = expected.norm()
    return torch.where(size.isfinite(), ((found - expected).norm() / (size + floor)).nan_to_num(1, 1), 0)


def remembered(
    folder: Path,
    model: PackedModel,
    settings: Training,
    hardware: Hardware,
    execution: str,
    check: Callable[[], Verdict],
) -> Verdict:
    """The stored verdict on this device, torch and model. `check` gives it the first time."""
    encoders = [module for module in model.modules() if isinstance(module, Encoder)]
    shapes = [repr(item.shape.with_dropout(item.shape.dropout and DROPOUT)) for item in encoders]  # any rate but 0
    kind: tuple[object, ...] = (
        repr(type(model)),
        shapes,
        [name for name, _ in model.named_parameters()],
        settings.optimizer,
    )
    if isinstance(model, Classifier):  # whatever its number of classes
        loss = model.task_loss
        kind += (
            model.head.form,
            model.head.is_multilabel,
            model.head.is_regression,
            loss.class_weights is None,
            loss.teacher_weight > 0,
        )
    path = folder / f"{fingerprint(hardware.name, hardware.precision, torch.__version__, execution, kind)}.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            verdict = check()
            with atomic(path) as draft:
                draft.write_text(json.dumps(asdict(verdict)))
    return Verdict(**json.loads(path.read_text()))
