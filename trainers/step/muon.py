"""Muon for the layers' matrices, in a form that a CUDA graph can replay at any learning rate."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


def layer_matrices(model: nn.Module) -> list[Tensor]:
    """Embeddings, heads, biases and norms stay with Adam."""
    stacks = (item for item in model.modules() if isinstance(item, nn.ModuleList))
    linears = (item for stack in stacks for item in stack.modules() if isinstance(item, nn.Linear))
    return list(dict.fromkeys(linear.weight for linear in linears))


class Muon:
    """`torch.optim.Muon` reads its rate on the host. So it steps stand-ins from zero at rate 1, which leaves the
    directions in them, and the real rates are applied on the device. Directions are scaled to the size of Adam's, so
    the two share one learning rate.
    """

    def __init__(self, matrices: list[Tensor], has_bf16: bool) -> None:
        self.directions = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self.stock = torch.optim.Muon(self.directions.values(), lr=1, weight_decay=1, adjust_lr_fn="match_rms_adamw")
        for matrix, direction in self.directions.items():
            self.stock.state[direction]["momentum_buffer"] = self.momenta[matrix]
        self.has_bf16 = has_bf16

    def update(self, groups: list[tuple[list[Tensor], Tensor, float]], divisor: Tensor, skip: Tensor | None) -> None:
        """Each group is matrices with gradients, their rate and their decay. A step to `skip` has overflowed."""
        gradients = {matrix: matrix.grad for matrices, _, _ in groups for matrix in matrices if matrix.grad is not None}
        torch._foreach_div_(list(gradients.values()), divisor)
        for matrix, gradient in gradients.items():
            # A gradient equal to the momentum leaves it as it is.
            self.directions[matrix].grad = gradient if skip is None else self.momenta[matrix].where(skip > 0, gradient)
        with nullcontext() if self.has_bf16 else _WithoutBf16():
            self.stock.step()
        self.stock.zero_grad()
        for matrices, rate, decay in groups:
            changes = torch._foreach_add([self.directions[matrix] for matrix in matrices], matrices, alpha=-decay)
            torch._foreach_mul_(changes, rate if skip is None else rate * (1 - skip))
            torch._foreach_add_(matrices, changes)


class _WithoutBf16(TorchFunctionMode):
    """Torch's Muon always multiplies in bf16, which is many times slower than fp32 where it is emulated."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **(kwargs or {}))
