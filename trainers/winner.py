"""Labels new examples with a finetuned model, from the folder that an export comes from."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import transformers

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import FinetuneSpec
from sb.trainers.data.sequences import Ints
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.split import Texts
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.device import Hardware
from sb.trainers.finetune import predict
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.kind import Answer, Array
from sb.trainers.messages import Diverged, Working, finish
from sb.trainers.models.formats.finetuned import fast_classifier
from sb.trainers.models.formats.load import load_classifier
from sb.trainers.models.head import Head
from sb.trainers.plugin import load

_FEW = 2048  # examples, for which half precision saves too little to be worth its rounding
_SAMPLE = 256  # examples that measure the error of half precision
_SAFETY = 4  # a call is close if its margin is within so many times the largest error in the sample
_CPU_TOKENS = 4096  # in a batch: more would leave the cache


def keep_few_kernels() -> None:
    """On a CPU, torch keeps a half-precision kernel for each shape of batch, up to 1,024: hundreds of MB."""
    for name in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


class Winner:
    """Its scores and classes are those of the exported model in fp32."""

    def __init__(self, folder: Path, spec: FinetuneSpec, batch_size: int | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"The winner's weights are no longer in {folder}.")
        transformers.logging.disable_progress_bar()
        self.kind, self.hardware, self.batch_size = kind_of(spec.task), Hardware.find(), batch_size
        self.tokenizer, head = Tokenizer(folder, spec.trial({}).seq_len), self.kind.head
        self.hardware.check()
        model = fast_classifier(folder, head) or load_classifier(
            folder, head, self.tokenizer, load(spec.plugins).attentions
        )
        self.model = model.to(self.hardware.device)

    def answers(self, texts: list[Texts]) -> list[Answer]:
        encoded = self.kind.encode(texts, None, self.tokenizer)
        return self.kind.answers(texts, encoded, self.outputs(encoded))

    def outputs(self, encoded: Encoded) -> Array:
        """Many examples with one class each are run in half precision, and the close calls again in fp32."""
        head = self.kind.head
        if head == Head(max(2, head.outputs)) and len(encoded) > _FEW and self.hardware.precision != "fp32":
            with suppress(Diverged):  # fp16 can overflow
                return self._checked(finish(self.logits(encoded, self.hardware.precision)), encoded)
        try:
            return finish(self.logits(encoded))
        except Diverged as error:
            raise InputError(f"Cannot label these examples: {error}.") from error

    def _checked(self, rough: Array, encoded: Encoded) -> Array:
        sample = np.sort(np.random.default_rng(0).choice(len(encoded), min(_SAMPLE, len(encoded)), replace=False))
        error = np.ptp(finish(self.logits(encoded, items=sample)) - rough[sample], axis=1).max()
        second, first = np.sort(rough, axis=1)[:, -2:].T
        if len(close := np.flatnonzero(first - second <= _SAFETY * error)):
            rough[close] = finish(self.logits(encoded, items=close))
        return rough

    def logits(self, encoded: Encoded, precision: str = "fp32", items: Ints | None = None) -> Working[Array]:
        fitting = int(np.clip(_CPU_TOKENS * len(encoded) / len(encoded.inputs.ids), 8, 256))
        size = self.batch_size or (fitting if self.hardware.device.type == "cpu" else None)
        return predict(self.model, encoded, replace(self.hardware, precision=precision), size, items)
