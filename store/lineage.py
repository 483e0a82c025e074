"""The weights that one job hands to another."""

from collections.abc import Iterable
from pathlib import Path

from sb.search_spaces.notation.milestones import milestone_step
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Weights
from sb.store.database import Store
from sb.store.records import Job


def settled(store: Store, weights: Weights) -> Weights:
    """The one name of these weights. A milestone such as 25% becomes a step once its job's length is known."""
    job = store.job(weights.job) if weights.job and weights.milestone else None
    steps = job.spec.steps(job.facts) if job and isinstance(job.spec, PretrainSpec) else None
    if job is None or steps is None or weights.milestone is None:
        return weights
    step = milestone_step(weights.milestone, steps)
    return Weights(job.model, job.id) if step == steps else Weights(f"{job.model}@{step}", job.id, str(step))


def earlier_searches(store: Store, spec: FinetuneSpec) -> list[Job]:
    """The search whose winner it starts from, the one that this started from, and so on."""
    if spec.after is None:
        return []
    job = store.job(spec.after)
    assert isinstance(job.spec, FinetuneSpec)
    return [job, *earlier_searches(store, job.spec)]


def ancestors(store: Store, parents: Iterable[int]) -> list[Job]:
    """These jobs, and all whose results reach them, as first weights or through a teacher."""
    found, waiting = dict[int, Job](), set(parents)
    while waiting:
        job = store.job(waiting.pop())
        found[job.id] = job
        waiting |= job.spec.parents - found.keys()
    return [found[number] for number in sorted(found)]


def is_spent(store: Store, job: Job) -> bool:
    """Every trial has ended and none finished, so the job has no weights and a retry would have nothing to do."""
    return job.state != "done" and store.ended_trials(job.id) >= job.trials


def job_weights(store: Store, job: Job, milestone: str | None = None) -> Path | None:
    """The folder of the job's winning weights, at its end or at a milestone. None until those are settled."""
    winner = store.winner(job) if job.state == "done" else None
    # With one trial there is no winner to wait for: its milestones serve while it runs, or after it was cancelled.
    number = winner.number if winner else 0 if job.trials == 1 else None
    steps = job.spec.steps(job.facts) if isinstance(job.spec, PretrainSpec) else None
    if number is not None and milestone and steps and (step := milestone_step(milestone, steps)) != steps:
        folder = store.workspace.milestones(job.id, number) / str(step)
        return folder if winner or folder.exists() else None
    return store.workspace.weights(job.id, winner.number) if winner else None


def start_weights(store: Store, job: Job) -> Path | None:
    """The weights that `job` takes from the job it needs, once they exist."""
    if job.needs is None:
        return None
    if job.repeats:
        return start_weights(store, store.job(job.repeats))
    source = job.spec.weights
    return job_weights(store, store.job(job.needs), source.milestone if source and source.job == job.needs else None)


def awaited(store: Store, job: Job) -> int | None:
    """A job whose results this one needs, and does not have yet."""
    if job.repeats:
        return None if store.job(job.repeats).state == "done" else job.repeats
    if job.needs is not None and start_weights(store, job) is None:
        return job.needs
    teacher = job.spec.taught_by if isinstance(job.spec, FinetuneSpec) else None
    return teacher if teacher and store.job(teacher).state != "done" else None


def is_ready(store: Store, job: Job) -> bool:
    return awaited(store, job) is None


def teacher_of(store: Store, job: Job) -> tuple[FinetuneSpec, Path] | None:
    """The search that teaches a finetuning, and its winner's folder."""
    if not (isinstance(job.spec, FinetuneSpec) and job.spec.taught_by):
        return None
    teacher = store.job(job.spec.taught_by)
    folder = job_weights(store, teacher)
    return (teacher.spec, folder) if folder and isinstance(teacher.spec, FinetuneSpec) else None
