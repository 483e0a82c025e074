"""A batch as the tensors that the fast encoder reads, in shapes that recur.

Recurring shapes are what CUDA graphs replay. On a CPU, a product in a new shape costs half a millisecond and
half a megabyte for its kernel.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sb.trainers.data.sequences import Ints, Sequences

# One more group costs a CPU about as much, in calls, as this many more cells of attention.
_GROUP_COST = 5_000
_STATIC_STEP = 32  # tokens: inputs of up to 128 come in four shapes
# The groups, where each token goes, and the arrays that describe the slots.
_Arrangement = tuple[tuple[tuple[int, int], ...], Ints, dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class Packed:
    """Dense layers see `ids`. Attention sees groups of sequences, each padded to one length: its slots.

    A static batch is one group, and `ids` is its slots. Otherwise the tokens lie end to end, and a few spare ones
    round the count up. Empty slots then point at a spare token and spare tokens at an empty slot, so both maps are
    plain gathers, and no loss or gradient depends on either.
    """

    groups: tuple[tuple[int, int], ...]  # the rows and the length of each
    static: bool
    tensors: dict[str, Tensor]

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    @property
    def shapes(self) -> object:
        return self.groups, *(tensor.shape for tensor in self.tensors.values())

    def to(self, device: torch.device, copy: bool = False) -> "Packed":
        moved = {name: tensor.to(device, non_blocking=True, copy=copy) for name, tensor in self.tensors.items()}
        return Packed(self.groups, self.static, moved)


class PackedModel(nn.Module, ABC):
    """A model whose loss is a function of packed tensors alone, with no value read on the host."""

    @abstractmethod
    def pack(self, batch: Any, static: bool) -> Packed: ...

    @abstractmethod
    def loss(self, batch: Packed) -> Tensor: ...

    def on_device(self, batch: Any) -> Packed:
        device = next(self.parameters()).device
        return self.pack(batch, static=device.type != "cpu").to(device)

    def forward(self, batch: Any) -> Tensor:
        return self.loss(batch if isinstance(batch, Packed) else self.on_device(batch))


def pack(inputs: Sequences, static: bool, rows: Ints | None = None, **more: NDArray[Any]) -> Packed:
    """`rows` are indices of tokens. They and `firsts`, each sequence's first token, index the packed tokens."""
    groups, places, arrays = _padded(inputs) if static else _grouped(inputs)
    count = len(arrays["real_tokens"])
    for name in ("ids", "types", "positions"):
        arrays[name] = np.zeros(count, np.int64)
        arrays[name][places] = getattr(inputs, name)
    arrays |= {"firsts": places[inputs.starts], **({} if rows is None else {"rows": places[rows]}), **more}
    return Packed(groups, static, {name: torch.from_numpy(array) for name, array in arrays.items()})


def _padded(inputs: Sequences) -> _Arrangement:
    """A small model leaves a GPU time to spare for padding, and each further shape costs it a recording."""
    length = int(rounded(inputs.lengths.max(), _STATIC_STEP))
    real = (np.arange(length) < inputs.lengths[:, None]).ravel()
    return ((len(inputs), length),), np.flatnonzero(real), {"real_tokens": real}


def _grouped(inputs: Sequences) -> _Arrangement:
    lengths, tokens = inputs.lengths, len(inputs.ids)
    order, padded = np.argsort(lengths, kind="stable"), rounded(lengths, np.where(lengths > 32, 16, 8))
    parts = np.split(order, _cuts(padded[order]))
    groups = tuple((len(rows), int(padded[rows].max())) for rows in parts)
    members = []
    for rows, (_, length) in zip(parts, groups, strict=True):
        places = np.arange(length)
        members.append(np.where(places < lengths[rows, None], inputs.starts[rows, None] + places, tokens).ravel())
    slot_tokens = np.concatenate(members)
    count = min(len(slot_tokens), rounded(tokens + 1, 16 + 16 * (tokens > 768)))
    real = slot_tokens < tokens
    token_slots = np.full(count, real.argmin())
    token_slots[slot_tokens[real]] = np.flatnonzero(real)
    arrays = {
        "real_tokens": np.arange(count) < tokens,
        "real_slots": real,
        "slot_tokens": slot_tokens,
        "token_slots": token_slots,
        "sequence_places": order.argsort(),
    }
    return groups, np.arange(tokens), arrays


def rounded(count: Any, step: Any) -> Any:
    return -(-count // step) * step


def extended(values: NDArray[Any], count: int, fill: int = 0) -> NDArray[Any]:
    """Whole numbers become int64, as torch's indices are."""
    result = np.full(count, fill, values.dtype if values.dtype.kind == "f" else np.int64)
    result[: len(values)] = values
    return result


def _cuts(lengths: Ints) -> list[int]:
    """Of a few places to cut sorted lengths, those that leave the least cost in attention cells and in groups."""
    bounds, widths = [*range(0, len(lengths), max(4, len(lengths) // 16)), len(lengths)], lengths.tolist()
    best: list[tuple[int, list[int]]] = [(0, [])]
    for end in bounds[1:]:
        best.append(
            min(
                (cost + (end - start) * widths[end - 1] ** 2 + _GROUP_COST, [*starts, start])
                for start, (cost, starts) in zip(bounds, best, strict=False)
            )
        )
    return best[-1][1][1:]
