"""`sb queue remove`."""

import sys
from typing import Annotated

from typer import Option

from sb.cli.options import Home, Study, open_store
from sb.cli.output import say, show, show_table
from sb.cli.progress.phrases import job_numbers, size, task_label
from sb.cli.queue.edit import SomeJobs, tell_shared
from sb.search_spaces.errors import InputError
from sb.store.garbage import disk_bytes
from sb.store.queue import removal
from sb.store.queue.selection import to_change


def remove(
    jobs: SomeJobs = None,
    study: Study = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    home: Home = None,
) -> None:
    """Delete jobs, with their results and files. It lists them and asks first."""
    store = open_store(home)
    chosen = to_change(store, jobs or [], study)
    going = removal.removable(store, [job.id for job in chosen.jobs])
    sizes = [disk_bytes(store.workspace.job(job.id)) for job in going]
    if going:
        rows = [
            (job.id, job.model, task_label(job), job.state, store.ended_trials(job.id), size(count))
            for job, count in zip(going, sizes, strict=True)
        ]
        headings = ("Job", "Model", "Task", "State", "Results", "Files")
        show_table(headings, rows, right=("Results", "Files"), names=("Model", "Task"))
    tell_shared(chosen)
    what = " and ".join([job_numbers(going)] * bool(going) + [f"the study {study}"] * (study is not None))
    if not (yes or _agrees(f"Remove {what} for good? [y/N]")):
        raise InputError("Nothing was removed. Answer y, or give --yes.")
    removal.remove(store, [job.id for job in going], study)
    show(f"Removed {what}, which freed {size(sum(sizes))}.")


def _agrees(question: str) -> bool:
    sys.stdout.flush()  # the list comes before the question, also in a pipe
    is_typed = bool(sys.stdin) and sys.stdin.isatty()
    say(question, end=" " if is_typed else "\n")
    try:
        return bool(sys.stdin) and sys.stdin.readline().strip().lower() in ("y", "yes")
    except OSError, UnicodeError:  # as under nohup, whose input cannot be read
        return False
