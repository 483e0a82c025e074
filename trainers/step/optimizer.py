"""The update as ELECTRA sets it up: AdamW with layer-wise rates, a schedule, clipping, optional bias correction."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn

from sb.search_spaces.settings import Training
from sb.trainers.device import Hardware
from sb.trainers.models.encoder import Layer
from sb.trainers.step import muon

# From this step count on, both correction factors are exactly 1 in fp32 for every beta that the settings allow.
_PAST_CORRECTION = 1e6


def schedule(step: int, steps: int, warmup: int, decay_fraction: float = 1) -> float:
    """The share of the peak rate for the update that starts at `step`."""
    return step / warmup if step < warmup else min(1, (steps - step) / min(steps - warmup, decay_fraction * steps))


def _working_copies(model: nn.Module, dtype: torch.dtype) -> dict[Tensor, Tensor]:
    """The layers' matrices and biases in the products' precision. Autocast would convert each at every pass, and
    its gradient back. Norms, and whatever a plug-in's attention has, stay in fp32.
    """
    if dtype == torch.float32:
        return {}
    layers = [module for module in model.modules() if isinstance(module, Layer)]
    owners = Counter(parameter for module in model.modules() for parameter in module.parameters(recurse=False))
    # A copy stands in under one name, so a weight that a plug-in has tied to another gets none.
    return {
        p: nn.Parameter(p.detach().to(dtype)) for layer in layers for p in layer.product_parameters() if owners[p] == 1
    }


class Optimizer:
    """Torch's fused kernel, called directly: it then clips as it reads, and every value of a step is on the device."""

    def __init__(
        self, model: nn.Module, settings: Training, steps: int, hardware: Hardware, rates: dict[Tensor, float]
    ) -> None:
        """`rates` holds each parameter's factor on the learning rate, where that is not 1."""
        self.model, self.settings, self.steps, self.hardware, device = model, settings, steps, hardware, hardware.device
        self.parameters = dict(model.named_parameters())
        self.copies = _working_copies(model, hardware.dtype)
        self.gradients: dict[Tensor, Tensor] = {}  # by parameter; a working copy's may be in its own precision
        matrices = set(muon.layer_matrices(model) if settings.optimizer == "muon" else ())
        self.state: dict[Tensor, dict[str, Tensor]] = {
            p: {name: torch.zeros_like(p) for name in (["momentum"] if p in matrices else ["exp_avg", "exp_avg_sq"])}
            for p in self.parameters.values()
        }
        self.groups: dict[tuple[float, float, bool], list[Tensor]] = defaultdict(list)
        for name, parameter in self.parameters.items():
            decay = 0.0 if parameter.ndim < 2 or "bias" in name else settings.weight_decay
            self.groups[rates.get(parameter, 1.0), decay, parameter in matrices].append(parameter)
        self.factors = torch.tensor([float(factor) for factor, _, _ in self.groups], device=device)
        self.rates = torch.zeros_like(self.factors)
        self.count = torch.tensor(0.0 if settings.bias_correction else _PAST_CORRECTION, device=device)
        # fp16 needs its loss scaled up. A step that overflows is skipped, and halves the scale.
        self.scales_loss = hardware.precision == "fp16"
        self.loss_scale = torch.tensor(2.0**16, device=device)
        self.calm_steps = torch.zeros((), dtype=torch.int32, device=device)

    def forward(self, batch: object) -> Tensor:
        """The model's loss, computed with the working copies."""
        copies = {name: self.copies[p] for name, p in self.parameters.items() if p in self.copies}
        loss: Tensor = torch.func.functional_call(self.model, copies, (batch,), tie_weights=False)
        return loss

    def backward(self, loss: Tensor) -> dict[Tensor, Tensor]:
        """The gradients of the parameters that the loss depends on."""
        trained = [parameter for parameter in self.state if parameter.requires_grad]
        leaves = [self.copies.get(parameter, parameter) for parameter in trained]
        found = torch.autograd.grad(loss * self.loss_scale if self.scales_loss else loss, leaves, allow_unused=True)
        return {p: part.contiguous() for p, part in zip(trained, found, strict=True) if part is not None}

    @torch.no_grad()
    def refresh(self, parameters: Iterable[Tensor]) -> None:
        """Bring the working copies of these up to date."""
        if changed := [parameter for parameter in parameters if parameter in self.copies]:
            torch._foreach_copy_([self.copies[parameter] for parameter in changed], changed)

    def set_rates(self, step: int) -> None:
        share = schedule(step, self.steps, self.settings.warmup(self.steps), self.settings.decay_fraction)
        torch.mul(self.factors, self.settings.lr * share, out=self.rates)

    @torch.no_grad()
    def update(self) -> None:
        settings, gradients = self.settings, self.gradients
        norm = torch.stack(torch._foreach_norm(list(gradients.values()), dtype=torch.float32)).norm()
        divisor = self.loss_scale.clone() if self.scales_loss else torch.ones_like(norm)
        if settings.clip_norm:
            divisor = divisor.maximum(norm / settings.clip_norm)
        overflowed = (~norm.isfinite()).float() if self.scales_loss else None
        self.count += 1 if overflowed is None else 1 - overflowed
        matrices, jobs = list[muon.Matrix](), []
        for ((_, decay, is_muon), group), rate in zip(self.groups.items(), self.rates, strict=True):
            used = [parameter for parameter in group if parameter in gradients]
            if is_muon:
                matrices += [muon.Matrix(p, gradients[p], self.state[p]["momentum"], rate) for p in used]
            else:
                jobs += [partial(self._adam, part, rate, decay, divisor, overflowed) for part in self._parts(used)]
        self.hardware.side_by_side(jobs)
        # bf16 where it is emulated is many times slower than fp32.
        dtype = torch.bfloat16 if self.hardware.precision == "bf16" else torch.float32
        muon.update(matrices, settings.weight_decay, divisor, overflowed, dtype)
        self.refresh(matrix.weight for matrix in matrices)
        if overflowed is not None:
            torch._amp_update_scale_(self.loss_scale, self.calm_steps, overflowed, 2.0, 0.5, 2000)

    def _parts(self, group: list[Tensor]) -> list[list[Tensor]]:
        """A CPU takes one matrix at a time, which then stays in its cache from the gradient to the working copy."""
        if group and group[0].is_cpu and group[0].ndim > 1:
            return [[parameter] for parameter in group]
        return [group] if group else []

    def _adam(self, group: list[Tensor], rate: Tensor, decay: float, divisor: Tensor, skip: Tensor | None) -> None:
        torch._fused_adamw_(
            group,
            [self.gradients[parameter].float() for parameter in group],
            [self.state[parameter]["exp_avg"] for parameter in group],
            [self.state[parameter]["exp_avg_sq"] for parameter in group],
            [],
            [self.count] * len(group),
            lr=rate,
            beta1=self.settings.adam_beta1,
            beta2=self.settings.adam_beta2,
            weight_decay=decay,
            eps=self.settings.adam_epsilon,
            amsgrad=False,
            maximize=False,
            grad_scale=divisor,
            found_inf=skip,
        )
        self.refresh(group)

    def tensors(self) -> dict[str, Tensor]:
        """The weights and all that their updates depend on: the live tensors, not copies."""
        return {"count": self.count, "loss_scale": self.loss_scale, "calm_steps": self.calm_steps} | {
            f"{name}/{part}": tensor
            for name, parameter in self.parameters.items()
            for part, tensor in {"value": parameter.detach(), **self.state[parameter]}.items()
        }
