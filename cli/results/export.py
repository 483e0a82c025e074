"""`sb export`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sb.cli.options import Home, open_store
from sb.cli.output import show
from sb.scheduler.results.lookup import is_task, jobs_of, one_row, pretraining_seeds
from sb.search_spaces.errors import InputError
from sb.trainers.files import atomic, empty_target


class What(StrEnum):
    transformers = "transformers"
    optuna = "optuna"
    tensorboard = "tensorboard"
    study = "study"


def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    model: Annotated[str | None, Argument(help="A model, as --model names it.")] = None,
    task: Annotated[str | None, Option(help="Export this task's winner, not the pretrained encoder.")] = None,
    job: Annotated[int | None, Option(help="Which job's, if the task is in several leaderboard rows.")] = None,
    format: Annotated[
        What,
        Option(
            case_sensitive=False,
            help="A model's weights, its searches, its curves, or a study that reproduces its row.",
        ),
    ] = What.transformers,
    home: Home = None,
) -> None:
    """Write a model for transformers, searches for optuna-dashboard, curves for TensorBoard, or a study."""
    store = open_store(home)
    if model is None and format in (What.transformers, What.study):
        raise InputError("Name the model to export, as in `sb export electra_deberta --out DIR`.")
    if model and format is What.study:
        from sb.scheduler.adding.studies.writing import STUDY_FILE, write_study

        write_study(store, one_row(store, model, task, job), out, pretraining_seeds(store, model))
        show(f"Wrote {out / STUDY_FILE}. `sb queue add study` queues it.")
        return
    if model and format is What.transformers:
        from sb.scheduler.results.export import export

        source = export(store, model, task, out, job)
        show(f"Wrote the weights of job {source.id} ({source.title}) to {out}.")
        return
    target = empty_target(out)
    with store.transaction(write=False):
        jobs = [
            item
            for item in jobs_of(store, model)
            if job in (None, item.id) and (task is None or is_task(item, task)) and store.trials(item.id)
        ]
        if not jobs:
            raise InputError("No such job has started a trial yet. `sb status` shows the jobs.")
        with atomic(target) as draft:
            draft.mkdir()
            if format is What.optuna:
                from sb.scheduler.results.optuna_export import write_studies

                write_studies(store, jobs, draft)
                viewer = ["optuna-dashboard", f"sqlite:///{target / 'optuna.db'}"]
            else:
                from sb.cli.results.tensorboard import write_curves

                write_curves(store, jobs, draft)
                viewer = ["tensorboard", "--logdir", str(target)]
    show(f"Wrote {len(jobs)} job{'s' * (len(jobs) > 1)}. To look: {shlex.join(viewer)}")
