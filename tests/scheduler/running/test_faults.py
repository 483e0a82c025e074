"""The dispatcher and a real worker in this process, with a fault put in their way."""

import random
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
import torch
from safetensors.torch import load_file, save

from made_up import start
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.in_process import run_in_process
from sb.scheduler.running.updates import OutOfMemory
from sb.scheduler.running.worker import Worker
from sb.search_spaces.errors import Outage
from sb.search_spaces.tasks import TASKS
from sb.store.database import Store
from sb.store.garbage import collect
from sb.store.queue import edits
from sb.store.queue.summaries import summarise
from sb.store.workspace import Workspace
from sb.trainers.finetune import Finetune
from sb.trainers.jobs.finetuning import FinetuneJob
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.loop import Loop
from sb.trainers.messages import Attempt, Notice, Progress
from support import ROOT, TINY, stock_model


@pytest.fixture(autouse=True)
def an_update_each_step(monkeypatch):
    monkeypatch.setattr("sb.scheduler.running.worker._UPDATE_SECONDS", 0)


@pytest.fixture
def inputs(tmp_path, language, tokenizer):
    """A model and a task's files that a test may change."""
    stock_model("bert").save_pretrained(tmp_path / "model")
    tokenizer.stock.save_pretrained(tmp_path / "model")
    shutil.copytree(language / "glue" / "STS-B", tmp_path / "STS-B")
    return tmp_path


def finetune(store, inputs, trials=1, **more):
    settings = ("seq_len=32", "batch_size=8", "epochs=1")
    request = FinetuneRequest(model=f"{inputs}/model", data=f"{inputs}/STS-B", trials=trials, settings=settings, **more)
    return add_finetune(store, request, [TASKS["stsb"]])[0]


def work(store, at=None, checkpoint_seconds=60):
    """`at` maps (job, trial, step) to what happens once, just after that step. Returns the steps that were taken."""
    at, steps = dict(at or {}), []
    for key, update in run_in_process(store, checkpoint_seconds=checkpoint_seconds):
        if update.message is None and (update.progress or {}).get("phase") == "training":
            steps.append((*key, update.progress["done"]))
            at.pop(steps[-1], lambda: None)()
    assert not at
    return steps


def outcome(store, job=1):
    winner = store.winner(store.job(job))
    weights = (store.workspace.weights(job, winner.number) / "model.safetensors").read_bytes()
    return [(trial.params, trial.state, trial.metrics) for trial in store.trials(job)], weights


def undisturbed(inputs, **options):
    store = Store(Workspace(inputs / "undisturbed"))
    finetune(store, inputs, **options)
    work(store)
    return outcome(store)


def test_an_urgent_job_a_move_and_a_cancel_each_stop_a_job_that_then_repeats_no_step(store, inputs):
    finetune(store, inputs)
    finetune(store, inputs, seed=1)
    at = {
        (1, 0, 4): lambda: finetune(store, inputs, seed=2, priority=1),
        (1, 0, 7): lambda: edits.move(store, 2, 1),
        (1, 0, 10): lambda: store.move_job(1, "cancelled"),
    }
    steps = work(store, at)
    edits.retry(store, 1)
    steps += work(store)
    assert [job for job, _, _ in steps] == [1] * 4 + [3] * 12 + [1] * 3 + [2] * 12 + [1] * 5
    assert [step for job, _, step in steps if job == 1] == list(range(1, 13))
    assert outcome(store) == undisturbed(inputs)


def test_a_finetuning_of_a_milestone_goes_before_the_rest_of_its_pretraining(store, language):
    text = {"corpus": str(language / "corpus.txt"), "tokenizer": str(language / "tokenizer")}
    add_pretrain(store, PretrainRequest(model="bert", settings=(*TINY, "steps=8"), **text))
    settings = ("seq_len=32", "batch_size=48", "epochs=1")
    request = FinetuneRequest(model="bert@50%", data=str(language / "glue"), trials=1, settings=settings)
    add_finetune(store, request, [TASKS["rte"]])
    assert [job for job, _, _ in work(store)] == [1] * 4 + [2] * 2 + [1] * 4


@contextmanager
def files_up_to(size):
    """The system's own refusal to write, where a test cannot fill a disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_fails_the_job_with_the_cause_and_a_retry_goes_on(store, inputs, monkeypatch):
    finetune(store, inputs)
    step = Worker.step

    def cramped(worker):
        with files_up_to(1000):
            return step(worker)

    work(store, {(1, 0, 5): lambda: monkeypatch.setattr(Worker, "step", cramped)}, checkpoint_seconds=0)
    assert (store.job(1).state, "disk is full" in store.job(1).error) == ("failed", True)
    monkeypatch.setattr(Worker, "step", step)
    collect(store)  # as the message suggests
    edits.retry(store, 1)
    assert work(store)[0] == (1, 0, 6)
    assert outcome(store) == undisturbed(inputs)


def change_weights(inputs):
    file = inputs / "model" / "model.safetensors"
    changed = save({key: tensor + 1 for key, tensor in load_file(file).items()}, {"format": "pt"})
    with file.open("r+b") as stream:  # in place, as `cp` does it
        stream.write(changed)


def change_data(inputs):
    file = inputs / "STS-B" / "train.tsv"
    file.write_text(file.read_text().replace("\t5.0", "\t0.0"))


@pytest.mark.parametrize(("change", "what"), [(change_weights, "weights"), (change_data, "data")])
def test_files_that_change_under_a_job_are_never_mixed_in(change, what, store, inputs):
    expected = undisturbed(inputs, trials=2)
    finetune(store, inputs, trials=2)
    work(store, {(1, 0, 3): lambda: change(inputs)})  # the worker has them loaded
    assert outcome(store) == expected
    edits.extend(store, 1, 1)
    assert work(store) == []
    assert f"Its {what} changed" in store.job(1).error


def test_a_trial_that_diverges_fails_alone_and_is_never_best(store, inputs):
    (inputs / "space.toml").write_text("weight_decay = [0.01, 0.02]")
    finetune(store, inputs, trials=2, space=str(inputs / "space.toml"))
    train_step = Loop.train_step

    def poisoned(loop):
        if not store.ended_trials(1):
            for parameter in loop.workload.model.parameters():
                parameter.data.fill_(torch.nan)
        return train_step(loop)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Loop, "train_step", poisoned)
        work(store)
    assert [trial.state for trial in store.trials(1)] == ["failed", "done"]
    assert (store.job(1).state, store.winner(store.job(1)).number) == ("done", 1)


def test_real_trials_at_once_give_the_table_and_the_weights_of_one_at_a_time(store, inputs, monkeypatch):
    monkeypatch.setattr("sb.scheduler.running.plan._NEAR", -8)  # in trials this short, every verdict would be near
    expected, rng = undisturbed(inputs, trials=9), random.Random(0)
    finetune(store, inputs, trials=9)
    list(run_in_process(store, Capacity(slots=3), pick=lambda keys: rng.choice([max(keys), *keys])))
    assert outcome(store) == expected
    assert any("dropped_seconds" in event.detail for event in store.events())
    assert any(event.detail.get("step") for event in store.events())  # one gave way at a rung, and went on later
    assert len(list(store.workspace.job(1).glob("predictions/*"))) == 1


def test_a_trial_runs_on_its_jobs_threads(store, inputs):
    finetune(store, inputs)
    threads = torch.get_num_threads()
    try:
        updates = run_in_process(store, Capacity(cores=threads + 1))
        attempt = next(update.message for _, update in updates if isinstance(update.message, Attempt))
    finally:
        torch.set_num_threads(threads)
    assert attempt.environment["threads"] == store.job(1).threads == threads + 1


def test_workers_that_share_a_machine_map_their_tokens_and_first_weights(store, inputs):
    finetune(store, inputs)
    order = start(store, slots=2).next_order()
    job = FinetuneJob(order.assignment.spec, order.assignment)
    addresses = [
        job.data.splits["train"].encoded.inputs.ids.ctypes.data,
        *(t.data_ptr() for t in job.weights.state.values()),
    ]
    areas = [area for area in psutil.Process().memory_maps(False) if area.path.startswith(str(store.workspace.cache))]
    spans = [range(*(int(end, 16) for end in area.addr.split("-"))) for area in areas]
    assert all(any(address in span for span in spans) for address in addresses)


@pytest.mark.parametrize("slots", [1, 2])
def test_only_a_trial_that_is_alone_splits_its_batch(slots, store, inputs, monkeypatch):
    finetune(store, inputs, trials=2)
    parts = Finetune.micro_batches

    def cramped(workload, step):
        if not workload.micro_batch_size:
            raise torch.OutOfMemoryError
        return parts(workload, step)

    monkeypatch.setattr(Finetune, "micro_batches", cramped)
    news = {type(update.message) for _, update in run_in_process(store, Capacity(slots=slots))}
    assert (Notice in news, OutOfMemory in news, store.job(1).state == "done") == (slots == 1, slots == 2, slots == 1)


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (Outage("The Hub answers 503."), "The Hub answers 503."),
        (RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable"), "exclusive mode"),
    ],
)
def test_a_job_waits_out_what_is_not_its_fault_while_others_run(error, reason, store, inputs, monkeypatch):
    finetune(store, inputs), finetune(store, inputs, seed=1)
    run, now, waits = TrialRunner.run, time.time(), []

    def failing(runner, assignment):
        if assignment.spec.seed == 0 and len(waits) < 7:
            raise error
        yield from run(runner, assignment)

    monkeypatch.setattr(TrialRunner, "run", failing)
    monkeypatch.setattr("time.time", lambda: now + sum(waits))
    while True:
        work(store), work(store)  # an error of CUDA's ends the first driver
        if len(waits) == 7:
            break
        with store.workspace.lock("runner"):
            first, second = summarise(store)
        assert (first.state, reason in first.reason, second.state) == ("queued", True, "done")
        waits.append(round(first.job.not_before - time.time()))
    assert (waits, store.job(1).state) == ([30, 60, 120, 240, 480, 900, 900], "done")
    assert not {"crash", "failed"} & {event.kind for event in store.events()}


def test_a_compilation_is_announced_at_once_and_a_stop_need_not_wait_for_it(store, inputs, monkeypatch):
    monkeypatch.setattr("sb.scheduler.running.worker._UPDATE_SECONDS", 1000)
    finetune(store, inputs)
    phases = ("training", "training", "compiling", "training", "training")
    dispatcher, worker = start(store), Worker()
    worker.runner.run = lambda _: (message for message in (Attempt(0, {}), *(Progress(p, 0, 0) for p in phases)))
    worker.take(dispatcher.next_order())
    unsaved = [dispatcher.receive((1, 0), worker.step()) and dispatcher.live[1, 0].unsaved for _ in range(5)]
    assert unsaved == [False, True, True, False, True]


def test_kills_on_either_side_of_every_commit_and_rename_change_nothing():
    harness = ROOT / "benchmarks" / "crashes.py"
    result = subprocess.run([sys.executable, harness, "--no-ray", "--kills=80"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    kills = {line[7:]: int(line[:5]) for line in result.stdout.splitlines()[:-2]}
    assert min(kills.values()) > 0
    assert {"after the commit of reports", "before the rename to jobs/N/trials/N/weights"} < kills.keys()
