"""Sequence classification and regression, on the fast encoder or on any of transformers' own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.data.sequences import Sequences
from sb.trainers.models.dropout import dropout
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.initial import initialise
from sb.trainers.models.packing import Packed, PackedModel, pack
from sb.trainers.models.tables import UsedWords

# Parts of an encoder that come after its last layer.
_ON_TOP = re.compile(r"pooler|final|ln_f|^norm\.")


@dataclass(frozen=True)
class LabelledBatch:
    inputs: Sequences
    targets: NDArray[Any]  # class numbers, or values from 0 to 1
    whole: int  # examples in the batch that this is part of


def depths(encoder: nn.Module, layers: int) -> dict[Tensor, int]:
    """The exponent on the layer-wise decay: 2 for the top layer, down to layers + 2 for the embeddings.

    What is not listed, such as the head, has exponent 0.
    """
    stacks = [item for item in encoder.modules() if isinstance(item, nn.ModuleList) and len(item) == layers]
    found: dict[Tensor, int] = {
        parameter: layers + 1 - index
        for stack in stacks
        for index, layer in enumerate(stack)
        for parameter in layer.parameters()
    }
    for name, parameter in encoder.named_parameters():
        if parameter not in found and not _ON_TOP.search(name):
            found[parameter] = layers + 2
    return found


class Classifier(nn.Module, ABC):
    @abstractmethod
    def logits(self, inputs: Sequences) -> Tensor:
        """[sequences, outputs], in fp32."""

    @abstractmethod
    def depths(self) -> dict[Tensor, int]: ...


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return functional.mse_loss(logits[:, 0], targets.float(), reduction="sum")
    return functional.cross_entropy(logits, targets.long(), reduction="sum")


class FastClassifier(Classifier, PackedModel):
    """Dropout and one linear layer on the first token, after transformers' dense layer if there is a `pooler`."""

    def __init__(self, encoder: Encoder, outputs: int, pooler: bool) -> None:
        super().__init__()
        hidden = encoder.shape.hidden
        self.encoder = encoder
        self.pooler = nn.Linear(hidden, hidden) if pooler else None
        self.out = nn.Linear(hidden, outputs)
        initialise(nn.ModuleList([self.out, self.pooler or nn.Identity()]))

    def narrow_words(self, texts: Iterable[Sequences]) -> None:
        """Train on these texts' words alone, until `widen_words`."""
        embeddings = self.encoder.embeddings
        is_used = np.arange(embeddings.shape.vocab) == 0  # the id of spare tokens
        for text in texts:
            is_used[text.ids] = True
        embeddings.words = UsedWords(embeddings.words.weight.detach(), is_used)

    def widen_words(self) -> None:
        if isinstance(words := self.encoder.embeddings.words, UsedWords):
            self.encoder.embeddings.words = words.whole()

    def pack(self, batch: LabelledBatch, static: bool) -> Packed:
        whole = np.array(batch.whole, np.float32)
        return pack(batch.inputs, static, targets=batch.targets, whole=whole)

    def loss(self, batch: Packed) -> Tensor:
        return _loss(self._logits(batch), batch["targets"]) / batch["whole"]

    def logits(self, inputs: Sequences) -> Tensor:
        device = self.encoder.device
        return self._logits(pack(inputs, device.type != "cpu").to(device))

    def _logits(self, batch: Packed) -> Tensor:
        shape = self.encoder.shape
        rate = shape.dropout if self.training else 0
        x = self.encoder(batch, firsts=True)
        if self.pooler is not None:
            x = self.pooler(dropout(x, rate if shape.family == "roberta" else 0))
            x = functional.gelu(x) if shape.family == "deberta" else x.tanh()
        # In bf16 a regression would have some 256 distinct outputs, and the ties would lower its rank correlation.
        with torch.autocast(x.device.type, enabled=False):
            logits: Tensor = self.out(dropout(x.float(), rate))
        return logits

    def depths(self) -> dict[Tensor, int]:
        return depths(self.encoder, self.encoder.shape.layers)


class StockClassifier(Classifier):
    """One of transformers' `ForSequenceClassification` models, fed padded batches."""

    def __init__(self, model: Any, pad_id: int, pad_left: bool, with_types: bool) -> None:
        super().__init__()
        self.model, self.pad_id, self.pad_left, self.with_types = model, pad_id, pad_left, with_types

    def forward(self, batch: LabelledBatch) -> Tensor:
        logits = self.logits(batch.inputs)
        return _loss(logits, torch.as_tensor(batch.targets, device=logits.device)) / batch.whole

    def logits(self, inputs: Sequences) -> Tensor:
        arrays = inputs.padded(self.pad_id, left=self.pad_left)
        if not self.with_types:
            del arrays["token_type_ids"]
        # transformers' DeBERTa v1 overflows in half precision, and a regression's outputs would be rounded into ties.
        config, device = self.model.config, self.model.device
        exact = config.model_type == "deberta" or (config.num_labels == 1 and not self.training)
        with torch.autocast(device.type, enabled=False) if exact else nullcontext():
            output = self.model(**{name: torch.tensor(array, device=device) for name, array in arrays.items()})
        logits: Tensor = output.logits.float()
        return logits

    def depths(self) -> dict[Tensor, int]:
        return depths(self.model.base_model, self.model.config.num_hidden_layers)
