"""Labels new examples with a finetuned model, from the folder that an export comes from."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import Plugin
from sb.trainers.data.sequences import Sequences
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.device import Hardware
from sb.trainers.finetune import predict
from sb.trainers.messages import Diverged, finish
from sb.trainers.models.formats.finetuned import fast_classifier
from sb.trainers.models.formats.load import load_classifier
from sb.trainers.plugin import load

_FEW = 2048  # examples, for which half precision saves too little to be worth its rounding
_SAMPLE = 256  # examples that measure the error of half precision
_SAFETY = 4  # a call is close if its margin is within so many times the largest error in the sample
_CPU_TOKENS = 4096  # in a batch: more would leave the cache


class Winner:
    """Its scores and classes are those of the exported model in fp32."""

    def __init__(self, folder: Path, seq_len: int, batch_size: int | None, plugins: Sequence[Plugin]) -> None:
        if not folder.is_dir():
            raise InputError(f"The winner's weights are no longer in {folder}.")
        # On a CPU, torch keeps a half-precision kernel for each shape of batch, up to 1,024: hundreds of MB.
        for name in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
            os.environ.setdefault(name, "64")
        transformers.logging.disable_progress_bar()
        self.tokenizer, self.hardware, self.batch_size = Tokenizer(folder, seq_len), Hardware.find(), batch_size
        self.hardware.check()
        model = fast_classifier(folder) or load_classifier(folder, self.tokenizer, load(plugins).attentions)
        self.model = model.to(self.hardware.device)

    def outputs(self, texts: list[tuple[str, ...]], are_classes: bool) -> NDArray[Any]:
        """[examples, outputs]. Many examples are classified in half precision, and the close calls again in fp32."""
        inputs = self.tokenizer.encode_examples(texts)
        if are_classes and len(inputs) > _FEW and self.hardware.precision != "fp32":
            with suppress(Diverged):  # fp16 can overflow
                return self._checked(self._run(inputs, self.hardware.precision), inputs)
        try:
            return self._run(inputs, "fp32")
        except Diverged as error:
            raise InputError(f"Cannot label these examples: {error}.") from error

    def _checked(self, rough: NDArray[Any], inputs: Sequences) -> NDArray[Any]:
        sample = np.random.default_rng(0).choice(len(inputs), min(_SAMPLE, len(inputs)), replace=False)
        error = np.ptp(self._run(inputs[sample], "fp32") - rough[sample], axis=1).max()
        second, first = np.sort(rough, axis=1)[:, -2:].T
        if len(close := np.flatnonzero(first - second <= _SAFETY * error)):
            rough[close] = self._run(inputs[close], "fp32")
        return rough

    def _run(self, inputs: Sequences, precision: str) -> NDArray[Any]:
        fitting = int(np.clip(_CPU_TOKENS / inputs.lengths.mean(), 8, 256))
        size = self.batch_size or (fitting if self.hardware.device.type == "cpu" else None)
        working = predict(self.model, inputs, replace(self.hardware, precision=precision), size)
        return np.asarray(finish(working), np.float64)
