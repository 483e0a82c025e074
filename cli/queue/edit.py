"""`sb queue list`, `cancel`, `retry`, `rename`, `extend` and `move`."""

import sys
from typing import Annotated

from typer import Argument, Option

from sb.cli.options import Format, FormatOption, Home, Study, open_store
from sb.cli.output import say, show, show_json, show_table
from sb.cli.progress.phrases import job_numbers, task_label
from sb.scheduler.naming import renaming
from sb.search_spaces.errors import InputError
from sb.store.queue import edits
from sb.store.queue.selection import Selection
from sb.store.queue.summaries import Summary, summarise
from sb.store.studies import studies_of

Jobs = Annotated[list[int], Argument(metavar="JOB...", help="Job numbers.")]
SomeJobs = Annotated[list[int] | None, Argument(metavar="[JOB...]", help="Job numbers, in place of --study.")]
NO_JOBS = "No jobs yet. Start with `sb queue add --help`, or try `sb demo`."
_ENDS = {"first": 1, "top": 1, "front": 1, "last": sys.maxsize, "bottom": sys.maxsize, "back": sys.maxsize}


def job_fields(summary: Summary) -> dict[str, object]:
    job = summary.job
    return {"id": job.id, "kind": job.kind, "model": job.model, "task": job.task, "state": summary.state}


def list_jobs(study: Study = None, format: FormatOption = Format.table, home: Home = None) -> None:
    """List the jobs."""
    summaries = summarise(open_store(home), study=study)
    more = [
        {"trials": item.job.trials, "priority": item.job.priority, "needs": item.job.needs, "position": item.position}
        for item in summaries
    ]
    if format is Format.json:
        show_json([job_fields(item) | fields for item, fields in zip(summaries, more, strict=True)])
    elif summaries:
        rows = [
            (item.job.id, item.job.model, task_label(item.job), item.state, *fields.values())
            for item, fields in zip(summaries, more, strict=True)
        ]
        headings = ("Job", "Model", "Task", "State", "Trials", "Priority", "Needs", "Position")
        show_table(headings, rows, right=headings[4:], gap=" ", names=("Model", "Task"))
    else:
        show(NO_JOBS)


def cancel(jobs: SomeJobs = None, study: Study = None, home: Home = None) -> None:
    """Take jobs out of the queue. Their finished trials and checkpoints stay."""
    chosen = edits.cancel(open_store(home), jobs or [], study)
    tell_shared(chosen)
    show(f"Cancelled {job_numbers(chosen.jobs)}." if chosen.jobs else "No job was left to cancel.")


def tell_shared(chosen: Selection) -> None:
    if chosen.shared:
        say(f"Left alone, as part of another study too: {job_numbers(chosen.shared)}.")


def rename(
    job: Annotated[str, Argument(help="A pretraining's number or name.")],
    name: Annotated[str, Argument(help="Its new name.")],
    home: Home = None,
) -> None:
    """Give a pretraining another name. Its finetunings and results follow it."""
    store = open_store(home)
    before = renaming.rename(store, job, name)
    show(f"Job {before.id} ({before.model}) is now named {name}.")
    for study in studies_of(store, before):
        say(f"It is part of the study {study}. Change its name in that file too, or adding it again pretrains anew.")


def retry(jobs: Jobs, home: Home = None) -> None:
    """Queue failed or cancelled jobs again. They go on from where they stopped."""
    store = open_store(home)
    with store.transaction():
        for job in dict.fromkeys(jobs):
            edits.retry(store, job)
    show(f"Queued again: {', '.join(map(str, jobs))}.")


def extend(
    jobs: Jobs,
    trials: Annotated[int, Option(metavar="N", help="How many trials to add to each.")],
    home: Home = None,
) -> None:
    """Give searches more trials. Five and then five more give the same result as ten."""
    store = open_store(home)
    with store.transaction():
        extended = [edits.extend(store, job, trials) for job in dict.fromkeys(jobs)]
    for job in extended:
        show(f"Job {job.id} ({job.title}) now has {job.trials} trials.")


def move(
    job: Annotated[int, Argument(help="The job's number.")],
    position: Annotated[str, Argument(help="first, last, or a position as `sb queue list` shows them.")],
    home: Home = None,
) -> None:
    """Move a job in the queue. A running job that loses its turn gives way at a checkpoint."""
    word = position.strip().lower()
    wanted = int(word[:18]) if word.isdecimal() else _ENDS.get(word)
    if not wanted:
        raise InputError(f"A position is first, last or a number from 1, not {position!r}.")
    store = open_store(home)
    reached = edits.move(store, job, wanted)
    show(f"Job {job} is at position {reached}, with priority {store.job(job).priority}.")
