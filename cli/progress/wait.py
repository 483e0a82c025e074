"""`sb wait`."""

import math
from typing import Annotated

from typer import Exit, Option

from sb.cli.options import Home, Study, open_store
from sb.cli.output import say, show
from sb.cli.progress.phrases import job_numbers, notes
from sb.cli.queue.edit import SomeJobs
from sb.search_spaces.notation.durations import read_duration
from sb.store.queue import waiting
from sb.store.queue.summaries import summarise

_TIMED_OUT = 124  # as timeout(1) exits


def wait(
    jobs: SomeJobs = None,
    study: Study = None,
    timeout: Annotated[str | None, Option(metavar="TIME", help="Give up after this, such as 3h, and exit 124.")] = None,
    home: Home = None,
) -> None:
    """Wait until jobs have ended. By default, all that are not cancelled. Exits 0 if all are done, and otherwise 1."""
    seconds = math.inf if timeout is None else read_duration("--timeout", timeout)
    store, had_runner = open_store(home), True

    def poll() -> None:
        nonlocal had_runner
        if not (has_runner := store.workspace.has_runner()) and had_runner:
            say("Nothing runs these jobs now. Waiting for `sb run` to start.")
        had_runner = has_runner

    found = waiting.wait(store, jobs or [], study, seconds, poll)
    if found.done or found.all_done:
        show(f"Done: {job_numbers(found.done)}." if found.done else "There is no job to wait for.")
    stopped = {job.id for job in found.stopped}
    summaries = (item for item in summarise(store) if item.job.id in stopped) if stopped else ()
    for line in notes((item.job, _ending(item.state, item.reason)) for item in summaries):
        show(line)
    if found.removed:
        show(f"Removed meanwhile: {job_numbers(found.removed)}.")
    if found.pending:
        show(f"Not ended after {timeout}: {job_numbers(found.pending)}.")
        raise Exit(_TIMED_OUT)
    if not found.all_done:
        raise Exit(1)


def _ending(state: str, reason: str | None) -> str:
    return f"failed. {reason}" if state == "failed" else reason or state
