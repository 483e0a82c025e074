"""Which jobs go next."""

import time

from sb.store.database import Store
from sb.store.lineage import awaited, is_ready
from sb.store.records import Job
from sb.store.states import OPEN


def in_order(store: Store) -> list[Job]:
    """The jobs with work left: by priority, and then as they were added or moved."""
    return sorted(store.jobs(*OPEN), key=lambda job: (-job.priority, job.place))


def _is_due(job: Job) -> bool:
    return job.not_before <= time.time()


def next_jobs(store: Store, count: int = 1) -> list[Job]:
    """The first `count` jobs that are ready. One that is not lends its turn to the job that it needs.

    A finetuning of a milestone goes before the rest of its pretraining, unless its priority is lower.
    """
    with store.transaction(write=False):  # one view, in which no job has lost its parent to `sb queue remove`
        return _next_jobs(store, count)


def can_finish(store: Store) -> set[int]:
    """The jobs with work left, but for those that wait, however indirectly, for one that failed or was cancelled."""
    found: set[int] = set()
    with store.transaction(write=False):
        for job in store.jobs(*OPEN):  # a job is always later than those that it reads
            if (parent := awaited(store, job)) is None or parent in found:
                found.add(job.id)
    return found


def _next_jobs(store: Store, count: int) -> list[Job]:
    jobs = {job.id: job for job in in_order(store)}
    chosen: dict[int, Job] = {}
    for first in jobs.values():
        job: Job | None = first
        while job and (number := awaited(store, job)):
            job = jobs.get(number)
        if job and job.id not in chosen and _is_due(job):
            after = (other for other in jobs.values() if other.needs == job.id and other.priority >= job.priority)
            chosen |= {other.id: other for other in after if is_ready(store, other) and _is_due(other)} | {job.id: job}
        if len(chosen) >= count:
            break
    return list(chosen.values())[:count]
