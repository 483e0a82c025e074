"""Relative positions in attention: DeBERTa's disentangled terms, MPNet's scores, and rotary turns."""

import math
from typing import Any

import torch
from torch import Tensor

from sb.trainers.models.shape import ROTARY_BASE

_LAST_BUCKET = 128  # the distance from which MPNet's all score alike


def rotary_turns(positions: Tensor, head_size: int, base: float = ROTARY_BASE) -> Tensor:
    """RoFormer's rotations as complex factors on queries, keys and values, [tokens, 3, 1, head size / 2]."""
    angles = positions[:, None] * base ** (torch.arange(0, head_size, 2, device=positions.device) / -head_size)
    angles = torch.stack([angles, angles, torch.zeros_like(angles)], dim=1)[:, :, None]
    return torch.complex(angles.cos(), angles.sin())


def turned(qkv: Tensor, turns: Tensor | None) -> Tensor:
    if turns is None:
        return qkv
    pairs = torch.view_as_complex(qkv.float().view(len(qkv), 3, -1, turns.shape[3], 2))
    return torch.view_as_real(pairs * turns).flatten(1).to(qkv.dtype)


def log_buckets(distances: Tensor, span: int, farthest: int) -> Tensor:
    """DeBERTa-v3's: the nearer half of `span` has a distance each, and the rest grow up to `farthest`."""
    half, far = span // 2, distances.abs()
    # In fp32 and in transformers' order, since a rounding at the edge of a bucket would pick another.
    scale = torch.full((), (farthest - 1) / half, device=distances.device).log()
    grown = ((far.clamp(min=half) / half).log() / scale * (half - 1)).ceil().long() + half
    return torch.where(far <= half, distances, grown * distances.sign())


def signed_buckets(distances: Tensor, count: int) -> Tensor:
    """MPNet's, which are T5's: half of them for each direction, and half of those for a single distance each."""
    exact, far = count // 4, distances.abs()
    grown = exact + ((far.clamp(min=exact) / exact).log() / math.log(_LAST_BUCKET / exact) * exact).long()
    return torch.where(far < exact, far, grown.clamp(max=2 * exact - 1)) + 2 * exact * (distances < 0)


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
