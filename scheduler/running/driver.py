"""The process that owns Ray. `sb run` starts it with its output in the log, and closes its input to stop it.

A runner that is killed closes that pipe too, so the driver never outlives it by more than a checkpoint.
"""

import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import psutil

from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.machine.gpu import find_gpus, first_fault
from sb.scheduler.machine.processes import kill_family, kill_session
from sb.scheduler.running.options import RunOptions
from sb.scheduler.running.ray.start import guard_environment, local_ray
from sb.store.workspace import Workspace

if TYPE_CHECKING:
    from sb.scheduler.running.dispatcher import Dispatcher, Live

CRASHED, OUT_OF_MEMORY = 1, 3  # exit statuses
_SAVE_SECONDS = 120  # for a step and a checkpoint, after which the last checkpoint has to do
_SLOW_PHASES = 6  # times the patience, for a download or a compilation, which say nothing until they end
_WARM_SECONDS = 60
_DEATH_SECONDS = 60  # for Ray to report that a killed worker has gone
_TICK = 0.05


class _Watch:
    """Ends hung workers; and the process when it is asked to or Ray has died, whatever the main thread waits for."""

    def __init__(self, hang_seconds: float) -> None:
        self.asked, self.hang_seconds = False, hang_seconds
        self.leaving = threading.Lock()
        self.dispatcher: Dispatcher | None = None
        self.scratch: Path | None = None
        self.ray: list[psutil.Process] = []
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # a service manager signals every process
            signal.signal(number, self.ask)
        threading.Thread(target=lambda: self.ask(os.read(0, 1)), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, *_: object) -> None:
        self.asked = True

    def _ray_lives(self) -> bool:
        try:
            return all(process.status() != psutil.STATUS_ZOMBIE for process in self.ray)
        except psutil.NoSuchProcess:
            return False

    def _live(self) -> list[Live]:
        return list(self.dispatcher.live.values()) if self.dispatcher else []

    def _watch(self) -> None:
        # Time is counted in sleeps, not read from a clock, so a run that was frozen or suspended has not hung.
        while not self.asked:
            if not self._ray_lives():
                self.leave(CRASHED)
            for live in self._live():
                live.silence += _TICK
                if live.silence > self.hang_seconds * (1 if live.unsaved else _SLOW_PHASES):
                    self._end(live)
            time.sleep(_TICK)
        with suppress(OSError):
            if self.dispatcher:
                self.dispatcher.stop()
            for _ in range(round(_SAVE_SECONDS / _TICK)):
                if not self._ray_lives() or not any(live.unsaved for live in self._live()):
                    break
                time.sleep(_TICK)
        self.leave(0)

    def _end(self, live: Live) -> None:
        if live.hung or live.pid is None:  # it is stuck in the kernel, or Ray is what hangs
            self.leave(CRASHED)
        live.hung, live.silence = True, -_DEATH_SECONDS
        with suppress(ProcessLookupError):
            os.kill(live.pid, signal.SIGUSR1)  # it writes its stack into the job's log
        time.sleep(0.5)
        kill_family(live.pid)

    def leave(self, status: int) -> NoReturn:
        """All that matters is on the disk already, and Ray's own shutdown takes seconds."""
        self.leaving.acquire()  # the first thread to get here sets the status
        self.ray = []
        if self.dispatcher:
            self.dispatcher.stopping = True  # the deaths that follow are no job's fault
        kill_session(os.getpid())
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)
        os._exit(status)


def _wait_for_workers(scratch: Path, count: int) -> None:
    """Ray passes over a worker that is still importing, and starts another from nothing."""
    deadline = time.monotonic() + _WARM_SECONDS
    while len(list(scratch.glob("warm-*"))) < count and time.monotonic() < deadline:
        time.sleep(0.02)


def _shares(capacity: Capacity, cpus: int) -> dict[str, float]:
    """Of Ray's resources, for each trial. Ray places it on a GPU by that share."""
    return {"cpu": 1000 * cpus // capacity.slots / 1000, "gpu": 1000 * capacity.gpus // capacity.slots / 1000}


def main(root: str, settings_json: str) -> None:
    """Ray starts a worker for each of its CPUs at once, and others on demand. `warm` is how many have work now."""
    workspace, (given_options, given_capacity, warm) = Workspace(Path(root)), json.loads(settings_json)
    options, capacity = RunOptions(**given_options), Capacity(**given_capacity)
    watch = _Watch(options.hang_seconds)
    guard_environment()
    os.environ.update(
        OMP_NUM_THREADS="1",  # each trial sets torch's own
        RAY_preload_python_modules="sb.scheduler.running.ray.preload",
        RAY_worker_register_timeout_seconds="3600",  # which counts those imports
        RAY_kill_idle_workers_interval_ms="0",  # or Ray may end a warm worker just before it is given a trial
        RAY_CHDIR_TO_TRIAL_DIR="0",
        TUNE_MAX_PENDING_TRIALS_PG=str(capacity.slots),
        TUNE_GLOBAL_CHECKPOINT_S="1e9",
        HF_HUB_DISABLE_PROGRESS_BARS="1",
    )
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(workspace.cache / "compiled"))
    # The driver of a killed runner may still be saving its checkpoint.
    with workspace.lock("driver"), local_ray(warm, capacity.gpus) as scratch:
        signal.signal(signal.SIGTERM, watch.ask)  # Ray has put its own handler there
        watch.scratch = scratch
        watch.ray = [child for child in psutil.Process().children() if child.name() in ("raylet", "gcs_server")]
        from sb.scheduler.running.dispatcher import Dispatcher
        from sb.scheduler.running.ray.tuning import run_queue
        from sb.store.database import Store

        try:
            store = Store(workspace)
            store.interrupt_jobs()
            gpus = find_gpus("all" if capacity.gpus else "cpu")
            dispatcher = watch.dispatcher = Dispatcher(store, scratch, options, capacity, lambda: first_fault(gpus))
            _wait_for_workers(scratch, warm)
            shares = _shares(capacity, warm)
            run_queue(dispatcher, scratch, shares, lambda: watch.leave(OUT_OF_MEMORY * dispatcher.out_of_memory))
        except Exception:
            with suppress(OSError):
                traceback.print_exc()
        watch.leave(CRASHED)


if __name__ == "__main__":
    main(*sys.argv[1:])
