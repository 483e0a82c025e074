"""Finetuning as a workload of the loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.spaces import SCORED_TICKS, TICKS
from sb.search_spaces.tasks import TEST, Task
from sb.trainers.data.sequences import Ints, chunks
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.split import Texts
from sb.trainers.device import Hardware
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.kind import Answer, Array
from sb.trainers.messages import Diverged, Progress, Working
from sb.trainers.models.classifier import Classifier, FastClassifier
from sb.trainers.models.formats.load import FastWeights, StockWeights
from sb.trainers.models.head import LabelledBatch

EVALUATION_BATCH = {"cpu": 64, "cuda": 256}
_WEIGHT_POWERS = {"sqrt": 0.5, "balanced": 1.0}


@dataclass(frozen=True)
class Examples:
    encoded: Encoded
    texts: list[Texts]
    labels: list[Any]


@dataclass(frozen=True)
class TaskData:
    task: Task
    splits: dict[str, Examples]
    facts: Facts
    folds: list["TaskData"] = field(default_factory=list)  # their dev sets, end to end, are this one's


class Keeper(Protocol):
    def wants(self, score: float) -> bool:
        """Whether a model with this dev score may be the one that counts. No other is shown the test set."""

    def keep(self, model: Classifier, answers: dict[str, list[Answer]]) -> None:
        """The final model, and its answers on the dev set and any test set."""


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> Ints:
    return np.random.default_rng(derive_seed(seed, "order", epoch)).permutation(count)


class Finetune:
    verdicts: Path | None = None
    crossed: Array | None = None  # the dev set's logits, each from the model of a fold that was not trained on it

    def __init__(
        self,
        weights: FastWeights | StockWeights,
        data: TaskData,
        settings: Finetuning,
        seed: int,
        keeper: Keeper | None = None,
    ) -> None:
        self.data, self.settings, self.seed, self.keeper = data, settings, seed, keeper
        self.kind, self.train = kind_of(data.task), data.splits["train"].encoded
        self.hardware = Hardware.find(settings.precision)
        self.hardware.seed(derive_seed(seed, "head"))
        self.model = weights.classifier(self.kind.head, settings.dropout)
        if isinstance(self.model, FastClassifier):
            self.model.narrow_words(split.encoded.inputs for name, split in data.splits.items() if name != "test")
        self._set_loss()
        self.model.to(self.hardware.device)
        self.micro_batch_size, self.notices = settings.micro_batch_size, list[str]()
        self.evaluation_size = settings.micro_batch_size or EVALUATION_BATCH[self.hardware.device.type]
        self.rates = {parameter: settings.layer_decay**depth for parameter, depth in self.model.depths().items()}
        self.epoch_steps = math.ceil(len(self.train) / settings.batch_size)
        self.steps = self.epoch_steps * settings.epochs

    @torch.no_grad()
    def _set_loss(self) -> None:
        loss, settings, is_multilabel = self.model.task_loss, self.settings, self.model.head.is_multilabel
        if self.train.taught is not None:
            loss.teacher_weight, loss.temperature = settings.teacher_weight, settings.teacher_temperature
        power = _WEIGHT_POWERS.get(settings.class_weight, 0)
        if not (power or is_multilabel) or (found := self.kind.class_counts(self.train)) is None:
            return
        counts = torch.tensor(found).clamp(min=1).float()
        if not is_multilabel:  # an example's mean weight stays 1
            loss.class_weights = counts**-power * counts.sum() / (counts ** (1 - power)).sum()
            return
        odds = counts / (len(self.train) - counts).clamp(min=1)
        loss.class_weights = odds**-power
        if (bias := self.model.last_bias) is not None:  # or the first steps would only learn that labels are rare
            bias.copy_((1 - power) * odds.log())

    def micro_batches(self, step: int) -> Iterator[LabelledBatch]:
        size, (epoch, place) = self.settings.batch_size, divmod(step, self.epoch_steps)
        items = _order(self.seed, epoch, len(self.train))[place * size : (place + 1) * size]
        return (self.train.batch(items[part], items) for part in chunks(len(items), self.micro_batch_size))

    def reached(self, step: int) -> None:
        """Finetuning has no milestones."""

    def evaluate(self, tick: int) -> Working[tuple[float | None, dict[str, float]]]:
        # No decision hangs on the other ticks, and a pass can cost a tenth of an epoch.
        if tick not in (SCORED_TICKS if self.crossed is None else [TICKS]):
            return None, {}
        outputs = (yield from self.predict("dev", is_final=tick == TICKS)) if self.crossed is None else self.crossed
        shift = np.zeros(outputs.shape[1], outputs.dtype)
        if self.settings.fit_threshold:
            shift = self.kind.fitted_shift(outputs, self.data.splits["dev"].labels)
        answers, metrics = self._scored("dev", outputs + shift)
        score = metrics[self.data.task.metrics[0]]
        if tick < TICKS:
            return score, metrics
        if self.settings.fit_threshold:
            metrics["threshold"] = 1 / (1 + math.exp(shift[-1] - (0 if self.model.head.is_multilabel else shift[0])))
        if "mismatched" in self.data.splits:
            _, more = self._scored("mismatched", (yield from self.predict("mismatched")) + shift)
            metrics |= {f"{name}_mismatched": value for name, value in more.items()}
        if isinstance(self.model, FastClassifier):
            self.model.widen_words()
        if self.keeper and self.keeper.wants(score):
            kept = {"dev": answers}
            if "test" in self.data.splits:
                kept["test"], more = self._scored("test", (yield from self.predict("test")) + shift)
                metrics |= {TEST + name: value for name, value in more.items()}
            self._keep(self.keeper, shift, kept)
        if self.kind.is_constant([answer.label for answer in answers]):
            metrics["constant_predictions"] = 1
            self.notices.append("It predicts the same for every dev example.")
        return score, metrics

    @torch.no_grad()
    def _keep(self, keeper: Keeper, shift: Array, answers: dict[str, list[Answer]]) -> None:
        """With the threshold in its last bias, so that an export decides alike. A checkpoint must not have it there."""
        bias = self.model.last_bias if shift.any() else None
        if bias is None:
            keeper.keep(self.model, answers)
            return
        trained = bias.clone()
        bias += torch.from_numpy(shift).to(bias)
        try:
            keeper.keep(self.model, answers)
        finally:
            bias.copy_(trained)

    def _scored(self, split: str, outputs: Array) -> tuple[list[Answer], dict[str, float]]:
        examples = self.data.splits[split]
        answers = self.kind.answers(examples.texts, examples.encoded, outputs)
        return answers, self.kind.scores([answer.label for answer in answers], examples.labels)

    def measure(self, split: str) -> Working[dict[str, float]]:
        return self._scored(split, (yield from self.predict(split)))[1]

    def predict(self, split: str, is_final: bool = True) -> Working[Array]:
        """A final score is taken in fp32, so that the export and `sb predict` give that very score."""
        hardware = replace(self.hardware, precision="fp32") if is_final else self.hardware
        return predict(self.model, self.data.splits[split].encoded, hardware, self.evaluation_size)


def predict(
    model: Classifier, encoded: Encoded, hardware: Hardware, batch_size: int | None = None, items: Ints | None = None
) -> Working[Array]:
    """The logits of each row of all items, or of these in rising order. The model is on the hardware's device."""
    model.eval()
    items = np.arange(len(encoded)) if items is None else items
    order, logits = items[encoded.lengths[items].argsort(kind="stable")], []
    for part in chunks(len(order), batch_size or EVALUATION_BATCH[hardware.device.type]):
        with torch.no_grad(), hardware.autocast():
            logits.append(model.logits(*encoded.taken(order[part])))
        yield Progress("evaluating", part.stop, len(order))
    outputs: Array = torch.cat(logits).cpu().numpy()[encoded.rows_of(order).argsort()]
    if not np.isfinite(outputs).all():
        raise Diverged("the model's outputs are not finite")
    return outputs
