"""What the runner decides before and after a driver, with a fake NVML and a fake driver."""

import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pynvml
import pytest

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.scheduler.machine.checkup import checkup
from sb.scheduler.machine.gpu import cuda_environment, find_gpu
from sb.scheduler.running import driver, runner
from sb.scheduler.running.driver import CRASHED, OUT_OF_MEMORY
from sb.scheduler.running.options import RunOptions
from sb.search_spaces.errors import InputError
from sb.store.schedule import next_jobs
from sb.store.summaries import summarise

GIB = 1 << 30


@pytest.fixture
def cards(monkeypatch):
    cards = [SimpleNamespace(uuid=f"GPU-{name}", total=16 * GIB, used=0) for name in ("aa11", "bb22", "cc33")]

    def unknown(uuid):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)

    fakes = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": cards.__len__,
        "nvmlDeviceGetHandleByIndex": cards.__getitem__,
        "nvmlDeviceGetHandleByUUID": unknown,
        "nvmlDeviceGetUUID": lambda card: card.uuid,
        "nvmlDeviceGetName": lambda card: "Tesla V100",
        "nvmlDeviceGetMemoryInfo": lambda card: SimpleNamespace(**vars(card), free=card.total - card.used),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(pynvml, name, fake)
    for name in cuda_environment(None):
        monkeypatch.setenv(name, "")  # so that it is put back afterwards
        monkeypatch.delenv(name)
    return cards


@pytest.mark.parametrize(
    ("visible", "device", "entry", "card"),
    [
        (None, "auto", "0", 0),
        (None, "CUDA:2", "2", 2),
        (None, "cpu", "", None),
        ("2,1", "auto", "2", 2),
        ("2, 1", "1", "1", 1),
        ("GPU-bb", "cuda", "GPU-bb", 1),
        ("", "auto", "", None),
        ("-1", "auto", "", None),
    ],
)
def test_the_gpu_that_is_watched_is_the_one_that_the_worker_sees(visible, device, entry, card, cards, monkeypatch):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gpu = find_gpu(device)
    assert cuda_environment(gpu)["CUDA_VISIBLE_DEVICES"] == entry
    assert (gpu and cards.index(gpu.handle)) == card


@pytest.mark.parametrize(
    ("visible", "device", "message"),
    [("1", "cuda:1", "1 of this machine's 3"), ("", "cuda", "0 of"), ("7", "auto", "'7'"), ("0", "tpu", "takes auto")],
)
def test_a_gpu_that_is_not_there_is_refused(visible, device, message, cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(InputError, match=message):
        find_gpu(device)


def test_a_job_waits_while_others_fill_the_gpu_and_says_so(cards, store, monkeypatch):
    add_pretrain(store, PretrainRequest(model="bert"))
    cards[0].used, started, reasons = 15 * GIB, [], []

    def drive(*_):
        started.append(cards[0].used // GIB)
        store.move_job(1, "cancelled" if len(started) == 2 else "running")
        return OUT_OF_MEMORY

    def poll(outcome):
        reasons.append(summarise(store)[0].reason)
        cards[0].used -= 4 * GIB

    monkeypatch.setattr(runner, "_drive", drive)
    runner.run(store, RunOptions(), poll)
    assert started == [11, 7]  # once it has run out of memory, it waits for half the card
    assert reasons[:2] == [f"waits for the GPU: other processes hold {held} of 16 GiB" for held in (15, 11)]


def test_only_the_job_that_ran_out_of_memory_waits_for_half_the_card(cards, store, monkeypatch):
    for seed in range(2):
        add_pretrain(store, PretrainRequest(model="bert", seed=seed))
    cards[0].used, started = 10 * GIB, []

    def drive(*_):
        started.append(job := next_jobs(store)[0].id)
        store.move_job(job, "running" if job == 1 else "cancelled")
        return OUT_OF_MEMORY if job == 1 else 0

    def poll(outcome):
        if outcome.waits:
            store.move_job(next_jobs(store)[0].id, "cancelled")

    monkeypatch.setattr(runner, "_drive", drive)
    monkeypatch.setattr(runner, "_POLL_SECONDS", 0)
    runner.run(store, RunOptions(), poll)
    assert started == [1, 2]


def test_a_driver_that_fails_is_not_taken_for_a_machine_without_a_gpu(cards, store, monkeypatch):
    def fail():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    code = pynvml.NVML_ERROR_DRIVER_NOT_LOADED
    assert find_gpu("auto", to_train=True) is None
    code = pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH
    with pytest.raises(InputError, match=r"version mismatch.*--device cpu"):
        runner.run(store, RunOptions(), lambda _: None)
    assert [finding.check for finding in checkup(store.workspace, "auto") if not finding.ok] == ["device"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_gpu("auto", to_train=True) is None


def test_a_hung_worker_whose_death_is_never_reported_ends_the_driver(monkeypatch):
    live, killed = SimpleNamespace(pid=7, silence=0, hung=False, unsaved=True), []
    sleeps = iter(range(10_000))
    for name, fake in {
        "signal": Mock(),
        "threading": Mock(),
        "os": Mock(),
        "time": SimpleNamespace(sleep=lambda _: next(sleeps)),
        "kill_family": killed.append,
    }.items():
        monkeypatch.setattr(driver, name, fake)
    watch = driver._Watch(hang_seconds=2)
    watch.dispatcher, watch.leave = SimpleNamespace(live={1: live}), sys.exit
    with pytest.raises(SystemExit) as end:
        watch._watch()
    assert (killed, end.value.code) == ([7], CRASHED)


def test_a_driver_that_is_killed_leaves_no_process(store, tmp_path, monkeypatch):
    (fake := tmp_path / "python").write_text("#!/bin/bash\nset -m\nsleep 30 &\necho $! > orphan\nkill -9 $$")
    fake.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(fake))
    assert runner._drive(store, RunOptions(), None, runner.Outcome(), lambda _: None) == -9
    with suppress(psutil.NoSuchProcess):
        orphan, deadline = psutil.Process(int((store.workspace.cache / "orphan").read_text())), time.monotonic() + 10
        while orphan.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_ray_that_cannot_start_is_not_tried_for_ever(store, monkeypatch):
    add_pretrain(store, PretrainRequest(model="bert"))
    starts = []
    monkeypatch.setattr(runner, "_drive", lambda *_: starts.append(1) or CRASHED)
    assert runner.run(store, RunOptions(watch=True), lambda _: None).crashed
    assert (len(starts), store.job(1).state) == (3, "queued")


def test_a_disk_too_full_for_the_database_is_given_as_the_cause(store, monkeypatch):
    add_pretrain(store, PretrainRequest(model="bert"))
    reserve = store.workspace.root / "reserve"

    def drive(*_):
        assert reserve.stat().st_size > 1 << 20
        store.move_job(1, "running")
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
        return CRASHED

    monkeypatch.setattr(runner, "_drive", drive)
    runner.run(store, RunOptions(), lambda _: None)
    assert ("disk is full" in store.job(1).error, reserve.exists()) == (True, False)


def test_the_doctor_notices_a_gpu_that_torch_cannot_use(cards, store, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    findings = {finding.check: finding for finding in checkup(store.workspace, "auto")}
    assert [finding.check for finding in findings.values() if not finding.ok] == ["device"]
    assert "cannot use the Tesla V100" in findings["device"].detail
    assert all(finding.ok for finding in checkup(store.workspace, "cpu"))
