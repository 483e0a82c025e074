"""Moves tokens between the flat matrix of the dense layers and the padded groups of attention."""

from typing import Any

import torch
from torch import Tensor

from sb.trainers.models.packing import Packed

_MASKED = -30_000.0  # finite in fp16, and far enough down for an exact zero after the softmax


class Layout:
    def __init__(self, batch: Packed, heads: int, dtype: torch.dtype) -> None:
        self.heads, self.groups, self.static = heads, batch.groups, batch.static
        self.longest = max(length for _, length in self.groups)
        self.sizes = [rows * length for rows, length in self.groups]
        masks = ((~batch["real_slots"]).to(dtype) * _MASKED).split(self.sizes)
        # For each group, [heads × rows, 1, length], to add to the scores. A CPU adds it faster when it is spelled out.
        self.padding = [
            mask.view(rows, 1, length).repeat(heads, 1 if batch.static else length, 1)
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

    def split(self, qkv: Tensor) -> list[tuple[Tensor, ...]]:
        """[tokens, 3 × hidden] as queries, keys and values for each group, each [heads × rows, length, head size]."""
        size = qkv.shape[1] // (3 * self.heads)
        slots = _Move.apply(qkv.view(-1, size), *self._in)
        parts = slots.split([self.heads * slots for slots in self.sizes for _ in "qkv"])
        return [
            tuple(part.view(-1, length, size) for part in parts[3 * index : 3 * index + 3])
            for index, (_, length) in enumerate(self.groups)
        ]

    def join(self, contexts: list[Tensor]) -> Tensor:
        """Each group's [heads × rows, length, head size] as one [tokens, hidden]."""
        parts = [context.flatten(0, 1) for context in contexts]
        slots = torch.cat(parts) if len(parts) > 1 else parts[0]
        moved = _Move.apply(slots, *self._out[::-1])
        # Not a tracked view, which the compiler would tell from the last layer's rows and compile for twice.
        flat: Tensor = torch.ops.aten._unsafe_view(moved, (-1, self.heads * slots.shape[1]))
        return flat


class _Move(torch.autograd.Function):
    """A gather whose gradient is the inverse gather. Autograd's scatter-add is slower, and unordered on a GPU."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: Tensor, back: Tensor) -> Tensor:
        ctx.back = back
        return x.index_select(0, there)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(0, ctx.back), None, None
