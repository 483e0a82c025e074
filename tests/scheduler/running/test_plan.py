"""Threads and slots, on machines that are described and not real."""

from dataclasses import replace

import pynvml
import pytest
import transformers

from made_up import send, start
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.scheduler.machine.capacity import measure
from sb.scheduler.machine.gpu import find_gpus
from sb.scheduler.running.driver import _shares
from sb.scheduler.running.plan import plan
from sb.scheduler.running.updates import Update
from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import TASKS
from sb.store.database import Store
from sb.store.workspace import Workspace
from sb.trainers.messages import Report


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def capacity(cores, parallel=None, gpus=(), gib=1000):
        monkeypatch.setattr("sb.scheduler.machine.capacity.usable_cores", lambda: cores)
        found = measure(parallel, gpus)
        return replace(found, memory_limit=found.memory_limit and gib << 30)

    return capacity


@pytest.fixture
def finetune(store, tmp_path):
    """Queues a search of a model that is a configuration and nothing more."""
    other = Store(Workspace(tmp_path / "other"))
    spec = add_finetune(other, FinetuneRequest(model="bert"), [TASKS["cola"]])[-1].spec

    def add(hidden, trials=10, **changes):
        folder = tmp_path / str(hidden)
        transformers.BertConfig(hidden_size=hidden, intermediate_size=4 * hidden).save_pretrained(folder)
        return store.add_job(replace(spec, model=Weights(str(folder)), **changes), trials, 0)

    return add


@pytest.mark.parametrize(
    ("cores", "hidden", "trials", "threads"),
    [(2, 256, 6, [1, 1]), (16, 256, 10, [4] * 4), (16, 128, 10, [1] * 7), (16, 768, 10, [16]), (16, 128, 1, [16])],
)
def test_auto_fills_the_cores_and_parallel_never_changes_the_threads(
    cores, hidden, trials, threads, store, machine, finetune
):
    finetune(hidden, trials)
    assert [turn.threads for turn in plan(store, machine(cores))] == threads
    for parallel in (1, 2):
        assert [turn.threads for turn in plan(store, machine(cores, parallel))] == threads[:parallel]


def test_threads_are_chosen_once(store, machine, finetune):
    finetune(256)
    assert start(store, cores=8).next_order().assignment.threads == 2
    assert [plan(store, machine(cores))[0].threads for cores in (64, 4, 1)] == [2, 2, 1]


def test_later_jobs_fill_the_slots_and_free_memory_bounds_them(store, machine, finetune):
    finetune(256, 2), finetune(768, seed=1), finetune(128, seed=2)
    assert [turn.key for turn in plan(store, machine(4))] == [(1, 0), (1, 1), (3, 0), (3, 1)]
    assert [turn.key for turn in plan(store, machine(4, gib=1))] == [(1, 0)]


def test_a_job_that_needs_every_core_starts_only_when_the_others_have_left(store, finetune):
    finetune(256)
    dispatcher = start(store, slots=2, cores=2, thread_limit=2)
    first, second = iter(dispatcher.next_order, None)
    store.db.execute("update jobs set priority = 1 where id = ?", [finetune(768).id]), store.db.conn.commit()
    for order in (first, second):
        assert (dispatcher.next_order(), order.stop_file.exists()) == (None, True)
        send(dispatcher, Report(8, 8, 1.0, {}), order.key)
    assert dispatcher.next_order().key == (2, 0)


@pytest.mark.parametrize(("step", "wanted"), [(2, [0, 2]), (9, [0, 1])])
def test_a_trial_keeps_its_worker_when_its_verdict_is_near(step, wanted, store, finetune):
    finetune(256)
    dispatcher = start(store, slots=2, cores=2, thread_limit=2)
    first, second = iter(dispatcher.next_order, None)
    dispatcher.receive(first.key, Update(None, {"phase": "training", "step": step, "steps": 80}, 1))
    send(dispatcher, Report(1, 10, 1.0, {}), second.key)
    assert [turn.number for turn in plan(store, dispatcher.capacity, dispatcher.live)] == wanted


def test_seed_repeats_all_start_at_once(store, machine, finetune):
    finetune(128, 1), finetune(128, 12, repeats=1, prune=False)
    dispatcher = start(store)
    send(dispatcher, Report(8, 8, 1.0, {}), dispatcher.next_order().key)
    assert [turn.key for turn in plan(store, machine(16))] == [(2, number) for number in range(12)]


def test_a_budget_is_timed_once_and_alone(store, machine, finetune, cards):
    add_pretrain(store, PretrainRequest(model="bert", budget="1h", trials=2)), finetune(128)
    capacity = machine(8, 3, find_gpus("cuda"))
    assert [turn.key for turn in plan(store, capacity)] == [(1, 0)]
    store.record_facts(1, Facts(steps=100))
    assert [turn.key for turn in plan(store, capacity)] == [(1, 0), (1, 1), (2, 0)]


def test_each_gpu_gets_one_trial_unless_told_otherwise(machine, cards):
    gpus = find_gpus("all")
    assert [
        (found.slots, found.alone, _shares(found, 1)["gpu"]) for found in (machine(8, None, gpus), machine(8, 2, gpus))
    ] == [(3, True, 1), (6, False, 0.5)]
    cards[0].mode = pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
    assert machine(8, 2, gpus[:1]).slots == 1
