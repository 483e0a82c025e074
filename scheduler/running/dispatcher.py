"""Hands trials to the workers, and stores what they say. Every result follows from the store alone."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.assignments import assignment
from sb.scheduler.running.budgets import forget_other_timing
from sb.scheduler.running.crashes import note_crash, size, tail
from sb.scheduler.running.options import RunOptions
from sb.scheduler.running.plan import Key, Turn, fit, plan
from sb.scheduler.running.updates import Failure, News, Order, OutOfMemory, Stopped, Update
from sb.scheduler.search.leaks import TaskFiles, leak
from sb.scheduler.search.new_trial import new_trial
from sb.scheduler.search.pruning import Pruner
from sb.scheduler.search.verdicts import settle
from sb.search_spaces.facts import Facts, fact_in_words
from sb.search_spaces.specs import FinetuneSpec
from sb.store.database import Store
from sb.store.garbage import tidy, tidy_all
from sb.store.queue.postponing import postpone
from sb.store.records import Job, Trial
from sb.store.states import OPEN
from sb.trainers.messages import COMPILING, Attempt, Notice, Report

_LOOK_SECONDS = 0.5  # between looks at a queue that other commands may have changed
_DEATHS_TO_SHED = 2  # a system that is short of memory kills a worker and says nothing, but so may a person


@dataclass
class Live:
    """A trial that is with a worker."""

    turn: Turn
    trial: Trial
    order: Order
    log_size: int
    pid: int | None = None
    phase: str | None = None
    attempted: bool = False
    silence: float = 0  # seconds since its last update, as the driver's watch counts them
    hung: bool = False

    @property
    def unsaved(self) -> bool:
        return self.attempted and self.phase != COMPILING

    @property
    def log(self) -> str | None:
        return tail(self.order.log, self.log_size)


class Dispatcher:
    def __init__(
        self,
        store: Store,
        scratch: Path,
        options: RunOptions,
        capacity: Capacity,
        device_fault: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.store, self.scratch, self.options, self.capacity = store, scratch, options, capacity
        self.device_fault = device_fault
        self.live: dict[Key, Live] = {}
        self.stopping = self.out_of_memory = False
        self.pruners: dict[int, Pruner] = {}
        self.next_look, self.deaths = 0.0, 0
        store.note_waiting()
        tidy_all(store)

    def stop(self) -> None:
        """Have every trial save its state, and start no other. Any thread may call this."""
        self.stopping = True
        for live in list(self.live.values()):
            live.order.stop_file.touch()

    def next_order(self) -> Order | None:
        """For a free worker: an unfinished trial, or else a new one, committed before it is handed out."""
        if self.stopping or (self.live and time.monotonic() < self.next_look):
            return None
        store = self.store
        with store.transaction():
            turn = self._look()
            if turn and forget_other_timing(store, turn.job, self.capacity.device):
                turn = self._look()
            if turn is None:
                self.next_look = time.monotonic() + _LOOK_SECONDS
                return None
            job = turn.job
            if job.state != "running":
                store.move_job(job.id, "running")
            store.record_start(job.id, turn.threads, self.capacity.device)
            begun = {trial.number: trial for trial in store.trials(job.id, "running")}
            trial = begun.get(turn.number) or new_trial(store, job)
            alone, saves_every = self.capacity.alone, self.options.checkpoint_seconds
            work = assignment(store, job, trial, store.workspace, turn.threads, alone, saves_every)
        stop_file, log = self.scratch / f"stop-{job.id}-{trial.number}", store.workspace.job_log(job.id)
        order = Order(job.id, trial.number, work, stop_file, log)
        stop_file.unlink(missing_ok=True)
        self.live[order.key] = Live(turn, trial, order, size(log))
        if self.stopping:  # since the start of this call
            self.stop()
        return order

    def _look(self) -> Turn | None:
        """Ask the trials that have lost their turn to leave, and return one to start if there is room."""
        store, shed_for = self.store, self.capacity.shed_for
        if shed_for and not any(job.id in shed_for for job in store.jobs(*OPEN)):
            self.stop()  # the runner starts a driver with all its slots
            return None
        wanted = {turn.key: turn for turn in plan(store, self.capacity, self.live)}
        for key, live in self.live.items():
            if key in wanted and wanted[key].job.state == "running":  # not cancelled and retried since the last look
                live.turn = wanted[key]
            elif store.is_live(live.trial):  # one that has been pruned meanwhile has nothing to save
                live.order.stop_file.touch()
        active = {job for job, _ in (*wanted, *self.live)}
        for other in store.jobs("running"):
            if other.id not in active:
                store.move_job(other.id, "queued")
        self.pruners = {job: pruner for job, pruner in self.pruners.items() if job in active}
        turn = next((turn for key, turn in wanted.items() if key not in self.live), None)
        return turn if turn and fit(self.capacity, [turn, *(live.turn for live in self.live.values())]) else None

    def receive(self, key: Key, update: Update) -> bool:
        """Store the update, and say whether its trial keeps its worker."""
        live, store, message = self.live[key], self.store, update.message
        live.pid, live.phase, live.silence = update.pid, (update.progress or {}).get("phase"), 0
        if isinstance(message, OutOfMemory) or (isinstance(message, Failure) and message.spoils_worker):
            self.stop()  # the runner starts a new driver, after a look at the device with no worker on it
        goes_on = store.is_live(live.trial)  # an earlier trial's report may have pruned it, or its job be removed
        if goes_on and update.progress:
            store.set_progress(live.trial, update.progress, update.seconds, update.step_seconds)
        if goes_on and message is not None:
            objection = self._leak(live.turn.job, message) if isinstance(message, Facts) else None
            with store.transaction():
                # What a cancelled job says is dropped. Its trial ends there, so no checkpoint gets ahead of the store.
                is_wanted = store.is_live(live.trial) and store.job(live.order.job).state == "running"
                goes_on = is_wanted and self._act(live, message, objection)
        if not goes_on:
            self._release(key)
        return goes_on

    def _leak(self, job: Job, facts: Facts) -> str | None:
        """Only a search's first trial is checked, since the later ones are held to its examples."""
        spec = job.spec
        task = spec.task if isinstance(spec, FinetuneSpec) else spec.probe
        if task is None or self.store.job(job.id).facts.data:
            return None
        problem = leak(self.store, TaskFiles(task, spec.data, facts.data), spec.parents)
        return problem and f"{problem} If its files have changed, put them back and retry."

    def _act(self, live: Live, message: News, objection: str | None) -> bool:
        store, job, trial = self.store, live.turn.job, live.trial
        match message:
            case Facts():
                if not objection and (changed := store.record_facts(job.id, message)):
                    error = f"Its {fact_in_words(changed)} changed after it started, and one search never mixes two."
                    objection = f"{error} Put it back and retry, or queue a new job."
                if objection:
                    store.move_job(job.id, "failed", objection)
                self.next_look = 0
                return not objection
            case Attempt(_, {"device": "cpu"}) if self.capacity.gpus:
                error = "torch cannot use this machine's GPU. `sb doctor` says why"
                self._fail(live, f"{error}, and `sb run --device cpu` does without it.")
                return False
            case Attempt(step, environment):
                live.attempted = True
                store.add_event(job.id, trial.number, "attempt", step=step, params=trial.params, **environment)
            case Notice(text):
                store.add_event(job.id, trial.number, "notice", text=text)
            case Report(tick, step, score, metrics):
                store.add_report(trial, tick, step, score, metrics, "provisional")
                self._settle(job)
                return any(item.trial.number == trial.number and item.has_work for item in store.standings(job.id))
            case OutOfMemory():
                self.out_of_memory = True
                advice = "Free the device, or lower seq_len." if self.capacity.alone else None
                note_crash(store, trial, "ran out of memory", advice, live.log)
            case Failure(text, passing=True):
                postpone(store, job.id, text)
            case Failure(text, whole_job=True):
                self._fail(live, text)
            case Failure(text):
                store.note_failure(trial, text)
                self._settle(job)
        return not isinstance(message, Failure | OutOfMemory | Stopped)

    def _fail(self, live: Live, error: str) -> None:
        """The job's trials stay unfinished, so that a retry goes on with them."""
        if not self._device_has_failed():
            self.store.move_job(live.order.job, "failed", error, live.log)

    def _device_has_failed(self) -> bool:
        """Then no job is to blame, and the runner waits for the device."""
        if failed := self.device_fault() is not None:
            self.stop()
        return failed

    def _settle(self, job: Job) -> None:
        store, self.next_look = self.store, 0
        if job.id not in self.pruners:
            self.pruners[job.id] = Pruner(job.spec.sign, store.scores(job.id))
        settle(store, job, self.pruners[job.id])
        if store.ended_trials(job.id) < store.job(job.id).trials:  # as it is now: it may have been extended
            return
        if store.winner(job):
            store.move_job(job.id, "done")
        else:
            errors = [trial.error for trial in store.trials(job.id, "failed")]
            store.move_job(job.id, "failed", f"No trial finished: {errors[-1]}. A lower lr may help.")

    def worker_died(self, key: Key) -> None:
        """A killed worker is an interruption, and its trial is issued again, unless it keeps happening."""
        live = self._release(key)
        if self.stopping or self._device_has_failed():
            return
        if live.hung:
            note_crash(self.store, live.trial, "hung", "If it is only slow, raise --hang-timeout.", live.log)
            return
        advice = "Too little memory is the usual cause." if self.capacity.alone else None
        note_crash(self.store, live.trial, "lost its worker", advice, live.log)
        self.deaths += 1
        if self.deaths >= _DEATHS_TO_SHED and not self.capacity.alone:
            self.out_of_memory = True
            self.stop()

    def _release(self, key: Key) -> Live:
        live, self.next_look = self.live.pop(key), 0
        self.store.note_waiting(live.trial)
        tidy(self.store, live.turn.job, [number for job, number in self.live if job == live.order.job])
        return live
