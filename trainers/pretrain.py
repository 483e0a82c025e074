"""Pretraining as a workload of the loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sb.search_spaces.presets import SEARCHES
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.spaces import SCORED_TICKS, TICKS
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.masking import MaskedBatch, Masker
from sb.trainers.data.sequences import Sequences
from sb.trainers.device import Hardware
from sb.trainers.finetune import Finetune, TaskData
from sb.trainers.loop import Loop
from sb.trainers.messages import Diverged, Progress, Working
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.objectives import MaskedTokens, Objective, Pretrainer
from sb.trainers.models.shape import DROPOUT

_EVALUATION_BATCH = {"cpu": 16, "cuda": 128}
# The same for every trial and objective. All chosen tokens are hidden, so copying the input earns nothing.
_HELD_OUT = Pretraining(masking="token", mask_rate=0.15, mask_token_rate=1, random_token_rate=0)


class Pretrain:
    verdicts: Path | None = None
    alone = True  # on its device, as the loop of its probe must know

    def __init__(
        self,
        model: Pretrainer,
        corpus: Corpus,
        settings: Pretraining,
        seed: int,
        probe: TaskData | None = None,
        keep: Callable[[Pretrainer, float], None] | None = None,
        milestone: Callable[[Pretrainer, int], None] | None = None,
    ) -> None:
        """`keep` is given the final model and its score, and `milestone` the model after each step."""
        self.model, self.corpus, self.settings, self.seed = model, corpus, settings, seed
        self.probe, self.keep, self.milestone = probe, keep, milestone
        self.hardware = Hardware.find(settings.precision)
        self.steps = settings.steps
        self.rates: dict[Tensor, float] = {}
        self.micro_batch_size, self.notices = settings.micro_batch_size, list[str]()
        most = _EVALUATION_BATCH[self.hardware.device.type]
        self.evaluation_size = min(most, settings.micro_batch_size or most)
        self.held_out = self._held_out()

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.corpus.train.tokenizer)

    def _held_out(self) -> MaskedBatch:
        rng = np.random.default_rng(0)
        return self.masker(self.corpus.held_out(rng), rng, _HELD_OUT, 0)

    def _held_out_share(self, batch: MaskedBatch) -> Tensor:
        """By the built-in method, whatever a plug-in makes of the loss."""
        assert isinstance(self.model, Objective)
        predictor = self.model.predictor
        packed = predictor.on_device(batch)
        return MaskedTokens.predict(predictor, predictor.encode(packed, packed["rows"]), packed, False)[0]

    def _metrics(self, loss: float) -> dict[str, float]:
        return {"mlm_loss": loss, "unigram_loss": self.corpus.unigram_loss(self.held_out.targets)}

    def _inputs(self, number: int) -> tuple[Sequences, np.random.Generator]:
        """The run's new batch of that number, and the generator to go on drawing from."""
        rng = np.random.default_rng([self.seed, number])
        return self.corpus.batch(self.seed, number, self.settings.without_repeats(), rng), rng

    def micro_batches(self, step: int) -> Iterator[MaskedBatch]:
        return self.masker(*self._inputs(step), self.settings, step).split(self.micro_batch_size)

    def reached(self, step: int) -> None:
        if self.milestone:
            self.milestone(self.model, step)

    def evaluate(self, tick: int) -> Working[tuple[float | None, dict[str, float]]]:
        decides = tick in SCORED_TICKS
        # The other ticks only draw the curve, which must not cost a short run much of its time.
        if not decides and self.steps * self.settings.batch_size < 10 * TICKS * len(self.held_out.inputs):
            return None, {}
        score = yield from self._held_out_loss()
        metrics = self._metrics(score)
        if not decides:
            return None, metrics
        if self.probe:
            score = metrics["probe_score"] = yield from self._probe_score(self.probe)
        if tick == TICKS and self.keep:
            self.keep(self.model, score)
        return score, metrics

    def _held_out_loss(self) -> Working[float]:
        self.model.eval()
        total, done = torch.zeros((), device=self.hardware.device), 0
        for batch in self.held_out.split(self.evaluation_size):
            with torch.no_grad(), self.hardware.autocast():
                total += self._held_out_share(batch)
            done += len(batch.inputs)
            yield Progress("evaluating", done, len(self.held_out.inputs))
        if not math.isfinite(total):
            raise Diverged("the held-out loss is not finite")
        return float(total)

    def _probe_score(self, data: TaskData) -> Working[float]:
        """A short finetuning of a copy of the encoder, the same for every trial."""
        settings = replace(
            Finetuning.of(SEARCHES["rtd"].first),
            dropout=DROPOUT,
            precision=self.settings.precision,
            execution=self.settings.execution,
            micro_batch_size=self.micro_batch_size,
        )
        probe = Finetune(FastWeights(self.model.encoder.shape, self.model.encoder.state_dict()), data, settings, 0)
        probe.steps, probe.verdicts = self.settings.probe_steps, self.verdicts
        for progress in Loop(probe, self.alone).train_to(probe.steps):
            yield replace(progress, phase="probing")
        return (yield from probe.measure("dev"))[data.task.metrics[0]]
