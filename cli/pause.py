"""`sb pause` and `sb resume`."""

import math
from typing import Annotated

from filelock import Timeout
from typer import Exit, Option

from sb.cli.options import Home, open_store
from sb.cli.output import say, show
from sb.search_spaces.notation.durations import read_duration
from sb.store.queue.control import control, pause_for

_WAIT_SECONDS = 150  # a little longer than a driver waits for a checkpoint


def pause(
    span: Annotated[str | None, Option("--for", metavar="TIME", help="Go on by itself after this, such as 3h.")] = None,
    home: Home = None,
) -> None:
    """Save a checkpoint and free the device. It returns when the device is free."""
    seconds = math.inf if span is None else read_duration("--for", span)
    store = open_store(home)
    pause_for(store, seconds)
    until = control(store).pause
    try:
        with store.workspace.lock("driver").acquire(timeout=_WAIT_SECONDS):
            show(f"The queue is {until}. Nothing of it is on the device.")
    except Timeout:
        say(f"The queue is {until}, but the run has not answered. Is it suspended (Ctrl-Z)?")
        raise Exit(1) from None


def resume(home: Home = None) -> None:
    """End a pause."""
    store = open_store(home)
    was_paused = control(store).pause
    pause_for(store, 0)
    start = "" if store.workspace.has_runner() else " `sb run` starts the jobs."
    show(f"{'Resumed' if was_paused else 'The queue was not paused'}.{start}")
