"""Muon for the layers' matrices, with the defaults of `torch.optim.Muon`.

Torch's own goes matrix by matrix, and reads its learning rate on the host, which a CUDA graph would freeze. This one
works on stacks of equal matrices, with the rates on the device.
"""

from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class Matrix(NamedTuple):
    weight: Tensor
    gradient: Tensor
    momentum: Tensor
    rate: Tensor


def layer_matrices(model: nn.Module) -> list[Tensor]:
    """Embeddings, heads, biases and norms stay with Adam."""
    stacks = (item for item in model.modules() if isinstance(item, nn.ModuleList))
    linears = (item for stack in stacks for item in stack.modules() if isinstance(item, nn.Linear))
    return list(dict.fromkeys(linear.weight for linear in linears))


def update(matrices: list[Matrix], decay: float, divisor: Tensor, skip: Tensor | None, dtype: torch.dtype) -> None:
    """Gradients are divided by `divisor`. A step to `skip` has overflowed, and changes nothing."""
    by_shape = defaultdict(list)
    for matrix in matrices:
        by_shape[matrix.weight.shape].append(matrix)
    for shape, equals in by_shape.items():
        weights, gradients, momenta, rates = (torch.stack(parts) for parts in zip(*equals, strict=True))
        gradients = gradients.float() / divisor
        if skip is not None:  # a gradient equal to the momentum leaves it as it is
            gradients, rates = momenta.where(skip > 0, gradients), rates * (1 - skip)
        momenta.lerp_(gradients, 1 - _MOMENTUM)
        directions = _orthogonal(gradients.lerp_(momenta, _MOMENTUM).to(dtype))
        rates = rates[:, None, None]
        # Scaled to the size of Adam's updates, so that the two share one learning rate.
        weights.mul_(1 - decay * rates).addcmul_(directions, rates, value=-0.2 * max(shape) ** 0.5)
        torch._foreach_copy_([matrix.weight for matrix in equals], weights.unbind())
        torch._foreach_copy_([matrix.momentum for matrix in equals], momenta.unbind())


def _orthogonal(stack: Tensor) -> Tensor:
    is_tall, (a, b, c) = stack.shape[1] > stack.shape[2], _NEWTON_SCHULZ
    x = stack.mT if is_tall else stack
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if is_tall else x
