"""What `sb run` shows: events as lines, and progress live on a terminal or now and then in a pipe."""

import sys
import time
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from sb.cli.output import printable, say
from sb.cli.progress.phrases import event_line, outlook, position, positions
from sb.scheduler.running.runner import Outcome
from sb.store.database import Store
from sb.store.queue.summaries import Summary, summarise

_LINE_SECONDS = 15


class Monitor:
    def __init__(self, store: Store) -> None:
        self.store, self.seen = store, store.last_event()
        self.failed: set[int] = set()  # the jobs that failed in this run, and have not been retried
        self.told_stopping = False
        self.waits: str | None = None
        self.line_at = time.monotonic()
        console = Console(stderr=True)
        on_terminal = sys.stderr.isatty() and not console.is_dumb_terminal
        self.live = Live(console=console, auto_refresh=False, transient=True) if on_terminal else None

    def __enter__(self) -> Monitor:
        if self.live:
            self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            with suppress(OSError):
                self.live.stop()

    def poll(self, outcome: Outcome) -> None:
        for event in self.store.events(self.seen):
            self.seen = event.id
            if event.trial is None:
                (self.failed.add if event.kind == "failed" else self.failed.discard)(event.job)
            if event.kind not in ("queued", "interrupted"):
                self._line(event_line(event, self.store.job(event.job)))
        if outcome.waits and outcome.waits != self.waits:
            self._line(f"The run {'is ' * outcome.waits.startswith('paused')}{outcome.waits}.")
        self.waits = outcome.waits
        if outcome.signals and not self.told_stopping:
            self.told_stopping = True
            self._line("Stopping at a checkpoint. Ctrl-C again stops at once.")
        if self.live:
            idle = Text("Waiting..." if self.waits else "Starting...", style="dim")
            panels = [_panel(summary) for summary in summarise(self.store, "running")]
            with suppress(OSError):  # the terminal may have hung up
                self.live.update(Group(*panels) if panels else idle, refresh=True)
        elif time.monotonic() - self.line_at >= _LINE_SECONDS:
            self.line_at = time.monotonic()
            for summary in summarise(self.store, "running"):
                say(f"  job {summary.job.id}, {'; '.join([*positions(summary), outlook(summary)])}")

    def _line(self, text: str) -> None:
        if self.live:
            with suppress(OSError):
                self.live.console.print(Text(printable(text)), soft_wrap=True)
        else:
            say(text)


def _panel(summary: Summary) -> Group:
    rows: list[RenderableType] = [Text(printable(f"Job {summary.job.id}: {summary.job.title}"), style="bold")]
    for standing in summary.unfinished:
        progress = standing.trial.progress or {}
        total, done = (progress.get(a, progress.get(b)) for a, b in (("steps", "total"), ("step", "done")))
        rows += [Text(position(standing, running=True)), ProgressBar(total or None, done or 0, width=60), Text()]
    return Group(*rows, Text(outlook(summary)))
