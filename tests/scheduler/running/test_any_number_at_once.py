"""A job's table is the same for any number of slots, any order of updates, and any edit or kill between them."""

import random
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from made_up import MadeUpWorker, bowl, search, send, start, work
from sb.cli.progress.phrases import positions
from sb.cli.progress.status import status_fields
from sb.scheduler.adding.forecast import forecast
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.in_process import run_in_process
from sb.scheduler.running.updates import Failure, Stopped
from sb.scheduler.search.sampler import next_params
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.store.garbage import collect
from sb.store.queue import edits
from sb.store.queue.summaries import summarise
from sb.trainers.messages import Report


def rough(number, params, tick):
    """Coarse enough for ties, and now and then a trial diverges."""
    rng = random.Random(f"{number} {params} {tick}")
    return None if rng.random() < 0.04 else round(bowl(number, params, tick) + rng.random())


def one_after_another(spec, count):
    """The search as a plain loop, with ASHA by its definition. Returns the trials and their reports."""
    trials, reports = [], []
    for number in range(count):
        trial = SimpleNamespace(number=number, params=next_params(spec, trials, reports), state="done")
        for tick in range(1, 9):
            trial.score = rough(number, trial.params, tick)
            if trial.score is None:
                trial.state = "failed"
                break
            rivals = [score for _, at, score in reports if at == tick]
            reports.append((number, tick, trial.score))
            if tick in (1, 4) and rivals and trial.score > np.percentile(rivals, {1: 50, 4: 25}[tick]):
                trial.state = "pruned"
                break
        trials.append(trial)
    return trials, reports


def meddle(store, rng):
    job = rng.choice(store.jobs()).id
    with suppress(InputError):
        rng.choice(
            [
                lambda: edits.move(store, job, 1),
                lambda: (store.move_job(job, "cancelled"), rng.random() < 0.7 and edits.retry(store, job)),
                lambda: store.job(job).trials < 14 and edits.extend(store, job, 1),
                lambda: collect(store),
            ]
        )()


@pytest.mark.parametrize("seed", range(12))
def test_the_table_is_that_of_one_trial_after_another(seed, store):
    rng, widest = random.Random(seed), 0
    first = search(store, trials=11, seed=seed)
    other = store.add_job(replace(first.spec, name="other", seed=99 + seed, lag=1 + seed % 3), 8, 0)
    store.record_facts(other.id, Facts(steps=8))
    speeds = {(job, number): rng.random() ** 4 + 0.01 for job in (1, 2) for number in range(14)}

    def pick(keys):
        nonlocal widest
        widest = max(widest, sum(job == 1 for job, _ in keys))
        return rng.choices(keys, [speeds[key] for key in keys])[0]

    while store.jobs("queued", "running", "interrupted", "cancelled"):
        for job in store.jobs("cancelled"):
            edits.retry(store, job.id)
        capacity = Capacity(slots=rng.randint(2, 9))
        for _ in run_in_process(store, capacity, pick=pick, new_worker=lambda: MadeUpWorker(rough)):
            if rng.random() < 0.1:
                meddle(store, rng)
            if rng.random() < 0.03:
                break  # as a kill does
    start(store)
    assert widest > 1
    for job in store.jobs():
        trials, reports = one_after_another(job.spec, job.trials)
        assert [(t.params, t.state, t.score) for t in store.trials(job.id)] == [
            (t.params, t.state, t.score) for t in trials
        ]
        assert store.scores(job.id) == reports
        assert store.db["reports"].count_where("job = ?", [job.id]) == len(reports)
        assert [len(store.losses(trial)) for trial in store.trials(job.id)] == [
            sum(number == trial.number for number, _, _ in reports) for trial in trials
        ]
        best = min((trial for trial in trials if trial.state == "done"), key=lambda trial: trial.score)
        kept = [int(path.parent.name) for path in store.workspace.trials(job.id).glob("*/weights")]
        assert (job.state, store.winner(job).number, kept) == ("done", best.number, [best.number])


def orders(dispatcher):
    return list(iter(dispatcher.next_order, None))


def test_random_trials_wait_for_nothing_and_later_ones_only_for_those_a_lag_before(store):
    search(store, prune=False)
    dispatcher = start(store, slots=10)
    assert [order.trial for order in orders(dispatcher)] == list(range(7))
    for number, freed in ((1, []), (2, []), (3, []), (5, []), (0, [7]), (4, [8, 9])):
        send(dispatcher, Report(8, 8, number, {}), (1, number))
        assert [order.trial for order in orders(dispatcher)] == freed


@pytest.mark.parametrize("trials", [2, 3])
def test_a_trial_with_no_verdict_gives_way_to_other_work_or_else_trains_on(trials, store):
    search(store, trials=trials)
    dispatcher = start(store, slots=2)
    _, second = orders(dispatcher)
    assert send(dispatcher, Report(1, 1, 5.0, {}), second.key)
    assert (orders(dispatcher), second.stop_file.exists()) == ([], trials == 3)
    if trials == 3:
        send(dispatcher, Stopped(), second.key)
        assert [order.trial for order in orders(dispatcher)] == [2]
        with store.workspace.lock("runner"):
            [summary] = summarise(store)
        assert positions(summary) == ["trial 0, starting", "trial 1, waits for earlier trials", "trial 2, starting"]
        live = status_fields(summary, forecast(store, [summary]))["live"]
        assert [(item["trial"], item["provisional"]) for item in live] == [(0, False), (1, True), (2, False)]


@pytest.mark.parametrize(("first", "state"), [(1.0, "pruned"), (9.0, "failed")])
def test_a_failure_past_a_rung_counts_only_if_the_trial_survives_it(first, state, store):
    search(store, trials=2)
    dispatcher = start(store, slots=2)
    orders(dispatcher)
    send(dispatcher, Report(1, 1, 5.0, {}), (1, 1)), send(dispatcher, Failure("nan"), (1, 1))
    assert (store.trials(1)[1].state, orders(dispatcher)) == ("running", [])
    send(dispatcher, Report(1, 1, first, {}), (1, 0))
    assert (store.trials(1)[1].state, store.trials(1)[1].error) == (state, "nan" if state == "failed" else None)


def test_an_earlier_trial_that_ties_with_a_later_one_wins_and_has_its_weights(store):
    search(store, trials=2, prune=False)
    dispatcher = start(store, slots=2)
    orders(dispatcher)
    send(dispatcher, Report(8, 8, 1.0, {}), (1, 1)), send(dispatcher, Stopped(), (1, 0))
    work(store, lambda *_: 1.0)
    assert (store.winner(store.job(1)).number, store.workspace.weights(1, 0).exists()) == (0, True)


def test_dropped_work_is_counted_and_its_files_stay_until_its_worker_has_left(store):
    search(store, trials=3)
    dispatcher, worker = start(store, slots=3), MadeUpWorker(lambda *_: 5.0)
    worker.take(second := orders(dispatcher)[1])
    second.assignment.weights.mkdir(parents=True)
    for _ in range(3):
        dispatcher.receive(second.key, worker.step())
    send(dispatcher, Report(1, 1, 1.0, {}), (1, 0)), send(dispatcher, Stopped(), (1, 2))
    assert second.assignment.weights.exists()
    assert not dispatcher.receive(second.key, worker.step())
    assert not second.assignment.weights.exists()
    [costs] = store.db.query("select * from job_costs")
    assert (3600 * costs["dropped_hours"], 3600 * costs["device_hours"]) == pytest.approx((2, 3))
