"""Masked-token (MLM) and replaced-token (RTD) pretraining."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.search_spaces.settings import MAX_POSITIONS, Pretraining
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.initial import initialise, start_local
from sb.trainers.models.packing import Packed, PackedModel, extended, pack, rounded
from sb.trainers.models.shape import Shape
from sb.trainers.models.vocabulary import SPARE, guess


class Pretrainer(PackedModel):
    """An encoder, which is what is kept, and all else that its objective needs."""

    encoder: Encoder

    def _start(self, settings: Pretraining) -> None:
        """In the constructor, so that what a plug-in adds after it keeps its own first weights."""
        initialise(self)
        for module in self.modules():
            if settings.local_start and isinstance(module, Encoder):
                start_local(module)

    def pack(self, batch: MaskedBatch, static: bool) -> Packed:
        count = rounded(max(1, len(batch.rows)), 256 if static else 16)
        return pack(
            batch.inputs,
            static,
            rows=extended(batch.rows, count),
            targets=extended(batch.targets, count, SPARE),
            draws=extended(batch.draws, count),
            wholes=np.array([max(1, batch.whole_masked), batch.whole_tokens], np.float32),
        )


class MaskedTokens(Pretrainer):
    """An encoder with an output layer tied to its word embeddings."""

    def __init__(self, shape: Shape, settings: Pretraining, *, is_generator: bool = False) -> None:
        super().__init__()
        self.encoder = Encoder(shape)
        self.dense = nn.Linear(shape.hidden, shape.embedding, shape.biases)
        self.norm = nn.LayerNorm(shape.embedding, shape.eps, bias=shape.biases)
        self.bias = nn.Parameter(torch.zeros(shape.vocab))
        self.decoder_positions = nn.Embedding(MAX_POSITIONS, shape.hidden) if settings.mask_decoder else None
        if not is_generator:
            self._start(settings)

    def encode(self, batch: Packed, rows: Tensor | None = None) -> Tensor:
        hidden: Tensor = self.encoder(batch, rows, decoder_positions=self.decoder_positions)
        return hidden

    def token_loss(self, x: Tensor, batch: Packed) -> Tensor:
        """`x` has a row for each masked token. The other positions never reach the vocabulary."""
        return self.predict(x, batch, with_samples=False)[0]

    def predict(self, x: Tensor, batch: Packed, with_samples: bool) -> tuple[Tensor, Tensor]:
        """The loss, and if asked for, a sample for each masked token."""
        x, words = functional.gelu(self.dense(x)), self.encoder.embeddings.words.weight
        draws = batch["draws"] if with_samples else None
        loss, samples = guess(self.norm(x).to(x.dtype), words, self.bias, batch["targets"], draws)
        return loss / batch["wholes"][0], samples

    def loss(self, batch: Packed) -> Tensor:
        return self.token_loss(self.encode(batch, batch["rows"]), batch)

    @property
    def predictor(self) -> "MaskedTokens":
        return self


class ReplacedTokens(Pretrainer):
    """A small generator fills the masks; the encoder, which is what is kept, tells which tokens were replaced."""

    def __init__(self, shape: Shape, settings: Pretraining) -> None:
        super().__init__()
        self.encoder = Encoder(shape)
        self.predictor = MaskedTokens(shape.narrowed(settings.generator_size), settings, is_generator=True)
        if settings.disentangled_embeddings:
            self.encoder.embeddings.follow(self.predictor.encoder.embeddings)
        else:
            self.predictor.encoder.embeddings.share(self.encoder.embeddings)
        self.judge = nn.Sequential(nn.Linear(shape.hidden, shape.hidden), nn.GELU(), nn.Linear(shape.hidden, 1))
        self.weight = settings.discriminator_weight
        self._start(settings)

    def fill(self, batch: Packed) -> tuple[Tensor, Tensor, Tensor]:
        """The generator's loss, the original tokens, and the same with its samples at the masked places."""
        masked = self.predictor.encode(batch, batch["rows"])
        generator_loss, samples = self.predictor.predict(masked, batch, with_samples=True)
        ids, targets = batch["ids"], batch["targets"]
        # Spare rows write to a place past the end.
        rows, longer = batch["rows"].masked_fill(targets == SPARE, len(ids)), functional.pad(ids, (0, 1))
        original, filled = (longer.index_copy(0, rows, tokens)[:-1] for tokens in (targets, samples))
        return generator_loss, original, filled

    def loss(self, batch: Packed) -> Tensor:
        generator_loss, original, filled = self.fill(batch)
        logits = self.judge(self.encoder(batch, ids=filled))[:, 0].float()
        detection = functional.binary_cross_entropy_with_logits(
            logits, (filled != original).float(), batch["real_tokens"].float(), reduction="sum"
        )
        return generator_loss + self.weight * detection / batch["wholes"][1]


Objective = MaskedTokens | ReplacedTokens
OBJECTIVES: dict[str, type[Objective]] = {"mlm": MaskedTokens, "rtd": ReplacedTokens}


def build_objective(
    shape: Shape, settings: Pretraining, objectives: Mapping[str, type[Objective]] = OBJECTIVES
) -> Objective:
    return objectives[settings.objective](shape.with_dropout(settings.dropout), settings)
