"""`sb run`."""

import os
import subprocess
import sys
import time
from typing import Annotated

from typer import Exit, Option

from sb.cli.options import Home, open_store
from sb.cli.output import say
from sb.cli.progress.phrases import notes
from sb.scheduler.running.options import RunOptions
from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.queue.control import control
from sb.store.queue.postponing import first_postponement
from sb.store.queue.schedule import next_jobs
from sb.store.queue.summaries import summarise

_MOST_PARALLEL = 64
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N for the Nth visible GPU from 0, a list of those, or all.")]


def run(
    parallel: Annotated[
        str, Option(metavar="auto|N", help="Trials to run at once on each device. The results do not depend on it.")
    ] = "auto",
    watch: Annotated[bool, Option("--watch", help="Wait for new jobs when the queue is empty.")] = False,
    detach: Annotated[bool, Option("--detach", help="Run in the background, where a logout does not reach.")] = False,
    device: Device = RunOptions.device,
    checkpoint_every: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The most training that a crash can cost.")
    ] = RunOptions.checkpoint_seconds,
    hang_timeout: Annotated[
        float, Option(min=2, metavar="SECONDS", help="A trial that is silent for so long has hung.")
    ] = RunOptions.hang_seconds,
    on_finish: Annotated[
        str | None,
        Option(
            metavar="CMD",
            help="A shell command to run for each job that is done or has failed. Its environment has SB_JOB, "
            "SB_STATE, SB_MODEL, SB_TASK, SB_METRIC, SB_SCORE, SB_ERROR, SB_HOME and SB_JOBS_LEFT.",
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Work through the queue. It goes on from where the last run stopped."""
    slots, store = _read_parallel(parallel), open_store(home)
    if detach and (watch or next_jobs(store) or first_postponement(store)):
        values = {"parallel": parallel, "device": device, "checkpoint-every": checkpoint_every}
        values |= {"hang-timeout": hang_timeout, "home": store.workspace.root, "on-finish": on_finish or ""}
        _detach(store, [f"--{name}={value}" for name, value in values.items()] + ["--watch"] * watch)
        return
    options = RunOptions(
        parallel=slots, device=device, checkpoint_seconds=checkpoint_every, hang_seconds=hang_timeout, watch=watch
    )
    run_queue(store, options, "sb run", on_finish)
    say("Nothing is left to run. `sb best` prints the leaderboard.")


def _read_parallel(text: str) -> int | None:
    if text.lower() == "auto":
        return None
    if text not in map(str, range(1, _MOST_PARALLEL + 1)):
        raise InputError(f"--parallel takes auto or a number from 1 to {_MOST_PARALLEL}, not {text!r}.")
    return int(text)


def run_queue(store: Store, options: RunOptions, again: str | None, on_finish: str | None = None) -> None:
    """Returns only if all went well. `again` is the command that resumes, if one does."""
    from sb.cli.progress.monitor import Monitor
    from sb.scheduler.running import runner

    with Monitor(store, on_finish) as monitor:
        outcome = runner.run(store, options, monitor.poll)
    resume = f" `{again}` goes on from the checkpoint." if again else ""
    if outcome.signals:
        say(f"Stopped.{resume}")
        raise Exit(128 + outcome.signals[0])
    if outcome.crashed:
        say(f"Ray keeps stopping unexpectedly; {store.workspace.log} has its output.{resume}")
        raise Exit(1)
    blocked = summarise(store, "queued", "interrupted")
    for line in notes((summary.job, f"{summary.reason}.") for summary in blocked):
        say(line)
    if monitor.has_failures() or blocked:
        say("Not every job could finish. `sb status` shows why.")
        raise Exit(1)


def _detach(store: Store, options: list[str]) -> None:
    """Returns once the new runner has the workspace. If it ends first, its words and its status become these."""
    log = store.workspace.log
    with log.open("ab") as output:
        start, command = output.tell(), [sys.executable, "-P", "-m", "sb.cli", "run", *options]
        unwrapped = os.environ | {"COLUMNS": ""}  # a log keeps whole lines
        runner = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=unwrapped, start_new_session=True
        )
    while runner.poll() is None and control(store).runner_pid != runner.pid:
        time.sleep(0.05)
    if runner.returncode is not None:
        with log.open("rb") as file:
            file.seek(start)
            say(file.read().decode(errors="replace").rstrip())
        raise Exit(runner.returncode)
    say(f"Running in the background. `sb status` and `sb logs -f` follow it, and `kill {runner.pid}` stops it.")
