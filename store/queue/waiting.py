"""Waits for jobs to end."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sb.store.database import Store
from sb.store.queue.schedule import can_finish
from sb.store.queue.selection import to_change
from sb.store.records import Job
from sb.store.studies import study_jobs

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Waited:
    done: list[Job]
    pending: list[Job]  # none, unless the time ran out
    stopped: list[Job]  # failed, cancelled, or blocked by such a job
    removed: list[int]

    @property
    def all_done(self) -> bool:
        return not (self.pending or self.stopped or self.removed)


def wait(
    store: Store,
    numbers: Sequence[int] = (),
    study: str | None = None,
    seconds: float = math.inf,
    poll: Callable[[], None] = lambda: None,
) -> Waited:
    """With no numbers and no study, for every job that is not cancelled, and for those that are added meanwhile."""
    wanted, deadline = None, time.monotonic() + seconds
    if numbers:
        wanted = {job.id for job in to_change(store, numbers, study).jobs}
    elif study is not None:
        wanted = {job.id for job in study_jobs(store, study)}
    while (found := _look(store, wanted)).pending and (left := deadline - time.monotonic()) > 0:
        poll()
        time.sleep(min(_POLL_SECONDS, left))
    return found


def _look(store: Store, wanted: set[int] | None) -> Waited:
    with store.transaction(write=False):
        jobs = [job for job in store.jobs() if (job.state != "cancelled" if wanted is None else job.id in wanted)]
        going_on = can_finish(store)
    return Waited(
        done=[job for job in jobs if job.state == "done"],
        pending=[job for job in jobs if job.id in going_on],
        stopped=[job for job in jobs if job.state != "done" and job.id not in going_on],
        removed=sorted((wanted or set()) - {job.id for job in jobs}),
    )
