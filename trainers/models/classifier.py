"""Encoders with a task's head: the fast one, or any of transformers' own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.data.sequences import Ints, Sequences
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.head import CHOICE, SPANS, Head, LabelledBatch
from sb.trainers.models.initial import initialise
from sb.trainers.models.losses import TaskLoss, loss_arrays
from sb.trainers.models.packing import Packed, PackedModel, extended, pack, rounded
from sb.trainers.models.parts.dropout import dropout
from sb.trainers.models.parts.tables import UsedWords

# Parts of an encoder that come after its last layer.
_ON_TOP = re.compile(r"pooler|final|ln_f|^norm\.")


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
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head, self.task_loss = head, TaskLoss(head)

    @abstractmethod
    def logits(self, inputs: Sequences, rows: Ints | None = None) -> Tensor:
        """In fp32: a row for each sequence, or under a head that reads tokens, for each token in `rows`."""

    @abstractmethod
    def depths(self) -> dict[Tensor, int]: ...

    @property
    @abstractmethod
    def last_bias(self) -> Tensor | None: ...


class FastClassifier(Classifier, PackedModel):
    """Dropout and one linear layer, after transformers' dense layer if there is a `pooler`."""

    def __init__(self, encoder: Encoder, head: Head, pooler: bool) -> None:
        super().__init__(head)
        shape, self.encoder = encoder.shape, encoder
        self.pooler = nn.Linear(shape.hidden, shape.hidden, shape.biases) if pooler else None
        self.pooler_norm = nn.LayerNorm(shape.hidden, shape.eps, bias=shape.biases) if shape.traits.is_modern else None
        self.out = nn.Linear(shape.hidden, head.outputs)
        initialise(nn.ModuleList([self.out, self.pooler or nn.Identity()]))

    @property
    def last_bias(self) -> Tensor:
        return self.out.bias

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
        rows = _in_usual_number(batch.inputs, batch.rows, static)
        return pack(batch.inputs, static, rows, **loss_arrays(batch, None if rows is None else len(rows)))

    def loss(self, batch: Packed) -> Tensor:
        loss: Tensor = self.task_loss(self._logits(batch), batch.tensors)
        return loss

    def logits(self, inputs: Sequences, rows: Ints | None = None) -> Tensor:
        static = self.encoder.device.type != "cpu"
        batch = pack(inputs, static, _in_usual_number(inputs, rows, static))
        return self._logits(batch.to(self.encoder.device))[: len(inputs if rows is None else rows)]

    def _logits(self, batch: Packed) -> Tensor:
        shape, traits = self.encoder.shape, self.encoder.shape.traits
        if self.head.reads_tokens:
            x = self.encoder(batch, batch["rows"])
        else:
            x = _means(self.encoder(batch), batch) if shape.mean_pooling else self.encoder(batch, firsts=True)
        rate = shape.dropout if shape.head_dropout is None or self.pooler is None else shape.head_dropout
        if self.pooler is not None:
            x = self.pooler(dropout(x, shape.dropout * (traits.drops_before_pooler and self.training)))
            x = getattr(functional, traits.activation)(x)
        if self.pooler_norm is not None:
            x = self.pooler_norm(x)
        # In bf16 a regression would have some 256 distinct outputs, and the ties would lower its rank correlation.
        with torch.autocast(x.device.type, enabled=False):
            logits: Tensor = self.out(dropout(x.float(), rate * (self.training and self.head.form != SPANS)))
        return logits

    def depths(self) -> dict[Tensor, int]:
        return depths(self.encoder, self.encoder.shape.layers)


def _in_usual_number(inputs: Sequences, rows: Ints | None, static: bool) -> Ints | None:
    """With spare ones, so that the shapes recur. Each of a GPU's costs a recording."""
    if rows is None:
        return None
    step = len(inputs) * int(rounded(inputs.lengths.max(), 32)) if static else 16
    return extended(rows, rounded(max(1, len(rows)), step))


def _means(x: Tensor, batch: Packed) -> Tensor:
    """Of each sequence's tokens. As a product, since a GPU's scattered sums come in no fixed order."""
    real = batch["real_tokens"]
    owners = (real & (batch["positions"] == 0)).cumsum(0) - 1
    members = (owners == torch.arange(len(batch["firsts"]), device=x.device)[:, None]) & real
    return members.to(x.dtype) @ x / members.sum(1, keepdim=True)


class StockClassifier(Classifier):
    """One of transformers' models with a head, fed padded batches."""

    def __init__(self, model: Any, head: Head, pad_id: int, pad_left: bool, with_types: bool) -> None:
        super().__init__(head)
        self.model, self.pad_id, self.pad_left, self.with_types = model, pad_id, pad_left, with_types

    @property
    def last_bias(self) -> Tensor | None:
        return [module for module in self.model.modules() if isinstance(module, nn.Linear)][-1].bias

    def forward(self, batch: LabelledBatch) -> Tensor:
        logits = self.logits(batch.inputs, batch.rows)
        arrays = {name: torch.as_tensor(array, device=logits.device) for name, array in loss_arrays(batch).items()}
        loss: Tensor = self.task_loss(logits, arrays)
        return loss

    def logits(self, inputs: Sequences, rows: Ints | None = None) -> Tensor:
        config, device = self.model.config, self.model.device
        arrays = inputs.padded(self.pad_id, left=self.pad_left)
        if not self.with_types:
            del arrays["token_type_ids"]
        # A class for choices takes [questions, options, tokens]. Each option is scored alone.
        tensors = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
        tensors = {name: tensor[:, None] if self.head.form == CHOICE else tensor for name, tensor in tensors.items()}
        # transformers' DeBERTa v1 overflows in half precision, and a regression's outputs would be rounded into ties.
        exact = config.model_type == "deberta" or (self.head.is_regression and not self.training)
        with torch.autocast(device.type, enabled=False) if exact else nullcontext():
            output = self.model(**tensors)
        logits: Tensor = (
            torch.stack([output.start_logits, output.end_logits], 2) if self.head.form == SPANS else output.logits
        ).float()
        if rows is None:
            return logits
        return logits.flatten(0, 1)[torch.tensor(np.flatnonzero(arrays["attention_mask"])[rows], device=device)]

    def depths(self) -> dict[Tensor, int]:
        return depths(self.model.base_model, self.model.config.num_hidden_layers)
