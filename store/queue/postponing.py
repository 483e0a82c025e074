"""A job that is held up by something outside it waits, longer each time, while other jobs run."""

import time

from sb.store.database import Store
from sb.store.records import Job

_FIRST_SECONDS, _MOST_SECONDS = 30, 900


def postpone(store: Store, job: int, cause: str) -> None:
    with store.transaction():
        seconds = _FIRST_SECONDS
        for event in store.events(job=job):
            if event.kind == "attempt":
                seconds = _FIRST_SECONDS
            elif event.kind == "postponed":
                seconds = min(2 * seconds, _MOST_SECONDS)
        store.move_job(job, "queued", cause)
        store.db.execute("update jobs set not_before = ? where id = ?", [time.time() + seconds, job])
        store.add_event(job, None, "postponed", error=cause, seconds=seconds)


def postponement(job: Job) -> str | None:
    """In words, while it lasts."""
    if job.not_before <= time.time():
        return None
    return f"waits until {time.strftime('%H:%M:%S', time.localtime(job.not_before))} to try again: {job.error}"


def first_postponement(store: Store) -> str | None:
    return next(filter(None, map(postponement, store.jobs("queued"))), None)


def end_postponements(store: Store) -> None:
    with store.transaction():
        store.db.execute("update jobs set not_before = 0 where not_before")
