"""Gives a pretraining another name."""

from sb.scheduler.naming.references import BY_NUMBER, check_name, pretrainings
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.specs import PretrainSpec
from sb.store.database import Store
from sb.store.queue.edits import set_name
from sb.store.records import Job


def rename(store: Store, which: int | str, name: str) -> Job:
    """`which` is the job's number or its present name. Returns the job as it was."""
    with store.transaction():
        job = _find(store, which)
        if not isinstance(spec := job.spec, PretrainSpec):
            parent = f" Its model is job {spec.model.job}." if spec.model.job else ""
            raise InputError(f"Job {job.id} is a finetuning, and only a pretraining has a name.{parent}")
        if name != job.model:
            check_name(store, name, None if spec.start else spec.origin)
            set_name(store, job, name)
    return job


def _find(store: Store, which: int | str) -> Job:
    if isinstance(which, int):
        return store.job(which)
    if number := BY_NUMBER.fullmatch(which) or BY_NUMBER.fullmatch(f"job:{which}"):
        return store.job(int(number[1][:30]))
    named = {job.model: job for job, _ in pretrainings(store)}
    if which not in named:
        raise unknown("pretraining", which, named) if named else InputError("This workspace has no pretraining.")
    return named[which]
