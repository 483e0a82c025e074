"""Embedding tables that train in a special way, and are saved as plain ones."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional


class UsedWords(nn.Embedding):
    """A task has a fraction of the vocabulary, which is most of a small model. Adam need not visit the rest.

    A word with no gradient only decays. The last row here starts as ones and gets no gradient either, so it holds
    the factor by which all those words have decayed.
    """

    places: Tensor

    def __init__(self, table: Tensor, is_used: NDArray[np.bool_]) -> None:
        self.table, self.used = table.cpu(), torch.from_numpy(np.flatnonzero(is_used))
        rows = functional.pad(self.table[self.used], (0, 0, 0, 1), value=1.0)
        super().__init__(len(rows), rows.shape[1], _weight=rows)
        # Any other word is out of range, and so an error.
        places = torch.full((len(table),), len(rows)).index_copy_(0, self.used, torch.arange(len(self.used)))
        self.register_buffer("places", places, persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(self.places[input])

    def whole(self) -> nn.Embedding:
        rows = self.weight.detach().cpu()
        table = (self.table * rows[-1]).index_copy_(0, self.used, rows[:-1])
        return nn.Embedding(len(table), table.shape[1], _weight=table.to(self.weight.device))


class ShiftedTable(nn.Embedding):
    """DeBERTaV3's gradient-disentangled sharing: another's table, read with no gradient, plus a trained shift.

    Its parameter is the shift. Its `state_dict` holds the sum, so the other table must be loaded first.
    """

    def __init__(self, base: nn.Embedding) -> None:
        super().__init__(base.num_embeddings, base.embedding_dim, _weight=torch.zeros_like(base.weight))
        self.base = (base,)  # in a tuple, so that it does not count as a part of this module

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + functional.embedding(input, self.base[0].weight.detach())

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        destination[f"{prefix}weight"] = (self.weight + self.base[0].weight).detach()

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        if (key := f"{prefix}weight") in state_dict:
            super()._load_from_state_dict({key: state_dict[key] - self.base[0].weight.detach()}, prefix, *args)
