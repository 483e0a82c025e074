"""`sb queue rerun`."""

import os
import time
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import say, show, show_json
from sb.cli.progress.phrases import activity
from sb.search_spaces.spaces import TICKS

_LINE_SECONDS = 15


def rerun(
    job: Annotated[int, Argument(help="The job's number.")],
    trial: Annotated[int | None, Option(metavar="N", help="Which trial. Default: the winner.")] = None,
    device: Annotated[str | None, Option(help="As for `sb run`. Default: the CPU if the job ran there.")] = None,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Repeat one trial and compare its score. It changes nothing, and exits 1 if the score differs."""
    from sb.scheduler.machine.gpu import cuda_environment, find_gpu
    from sb.scheduler.running import rerun as rerunning
    from sb.scheduler.running.updates import Update

    store, said_at = open_store(home), time.monotonic()
    found = store.job(job)
    os.environ.update(cuda_environment(find_gpu(device or ("cpu" if found.device == "cpu" else "auto"), True)))

    def watch(update: Update) -> None:
        nonlocal said_at
        if update.progress and time.monotonic() - said_at >= _LINE_SECONDS:
            said_at = time.monotonic()
            say(f"  {', '.join(activity(update.progress))}")

    result = rerunning.rerun(store, job, trial, watch)
    if format is Format.json:
        show_json(asdict(result) | {"same": result.same})
    else:
        where = f", at {result.tick}/{TICKS} of its steps" * (result.tick < TICKS)
        show(f"Trial {result.trial} of job {job} ({found.title}){where}:")
        if result.same:
            show(f"The score is the same: {result.metric} {result.recorded!r}.")
        else:
            now = f"now {result.error}" if result.error else f"is now {result.score!r}"
            show(f"The score differs: {result.metric} was {result.recorded!r}, and {now}.")
        if result.changes:
            show(f"Since it ran: {'; '.join(result.changes)}.")
    if not result.same:
        raise Exit(1)
