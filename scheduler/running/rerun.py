"""Runs one trial again from its record, in a temporary folder, to see whether its score comes out the same."""

import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sb.scheduler.running.assignments import assignment
from sb.scheduler.running.updates import Failure, Order, OutOfMemory, Update
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts, fact_in_words
from sb.store.database import Store
from sb.store.records import Job, Trial
from sb.store.workspace import Workspace
from sb.trainers.messages import Attempt, Report

_NOT_LENT = shutil.ignore_patterns(".*", "*lock", "*.log", "trials", "predictions", "compiled")


@dataclass(frozen=True)
class Rerun:
    job: int
    trial: int
    metric: str
    tick: int  # the eighth of its schedule at which the two are compared
    recorded: float
    score: float | None  # None if it diverged before that
    error: str | None
    changes: list[str]  # of device, precision, threads and versions since the trial ran

    @property
    def same(self) -> bool:
        return self.score == self.recorded


def rerun(
    store: Store, number: int, trial_number: int | None, watch: Callable[[Update], None] = lambda _: None
) -> Rerun:
    """With no `trial_number`, the winner."""
    with tempfile.TemporaryDirectory(prefix="sb-rerun-") as folder:
        scratch = Workspace(Path(folder))
        with store.transaction(write=False):
            job = store.job(number)
            trial = _chosen(store, job, trial_number)
            scores = [(tick, score) for owner, tick, score in store.scores(job.id) if owner == trial.number]
            if not scores:
                raise InputError(f"Trial {trial.number} of job {job.id} has no score to compare with.")
            events = (event for event in store.events(job=job.id) if event.trial == trial.number)
            *_, before = [{}, *(event.detail for event in events if event.kind == "attempt")]
            work = assignment(store, job, trial, scratch, before.get("threads") or job.threads, True, math.inf)
        _lend(store.workspace.cache, scratch.cache)
        _lend(store.workspace.job(job.id), scratch.job(job.id))
        work = replace(work, reported=0, best=job.sign * math.inf)  # nothing beats that, so no weights are written
        (tick, recorded), changes = scores[-1], list[str]()
        for update in _updates(Order(job.id, trial.number, work, scratch.root / "stop", scratch.log)):
            watch(update)
            match update.message:
                case Facts() as facts if changed := job.facts.contradicted_by(facts):
                    raise InputError(f"Job {job.id} cannot be repeated: its {fact_in_words(changed)} changed since.")
                case Attempt(_, environment):
                    changes = _changes(before, environment)
                case Report(reached, _, score, _) if reached == tick:
                    return Rerun(job.id, trial.number, job.spec.metric, tick, recorded, score, None, changes)
                case Failure(text, whole_job=False, passing=False):
                    return Rerun(job.id, trial.number, job.spec.metric, tick, recorded, None, text, changes)
                case Failure(text):
                    raise InputError(f"Job {job.id} cannot be repeated: {text}")
                case OutOfMemory():
                    raise InputError("The device is out of memory. `sb pause` frees it of a run.")
    raise AssertionError("a worker's updates have no end")


def _chosen(store: Store, job: Job, number: int | None) -> Trial:
    if number is None:
        if winner := store.winner(job):
            return winner
        raise InputError(f"Job {job.id} has no finished trial. `sb trials {job.id}` lists those it has.")
    if not 0 <= number < store.started_trials(job.id):
        raise InputError(f"Job {job.id} has no trial {number}. `sb trials {job.id}` lists those it has.")
    return store.trials(job.id, number=number)[0]


def _lend(source: Path, target: Path) -> None:
    """Links to the files, so that nothing is tokenized again. A trial writes by renaming, which replaces the link."""
    with suppress(FileNotFoundError, shutil.Error):  # whatever is missing is made again
        shutil.copytree(source, target, ignore=_NOT_LENT, copy_function=lambda old, new: Path(new).symlink_to(old))


def _updates(order: Order) -> Iterator[Update]:
    from sb.scheduler.running.worker import Worker

    worker = Worker()
    worker.take(order)
    while True:
        yield worker.step()


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    old, new = ({**values, **values.get("versions", {})} for values in (before, now))
    keys = (key for key in new if key != "versions" and old.get(key, new[key]) != new[key])
    return [f"{key} was {old[key]} and is {new[key]}" for key in keys]
