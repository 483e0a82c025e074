"""Finds a model's jobs, leaderboard rows and winning searches."""

from collections.abc import Sequence

from sb.scheduler.naming.locations import local_path
from sb.scheduler.naming.references import own_weights
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import plain, spellings
from sb.store.database import Store
from sb.store.lineage import settled
from sb.store.records import Job
from sb.store.results.leaderboard import Row, Stat, local_rows


def _model_name(store: Store, model: str) -> str:
    """What `--model` would mean, without asking the Hub."""
    if own := own_weights(store, model):
        return own.name
    names = dict.fromkeys(job.model for job in store.jobs())
    if (name := model if model in names else str(local_path(model))) not in names:
        raise unknown("model", model, names) if names else InputError(f"No job has used the model {model!r}.")
    return name


def rows_of(store: Store, model: str | Sequence[str] | None, stat: Stat = "best") -> list[Row]:
    """The leaderboard rows of one model or several, or all."""
    names = {_model_name(store, name) for name in ([model] if isinstance(model, str) else model or ())}
    return local_rows(store, stat, names)


def jobs_of(store: Store, model: str | None) -> list[Job]:
    """The model's pretraining and finetunings, or all jobs."""
    name = None if model is None else _model_name(store, model)
    return [
        job
        for job in store.jobs()
        if name in (None, job.model)
        or ("@" in job.model and isinstance(job.spec, FinetuneSpec) and settled(store, job.spec.model).name == name)
    ]


def is_task(job: Job, task: str) -> bool:
    return isinstance(job.spec, FinetuneSpec) and plain(task) in spellings(job.spec.task)


def winning_search(store: Store, rows: list[Row], model: str, task: str, job_id: int | None) -> tuple[Job, Row]:
    """The search behind the task's score in the model's rows."""
    searches = [(store.job(job), row) for row in rows for job in row.jobs.values()]
    found = [(job, row) for job, row in searches if is_task(job, task) and job_id in (None, job.id)]
    if not found:
        tasks = ", ".join(job.task or "" for job, _ in searches) or "none"
        raise InputError(f"{model} has no such finished model for {task}. It has: {tasks}.")
    if len(found) > 1:
        jobs = ", ".join(str(job.id) for job, _ in found)
        raise InputError(f"{model} has {task} scores under several protocols. Choose one with --job: {jobs}.")
    return found[0]
