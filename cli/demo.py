"""`sb demo`."""

import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from sb.cli.options import open_store
from sb.cli.output import say, show
from sb.cli.results.terminal import show_leaderboard
from sb.cli.run import run_queue
from sb.scheduler.running.options import RunOptions
from sb.search_spaces.errors import InputError
from sb.store.results.leaderboard import local_rows


def demo(
    keep: Annotated[
        Path | None,
        Option("--keep", "--home", metavar="DIR", help="Keep the demo's workspace here, to look around in."),
    ] = None,
) -> None:
    """Pretrain, search and print a leaderboard on an invented language, with no network, in a workspace of its own."""
    say("Inventing a language, then pretraining and finetuning a tiny ELECTRA-DeBERTa on it.")
    from sb.scheduler.demo import NAME, queue_demo
    from sb.scheduler.machine.gpu import find_gpus
    from sb.trainers.data.toy_language import CHANCE

    with ExitStack() as stack:
        store = open_store(keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sb-demo-"))))
        if any(job.model != NAME for job in store.jobs()):
            raise InputError(f"{keep} is a workspace with other jobs. The demo needs its own.")
        if not store.jobs():
            queue_demo(store)
        options = RunOptions(device="auto" if find_gpus("auto") else "cpu")  # a broken driver need not stop a demo
        run_queue(store, options, f"sb demo --keep {shlex.quote(str(keep))}" if keep else None)
        show_leaderboard(local_rows(store))
    chance = ", ".join(f"{task} {score:.0f}" for task, score in CHANCE.items())
    show(f"\nThese tasks are invented, and their scores are not GLUE's. Chance: {chance}.")
