"""Dropout whose masks are drawn apart from their use, so that compiled and plain code drop the same elements."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

_LEVELS = 1 << 16


class Mask(NamedTuple):
    keep: Tensor  # uint8
    scale: float
    scale_on_device: Tensor  # so that one compilation serves every rate


def draw(shape: tuple[int, ...], rate: float, device: torch.device) -> Mask | None:
    """A mask that follows torch's seed. Its rate is exact to within 1 in 131,072."""
    dropped = round(rate * _LEVELS)
    scale = _LEVELS / (_LEVELS - dropped)
    return Mask(_keep(shape, dropped, device), scale, _on_device(scale, device)) if dropped else None


def _is_cpu(device: torch.device) -> bool:
    return device.type == "cpu"


def _keep(shape: tuple[int, ...], dropped: int, device: torch.device) -> Tensor:
    if not _is_cpu(device):
        return torch.empty(shape, dtype=torch.uint8, device=device).bernoulli_(1 - dropped / _LEVELS)
    # Torch's CPU kernel draws a number for each element. Cutting four from each 64-bit word is several times faster.
    count = math.prod(shape)
    words = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(-(-count // 4))
    return torch.from_numpy((words.view(np.uint16)[:count] >= dropped).view(np.uint8).reshape(shape))


@cache
def _on_device(value: float, device: torch.device) -> Tensor:
    return torch.tensor(value, device=device)


def masked(x: Tensor, mask: Mask | None, residual: Tensor | None = None) -> Tensor:
    """The scale is applied in fp32 throughout, since bf16 would round it."""
    if mask and not torch.compiler.is_compiling():
        keep = mask.keep.to(x.dtype) if _is_cpu(x.device) else mask.keep  # a GPU converts as it reads
        return _OnePass.apply(x, keep, mask.scale, residual)  # type: ignore[no-any-return]
    if mask:
        x = (x * (mask.keep * mask.scale_on_device)).to(x.dtype)
    return x if residual is None else residual + x


def dropout(x: Tensor, rate: float) -> Tensor:
    return masked(x, draw(x.shape, rate, x.device))


class _OnePass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, keep: Tensor, scale: float, residual: Tensor | None) -> Tensor:
        ctx.save_for_backward(keep)
        ctx.scale = scale
        return torch.addcmul(x.new_zeros(()) if residual is None else residual, x, keep, value=scale)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        kept = torch.addcmul(grad.new_zeros(()), grad, *ctx.saved_tensors, value=ctx.scale)
        return kept, None, None, grad if ctx.needs_input_grad[3] else None
