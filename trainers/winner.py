"""Labels new examples with a finetuned model, from the folder that an export comes from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import Plugin
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.device import Hardware
from sb.trainers.finetune import predict
from sb.trainers.messages import Diverged, finish
from sb.trainers.models.formats.load import load_classifier
from sb.trainers.plugin import load


class Winner:
    """In fp32, so that its outputs are those of the exported model."""

    def __init__(self, folder: Path, seq_len: int, batch_size: int | None, plugins: Sequence[Plugin]) -> None:
        if not folder.is_dir():
            raise InputError(f"The winner's weights are no longer in {folder}.")
        transformers.logging.disable_progress_bar()
        self.tokenizer, self.hardware, self.batch_size = Tokenizer(folder, seq_len), Hardware.find("fp32"), batch_size
        self.hardware.check()
        self.model = load_classifier(folder, self.tokenizer, load(plugins).attentions).to(self.hardware.device)

    def outputs(self, texts: list[tuple[str, ...]]) -> NDArray[Any]:
        """[examples, outputs]"""
        working = predict(self.model, self.tokenizer.encode_examples(texts), self.hardware, self.batch_size)
        try:
            return np.asarray(finish(working), np.float64)
        except Diverged as error:
            raise InputError(f"Cannot label these examples: {error}.") from error
