"""Decides what the workers do next, and stores what they say. Every result follows from the store alone."""

import time
from dataclasses import dataclass
from pathlib import Path

from sb.scheduler.running.crashes import note_crash, size, tail
from sb.scheduler.running.options import RunOptions
from sb.scheduler.running.updates import Failure, News, Order, OutOfMemory, Stopped, Update
from sb.scheduler.search.new_trial import new_trial
from sb.scheduler.search.pruning import Pruner
from sb.search_spaces.facts import Facts
from sb.search_spaces.spaces import TICKS
from sb.store.database import Store
from sb.store.garbage import tidy
from sb.store.lineage import start_weights
from sb.store.records import Job, Trial
from sb.store.schedule import next_jobs
from sb.trainers.messages import COMPILING, Assignment, Attempt, Notice, Report

_LOOK_SECONDS = 0.5  # between looks at a queue that other commands may have changed


@dataclass
class Live:
    """A trial that is with a worker."""

    job: Job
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
    def __init__(self, store: Store, scratch: Path, options: RunOptions, on_gpu: bool = False) -> None:
        self.store, self.scratch, self.options, self.on_gpu = store, scratch, options, on_gpu
        self.live: dict[int, Live] = {}  # by job: with two trials at once, a search would depend on timing
        self.stopping = self.out_of_memory = False
        self.pruners: dict[int, Pruner] = {}
        self.next_look = 0.0
        for job in store.jobs():
            tidy(store, job)

    def stop(self) -> None:
        """Have every trial save its state, and start no other. Any thread may call this."""
        self.stopping = True
        for live in list(self.live.values()):
            live.order.stop_file.touch()

    def next_order(self) -> Order | None:
        """For a free worker: a job's unfinished trial, or else a new one, committed before it is handed out."""
        if self.stopping or (self.live and time.monotonic() < self.next_look):
            return None
        store = self.store
        with store.transaction():
            while (job := self._look()) is not None:
                if job.state != "running":
                    store.move_job(job.id, "running")
                if not self._finish_if_complete(job.id):
                    break
            if job is None:
                self.next_look = time.monotonic() + _LOOK_SECONDS
                return None
            trial = next(iter(store.trials(job.id, "running")), None) or new_trial(store, job)
        order = Order(job.id, self._assignment(job, trial), self.scratch / str(job.id), store.workspace.job_log(job.id))
        order.stop_file.unlink(missing_ok=True)
        self.live[job.id] = Live(job, trial, order, size(order.log))
        if len(self.live) == self.options.parallel:
            self.next_look = time.monotonic() + _LOOK_SECONDS
        if self.stopping:  # since the start of this call
            self.stop()
        return order

    def _look(self) -> Job | None:
        """Ask the trials of jobs that have lost their turn to leave, and return a job to start if there is room."""
        wanted = {job.id: job for job in next_jobs(self.store, self.options.parallel)}
        for job, live in self.live.items():
            if job not in wanted or wanted[job].state != "running":  # or cancelled and retried since the last look
                live.order.stop_file.touch()
        for other in self.store.jobs("running"):
            if other.id not in wanted and other.id not in self.live:
                self.store.move_job(other.id, "queued")
        self.pruners = {job: pruner for job, pruner in self.pruners.items() if job in wanted}
        idle = (job for job in wanted.values() if job.id not in self.live)
        return next(idle, None) if len(self.live) < self.options.parallel else None

    def _assignment(self, job: Job, trial: Trial) -> Assignment:
        store, workspace, winner = self.store, self.store.workspace, self.store.winner(job)
        return Assignment(
            spec=job.spec,
            params=trial.params,
            seed=trial.seed,
            facts=job.facts,
            reported=store.last_tick(trial),
            best=winner.score if winner else None,
            start=start_weights(store, job),
            job_folder=workspace.job(job.id),
            checkpoint=workspace.checkpoint(job.id, trial.number),
            weights=workspace.weights(job.id, trial.number),
            milestones=workspace.milestones(job.id, trial.number),
            cache=workspace.cache,
            checkpoint_seconds=self.options.checkpoint_seconds,
        )

    def receive(self, job: int, update: Update) -> bool:
        """Store the update, and say whether its trial goes on."""
        live, store = self.live[job], self.store
        live.pid, live.phase, live.silence = update.pid, (update.progress or {}).get("phase"), 0
        if update.progress:
            store.set_progress(live.trial, update.progress, update.seconds, update.step_seconds)
        if update.message is None:
            return True
        with store.transaction():
            # What a cancelled job says is dropped. Its trial ends there, so no checkpoint gets ahead of the store.
            running = store.job(job).state == "running"
            goes_on = running and self._act(live, update.message)
            if not goes_on and store.job(job).state == "running":
                self._finish_if_complete(job)
        if not goes_on:
            tidy(store, live.job)
            self._release(job)
        return goes_on

    def _act(self, live: Live, message: News) -> bool:
        store, job, trial = self.store, live.job, live.trial
        match message:
            case Facts():
                if changed := store.record_facts(job.id, message):
                    what = changed[0].replace("_", " ")
                    error = f"Its {what} changed after it started, and one search never mixes two."
                    store.move_job(job.id, "failed", f"{error} Put it back and retry, or queue a new job.")
                return not changed
            case Attempt(_, {"device": "cpu"}) if self.on_gpu:
                error = "torch cannot use this machine's GPU. `sb doctor` says why"
                store.move_job(job.id, "failed", f"{error}, and `sb run --device cpu` does without it.")
                return False
            case Attempt(step, environment):
                live.attempted = True
                store.add_event(job.id, trial.number, "attempt", step=step, params=trial.params, **environment)
            case Notice(text):
                store.add_event(job.id, trial.number, "notice", text=text)
            case Report():
                return self._judge(job, trial, message)
            case OutOfMemory():
                self.out_of_memory = True
                self.stop()  # the runner looks at the GPU with none of its own processes on it
                advice = "Free the device, or lower --parallel or seq_len."
                note_crash(store, job.id, "ran out of memory", advice, live.log)
            case Failure(text, whole_job=True, spoils_worker=spoils_worker):
                if spoils_worker:
                    self.stop()  # the runner starts a new driver for the other jobs
                # The trial stays unfinished, so that a retry goes on with it.
                store.move_job(job.id, "failed", text, live.log)
            case Failure(text):
                store.end_trial(trial, "failed", error=text)
        return not isinstance(message, Failure | OutOfMemory | Stopped)

    def _judge(self, job: Job, trial: Trial, report: Report) -> bool:
        decision = "done" if report.tick == TICKS else "running"
        if job.spec.prune and report.score is not None:
            if job.id not in self.pruners:
                self.pruners[job.id] = Pruner(job.spec.sign, self.store.scores(job.id))
            if self.pruners[job.id].stops(trial.number, report.tick, report.score):
                decision = "pruned"
        self.store.add_report(trial, report.tick, report.step, report.score, report.metrics, decision)
        return decision == "running"

    def worker_died(self, job: int) -> None:
        """A killed worker is an interruption, and its trial is issued again, unless it keeps happening."""
        live = self._release(job)
        if self.stopping:
            return
        if live.hung:
            cause, advice = "hung", "If it is only slow, raise --hang-timeout."
        else:
            cause, advice = "lost its worker", "Too little memory is the usual cause."
        note_crash(self.store, job, cause, advice, live.log)

    def _release(self, job: int) -> Live:
        self.next_look = 0
        return self.live.pop(job)

    def _finish_if_complete(self, number: int) -> bool:
        job = self.store.job(number)  # as it is now: it may have been extended
        if self.store.ended_trials(job.id) < job.trials:
            return False
        if self.store.winner(job):
            self.store.move_job(job.id, "done")
        else:
            errors = [trial.error for trial in self.store.trials(job.id, "failed")]
            self.store.move_job(job.id, "failed", f"No trial finished: {errors[-1]}. A lower lr may help.")
        return True
