"""Self-attention over length groups, with the positions that the shape has: disentangled, rotary or neither."""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.search_spaces.errors import InputError
from sb.trainers.models.dropout import Mask, draw, dropout, masked
from sb.trainers.models.layout import Layout
from sb.trainers.models.regions import region
from sb.trainers.models.shape import Shape

ROTARY_BASE = 10_000


class Places(NamedTuple):
    """What all layers know of where the tokens are."""

    layout: Layout
    distances: Tensor | None  # the embeddings of -longest to longest, query minus key
    turns: Tensor | None  # as `rotary_turns` gives them


def rotary_turns(positions: Tensor, head_size: int) -> Tensor:
    """RoFormer's rotations as complex factors on queries, keys and values, [tokens, 3, 1, head size / 2]."""
    angles = positions[:, None] * ROTARY_BASE ** (torch.arange(0, head_size, 2, device=positions.device) / -head_size)
    angles = torch.stack([angles, angles, torch.zeros_like(angles)], dim=1)[:, :, None]
    return torch.complex(angles.cos(), angles.sin())


def _turned(qkv: Tensor, turns: Tensor) -> Tensor:
    pairs = torch.view_as_complex(qkv.float().view(len(qkv), 3, -1, turns.shape[3], 2))
    return torch.view_as_real(pairs * turns).flatten(1).to(qkv.dtype)


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        hidden = shape.hidden
        self.qkv = nn.Linear(hidden, 3 * hidden, bias=False)
        self.q_bias = nn.Parameter(torch.zeros(hidden))
        self.k_bias = None if shape.relative else nn.Parameter(torch.zeros(hidden))
        self.v_bias = nn.Parameter(torch.zeros(hidden))
        if shape.relative:
            self.position_key = nn.Linear(hidden, hidden, bias=False)
            self.position_query = nn.Linear(hidden, hidden)
        self.scale = (hidden // shape.heads * (3 if shape.relative else 1)) ** -0.5
        self.plugin = shape.attention.module(shape) if shape.attention else None

    def forward(self, x: Tensor, places: Places, queries: Tensor | None = None) -> Tensor:
        """`x` and `queries` are [tokens, hidden]."""
        layout, distances, turns = places
        qkv = self._project(x, queries) if turns is None else _turned(self._project(x, queries), turns)
        tables = () if distances is None else self._project_positions(distances)
        rate = self.shape.attention_dropout if self.training else 0
        contexts = []
        for padding, (q, k, v) in zip(layout.padding, layout.split(qkv), strict=True):
            count, length, _ = q.shape
            windows = (table.narrow(1, layout.longest + 1 - length, 2 * length).contiguous() for table in tables)
            if self.plugin is None:
                contexts.append(_attend(q, k, v, padding, draw((count, length, length), rate, q.device), *windows))
            else:
                contexts.append(self._plugged(self.plugin, q, k, v, _with_positions(q, k, padding, *windows)))
        return layout.join(contexts)

    def _plugged(self, plugin: nn.Module, q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
        """A plug-in sees what `scaled_dot_product_attention` takes: sequences first, and queries not yet scaled."""
        given = q * q.shape[2] ** 0.5, k, v, bias.expand(-1, q.shape[1], -1).clone()  # all layers share the padding's
        arguments = [tensor.unflatten(0, (self.shape.heads, -1)).transpose(0, 1) for tensor in given]
        context: Tensor = plugin(*arguments)
        if (found := getattr(context, "shape", type(context))) != (wanted := arguments[2].shape):
            raise InputError(
                f"{type(plugin).__name__} must return one tensor in the shape of v, {wanted}, not {found}."
            )
        return context.transpose(0, 1).reshape(v.shape).to(v.dtype)

    def _project(self, x: Tensor, queries: Tensor | None) -> Tensor:
        """The scores' scale goes into the queries' weights, which are far fewer than the scores."""
        k_bias = torch.zeros_like(self.q_bias) if self.k_bias is None else self.k_bias
        scales = _scales(self.shape.hidden, self.scale, x.device)
        weight, bias = self.qkv.weight * scales, torch.cat([self.q_bias * self.scale, k_bias, self.v_bias])
        if queries is None:
            return functional.linear(x, weight, bias)
        n = self.shape.hidden
        return torch.cat(
            [functional.linear(queries, weight[:n], bias[:n]), functional.linear(x, weight[n:], bias[n:])], dim=1
        )

    def _project_positions(self, distances: Tensor) -> tuple[Tensor, ...]:
        """Position keys by falling distance and position queries by rising distance, [heads, distances, head size]."""
        distances = dropout(distances, self.shape.dropout if self.training else 0)
        tables = self.position_key(distances).flip(0), self.position_query(distances) * self.scale
        return tuple(table.unflatten(1, (self.shape.heads, -1)).transpose(0, 1) for table in tables)


@cache
def _scales(hidden: int, scale: float, device: torch.device) -> Tensor:
    return torch.tensor([scale] * hidden + [1.0] * 2 * hidden, device=device)[:, None]


@region
def _attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, mask: Mask | None, *tables: Tensor) -> Tensor:
    scores = torch.baddbmm(_with_positions(q, k, bias, *tables), q, k.mT)
    return masked(scores.softmax(-1, dtype=q.dtype), mask).bmm(v)


def _with_positions(q: Tensor, k: Tensor, bias: Tensor, *tables: Tensor) -> Tensor:
    """`tables` are the position keys and queries of one group's 2 × length distances."""
    if tables:
        to_position, from_position = (
            content.view(len(table), -1, q.shape[2]).bmm(table.mT).view(*q.shape[:2], -1)
            for content, table in zip((q, k), tables, strict=True)
        )
        bias = _PositionScores.apply(to_position, from_position, bias)
    return bias


def _band(scores: Tensor) -> Tensor:
    count, length, width = scores.shape
    return scores.as_strided((count, length, length), (length * width, width - 1, 1), length - 1)


class _PositionScores(torch.autograd.Function):
    """Of each token's scores with every distance, [sequences, length, 2 × length], the sum of those that occur.

    Row i starts at column length - 1 - i, so a strided view reads what transformers gathers. A CPU copies such a
    view several times faster than it adds one.
    """

    @staticmethod
    def forward(ctx: Any, to_position: Tensor, from_position: Tensor, padding: Tensor) -> Tensor:
        return _band(from_position).mT.contiguous().add_(_band(to_position).contiguous()).add_(padding)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        spread = [grad.new_zeros(*grad.shape[:2], 2 * grad.shape[1]) for _ in range(2)]
        _band(spread[0]).copy_(grad)
        _band(spread[1]).copy_(grad.mT)
        return *spread, None
