"""What a user may do to a queued job. A running driver sees each change within a second."""

import json
from collections.abc import Sequence

from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.lineage import is_spent
from sb.store.queue.schedule import in_order
from sb.store.queue.selection import Selection, to_change
from sb.store.records import Job
from sb.store.states import OPEN

MAX_TRIALS = 10_000


def set_name(store: Store, job: Job, name: str) -> None:
    """Of a pretraining, in every job that has it. The caller has checked that the name is free."""
    with store.transaction():
        for other in store.jobs():
            spec = json.loads(other.spec_json) | ({"name": name} if other.id == job.id else {})
            for weights in filter(None, map(spec.get, ("model", "start", "teacher"))):
                if weights["job"] == job.id:
                    weights["name"] = name + weights["name"].removeprefix(job.model)
            if (text := json.dumps(spec)) != other.spec_json:
                model = spec["model"]["name"] if other.task else spec["name"]
                store.db.execute("update jobs set model = ?, spec = ? where id = ?", [model, text, other.id])


def cancel(store: Store, numbers: Sequence[int], study: str | None) -> Selection:
    """Of a study, only the jobs with work left. Returns them as they are then."""
    with store.transaction():
        chosen = to_change(store, numbers, study)
        jobs = [job for job in chosen.jobs if study is None or job.state in OPEN]
        for job in jobs:
            store.move_job(job.id, "cancelled")
        return Selection([store.job(job.id) for job in jobs], [job for job in chosen.shared if job.state in OPEN])


def raise_priority(store: Store, job: Job, priority: int) -> bool:
    """Only upwards, and for a job with work left. Returns whether it changed."""
    if rises := job.state in OPEN and priority > job.priority:
        with store.transaction():
            store.db.execute("update jobs set priority = ? where id = ?", [priority, job.id])
    return rises


def retry(store: Store, number: int) -> None:
    with store.transaction():
        job = store.job(number)
        if job.state not in ("failed", "cancelled"):
            raise InputError(f"Job {job.id} is {job.state}. Only a failed or cancelled job can be retried.")
        if is_spent(store, job):
            raise InputError(f"Every trial of job {job.id} has ended, and would again. Queue a new job, or extend it.")
        store.move_job(job.id, "queued")


def extend(store: Store, number: int, more: int) -> Job:
    """The added trials are those that the job would have run had it been queued with them."""
    with store.transaction():
        job = store.job(number)
        if not job.trials < job.trials + more <= MAX_TRIALS:
            raise InputError(f"Job {job.id} has {job.trials:,} trials. Add at least 1, up to {MAX_TRIALS:,} in all.")
        if job.kind == "pretrain" and job.trials == 1:
            raise InputError(f"Job {job.id} is a single pretraining, not a search. Queue a new one with --trials.")
        for other in store.jobs():
            if job.id in other.spec.parents and store.trials(other.id):
                raise InputError(
                    f"Job {other.id} has started from the winner of job {job.id}, which more trials could replace. "
                    "Queue a new search with more trials."
                )
        store.db.execute("update jobs set trials = trials + ? where id = ?", [more, job.id])
        store.add_event(job.id, None, "extended", trials=job.trials + more)
        if job.state not in OPEN:
            store.move_job(job.id, "queued")
        return store.job(job.id)


def move(store: Store, number: int, position: int) -> int:
    """Put the job at a position in the queue, from 1, with a priority that holds it there. Returns the position."""
    with store.transaction():
        job = store.job(number)
        if job.state not in OPEN:
            raise InputError(f"Job {job.id} is {job.state}, so it has no place in the queue.")
        others = [other for other in in_order(store) if other.id != job.id]
        ahead, behind = others[: position - 1], others[position - 1 :]
        priority = max(job.priority, behind[0].priority) if behind else job.priority
        priority = min(priority, ahead[-1].priority) if ahead else priority
        if behind and behind[0].priority == priority:
            place = behind[0].place
        else:
            place = max(other.place for other in (job, *others)) + 1
        store.db.execute("update jobs set place = place + 1 where place >= ?", [place])
        store.db.execute("update jobs set priority = ?, place = ? where id = ?", [priority, place, job.id])
        return len(ahead) + 1
