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
from sb.store.results.leaderboard import Row, Stat, beside_paper, local_rows, paper_rows
from sb.store.results.selection import chosen_tasks, narrowed
from sb.store.results.study_rows import study_rows, with_differences
from sb.store.studies import study_names, variants


def _model_name(store: Store, model: str) -> str:
    """What `--model` would mean, without asking the Hub."""
    if own := own_weights(store, model):
        return own.name
    names = dict.fromkeys(job.model for job in store.jobs())
    if (name := model if model in names else str(local_path(model))) not in names:
        raise unknown("model", model, names) if names else InputError(f"No job has used the model {model!r}.")
    return name


def rows_of(
    store: Store, model: str | Sequence[str] | None, stat: Stat = "best", study: str | None = None
) -> list[Row]:
    """The leaderboard rows of one model or several, or all; or those of a study."""
    wanted = [model] if isinstance(model, str) else model or ()
    if study is not None:
        return table_rows(store, wanted, stat, study)
    names, of_variants = set(), []
    for name in wanted:
        if not own_weights(store, name) and (variant := variant_row(store, name, stat)):
            of_variants += variant.members[:1]
        else:
            names.add(_model_name(store, name))
    return (local_rows(store, stat, names) if names or not wanted else []) + of_variants


def variant_row(store: Store, name: str, stat: Stat = "best") -> Row | None:
    """The row that `STUDY/VARIANT` names."""
    study = name.partition("/")[0]
    rows = study_rows(store, study, stat) if study != name and study in study_names(store) else []
    return next((row for row in rows if row.model == name), None)


def chosen_variants(rows: list[Row], names: Sequence[str]) -> list[Row]:
    """Each is named with its study, or without."""
    known = {row.model.partition("/")[2]: row for row in rows}
    for name in names:
        if name.removeprefix(f"{rows[0].suite.name}/") not in known:
            raise unknown("variant", name, known)
    return [known[name] for name in dict.fromkeys(name.removeprefix(f"{rows[0].suite.name}/") for name in names)]


def table_rows(
    store: Store,
    models: Sequence[str] | None,
    stat: Stat | None = None,
    study: str | None = None,
    tasks: Sequence[str] = (),
    with_paper: bool = False,
) -> list[Row]:
    """What `sb best` shows. A study's table has its own variants alone, and by default their seeds' means if it can."""
    if stat is None:
        cells = [task in row.repeats for row in study_rows(store, study) for task in row.scores] if study else []
        stat = "mean" if cells and all(cells) else "best"
    if study is not None:
        rows = study_rows(store, study, stat, tasks)
        return with_differences(store, chosen_variants(rows, models) if models else rows)
    rows = rows_of(store, models, stat)
    if not tasks:
        return beside_paper(rows) if with_paper else rows
    kept = chosen_tasks([*rows, *paper_rows()], tasks)
    return [row for whole in (beside_paper(rows) if with_paper else rows) if (row := narrowed(whole, kept)).scores]


def jobs_of(store: Store, model: str | None) -> list[Job]:
    """The model's pretraining and finetunings, or all jobs."""
    if model and not own_weights(store, model) and variant_row(store, model):
        study, _, short = model.partition("/")
        return next(variant.jobs for variant in variants(store, study) if variant.name == short)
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


def one_row(store: Store, model: str, task: str | None, job_id: int | None) -> Row:
    """With `task`, that cell alone."""
    rows = rows_of(store, model)
    if task:
        job, row = winning_search(store, rows, model, task, job_id)
        return narrowed(row, [str(job.task)])
    rows = [row for row in rows if job_id in (None, *row.jobs.values())]
    if len(rows) > 1:
        jobs = ", ".join(str(min(row.jobs.values())) for row in rows)
        raise InputError(f"{model} has several leaderboard rows. Choose one by a search in it, with --job: {jobs}.")
    if not rows:
        raise InputError(f"{model} has no such finished finetuning.")
    return rows[0]


def pretraining_seeds(store: Store, model: str) -> int:
    return len(row.members) if (row := variant_row(store, model)) else 1
