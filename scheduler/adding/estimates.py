"""What a job would cost in time and disk, before it is queued."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from heapq import nlargest
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from sb.scheduler.machine.capacity import measure
from sb.scheduler.machine.gpu import find_gpus
from sb.scheduler.naming.sizes import outside_size
from sb.search_spaces.cost import (
    CHARACTERS_A_TOKEN,
    LEAST_SAMPLE,
    Size,
    Work,
    finetuning_work,
    preset_vocabulary,
    pretraining_work,
    student_vocabulary,
)
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import extremes
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Spec
from sb.store.database import Store
from sb.store.records import Job, Trial
from sb.trainers import hub

_PRUNED_AWAY = 0.45  # of the work of a trial that can be pruned, on average
_CHECKPOINTS = 9  # in copies of the weights: two and a draft, each with Adam's two moments
_OPENWEBTEXT_TOKENS = 9e9
_RECENT_JOBS = 100  # that are looked through for a speed
_THREAD_GAIN = 0.7  # a trial's speed grows as this power of its threads
_START_SECONDS, _TRIAL_SECONDS = 10, 1.5  # of `sb run`; and of loading and saving in a trial


class _Device(NamedTuple):
    """A first guess at its speed. The workspace's finished trials then scale the whole."""

    name: str
    rate: float  # operations a second, of one core or a whole GPU
    layer_seconds: float  # what a layer of a step costs however small it is


_CPU, _GPU = _Device("this CPU", 200e9, 0.001), _Device("a GPU", 20e12, 0.001)


class _Timing(NamedTuple):
    seconds: float
    steps_per_second: float  # of the first trial
    basis: str


@dataclass(frozen=True)
class Estimate:
    seconds: float  # if it has the machine to itself
    disk_bytes: int  # at the most, while it runs
    basis: str


class Estimator:
    def __init__(self, store: Store, planned: list[Job], data: Mapping[str, Facts], offline: bool = False) -> None:
        """`planned` are jobs that the store may lack, and `data` is what reading each task's files found.

        When `offline`, a model whose configuration is not on this machine is an `InputError`.
        """
        stored, self.capacity = store.jobs(), measure(None, find_gpus("auto"))
        self.jobs, self.data, self.offline = {job.id: job for job in (*stored, *planned)}, data, offline
        self.device = _GPU if self.capacity.gpus else _CPU
        alike = (job for job in reversed(stored) if job.device in (None, self.capacity.device) and job.facts.size)
        self.past = [(job, store.trials(job.id, "done")[-20:]) for job in islice(alike, _RECENT_JOBS)]
        self._slownesses: dict[int, float] = {}

    def total(self, jobs: Sequence[Job]) -> float:
        """The seconds of an `sb run`, in which jobs fill the cores that others leave."""
        return _START_SECONDS + together([(self.seconds(job), self.share(job)) for job in jobs])

    def share(self, job: Job, at_once: int | None = None) -> float:
        """Of the machine, while that many of its trials run. By default, as many as can."""
        _, most, each = self._lanes(job)
        return min(1, (at_once or most) * each)

    def slowness(self, job: Job, trials: Sequence[Trial]) -> float:
        """The time that a job's finished trials took, over the first guess."""
        assert job.facts.size
        works = (_work(job.spec, job.facts.size, trial.params, job.facts) for trial in trials)
        guess = sum(self._guess(work, job.facts.size, job.threads or self.capacity.cores) for work in works)
        return sum(trial.seconds for trial in trials) / guess

    def seconds(self, job: Job) -> float:
        """Unlike `estimate`, it does not look at the job's corpus."""
        if isinstance(job.spec, PretrainSpec) and job.spec.budget:
            return job.spec.budget * job.trials
        return self._timing(job).seconds

    def _timing(self, job: Job) -> _Timing:
        spec, facts = job.spec, self.data.get(job.task or "", Facts())
        size, key = self._size(spec), "epochs" if job.task else "batch_size"
        (threads, at_once, _), first = self._lanes(job), _work(spec, size, {}, facts)
        slowness, basis = self._nearest(job, first)
        # Later trials, and so the winner that seeds repeat, draw their length from the space.
        lengths = [{key: value} for value in extremes(spec.space[key])] if key in spec.space else [{}]
        usual = slowness * fmean(self._guess(_work(spec, size, params, facts), size, threads) for params in lengths)
        opening = usual if job.repeats else slowness * self._guess(first, size, threads)
        later = (job.trials - 1) * (1 - _PRUNED_AWAY * spec.prune) * usual
        return _Timing(max((opening + later) / at_once, opening), first.steps / opening, basis)

    def estimate(self, job: Job) -> Estimate:
        has_budget = isinstance(job.spec, PretrainSpec) and job.spec.budget
        return Estimate(self.seconds(job), self.disk([job]), "its --budget" if has_budget else self._timing(job).basis)

    def disk(self, jobs: Sequence[Job]) -> int:
        """Only the jobs that are running have checkpoints, and pretrainings with one tokenizer share their tokens."""
        kept, passing, corpora = 0, [], defaultdict[object, float](float)
        for job in jobs:
            spec, size = job.spec, self._size(job.spec)
            milestones = len(spec.milestones) if isinstance(spec, PretrainSpec) else 0
            copies = 0 if job.repeats else 4 * size.parameters * (1 + milestones)
            kept += copies
            passing.append(
                4 * size.parameters * _CHECKPOINTS + copies * (job.trials > 1)
            )  # a live trial's beside the best
            if isinstance(spec, PretrainSpec):
                settings, key = spec.trial({}), (spec.corpus, spec.tokenizer or spec.weights)
                steps = spec.budget * self._timing(job).steps_per_second if spec.budget else settings.steps
                tokens = min(
                    max(settings.new_batches(int(steps)) * settings.batch_size * settings.seq_len, LEAST_SAMPLE),
                    _corpus_tokens(spec.corpus),
                )
                corpora[key] = max(corpora[key], int(tokens) * (2 if size.vocabulary <= 1 << 16 else 4))
        return int(kept + sum(nlargest(self.capacity.slots, passing)) + sum(corpora.values()))

    def _lanes(self, job: Job) -> tuple[int, int, float]:
        """A trial's threads, the number of the job's trials that run at once, and one's share of the machine."""
        wanted = 1 if job.kind == "pretrain" or job.trials == 1 else job.spec.lag
        threads = self.capacity.threads(self._size(job.spec), wanted)
        slots = self.capacity.slots if self.capacity.gpus else max(1, self.capacity.cores // threads)
        return threads, min(wanted, job.trials, slots), 1 / slots

    def _guess(self, work: Work, size: Size, threads: int) -> float:
        rate: float = self.device.rate * (threads**_THREAD_GAIN if self.device is _CPU else 1)
        return _TRIAL_SECONDS + work.operations / rate + work.steps * size.layers * self.device.layer_seconds

    @cached_property
    def _timed(self) -> list[tuple[Job, list[Trial], float]]:
        """Past jobs that trained, each with the operations of a step."""
        found = []
        for job, trials in self.past:
            if sum(trial.seconds for trial in trials):
                assert job.facts.size
                if (past := _work(job.spec, job.facts.size, trials[0].params, job.facts)).steps:
                    found.append((job, trials, past.step))
        return found

    def _nearest(self, new: Job, work: Work) -> tuple[float, str]:
        """The slowness of the past job whose steps are nearest in size; of equals, the latest."""
        if self._timed:
            job, trials, _ = min(
                self._timed, key=lambda past: abs(math.log(past[2] / work.step)) + (past[0].kind != new.kind)
            )
            if job.id not in self._slownesses:
                self._slownesses[job.id] = self.slowness(job, trials)
            basis = f"an operation count, at the speed of the finished trials of job {job.id} ({job.title})"
            return self._slownesses[job.id], basis
        guess = f"a guess at the speed of {self.device.name}"
        return 1, f"an operation count and {guess}, since no trial has finished on it here; it may be several times off"

    def _size(self, spec: Spec) -> Size:
        if isinstance(spec, PretrainSpec) and spec.teacher_size:
            return Size.of_settings(spec.trial({}), student_vocabulary(spec.teacher_size.vocabulary))
        if isinstance(spec, FinetuneSpec) and spec.after:
            return self.jobs[spec.after].facts.size or self._size(self.jobs[spec.after].spec)
        weights = spec.weights
        if weights and weights.job:
            return self.jobs[weights.job].facts.size or self._size(self.jobs[weights.job].spec)
        if weights:
            if (size := outside_size(weights)) is None and self.offline:
                raise InputError(f"The configuration of {weights.name} is not on this machine.")
            return size or Size.of_config(hub.read_config(hub.model_folder(weights)))
        assert isinstance(spec, PretrainSpec)
        settings = spec.trial({})
        if (file := Path(str(spec.tokenizer)) / "tokenizer.json").is_absolute() and file.exists():
            return Size.of_settings(settings, _vocabulary(file))
        return Size.of_settings(settings, preset_vocabulary(settings))


def together(jobs: Sequence[tuple[float, float]]) -> float:
    """The seconds that jobs take side by side, from each one's own seconds and its share of the machine."""
    return max([sum(seconds * share for seconds, share in jobs), *(seconds for seconds, _ in jobs)])


@cache
def _vocabulary(file: Path) -> int:
    return len(json.loads(file.read_bytes())["model"]["vocab"])


def _work(spec: Spec, size: Size, params: Mapping[str, Value], facts: Facts) -> Work:
    if isinstance(spec, FinetuneSpec):
        tuning = spec.trial(params)
        tokens = spec.reading.tokens if spec.reading else min(spec.task.tokens, tuning.seq_len)
        return finetuning_work(size, tuning, spec.task, facts.rows or spec.rows or spec.task.rows or (1, 1), tokens)
    settings = spec.trial(params)
    return pretraining_work(size, settings, settings.steps if facts.steps is None else facts.steps, spec.teacher_size)


def _corpus_tokens(corpus: str) -> float:
    from sb.trainers.data.corpus.listing import list_corpus

    if not Path(corpus).is_absolute():
        return _OPENWEBTEXT_TOKENS
    return sum(file.stat().st_size for file in list_corpus(Path(corpus)).files) / CHARACTERS_A_TOKEN
