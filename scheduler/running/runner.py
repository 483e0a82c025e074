"""`sb run`: holds the one runner's lock, starts a driver whenever there is work and room, and stops it cleanly."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace

from filelock import Timeout

from sb.scheduler.machine.capacity import Capacity, measure
from sb.scheduler.machine.gpu import Gpu, cuda_environment, find_gpus, first_fault
from sb.scheduler.machine.processes import kill_session
from sb.scheduler.running.crashes import MAX_CRASHES, note_crash, size, tail
from sb.scheduler.running.driver import OUT_OF_MEMORY
from sb.scheduler.running.options import RunOptions
from sb.scheduler.running.plan import plan
from sb.scheduler.running.ray.start import remove_abandoned_folders
from sb.scheduler.running.updates import disk_full
from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import user_path
from sb.store.database import Store
from sb.store.garbage import tidy_all
from sb.store.queue.control import control, note_runner
from sb.store.queue.postponing import end_postponements, first_postponement
from sb.store.queue.schedule import next_jobs
from sb.store.records import Job
from sb.store.states import OPEN

_POLL_SECONDS = 0.25


@dataclass
class Outcome:
    signals: list[int] = field(default_factory=list)
    waits: str | None = None  # why nothing is running
    crashed: bool = False  # Ray kept dying before it could start a job


def run(store: Store, options: RunOptions, poll: Callable[[Outcome], None]) -> Outcome:
    """Work until no job is ready or a signal comes. `poll` is called a few times a second."""
    outcome, gpus = Outcome(), find_gpus(options.device, to_train=True)
    try:
        lock = store.workspace.lock("runner").acquire(timeout=1)  # `sb status` holds it for an instant
    except Timeout:
        raise InputError(f"Another `sb run` is working in {store.workspace.root}. It takes new jobs too.") from None
    with lock, _noting_signals(outcome.signals):
        store.check()
        note_runner(store, os.getpid())
        if not store.workspace.is_held("driver"):
            store.interrupt_jobs()
        end_postponements(store)
        false_starts, short_of_memory, shed = 0, set[int](), None
        while not outcome.signals and not outcome.crashed:
            postponed, ready = first_postponement(store), next_jobs(store)
            if not (ready or postponed or options.watch):
                break
            if ready:
                crowding = (gpu.crowding(ran_out=ready[0].id in short_of_memory) for gpu in gpus)
                waits = control(store).pause or next(filter(None, crowding), None)
            else:
                waits = postponed or "waits for new jobs"
            if waits != outcome.waits:
                outcome.waits = waits
                note_runner(store, os.getpid(), waits if ready else None)
            if waits:
                poll(outcome)
                time.sleep(_POLL_SECONDS)
                continue
            if shed and not any(job.id in shed.shed_for for job in store.jobs(*OPEN)):
                shed = None
            store.workspace.keep_reserve()
            log_size, capacity = size(store.workspace.log), shed or measure(options.parallel, gpus)
            status = _drive(store, options, capacity, gpus, outcome, poll)
            running = store.jobs("running")
            died = status not in (0, OUT_OF_MEMORY) and not outcome.signals and not first_fault(gpus)
            if died:
                _blame(store, running, tail(store.workspace.log, log_size))
            if status == OUT_OF_MEMORY and not capacity.alone:
                devices = max(1, capacity.gpus)
                slots = devices * max(1, len(plan(store, capacity)) // 2 // devices)
                shed = replace(capacity, slots=slots, shed_for=[job.id for job in running])
            short_of_memory = {job.id for job in running if status == OUT_OF_MEMORY and capacity.alone}
            false_starts = false_starts + 1 if died and not running else 0
            outcome.crashed = false_starts >= MAX_CRASHES
            store.interrupt_jobs()
            remove_abandoned_folders()
        if not store.workspace.is_held("driver"):  # one may have been killed just after the queue's last result
            tidy_all(store)
        poll(outcome)
    return outcome


def _blame(store: Store, running: list[Job], log: str | None) -> None:
    """For a driver that died with these jobs."""
    full = store.workspace.spend_reserve()
    for job in running:
        if not full:
            for trial in store.trials(job.id, "running")[:1]:  # the one that a new driver gives a worker first
                note_crash(store, trial, "lost Ray", "Too little memory is the usual cause.", log)
        else:
            with suppress(InputError):  # it has just been cancelled
                store.move_job(job.id, "failed", disk_full(job.id).text)


def _drive(
    store: Store,
    options: RunOptions,
    capacity: Capacity,
    gpus: list[Gpu],
    outcome: Outcome,
    poll: Callable[[Outcome], None],
) -> int:
    workspace, warm = store.workspace, max(1, len(plan(store, capacity)))
    command = [
        sys.executable,
        "-P",
        "-m",
        "sb.scheduler.running.driver",
        str(workspace.root),
        json.dumps([asdict(options), asdict(capacity), warm]),
    ]
    # Ray puts its working folder on the import path, where a user's `datasets.py` would shadow the library.
    folder = workspace.cache
    folder.mkdir(exist_ok=True)
    paths = {
        key: str(user_path(os.environ[key]).absolute()) for key in ("HF_HOME", "HF_HUB_CACHE") if os.environ.get(key)
    }
    with (
        workspace.log.open("ab") as log,
        # In a session of its own, the terminal's Ctrl-C and hang-up reach only this process, and Ray lives to save.
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder,
            env={**os.environ, **paths, **cuda_environment(*gpus), "PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        ) as driver,
    ):
        assert driver.stdin
        while driver.poll() is None:
            if outcome.signals or control(store).pause:
                driver.stdin.close()
            if len(outcome.signals) > 1 and outcome.signals[-1] == signal.SIGINT:
                driver.kill()
            poll(outcome)
            with suppress(subprocess.TimeoutExpired):
                driver.wait(_POLL_SECONDS)
        kill_session(driver.pid)  # a driver that was killed leaves some of Ray behind
        return driver.returncode


@contextmanager
def _noting_signals(received: list[int]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
