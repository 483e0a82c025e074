"""All that a worker needs for a trial, gathered from the store."""

from sb.store.database import Store
from sb.store.lineage import start_weights, teacher_of
from sb.store.records import Job, Trial
from sb.store.workspace import Workspace
from sb.trainers.messages import Assignment


def assignment(
    store: Store, job: Job, trial: Trial, folders: Workspace, threads: int | None, alone: bool, saves_every: float
) -> Assignment:
    """The trial writes into `folders`, and reads other jobs' weights from the store's own workspace."""
    winner = store.winner(job, before=trial.number)  # a later one would lose a tie
    return Assignment(
        spec=job.spec,
        params=trial.params,
        seed=trial.seed,
        facts=job.facts,
        reported=store.last_tick(trial),
        best=winner.score if winner else None,
        start=start_weights(store, job),
        job_folder=folders.job(job.id),
        checkpoint=folders.checkpoint(job.id, trial.number),
        weights=folders.weights(job.id, trial.number),
        milestones=folders.milestones(job.id, trial.number),
        cache=folders.cache,
        checkpoint_seconds=saves_every,
        threads=threads,
        alone=alone,
        teacher=teacher_of(store, job),
    )
