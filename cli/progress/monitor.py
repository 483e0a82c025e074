"""What `sb run` shows: events as lines, and progress live on a terminal or now and then in a pipe."""

import math
import sys
import time
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sb.cli.output import printable, prose, say
from sb.cli.progress.on_finish import OnFinish
from sb.cli.progress.phrases import event_line, outlook, position, positions, time_left
from sb.scheduler.adding.forecast import forecast
from sb.scheduler.running.runner import Outcome
from sb.store.database import Store
from sb.store.queue.summaries import Summary, summarise
from sb.store.states import OPEN

_LINE_SECONDS = 15
_FORECAST_SECONDS = 5  # it reads every job of the queue
_BAR = 16


class Monitor:
    def __init__(self, store: Store, on_finish: str | None = None) -> None:
        self.store, self.seen = store, store.last_event()
        self.failed: set[int] = set()  # the jobs that failed in this run, and have not been retried
        self.told_stopping = False
        self.waits: str | None = None
        self.line_at, self.forecast_at, self.queue_line = time.monotonic(), -math.inf, ""
        self.on_finish = OnFinish(store, on_finish, self._line) if on_finish else None
        console = Console(stderr=True)
        on_terminal = sys.stderr.isatty() and not console.is_dumb_terminal
        self.live = Live(console=console, auto_refresh=False, transient=True) if on_terminal else None

    def __enter__(self) -> Monitor:
        if self.live:
            self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.on_finish:
            self.on_finish.close()
        if self.live:
            with suppress(OSError):
                self.live.stop()

    def poll(self, outcome: Outcome) -> None:
        news = self.store.news(self.seen)
        for event, job in news:
            self.seen = event.id
            if event.trial is None:
                (self.failed.add if event.kind == "failed" else self.failed.discard)(event.job)
                self.forecast_at = -math.inf
            if event.kind not in ("queued", "interrupted"):
                self._line(event_line(event, job))
        if self.on_finish:
            self.on_finish.poll(news)
        if outcome.waits and outcome.waits != self.waits:
            self._line(f"The run {'is ' * outcome.waits.startswith('paused')}{outcome.waits}.")
        self.waits = outcome.waits
        if outcome.signals and not self.told_stopping:
            self.told_stopping = True
            self._line("Stopping at a checkpoint. Ctrl-C again stops at once.")
        if self.live:
            idle = Text("Waiting..." if self.waits else "Starting...", style="dim")
            panels: list[RenderableType] = [panel(summary) for summary in summarise(self.store, "running")]
            with suppress(OSError):  # the terminal may have hung up
                self.live.update(Group(*panels or [idle], Text(self._queue(), style="dim")), refresh=True)
        elif time.monotonic() - self.line_at >= _LINE_SECONDS:
            self.line_at = time.monotonic()
            for summary in (running := summarise(self.store, "running")):
                say(f"  job {summary.job.id}, {'; '.join([*positions(summary), outlook(summary)])}")
            if running and (queue := self._queue()):
                say(f"  {queue}")

    def has_failures(self) -> bool:
        """Whether a job failed in this run, and has not since been retried, cancelled or removed."""
        return any(job.id in self.failed for job in self.store.jobs("failed"))

    def _queue(self) -> str:
        if time.monotonic() - self.forecast_at >= _FORECAST_SECONDS:
            ahead = forecast(self.store, summarise(self.store, *OPEN))
            self.forecast_at = time.monotonic()
            self.queue_line = f"The queue has {time_left(ahead)}." if ahead.jobs else ""
        return self.queue_line

    def _line(self, text: str) -> None:
        if self.live:
            with suppress(OSError):
                self.live.console.print(Text(prose(text, sys.stderr)), soft_wrap=True)
        else:
            say(text)


def panel(summary: Summary) -> Group:
    """A job's title, a bar for each unfinished trial, and its best score and time left."""
    trials = Table.grid(padding=(0, 0, 0, 2), pad_edge=True, collapse_padding=False)
    trials.add_column(width=_BAR)
    for standing in summary.unfinished:
        progress = standing.trial.progress or {}
        total, done = (progress.get(a, progress.get(b)) for a, b in (("steps", "total"), ("step", "done")))
        trials.add_row(ProgressBar(total or None, done or 0, width=_BAR), Text(position(standing, running=True)))
    title = Text(printable(f"Job {summary.job.id}: {summary.job.title}"), style="bold")
    return Group(title, trials, Text(f"  {outlook(summary)}"))
