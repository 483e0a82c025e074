"""Searches with made-up scores in place of training."""

import math

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.in_process import new_dispatcher, run_in_process
from sb.scheduler.running.updates import Failure, Stopped, Update
from sb.search_spaces.facts import Facts
from sb.trainers.messages import Report


def search(store, trials=10, **options):
    """Pretraining searches rank by loss, so lower is better."""
    job = add_pretrain(store, PretrainRequest(model="bert", trials=trials, **options))
    store.record_facts(job.id, Facts(steps=8))
    return job


def bowl(number, params, tick):
    return math.log(params["lr"] / 1.2e-3) ** 2 + 1 / tick


class MadeUpWorker:
    """Each update is a report. A score of None is a trial that diverges."""

    def __init__(self, score):
        self.score = score

    def take(self, order):
        self.order, self.tick = order, order.assignment.reported

    def step(self):
        assignment = self.order.assignment
        if self.order.stop_file.exists():
            return Update(Stopped(), None, 0)
        self.tick += 1
        if (score := self.score(self.order.trial, assignment.params, self.tick)) is None:
            return Update(Failure("the loss was nan"), None, 1)
        if self.tick == 8 and assignment.wins(score):
            assignment.weights.mkdir(parents=True, exist_ok=True)
        progress = {"phase": "training", "step": self.tick, "steps": 8, "loss": score}
        return Update(Report(self.tick, self.tick, score, {}), progress, 1)


def start(store, **capacity):
    return new_dispatcher(store, Capacity(**capacity))


def send(dispatcher, message, key=None):
    return dispatcher.receive(key or next(iter(dispatcher.live)), Update(message, None, 0.1))


def table(store, job=1):
    return [(trial.params, trial.seed, trial.state, trial.score) for trial in store.trials(job)]


def work(store, score, forgetful=False):
    """With `forgetful`, a new dispatcher takes over after every report."""
    while True:
        updates = run_in_process(store, new_worker=lambda: MadeUpWorker(score))
        if not (next(updates, None) if forgetful else list(updates)):
            return table(store)
