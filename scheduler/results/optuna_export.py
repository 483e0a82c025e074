"""Searches as Optuna studies, for optuna-dashboard."""

from datetime import datetime
from pathlib import Path

import optuna
from sqlalchemy import URL

from sb.scheduler.search.sampler import optuna_trials
from sb.search_spaces.notation.paths import public_name
from sb.store.database import Store
from sb.store.records import Job
from sb.store.results.curves import spans


def write_studies(store: Store, jobs: list[Job], folder: Path) -> None:
    """`optuna.db`, with a study for each job and every trial that has ended."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = optuna.storages.RDBStorage(URL.create("sqlite", database=str(folder / "optuna.db")).render_as_string())
    for job in jobs:
        name = f"job {job.id}: {job.title.replace(job.model, public_name(job.model))}"
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize" if job.spec.sign > 0 else "minimize"
        )
        study.set_user_attr("metric", job.spec.metric)
        study.set_user_attr("settings", job.spec.settings)
        trials, times = [trial for trial in store.trials(job.id) if trial.state != "running"], spans(store, job.id)
        for trial, frozen in zip(trials, optuna_trials(job.spec, trials, store.scores(job.id)), strict=True):
            frozen.user_attrs = {"seed": trial.seed, "seconds": trial.seconds, **trial.metrics}
            # Optuna keeps local times with no zone.
            start, end = (datetime.fromisoformat(at).astimezone().replace(tzinfo=None) for at in times[trial.number])
            frozen.datetime_start, frozen.datetime_complete = start, end
            study.add_trial(frozen)
    storage.engine.dispose()
