"""Self-attention, with the positions that the shape has: disentangled, rotary or neither."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from sb.search_spaces.errors import InputError
from sb.trainers.models.parts.dropout import dropout
from sb.trainers.models.parts.layout import Layout, Padded, heads_first, tokens_first
from sb.trainers.models.parts.positions import turned, with_positions
from sb.trainers.models.parts.regions import region
from sb.trainers.models.shape import Shape


class Places(NamedTuple):
    """What a layer knows of where the tokens are."""

    layout: Layout
    tables: tuple[Tensor, ...]  # as `position_tables` gives them
    turns: Tensor | None  # as `rotary_turns` gives them


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        hidden = shape.hidden
        self.qkv = nn.Linear(hidden, 3 * hidden, bias=False)
        has_own_projections = shape.relative and not shape.traits.shares_projections
        if shape.biases:
            self.q_bias = nn.Parameter(torch.zeros(hidden))
            self.k_bias = None if has_own_projections else nn.Parameter(torch.zeros(hidden))
            self.v_bias = nn.Parameter(torch.zeros(hidden))
        if has_own_projections:
            self.position_key = nn.Linear(hidden, hidden, bias=False)
            self.position_query = nn.Linear(hidden, hidden)
        self.scale = (hidden // shape.heads * (3 if shape.relative else 1)) ** -0.5
        self.plugin = shape.attention.module(shape) if shape.attention else None

    def forward(self, x: Tensor, places: Places, queries: Tensor | None = None, firsts: bool = False) -> Tensor:
        """`x` and `queries` are [tokens, hidden]. With `firsts`, only each sequence's first token gets a result."""
        layout, tables, turns = places
        qkv = turned(self.project(x, queries), turns)
        rate = self.shape.attention_dropout if self.training else 0.0
        if isinstance(layout, Padded) and self.plugin is None:
            attend = _attend_fused if firsts else _attend_region  # one row of scores is not worth compiling
            return attend(layout.block(qkv), layout.padding[0].transpose(0, 1), self.scale, rate, firsts, *tables)
        contexts = []
        for padding, (q, k, v) in zip(layout.padding, layout.split(qkv), strict=True):
            if self.plugin is None:
                q = q[:, :, :1] if firsts else q
                contexts.append(_attend(q, k, v, with_positions(q, k, padding, *tables), self.scale, rate))
            else:
                context = self._plugged(self.plugin, q, k, v, with_positions(q, k, padding, *tables))
                contexts.append(context[:, :, :1] if firsts else context)
        return layout.join(contexts, firsts)

    def weights(self, x: Tensor, places: Places) -> list[Tensor]:
        """How much each token attends to each, [heads, rows, length, length] for each group."""
        layout, tables, turns = places
        groups = zip(layout.padding, layout.split(turned(self.project(x), turns)), strict=True)
        return [
            _weights(q, k, with_positions(q, k, padding, *tables), self.scale).unflatten(0, q.shape[:2])
            for padding, (q, k, _) in groups
        ]

    def _plugged(self, plugin: nn.Module, q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
        """A plug-in sees what `scaled_dot_product_attention` takes: sequences first, and its usual scale."""
        own_bias = bias.expand(*q.shape[:3], -1).clone()  # all layers share the padding's
        arguments = [tensor.transpose(0, 1) for tensor in (q * (self.scale * q.shape[3] ** 0.5), k, v, own_bias)]
        context: Tensor = plugin(*arguments)
        if (found := getattr(context, "shape", type(context))) != (wanted := arguments[2].shape):
            raise InputError(
                f"{type(plugin).__name__} must return one tensor in the shape of v, {wanted}, not {found}."
            )
        return context.transpose(0, 1).to(v.dtype)

    def project(self, x: Tensor, queries: Tensor | None = None) -> Tensor:
        if not self.shape.biases:  # no such family has a mask decoder, which alone gives other queries
            return functional.linear(x, self.qkv.weight)
        k_bias = torch.zeros_like(self.q_bias) if self.k_bias is None else self.k_bias
        weight, bias = self.qkv.weight, torch.cat([self.q_bias, k_bias, self.v_bias])
        if queries is None:
            return functional.linear(x, weight, bias)
        n = self.shape.hidden
        return torch.cat(
            [functional.linear(queries, weight[:n], bias[:n]), functional.linear(x, weight[n:], bias[n:])], dim=1
        )

    def project_distances(self, distances: Tensor) -> Tensor:
        """DeBERTa-v3's position queries and keys, side by side."""
        assert self.k_bias is not None
        weight = self.qkv.weight[: 2 * self.shape.hidden]
        return functional.linear(distances, weight, torch.cat([self.q_bias, self.k_bias]))


def position_tables(attentions: Sequence[Attention], distances: Tensor) -> list[tuple[Tensor, ...]]:
    """For each layer, the tables that `with_positions` takes. They are small, so all layers share each call.

    `distances` are the embeddings of -longest to longest, query minus key. Each layer drops its own share of them.
    """
    first = attentions[0]
    dropped = dropout(distances.expand(len(attentions), -1, -1), first.shape.dropout if first.training else 0)
    if first.shape.traits.shares_projections:  # wide matrices, whose stack would cost more than the calls
        both = torch.stack([item.project_distances(part) for item, part in zip(attentions, dropped, strict=True)])
        queries, keys = both.chunk(2, dim=2)
    else:
        key_weights = torch.stack([item.position_key.weight for item in attentions])
        query_weights = torch.stack([item.position_query.weight for item in attentions])
        query_biases = torch.stack([item.position_query.bias for item in attentions])[:, None]
        keys, queries = dropped.bmm(key_weights.mT), torch.baddbmm(query_biases, dropped, query_weights.mT)
    tables = (
        (table[:, 1:] * first.scale).unflatten(2, (first.shape.heads, -1)).transpose(1, 2).contiguous().unbind()
        for table in (keys.flip(1), queries)
    )
    return list(zip(*tables, strict=True))


def _weights(q: Tensor, k: Tensor, bias: Tensor, scale: float) -> Tensor:
    scores = torch.baddbmm(bias.flatten(0, 1), q.flatten(0, 1), k.flatten(0, 1).mT, alpha=scale)
    return scores.softmax(-1, dtype=q.dtype)


def _attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, scale: float, rate: float) -> Tensor:
    """On a CPU, torch's fused attention has no dropout and falls back to fp32."""
    return dropout(_weights(q, k, bias, scale), rate).bmm(v.flatten(0, 1)).view(q.shape)


def _attend_fused(qkv: Tensor, mask: Tensor, scale: float, rate: float, firsts: bool, *tables: Tensor) -> Tensor:
    """`mask` has the rows first, as all that a compiled region takes."""
    q, k, v = heads_first(qkv)
    q = q[:, :, :1] if firsts else q
    q, k, v, bias = (
        tensor.transpose(0, 1) for tensor in (q, k, v, with_positions(q, k, mask.transpose(0, 1), *tables))
    )
    # The one fused kernel with a gradient for the bias. cuDNN's would also plan anew for each shape.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        context = functional.scaled_dot_product_attention(q, k, v, bias, rate, scale=scale)
    return tokens_first(context.transpose(0, 1))


_attend_region = region(_attend_fused)
