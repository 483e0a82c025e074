"""`sb run --on-finish`: a shell command for each job that ends. It can neither hold up the run nor fail it."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence

from sb.cli.output import printable
from sb.store.database import Store
from sb.store.queue.schedule import can_finish
from sb.store.records import Event, Job

_LONGEST_ERROR = 2000  # characters, since the system limits the size of an environment
_GRACE_SECONDS = 2


class OnFinish:
    def __init__(self, store: Store, command: str, tell: Callable[[str], None]) -> None:
        self.store, self.command, self.tell = store, command, tell
        self.running: list[tuple[int, subprocess.Popen[bytes]]] = []

    def poll(self, news: Sequence[tuple[Event, Job]]) -> None:
        ends = [(event, job) for event, job in news if event.trial is None and event.kind in ("done", "failed")]
        left = len(can_finish(self.store)) if ends else 0
        for index, (event, job) in enumerate(ends, 1):
            self._start(job, self._environment(event, job, left + len(ends) - index))
        for number, process in self.running:
            if process.poll():
                log = self.store.workspace.log
                self.tell(f"--on-finish exited with {process.returncode} for job {number}. {log} has its output.")
        self.running = [item for item in self.running if item[1].returncode is None]

    def close(self) -> None:
        """Gives the last commands a moment, so that a mistake in them is told. Slower ones outlive the run."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while self.running and time.monotonic() < deadline:
            time.sleep(0.02)
            self.poll(())

    def _environment(self, event: Event, job: Job, left: int) -> dict[str, str]:
        """Names and errors go here and never into the command's text, where the shell would read them as code."""
        winner = self.store.winner(job)
        return {
            "SB_JOB": str(job.id),
            "SB_STATE": event.kind,
            "SB_MODEL": job.model,
            "SB_TASK": job.task or "",
            "SB_METRIC": job.spec.metric,
            "SB_SCORE": f"{winner.score:.6g}" if winner else "",
            "SB_ERROR": printable(event.detail.get("error", ""))[:_LONGEST_ERROR],
            "SB_HOME": str(self.store.workspace.root),
            "SB_JOBS_LEFT": str(left),
        }

    def _start(self, job: Job, details: dict[str, str]) -> None:
        try:
            with self.store.workspace.log.open("ab") as log:
                process = subprocess.Popen(
                    self.command,
                    shell=True,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=os.environ | details,
                    start_new_session=True,  # a Ctrl-C is meant for the run
                )
        except (OSError, ValueError) as error:
            self.tell(f"--on-finish could not start for job {job.id}: {error}.")
        else:
            self.running.append((job.id, process))
