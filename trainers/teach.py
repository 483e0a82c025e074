"""Learning from a teacher as a workload of the loop: a pretraining whose inputs are not masked."""

import numpy as np
from torch import Tensor

from sb.search_spaces.recipes import TEACHING
from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.sequences import Sequences
from sb.trainers.models.teaching.student import Student
from sb.trainers.pretrain import Pretrain

_HELD_OUT_INPUTS = 128  # every token counts here, and not only the masked ones


class Teach(Pretrain):
    def _batch(self, inputs: Sequences, rng: np.random.Generator, settings: Pretraining, step: int) -> MaskedBatch:
        return MaskedBatch.unmasked(inputs)

    def _held_out(self) -> MaskedBatch:
        return MaskedBatch.unmasked(
            self.corpus.held_out(np.random.default_rng(0), _HELD_OUT_INPUTS, Pretraining.of(TEACHING))
        )

    def _held_out_share(self, batch: MaskedBatch) -> Tensor:
        """At the top layer alone, which is what finetuning builds on."""
        assert isinstance(self.model, Student)
        packed = self.model.on_device(batch)
        *_, top = self.model.errors(packed)
        return (top * packed["real_tokens"]).sum() / packed["whole"]

    def _metrics(self, loss: float) -> dict[str, float]:
        return {"teacher_loss": loss}
