"""A budget belongs to the device that it was timed on."""

from sb.search_spaces.specs import PretrainSpec
from sb.store.database import Store
from sb.store.garbage import clear_trials
from sb.store.records import Job


def forget_other_timing(store: Store, job: Job, device: str) -> bool:
    """For a job that is about to run. Returns whether it starts afresh, as one with no real progress elsewhere does."""
    if again := job.kind == "pretrain" and job.device != device and _can_start_again(store, job):
        clear_trials(store, job)  # first: a checkpoint must never meet another number of steps
        store.forget_start(
            job.id, f"Its --budget was timed on {job.device or 'an unknown device'}. It is timed again on {device}."
        )
    return again


def _can_start_again(store: Store, job: Job) -> bool:
    """Real progress is an eighth of a trial, a trial's end, or a milestone that another job has started from."""
    assert isinstance(job.spec, PretrainSpec)
    return bool(job.spec.budget and (job.device or job.facts.steps)) and not (
        any(trial.state != "running" or store.last_tick(trial) for trial in store.trials(job.id))
        or any(other.needs == job.id and store.started_trials(other.id) for other in store.jobs())
    )
