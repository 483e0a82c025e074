"""The methods of `Bench` that change the queue or wait for it."""

import math
from numbers import Integral

from sb.scheduler.naming import renaming
from sb.scheduler.running.rerun import Rerun, rerun
from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.queue import edits, removal, waiting
from sb.store.queue.selection import to_change
from sb.store.records import Job


def _number(given: object) -> int:
    if isinstance(given, Job):
        return given.id
    if isinstance(given, bool) or not isinstance(given, Integral):
        raise InputError(f"Give a job or a whole number, not {given!r}. Put * before a list of them.")
    return int(given)


class Housekeeping:
    _store: Store

    def cancel(self, *jobs: Job | int, study: str | None = None) -> list[Job]:
        """Take these jobs, or a study's unfinished ones, out of the queue. Returns those that were cancelled."""
        return edits.cancel(self._store, list(map(_number, jobs)), study).jobs

    def remove(self, *jobs: Job | int, study: str | None = None) -> list[Job]:
        """Delete these jobs, or a study's, with their results and files. It does not ask. Returns what went."""
        chosen = to_change(self._store, list(map(_number, jobs)), study).jobs
        return removal.remove(self._store, [job.id for job in chosen], study)

    def rename(self, job: Job | int | str, name: str) -> Job:
        """Give a pretraining, which may be given by its name, another one."""
        if not isinstance(name, str):
            raise InputError(f"A name is text, not {name!r}.")
        return self._store.job(renaming.rename(self._store, job if isinstance(job, str) else _number(job), name).id)

    def rerun(self, job: Job | int, trial: int | None = None) -> Rerun:
        """Repeat a trial, by default the winner, in this process. `Rerun.same` says whether its score is the same."""
        return rerun(self._store, _number(job), None if trial is None else _number(trial))

    def wait(self, *jobs: Job | int, study: str | None = None, timeout: float | None = None) -> bool:
        """Block until these jobs, a study's or all have ended, and say whether all are done. It starts no run.

        Raises `TimeoutError` after `timeout` seconds.
        """
        found = waiting.wait(self._store, list(map(_number, jobs)), study, math.inf if timeout is None else timeout)
        if found.pending:
            raise TimeoutError(f"Not ended after {timeout} s: job {', '.join(str(job.id) for job in found.pending)}.")
        return found.all_done
