"""The update as ELECTRA sets it up: AdamW with layer-wise rates, a schedule, clipping, optional bias correction."""

import re
from collections import defaultdict

import torch
from torch import Tensor, nn

from sb.search_spaces.settings import Training
from sb.trainers.device import Hardware
from sb.trainers.step.muon import Muon, layer_matrices

# From this step count on, both correction factors are exactly 1 in fp32 for every beta that the settings allow.
_PAST_CORRECTION = 1e6
# Parts of an encoder that come after its last layer.
_ON_TOP = re.compile(r"pooler|final|ln_f|^norm\.")


def schedule(step: int, steps: int, warmup: int, decay_fraction: float = 1) -> float:
    """The share of the peak rate for the update that starts at `step`."""
    return step / warmup if step < warmup else min(1, (steps - step) / min(steps - warmup, decay_fraction * steps))


def depths(encoder: nn.Module, layers: int) -> dict[Tensor, int]:
    """The exponent on the layer-wise decay: 2 for the top layer, down to layers + 2 for the embeddings.

    What is not listed, such as the head, has exponent 0.
    """
    stacks = [item for item in encoder.modules() if isinstance(item, nn.ModuleList) and len(item) == layers]
    found: dict[Tensor, int] = {
        parameter: layers + 1 - index
        for stack in stacks
        for index, layer in enumerate(stack)
        for parameter in layer.parameters()
    }
    for name, parameter in encoder.named_parameters():
        if parameter not in found and not _ON_TOP.search(name):
            found[parameter] = layers + 2
    return found


class Optimizer:
    """Torch's fused kernel, called directly: it then clips as it reads, and every value of a step is on the device."""

    def __init__(
        self, model: nn.Module, settings: Training, steps: int, hardware: Hardware, rates: dict[Tensor, float]
    ) -> None:
        """`rates` holds each parameter's factor on the learning rate, where that is not 1."""
        self.settings, self.steps, device = settings, steps, hardware.device
        self.parameters = dict(model.named_parameters())
        matrices = layer_matrices(model) if settings.optimizer == "muon" else []
        self.muon = Muon(matrices, hardware.precision == "bf16") if matrices else None
        self.state: dict[Tensor, dict[str, Tensor]] = {
            p: {"momentum": self.muon.momenta[p]}
            if self.muon and p in self.muon.momenta
            else {"exp_avg": torch.zeros_like(p), "exp_avg_sq": torch.zeros_like(p)}
            for p in self.parameters.values()
        }
        self.groups: dict[tuple[float, float, bool], list[Tensor]] = defaultdict(list)
        for name, parameter in self.parameters.items():
            decay = 0.0 if parameter.ndim < 2 or "bias" in name else settings.weight_decay
            self.groups[rates.get(parameter, 1.0), decay, "momentum" in self.state[parameter]].append(parameter)
        self.factors = torch.tensor([factor for factor, _, _ in self.groups], device=device)
        self.rates = torch.zeros_like(self.factors)
        self.count = torch.tensor(0.0 if settings.bias_correction else _PAST_CORRECTION, device=device)
        # fp16 needs its loss scaled up. A step that overflows is skipped, and halves the scale.
        self.scales_loss = hardware.precision == "fp16"
        self.loss_scale = torch.tensor(2.0**16, device=device)
        self.calm_steps = torch.zeros((), dtype=torch.int32, device=device)

    def backward(self, loss: Tensor) -> None:
        """Add to the gradients in place: in a few kernels, where autograd takes one for each parameter."""
        held = {parameter: parameter.grad for parameter in self.state if parameter.grad is not None}
        for parameter in held:
            parameter.grad = None
        (loss * self.loss_scale if self.scales_loss else loss).backward()
        if pairs := [(total, parameter.grad) for parameter, total in held.items() if parameter.grad is not None]:
            torch._foreach_add_([total for total, _ in pairs], [part for _, part in pairs])
        for parameter, total in held.items():
            parameter.grad = total

    def set_rates(self, step: int) -> None:
        share = schedule(step, self.steps, self.settings.warmup(self.steps), self.settings.decay_fraction)
        torch.mul(self.factors, self.settings.lr * share, out=self.rates)

    @torch.no_grad()
    def update(self, keep_gradient_memory: bool = False) -> None:
        settings, gradients = self.settings, {p: p.grad for p in self.state if p.grad is not None}
        norm = torch.stack(torch._foreach_norm(list(gradients.values()))).norm()
        divisor = self.loss_scale.clone() if self.scales_loss else torch.ones_like(norm)
        if settings.clip_norm:
            divisor = divisor.maximum(norm / settings.clip_norm)
        overflowed = (~norm.isfinite()).float() if self.scales_loss else None
        self.count += 1 if overflowed is None else 1 - overflowed
        for_muon = []
        for ((_, decay, is_muon), group), rate in zip(self.groups.items(), self.rates, strict=True):
            used = [parameter for parameter in group if parameter in gradients]
            if used and is_muon:
                for_muon.append((used, rate, decay))
            elif used:
                torch._fused_adamw_(
                    used,
                    [gradients[parameter] for parameter in used],
                    [self.state[parameter]["exp_avg"] for parameter in used],
                    [self.state[parameter]["exp_avg_sq"] for parameter in used],
                    [],
                    [self.count] * len(used),
                    lr=rate,
                    beta1=settings.adam_beta1,
                    beta2=settings.adam_beta2,
                    weight_decay=decay,
                    eps=settings.adam_epsilon,
                    amsgrad=False,
                    maximize=False,
                    grad_scale=divisor,
                    found_inf=overflowed,
                )
        if self.muon:
            self.muon.update(for_muon, divisor, overflowed)
        if overflowed is not None:
            torch._amp_update_scale_(self.loss_scale, self.calm_steps, overflowed, 2.0, 0.5, 2000)
        if keep_gradient_memory:
            torch._foreach_zero_(list(gradients.values()))
        else:
            for parameter in gradients:
                parameter.grad = None

    def tensors(self) -> dict[str, Tensor]:
        """The weights and all that their updates depend on: the live tensors, not copies."""
        return {"count": self.count, "loss_scale": self.loss_scale, "calm_steps": self.calm_steps} | {
            f"{name}/{part}": tensor
            for name, parameter in self.parameters.items()
            for part, tensor in {"value": parameter.detach(), **self.state[parameter]}.items()
        }
