"""`sb queue list`, `cancel`, `retry`, `extend` and `move`."""

import sys
from typing import Annotated

from typer import Argument, Option

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import show, show_json, show_table
from sb.search_spaces.errors import InputError
from sb.store.queue import edits
from sb.store.queue.summaries import Summary, summarise

Jobs = Annotated[list[int], Argument(metavar="JOB...", help="Job numbers.")]
NO_JOBS = "No jobs yet. Start with `sb queue add --help`, or try `sb demo`."
_ENDS = {"first": 1, "top": 1, "front": 1, "last": sys.maxsize, "bottom": sys.maxsize, "back": sys.maxsize}


def job_fields(summary: Summary) -> dict[str, object]:
    job = summary.job
    return {"id": job.id, "kind": job.kind, "model": job.model, "task": job.task, "state": summary.state}


def list_jobs(format: FormatOption = Format.table, home: Home = None) -> None:
    """List the jobs."""
    rows = [
        job_fields(item)
        | {"trials": item.job.trials, "priority": item.job.priority, "needs": item.job.needs, "position": item.position}
        for item in summarise(open_store(home))
    ]
    if format is Format.json:
        show_json(rows)
    elif rows:
        show_table([key.capitalize() for key in rows[0]], [list(row.values()) for row in rows])
    else:
        show(NO_JOBS)


def cancel(jobs: Jobs, home: Home = None) -> None:
    """Take jobs out of the queue. Their finished trials and checkpoints stay."""
    store = open_store(home)
    with store.transaction():
        for job in dict.fromkeys(jobs):
            store.move_job(job, "cancelled")
    show(f"Cancelled: {', '.join(map(str, jobs))}.")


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
