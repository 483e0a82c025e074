"""What the runner decides before and after a driver, with a fake NVML and a fake driver."""

import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pynvml
import pytest

import made_up
from made_up import search
from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.machine.checkup import checkup
from sb.scheduler.machine.gpu import find_gpu
from sb.scheduler.running import driver, runner
from sb.scheduler.running.crashes import MAX_CRASHES
from sb.scheduler.running.driver import CRASHED, OUT_OF_MEMORY
from sb.scheduler.running.options import RunOptions
from sb.search_spaces.errors import InputError
from sb.store.queue.postponing import end_postponements, postpone
from sb.store.queue.schedule import next_jobs
from sb.store.queue.summaries import summarise
from support import sb

GIB = 1 << 30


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


@pytest.mark.parametrize("code", [pynvml.NVML_ERROR_DRIVER_NOT_LOADED, pynvml.NVML_ERROR_LIBRARY_NOT_FOUND])
def test_a_driver_that_fails_is_not_taken_for_a_machine_without_a_gpu(code, cards, store, monkeypatch, tmp_path):
    def plug(name, vendor, kind):
        (folder := tmp_path / "pci" / name).mkdir(parents=True)
        (folder / "vendor").write_text(f"{vendor}\n"), (folder / "class").write_text(f"{kind}\n")

    monkeypatch.setattr(pynvml, "nvmlInit", Mock(side_effect=pynvml.NVMLError(code)))
    monkeypatch.setattr("sb.scheduler.machine.gpu._PCI", tmp_path / "pci")
    plug("another maker's card", "0x8086", "0x030000"), plug("a bridge", "0x10de", "0x060400")
    assert find_gpu("auto", to_train=True) is None
    plug("a V100", "0x10de", "0x030200")
    with pytest.raises(InputError, match=r"driver fails: (Driver Not Loaded|.*Library Not Found).*--device cpu"):
        runner.run(store, RunOptions(), lambda _: None)
    assert not runner.run(store, RunOptions(device="cpu"), lambda _: None).crashed
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_gpu("auto", to_train=True) is None


def test_a_driver_of_another_version_is_refused_by_a_run_and_by_the_doctor(cards, store, monkeypatch):
    monkeypatch.setattr(
        pynvml, "nvmlInit", Mock(side_effect=pynvml.NVMLError(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH))
    )
    with pytest.raises(InputError, match=r"version mismatch.*--device cpu"):
        runner.run(store, RunOptions(), lambda _: None)
    assert [finding.check for finding in checkup(store.workspace, "auto") if not finding.ok] == ["device"]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ({"lost": True}, "GPU is lost"),
        ({"mode": pynvml.NVML_COMPUTEMODE_PROHIBITED}, "prohibited"),
        ({"mode": pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS, "processes": [4321]}, "exclusive mode"),
    ],
)
def test_the_queue_waits_for_a_gpu_that_is_lost_or_held_and_spends_no_retry(trouble, words, cards, store, monkeypatch):
    add_pretrain(store, PretrainRequest(model="bert"))
    store.add_trial(1, 0, {}, 0)
    sound, reasons = dict(vars(cards[0])), []

    def drive(*_):
        assert vars(cards[0]) == sound
        store.move_job(1, "running" if len(reasons) <= MAX_CRASHES else "cancelled")
        vars(cards[0]).update(trouble)
        return 0 if "processes" in trouble else CRASHED

    def poll(outcome):
        reasons.append(summarise(store)[0].reason)
        vars(cards[0]).update(sound)

    monkeypatch.setattr(runner, "_drive", drive)
    monkeypatch.setattr(runner, "_POLL_SECONDS", 0)
    assert not runner.run(store, RunOptions(), poll).crashed
    assert [words in reason for reason in reasons[:-1]] == [True] * (MAX_CRASHES + 1)
    assert not {"crash", "failed"} & {event.kind for event in store.events()}


def test_workers_are_shed_by_halves_and_come_back_for_later_jobs(store, monkeypatch):
    search(store), search(store, seed=1)
    slots = []

    def drive(_, __, capacity, *___):
        slots.append(capacity.slots)
        store.move_job(next_jobs(store)[0].id, "running" if len(slots) < 3 else "cancelled")
        return OUT_OF_MEMORY if len(slots) < 3 else 0

    monkeypatch.setattr(runner, "_drive", drive)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    runner.run(store, RunOptions(parallel=5, device="cpu"), lambda _: None)
    assert slots == [5, 2, 1, 5]


def test_a_run_stays_for_a_postponed_job_and_a_new_run_tries_it_at_once(store, monkeypatch):
    search(store)
    store.move_job(1, "running"), postpone(store, 1, "The Hub is down.")
    drives, waits = [], []

    def drive(*_):
        drives.append(len(waits))
        store.move_job(1, "running")
        postpone(store, 1, "The Hub is down.") if len(drives) == 1 else store.move_job(1, "done")
        return 0

    def poll(outcome):
        waits.append(outcome.waits)
        end_postponements(store)

    monkeypatch.setattr(runner, "_drive", drive)
    runner.run(store, RunOptions(device="cpu"), poll)
    assert (drives, waits[0].endswith("to try again: The Hub is down.")) == ([0, 1], True)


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
    assert runner._drive(store, RunOptions(), Capacity(), [], runner.Outcome(), lambda _: None) == -9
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


def test_a_run_with_nothing_to_do_removes_what_a_kill_after_the_last_result_left(store):
    made_up.search(store, trials=2)
    made_up.work(store, made_up.bowl)
    left = [store.workspace.checkpoint(1, number) for number in (0, 1)]
    for path in left:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    sb(store.workspace.root, "run")
    assert not any(path.exists() for path in left)
    assert store.workspace.weights(1, store.winner(store.job(1)).number).exists()
