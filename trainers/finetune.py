"""Finetuning as a workload of the loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.spaces import SCORED_TICKS, TICKS
from sb.trainers.data.sequences import Ints, Sequences, chunks
from sb.trainers.data.tasks.task_data import TaskData
from sb.trainers.device import Hardware
from sb.trainers.messages import Diverged, Progress, Working
from sb.trainers.metrics import task_metrics
from sb.trainers.models.classifier import Classifier, FastClassifier, LabelledBatch
from sb.trainers.models.formats.load import FastWeights, StockWeights

EVALUATION_BATCH = {"cpu": 64, "cuda": 256}


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> Ints:
    return np.random.default_rng(derive_seed(seed, "order", epoch)).permutation(count)


class Finetune:
    verdicts: Path | None = None

    def __init__(
        self,
        weights: FastWeights | StockWeights,
        data: TaskData,
        settings: Finetuning,
        seed: int,
        keep: Callable[[Classifier, float, NDArray[Any]], None] | None = None,
    ) -> None:
        """`keep` is given the final model, its score and its outputs on the dev set."""
        self.data, self.settings, self.seed, self.keep = data, settings, seed, keep
        self.hardware = Hardware.find(settings.precision)
        self.hardware.seed(derive_seed(seed, "head"))
        self.model = weights.classifier(len(data.task.labels) or 1, settings.dropout)
        if isinstance(self.model, FastClassifier):
            self.model.narrow_words(split.inputs for split in data.splits.values())
        self.model.to(self.hardware.device)
        self.micro_batch_size, self.notices = settings.micro_batch_size, list[str]()
        self.evaluation_size = settings.micro_batch_size or EVALUATION_BATCH[self.hardware.device.type]
        self.rates = {parameter: settings.layer_decay**depth for parameter, depth in self.model.depths().items()}
        self.epoch_steps = math.ceil(len(data.splits["train"].labels) / settings.batch_size)
        self.steps = self.epoch_steps * settings.epochs

    def micro_batches(self, step: int) -> Iterator[LabelledBatch]:
        train, size = self.data.splits["train"], self.settings.batch_size
        epoch, place = divmod(step, self.epoch_steps)
        rows = _order(self.seed, epoch, len(train.labels))[place * size : (place + 1) * size]
        for part in chunks(len(rows), self.micro_batch_size):
            yield LabelledBatch(
                train.inputs[rows[part]], train.labels[rows[part]] / self.data.task.top_score, len(rows)
            )

    def reached(self, step: int) -> None:
        """Finetuning has no milestones."""

    def evaluate(self, tick: int) -> Working[tuple[float | None, dict[str, float]]]:
        if tick not in SCORED_TICKS:  # no decision hangs on the others, and a pass can cost a tenth of an epoch
            return None, {}
        dev = self.data.splits["dev"]
        outputs = yield from self.predict(dev.inputs, is_final=tick == TICKS)
        metrics = task_metrics(self.data.task, outputs, dev.labels)
        score = metrics[self.data.task.metrics[0]]
        if tick == TICKS:
            if "mismatched" in self.data.splits:
                metrics |= {
                    f"{name}_mismatched": value for name, value in (yield from self.measure("mismatched")).items()
                }
            if np.ptp(outputs.argmax(1) if self.data.task.labels else outputs) == 0:
                metrics["constant_predictions"] = 1
                self.notices.append("It predicts the same for every dev example.")
            if isinstance(self.model, FastClassifier):
                self.model.widen_words()
            if self.keep:
                self.keep(self.model, score, outputs)
        return score, metrics

    def measure(self, split: str) -> Working[dict[str, float]]:
        examples = self.data.splits[split]
        return task_metrics(self.data.task, (yield from self.predict(examples.inputs, is_final=True)), examples.labels)

    def predict(self, inputs: Sequences, is_final: bool = False) -> Working[NDArray[Any]]:
        """A final score is taken in fp32, so that the export and `sb predict` give that very score."""
        hardware = replace(self.hardware, precision="fp32") if is_final else self.hardware
        return predict(self.model, inputs, hardware, self.evaluation_size)


def predict(
    model: Classifier, inputs: Sequences, hardware: Hardware, batch_size: int | None = None
) -> Working[NDArray[Any]]:
    """[sequences, outputs], from a model that is on the hardware's device."""
    model.eval()
    order, logits = inputs.lengths.argsort(kind="stable"), []
    for part in chunks(len(inputs), batch_size or EVALUATION_BATCH[hardware.device.type]):
        with torch.no_grad(), hardware.autocast():
            logits.append(model.logits(inputs[order[part]]))
        yield Progress("evaluating", part.stop, len(inputs))
    outputs: NDArray[Any] = torch.cat(logits).cpu().numpy()[order.argsort()]
    if not np.isfinite(outputs).all():
        raise Diverged("the model's outputs are not finite")
    return outputs
