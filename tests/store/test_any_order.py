"""The store under any order of users' edits and a driver's writes, against a model made of lists."""

import tempfile
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.submit import add_finetune
from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.store.database import Store
from sb.store.garbage import collect
from sb.store.queue import edits
from sb.store.queue.schedule import in_order, next_jobs
from sb.store.queue.summaries import summarise
from sb.store.workspace import Workspace

picks = st.integers(0, 7)


@cache
def specs():
    with tempfile.TemporaryDirectory() as folder:
        return [
            job.spec
            for job in add_finetune(Store(Workspace(Path(folder))), FinetuneRequest(model="bert"), [TASKS["rte"]])
        ]


@dataclass(eq=False)
class Model:
    id: int
    trials: int
    priority: int
    parent: Model | None
    state: str = "queued"
    scores: list = field(default_factory=list)  # None for a trial that failed

    @property
    def winner(self):
        finished = [score for score in self.scores if score is not None]
        return self.scores.index((max if self.parent else min)(finished)) if finished else None

    @property
    def ready(self):
        return self.state == "queued" and (self.parent is None or self.parent.state == "done")


class Queue(RuleBasedStateMachine):
    @initialize()
    def open(self):
        self.folder = tempfile.TemporaryDirectory()
        self.store, self.jobs = Store(Workspace(Path(self.folder.name).resolve())), []  # jobs in their order
        self.add(0, 2, 0, True)

    def teardown(self):
        self.store.db.close()
        self.folder.cleanup()

    def pick(self, index):
        return sorted(self.jobs, key=lambda job: job.id)[index % len(self.jobs)]

    def line(self):
        return sorted((job for job in self.jobs if job.state == "queued"), key=lambda job: -job.priority)

    def attempt(self, allowed, change, *args):
        """A change that is refused leaves no trace."""
        if allowed:
            change(*args)
        else:
            before = list(self.store.db.conn.iterdump())
            with pytest.raises(InputError):
                change(*args)
            assert list(self.store.db.conn.iterdump()) == before
        return allowed

    @rule(index=picks, trials=st.integers(1, 3), priority=st.integers(-1, 1), alone=st.booleans())
    def add(self, index, trials, priority, alone):
        parent = None if alone else self.pick(index).parent or self.pick(index)
        pretrain, finetune = specs()
        if parent:
            spec = replace(finetune, model=replace(finetune.model, job=parent.id))
        else:
            spec = replace(pretrain, name=f"../{len(self.jobs)}")
        self.jobs.append(Model(self.store.add_job(spec, trials, priority).id, trials, priority, parent))

    @rule(index=picks)
    def cancel(self, index):
        job = self.pick(index)
        if self.attempt(job.state in ("queued", "failed"), self.store.move_job, job.id, "cancelled"):
            job.state = "cancelled"

    @rule(index=picks)
    def retry(self, index):
        job = self.pick(index)
        allowed = job.state in ("failed", "cancelled") and len(job.scores) < job.trials
        if self.attempt(allowed, edits.retry, self.store, job.id):
            job.state = "queued"

    @rule(index=picks, more=st.integers(0, 2))
    def extend(self, index, more):
        job = self.pick(index)
        used = any(other.parent is job and other.scores for other in self.jobs)
        if self.attempt(more and not used and (job.parent or job.trials > 1), edits.extend, self.store, job.id, more):
            job.trials, job.state = job.trials + more, "queued"

    @rule(index=picks, position=st.integers(1, 6))
    def move(self, index, position):
        job, line = self.pick(index), self.line()
        if self.attempt(job in line, edits.move, self.store, job.id, position):
            line.remove(job)
            line.insert(position - 1, job)
            assert [other.id for other in in_order(self.store)] == [other.id for other in line]
            job.priority = self.store.job(job.id).priority
            self.jobs.sort(key=lambda other: self.store.job(other.id).place)

    @precondition(lambda self: any(job.ready for job in self.jobs))
    @rule(scores=st.lists(st.none() | st.integers(0, 3).map(float), min_size=1, max_size=3), dies=st.booleans())
    def work(self, scores, dies):
        """With `dies`, each trial is first written by a process that ends before its commit."""
        job = self.pick(next_jobs(self.store)[0].id - 1)
        for score in scores[: job.trials - len(job.scores)]:
            for commits in (False, True) if dies else (True,):
                self.store.db.conn.execute("begin immediate")
                self.store.move_job(job.id, "running")
                trial = self.store.add_trial(job.id, len(job.scores), {}, 0)
                if score is None:
                    self.store.end_trial(trial, "failed", error="nan")
                else:
                    self.store.add_report(trial, 8, 8, score, {}, "done")
                self.store.move_job(job.id, "queued")
                if commits:
                    self.store.db.conn.commit()
                self.store.db.close()
                self.store = Store(self.store.workspace)
            self.store.workspace.weights(job.id, trial.number).mkdir(parents=True)
            job.scores.append(score)
        if len(job.scores) == job.trials:
            job.state = "failed" if job.winner is None else "done"
            self.store.move_job(job.id, "running")
            self.store.move_job(job.id, job.state)

    @rule()
    def gc(self):
        collect(self.store)
        for job in self.jobs:
            kept = [int(path.parent.name) for path in self.store.workspace.job(job.id).glob("trials/*/weights")]
            assert job.trials == 1 or kept == [job.winner] * (job.winner is not None)

    @invariant()
    def agrees(self):
        line = self.line()
        for summary in summarise(self.store):
            job, winner = self.pick(summary.job.id - 1), self.store.winner(summary.job)
            assert (summary.state, summary.job.trials, summary.tally.ended) == (job.state, job.trials, len(job.scores))
            assert (winner and winner.number, summary.tally.best(summary.job)) == (job.winner, winner and winner.score)
            assert summary.position == (line.index(job) + 1 if job in line else None)
            assert winner is None or self.store.workspace.weights(job.id, winner.number).exists()
        turns = [job if job.ready else job.parent for job in line]
        expected = list(dict.fromkeys(job.id for job in turns if job.ready))
        assert [job.id for job in next_jobs(self.store, 3)] == expected[:3]


TestQueue = Queue.TestCase
TestQueue.settings = settings(max_examples=25, stateful_step_count=30)
