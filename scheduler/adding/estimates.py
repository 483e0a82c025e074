"""What a job would cost in time and disk, before it is queued."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from sb.scheduler.machine.gpu import find_gpu
from sb.scheduler.machine.processes import usable_cores
from sb.search_spaces.cost import (
    CHARACTERS_A_TOKEN,
    LEAST_SAMPLE,
    Size,
    Work,
    finetuning_work,
    preset_vocabulary,
    pretraining_work,
)
from sb.search_spaces.facts import Facts
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import extremes
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Spec, Weights
from sb.store.database import Store
from sb.store.records import Job
from sb.trainers import hub

# Operations a second, where the workspace has no finished trial to go by.
_GPU_RATE, _CORE_RATE = 10e12, 30e9
_PRUNED_AWAY = 0.45  # of the work of a trial that can be pruned, on average
_CHECKPOINTS = 9  # in copies of the weights: two and a draft, each with Adam's two moments
_OPENWEBTEXT_TOKENS = 9e9


@dataclass(frozen=True)
class Estimate:
    seconds: float
    disk_bytes: int  # at the most, while it runs
    basis: str


class Estimator:
    def __init__(self, store: Store, planned: list[Job], data: Mapping[str, Facts]) -> None:
        """`planned` are jobs that the store lacks, and `data` is what reading each task's files found."""
        self.jobs, self.data = {job.id: job for job in (*store.jobs(), *planned)}, data
        self.past = [(job, store.trials(job.id, "done")[-20:]) for job in store.jobs() if job.facts.size]

    def estimate(self, job: Job) -> Estimate:
        spec, facts = job.spec, self.data.get(job.task or "", Facts())
        size, key = self._size(spec), "epochs" if job.task else "batch_size"
        first = _work(spec, size, {}, facts)
        # Later trials, and so the winner that seeds repeat, draw their length from the space.
        lengths = [{key: value} for value in extremes(spec.space[key])] if key in spec.space else [{}]
        usual = fmean(_work(spec, size, params, facts).operations for params in lengths)
        is_repeat = job.repeats is not None
        prunable = job.trials - 1 if spec.prune else 0
        operations = (usual if is_repeat else first.operations) + (job.trials - 1 - prunable * _PRUNED_AWAY) * usual
        rate, basis = self._rate(job, first)
        kept = 0 if is_repeat else min(job.trials, 2)  # the best trial's weights, and the live one's
        if isinstance(spec, FinetuneSpec):
            return Estimate(operations / rate, 4 * size.parameters * (_CHECKPOINTS + kept), basis)
        settings = spec.trial({})
        steps = spec.budget * rate / first.step if spec.budget else settings.steps
        tokens = min(max(steps * settings.batch_size * settings.seq_len, LEAST_SAMPLE), _corpus_tokens(spec.corpus))
        disk = 4 * size.parameters * (_CHECKPOINTS + kept * (1 + len(spec.milestones)))
        disk += int(tokens) * (2 if size.vocabulary <= 1 << 16 else 4)
        if spec.budget:
            return Estimate(spec.budget * job.trials, disk, "its --budget")
        return Estimate(operations / rate, disk, basis)

    def _rate(self, new: Job, work: Work) -> tuple[float, str]:
        """From the past job whose steps are nearest in size, since small steps run far below a device's peak."""
        found = []
        for job, trials in self.past:
            assert job.facts.size
            works = [_work(job.spec, job.facts.size, trial.params, job.facts) for trial in trials]
            operations, seconds = sum(item.operations for item in works), sum(trial.seconds for trial in trials)
            if operations and seconds:
                distance = abs(math.log(works[0].step / work.step)) + (job.kind != new.kind)
                basis = f"an operation count, at the speed of the finished trials of job {job.id} ({job.title})"
                found.append((distance, -job.id, operations / seconds, basis))
        if found:
            return min(found)[2:]
        rate, device = (_GPU_RATE, "a GPU") if find_gpu("auto") else (_CORE_RATE * usable_cores(), "this CPU")
        guess = f"a guess of {rate / 1e9:,.0f} GFLOP/s for {device}"
        return rate, f"an operation count and {guess}, since no trial has finished here; it may be several times off"

    def _size(self, spec: Spec) -> Size:
        weights = spec.weights
        if weights and weights.job:
            return self._size(self.jobs[weights.job].spec)
        if weights:
            return _outside_size(weights)
        assert isinstance(spec, PretrainSpec)
        settings = spec.trial({})
        if (file := Path(str(spec.tokenizer)) / "tokenizer.json").is_absolute() and file.exists():
            return Size.of_settings(settings, len(json.loads(file.read_bytes())["model"]["vocab"]))
        return Size.of_settings(settings, preset_vocabulary(settings))


@cache
def _outside_size(weights: Weights) -> Size:
    return Size.of_config(hub.read_config(hub.fetch_config(weights.name) if weights.revision else Path(weights.name)))


def _work(spec: Spec, size: Size, params: Mapping[str, Value], facts: Facts) -> Work:
    if isinstance(spec, FinetuneSpec):
        return finetuning_work(size, spec.trial(params), spec.task, (facts.rows or spec.task.rows or [0])[0])
    settings = spec.trial(params)
    return pretraining_work(size, settings, settings.steps if facts.steps is None else facts.steps)


def _corpus_tokens(corpus: str) -> float:
    from sb.trainers.data.corpus.listing import list_corpus

    if not Path(corpus).is_absolute():
        return _OPENWEBTEXT_TOKENS
    return sum(file.stat().st_size for file in list_corpus(Path(corpus)).files) / CHARACTERS_A_TOKEN
