"""The search's decisions, with made-up scores in place of a worker."""

from itertools import product
from statistics import geometric_mean

import pytest

from made_up import MadeUpWorker, bowl, search, send, start, table, work
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.crashes import MAX_CRASHES
from sb.scheduler.running.in_process import run_in_process
from sb.scheduler.running.updates import Failure, OutOfMemory, Stopped
from sb.search_spaces.facts import Facts
from sb.store.database import Store
from sb.store.queue import edits
from sb.store.workspace import Workspace
from sb.trainers.messages import Attempt, Report


def test_a_search_follows_from_the_store_alone(tmp_path):
    tables = []
    for name, seed, forgetful in (("a", 0, False), ("b", 0, True), ("c", 1, False)):
        store = Store(Workspace(tmp_path / name))
        search(store, seed=seed)
        tables.append(work(store, bowl, forgetful))
    assert tables[0] == tables[1] != tables[2]
    assert tables[0][0][0] == {"lr": 5e-4}
    assert {state for _, _, state, _ in tables[0]} == {"done", "pruned"}
    assert len({seed for _, seed, _, _ in tables[0]}) == 10


def test_the_sampler_follows_the_scores_before_ten_trials(tmp_path):
    eighth = {}
    for sign, seed in product((1, -1), range(8)):
        store = Store(Workspace(tmp_path / f"{sign}-{seed}"))
        search(store, trials=8, seed=seed, prune=False)
        rows = work(store, lambda _, params, __, sign=sign: sign * params["lr"])
        eighth.setdefault(sign, []).append(rows[7][0]["lr"])
    assert 2 * geometric_mean(eighth[1]) < geometric_mean(eighth[-1])


@pytest.mark.parametrize(
    ("prune", "last_ticks"), [(True, [8, 1, 4, 8, 4]), (False, [8] * 5)], ids=["pruning", "no pruning"]
)
def test_asha_keeps_a_half_at_the_first_rung_and_a_quarter_at_the_second(prune, last_ticks, store):
    curves = [(2, 2), (3, 1.5), (2, 4), (1, 1), (1, 1.8)]  # the loss up to the first rung, and after it
    search(store, trials=5, prune=prune)
    work(store, lambda number, _, tick: curves[number][tick > 1])
    assert [store.last_tick(trial) for trial in store.trials(1)] == last_ticks
    assert [trial.state == "done" for trial in store.trials(1)] == [tick == 8 for tick in last_ticks]
    assert (store.job(1).state, store.winner(store.job(1)).number) == ("done", 3)


def test_a_diverged_trial_fails_alone_and_a_job_fails_if_all_do(store):
    search(store, trials=2)
    dispatcher = start(store)
    for state in ("running", "failed"):
        dispatcher.next_order()
        assert not send(dispatcher, Failure("the loss was nan"))
        assert store.job(1).state == state
    assert "the loss was nan" in store.job(1).error


def test_changed_data_fails_the_job_and_a_retry_goes_on_with_the_same_trial(store):
    search(store)
    dispatcher = start(store)
    first = dispatcher.next_order()
    assert send(dispatcher, Facts(corpus="a"))
    assert not send(dispatcher, Facts(corpus="b"))
    assert "corpus changed" in store.job(1).error
    assert dispatcher.next_order() is None
    store.move_job(1, "queued")
    assert dispatcher.next_order().assignment.checkpoint == first.assignment.checkpoint


def test_a_worker_that_keeps_dying_fails_its_job_and_the_next_goes_on(store):
    search(store), search(store, seed=1)
    dispatcher, names = start(store), []
    for _ in range(MAX_CRASHES + 1):
        names.append(dispatcher.next_order().assignment.spec.name)
        dispatcher.worker_died(*dispatcher.live)
    assert names == ["bert"] * MAX_CRASHES + ["bert-2"]
    assert [job.state for job in store.jobs()] == ["failed", "running"]


@pytest.mark.parametrize("progress", [lambda step: Attempt(step, {}), lambda step: Report(step + 1, step, 1.0, {})])
def test_deaths_with_a_checkpoint_or_a_report_between_them_never_fail_a_job(progress, store):
    search(store)
    dispatcher = start(store)
    for step in range(2 * MAX_CRASHES):
        dispatcher.next_order()
        send(dispatcher, progress(step))
        dispatcher.worker_died(*dispatcher.live)
    assert store.job(1).state == "running"


def test_an_unforeseen_error_retires_the_worker(store):
    search(store), search(store, seed=1)
    dispatcher = start(store)
    dispatcher.next_order()
    send(dispatcher, Failure("CUDA error", whole_job=True, spoils_worker=True))
    assert dispatcher.next_order() is None
    assert start(store).next_order().assignment.spec.name == "bert-2"


def test_a_cancelled_job_is_asked_to_save_and_nothing_more_of_it_is_stored(store):
    search(store)
    dispatcher = start(store)
    order = dispatcher.next_order()
    store.move_job(1, "cancelled")
    assert dispatcher.next_order() is None
    assert order.stop_file.exists()
    assert not send(dispatcher, Report(1, 1, 1.0, {}))
    assert (dispatcher.next_order(), store.scores(1)) == (None, [])


def test_a_job_that_is_cancelled_and_retried_between_two_looks_saves_and_runs_again(store):
    search(store)
    dispatcher = start(store)
    order = dispatcher.next_order()
    store.move_job(1, "cancelled")
    edits.retry(store, 1)
    assert (dispatcher.next_order(), order.stop_file.exists()) == (None, True)
    send(dispatcher, Stopped())
    assert (dispatcher.next_order().stop_file.exists(), store.job(1).state) == (False, "running")


@pytest.mark.parametrize("during_the_last_trial", [False, True])
def test_five_trials_and_five_more_equal_ten(during_the_last_trial, store, tmp_path):
    straight = Store(Workspace(tmp_path / "straight"))
    search(straight, trials=10), search(store, trials=5)

    def extending(number, params, tick):
        if during_the_last_trial and (number, tick) == (4, 1):
            edits.extend(store, 1, 5)
        return bowl(number, params, tick)

    work(store, extending)
    if not during_the_last_trial:
        assert store.job(1).state == "done"
        edits.extend(store, 1, 5)
        work(store, bowl)
    assert table(store) == work(straight, bowl)


def test_running_out_of_memory_ends_the_driver_and_fails_the_job_only_if_it_keeps_happening(store):
    search(store)
    for state in ["running"] * (MAX_CRASHES - 1) + ["failed"]:
        dispatcher = start(store)
        dispatcher.next_order()
        send(dispatcher, OutOfMemory())
        assert (dispatcher.out_of_memory, dispatcher.next_order(), store.job(1).state) == (True, None, state)
    assert "ran out of memory" in store.job(1).error
    edits.retry(store, 1)
    dispatcher = start(store)
    dispatcher.next_order()
    send(dispatcher, OutOfMemory())
    assert store.job(1).state == "running"


def test_a_gpu_that_torch_cannot_use_is_not_silently_replaced_by_the_cpu(store):
    search(store)
    dispatcher = start(store, gpus=1)
    dispatcher.next_order()
    assert not send(dispatcher, Attempt(0, {"device": "cpu"}))
    assert "--device cpu" in store.job(1).error


@pytest.mark.parametrize(
    "news", [Failure("CUDA error", whole_job=True, spoils_worker=True), Attempt(0, {"device": "cpu"}), None]
)
def test_a_gpu_that_fails_costs_no_job_anything(news, store):
    search(store)
    for _ in range(MAX_CRASHES):
        dispatcher = start(store, gpus=1)
        dispatcher.device_fault = lambda: "it is lost"
        key = dispatcher.next_order().key
        assert not (send(dispatcher, news) if news else dispatcher.worker_died(key))
        assert (dispatcher.next_order(), store.job(1).state) == (None, "running")
    assert "crash" not in [event.kind for event in store.events()]


@pytest.mark.parametrize("killed", [False, True])
def test_running_out_of_memory_beside_others_sheds_workers_and_never_fails_a_job(killed, store):
    search(store)
    for _ in range(MAX_CRASHES):
        dispatcher = start(store, slots=2)
        while order := dispatcher.next_order():
            assert not order.assignment.alone
            dispatcher.worker_died(order.key) if killed else send(dispatcher, OutOfMemory())
        assert (dispatcher.out_of_memory, store.job(1).state) == (True, "running")


def test_a_driver_with_fewer_workers_ends_with_the_jobs_that_needed_that(store):
    search(store, trials=2), search(store, seed=1)
    list(run_in_process(store, Capacity(shed_for=[1]), new_worker=lambda: MadeUpWorker(bowl)))
    assert [job.state for job in store.jobs()] == ["done", "queued"]
