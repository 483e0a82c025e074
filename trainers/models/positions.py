"""Relative positions in attention: DeBERTa's disentangled terms, and rotary turns."""

from typing import Any

import torch
from torch import Tensor

ROTARY_BASE = 10_000


def rotary_turns(positions: Tensor, head_size: int) -> Tensor:
    """RoFormer's rotations as complex factors on queries, keys and values, [tokens, 3, 1, head size / 2]."""
    angles = positions[:, None] * ROTARY_BASE ** (torch.arange(0, head_size, 2, device=positions.device) / -head_size)
    angles = torch.stack([angles, angles, torch.zeros_like(angles)], dim=1)[:, :, None]
    return torch.complex(angles.cos(), angles.sin())


def turned(qkv: Tensor, turns: Tensor | None) -> Tensor:
    if turns is None:
        return qkv
    pairs = torch.view_as_complex(qkv.float().view(len(qkv), 3, -1, turns.shape[3], 2))
    return torch.view_as_real(pairs * turns).flatten(1).to(qkv.dtype)


def with_positions(q: Tensor, k: Tensor, padding: Tensor, *tables: Tensor) -> Tensor:
    """What to add to a group's scores. `q` may hold the first token's queries alone.

    `tables` are the position keys by falling distance and the position queries by rising distance, or none. Each is
    [heads, 2 × longest, head size], with distance 0 at row longest - 1.
    """
    length = k.shape[2]
    if not tables:
        return padding[:, :, : q.shape[2]]
    zero = tables[0].shape[1] // 2 - 1
    if q.shape[2] < length:  # key j is at distance -j
        keys, queries = tables[0].narrow(1, zero, length), tables[1].narrow(1, zero + 1 - length, length).flip(1)
        return (q[:, :, 0].bmm(keys.mT) + (k * queries[:, None]).sum(3, dtype=k.dtype))[:, :, None] + padding[:, :, :1]
    to_position, from_position = (
        _by_distance(content, table.narrow(1, zero + 1 - length, 2 * length) if zero >= length else table)
        for content, table in zip((q, k), tables, strict=True)
    )
    bias: Tensor
    if torch.compiler.is_compiling():  # the compiler makes one kernel of this, and one of each gradient
        bias = _band(to_position) + _band(from_position).mT + padding
    else:
        bias = _PositionScores.apply(to_position, from_position, padding)
    return bias


def _by_distance(content: Tensor, table: Tensor) -> Tensor:
    return content.flatten(1, 2).bmm(table.contiguous().mT).view(*content.shape[:3], -1)


def _band(scores: Tensor) -> Tensor:
    """Of each token's scores with every distance, [..., length, 2 × length], those that occur.

    Row i starts at column length - 1 - i, so a strided view reads what transformers gathers.
    """
    length = scores.shape[-2]
    return scores.flatten(-2)[..., length - 1 : -1].view(*scores.shape[:-1], 2 * length - 1)[..., :length]


class _PositionScores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, to_position: Tensor, from_position: Tensor, padding: Tensor) -> Tensor:
        rows, columns = _band(to_position), _band(from_position).mT
        if rows.is_cpu:  # which copies such a view several times faster than it adds one
            return columns.contiguous().add_(rows.contiguous()).add_(padding)
        return (rows + columns).add_(padding)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        to_position, from_position = grad.new_zeros(2, *grad.shape[:-1], 2 * grad.shape[-1])
        _band(to_position).copy_(grad)
        _band(from_position).copy_(grad.mT)
        return to_position, from_position, None
