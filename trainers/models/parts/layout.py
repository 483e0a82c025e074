"""Moves tokens between the flat matrix of the dense layers and the padded groups of attention."""

from copy import copy
from typing import Any, Self

import torch
from torch import Tensor

from sb.trainers.models.packing import Packed

MASKED = -30_000.0  # finite in fp16, and far enough down for an exact zero after the softmax
Heads = tuple[Tensor, ...]  # a group's queries, keys and values, each [heads, rows, length, head size]


def heads_first(qkv: Tensor) -> Heads:
    """Views of [rows, length, 3, heads, head size]."""
    return tuple(part.permute(2, 0, 1, 3) for part in qkv.unbind(2))


def tokens_first(context: Tensor) -> Tensor:
    """[heads, rows, length, head size] as [tokens, hidden]."""
    return context.permute(1, 2, 0, 3).flatten(0, 1).flatten(1)


class _Groups:
    padding: list[Tensor]  # to add to each group's scores, [heads, rows, length, length]

    def plus(self, scores: Tensor) -> Self:
        """With `scores`, [heads, longest, longest], added to those of every sequence."""
        other = copy(self)
        other.padding = [
            padding + scores[:, None, : padding.shape[3], : padding.shape[3]].to(padding.dtype)
            for padding in self.padding
        ]
        return other


class Padded(_Groups):
    """A static batch is one group whose tokens lie in their slots already, so nothing moves."""

    def __init__(self, batch: Packed, heads: int, dtype: torch.dtype) -> None:
        self.heads, ((self.rows, self.longest),) = heads, batch.groups
        self.padding = [((~batch["real_tokens"]).to(dtype) * MASKED).view(1, self.rows, 1, self.longest)]

    def block(self, qkv: Tensor) -> Tensor:
        return qkv.view(self.rows, self.longest, 3, self.heads, -1)

    def split(self, qkv: Tensor) -> list[Heads]:
        return [heads_first(self.block(qkv))]

    def join(self, contexts: list[Tensor], firsts: bool) -> Tensor:
        return tokens_first(contexts[0])


class Grouped(_Groups):
    """Tokens lie end to end, and attention gathers them into groups of similar length."""

    def __init__(self, batch: Packed, heads: int, dtype: torch.dtype) -> None:
        self.heads, self.groups, self.order = heads, batch.groups, batch["sequence_places"]
        self.longest = max(length for _, length in self.groups)
        self.sizes = [rows * length for rows, length in self.groups]
        masks = ((~batch["real_slots"]).to(dtype) * MASKED).split(self.sizes)
        # A CPU adds it faster when it is spelled out.
        self.padding = [
            mask.view(1, rows, 1, length).repeat(heads, 1, length, 1)
            for mask, (rows, length) in zip(masks, self.groups, strict=True)
        ]
        self._in, self._out = self._maps(batch, 3 * heads), self._maps(batch, heads)

    def _maps(self, batch: Packed, parts: int) -> tuple[Tensor, Tensor]:
        """From rows ordered by (token, part) to slots ordered by (group, part, sequence, place), and back."""
        part = torch.arange(parts, device=batch["ids"].device)[:, None]
        there = torch.cat([(tokens * parts + part).flatten() for tokens in batch["slot_tokens"].split(self.sizes)])
        blocks = torch.arange(len(there), device=there.device).split([parts * size for size in self.sizes])
        places = torch.cat([block.view(parts, -1).T for block in blocks])
        return there, places.index_select(0, batch["token_slots"]).flatten()

    def split(self, qkv: Tensor) -> list[Heads]:
        """`qkv` is [tokens, 3 × hidden]."""
        size = qkv.shape[1] // (3 * self.heads)
        slots = _Move.apply(qkv.view(-1, size), *self._in)
        parts = slots.split([self.heads * slots for slots in self.sizes for _ in "qkv"])
        return [
            tuple(part.view(self.heads, *group, size) for part in parts[3 * index : 3 * index + 3])
            for index, group in enumerate(self.groups)
        ]

    def join(self, contexts: list[Tensor], firsts: bool) -> Tensor:
        """The groups' results as one [tokens, hidden]. With `firsts` each sequence has one token."""
        if firsts:
            return tokens_first(torch.cat(contexts, dim=1)).index_select(0, self.order)
        parts = [context.flatten(0, 2) for context in contexts]
        slots = torch.cat(parts) if len(parts) > 1 else parts[0]
        moved: Tensor = _Move.apply(slots, *self._out[::-1])
        return moved.view(-1, self.heads * slots.shape[1])


Layout = Padded | Grouped


class _Move(torch.autograd.Function):
    """A gather whose gradient is the inverse gather. Autograd's scatter-add is slower."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: Tensor, back: Tensor) -> Tensor:
        ctx.back = back
        return x.index_select(0, there)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(0, ctx.back), None, None
