"""Learning from a teacher as a workload of the loop: a pretraining whose inputs are not masked."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from torch import Tensor

from sb.search_spaces.recipes import TEACHING
from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.models.teaching.student import Lesson, Student
from sb.trainers.pretrain import Pretrain

_HELD_OUT_INPUTS = 128  # every token counts here, and not only the masked ones
_GAP = 8  # new batches, before one comes again


class Teach(Pretrain):
    @cached_property
    def recent(self) -> dict[tuple[int, int | None], list[Lesson]]:
        """The batches that will come again, by their number and the size of their parts."""
        return {}

    def micro_batches(self, step: int) -> Iterator[Lesson]:
        """Of every `teacher_reuse` steps the first has a new batch. The others cost no pass of the teacher."""
        uses = self.settings.teacher_reuse
        newest, turn = divmod(step, uses)
        for stale in [key for key in self.recent if not 0 <= newest - key[0] <= (uses - 1) * _GAP]:
            del self.recent[stale]
        number = (newest - turn * _GAP) % (newest + 1)  # near the start, any that there has been
        if (key := (number, self.micro_batch_size)) not in self.recent:
            inputs, _ = self._inputs(number)
            self.recent[key] = list(Lesson.of(inputs).split(self.micro_batch_size))
        return iter(self.recent[key])

    def _held_out(self) -> MaskedBatch:
        return Lesson.of(self.corpus.held_out(np.random.default_rng(0), _HELD_OUT_INPUTS, Pretraining.of(TEACHING)))

    def _held_out_share(self, batch: MaskedBatch) -> Tensor:
        """At the top layer alone, which is what finetuning builds on."""
        assert isinstance(self.model, Student)
        packed = self.model.on_device(batch)
        *_, top = self.model.errors(packed)
        return (top * packed["real_tokens"]).sum() / packed["whole"]

    def _metrics(self, loss: float) -> dict[str, float]:
        return {"teacher_loss": loss}
