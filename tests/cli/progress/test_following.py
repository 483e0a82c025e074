"""`sb wait`, `--on-finish`, and the time left."""

import json
import os
import shutil
import signal
import time

import pytest

from made_up import search, work
from sb.cli.progress.monitor import Monitor
from sb.scheduler.api import Bench
from sb.scheduler.naming.sizes import outside_size
from sb.scheduler.running.runner import Outcome
from sb.store.queue import waiting
from sb.store.queue.control import control
from support import stock_model


def flat(*_):
    return 1.25


def test_wait_exits_with_the_outcome(call, store):
    assert call("wait").out == "There is no job to wait for.\n"
    search(store, 1, name="good"), work(store, flat), search(store, 1, name="bad", seed=1)
    call("queue add finetune --model bad --task rte --seeds 2")
    store.move_job(2, "running"), store.move_job(2, "failed", "The disk is full.")
    assert call("wait 1").out == "Done: job 1.\n"
    assert "Job 2: failed. The disk is full.\nJob 3: blocked" in call("wait", code=1).out
    call("wait 4", code=1)  # it waits for a job that is itself blocked
    call("queue cancel 2 3 4")
    assert (call("wait").out, Bench().wait(), Bench().wait(2)) == ("Done: job 1.\n", True, False)


def test_wait_blocks_until_the_job_ends_or_the_time_is_up(call, store, monkeypatch):
    monkeypatch.setattr(waiting, "_POLL_SECONDS", 0.01)
    search(store, 1)
    output = call("wait --timeout 1s", code=124)
    assert (output.out, output.err.count("Waiting for `sb run`")) == ("Not ended after 1s: job 1.\n", 1)
    with pytest.raises(TimeoutError, match="job 1"):
        Bench().wait(timeout=0)
    assert waiting.wait(store, [1], poll=lambda: work(store, flat)).all_done
    search(store, 1, seed=1)
    assert waiting.wait(store, [2], poll=lambda: Bench().remove(2)).removed == [2]


def test_on_finish_gets_each_jobs_details_as_text(store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = "$(touch owned);'\""
    search(store, 1, name=name), search(store, 1, name="bad", seed=1)
    with Monitor(store, 'env | grep ^SB_ > "$SB_JOB.txt"; echo noise; test "$SB_STATE" = done') as monitor:
        store.move_job(2, "running"), store.move_job(2, "failed", "no\0 `good`")
        work(store, flat)
        monitor.poll(Outcome())
    told = [dict(line.split("=", 1) for line in (tmp_path / f"{n}.txt").read_text().splitlines()) for n in (1, 2)]
    shared = {"SB_TASK": "", "SB_METRIC": "mlm_loss", "SB_HOME": str(store.workspace.root)}
    done = {"SB_JOB": "1", "SB_STATE": "done", "SB_MODEL": name, "SB_SCORE": "1.25", "SB_ERROR": ""}
    failed = {"SB_JOB": "2", "SB_STATE": "failed", "SB_MODEL": "bad", "SB_SCORE": "", "SB_ERROR": "no\\x00 `good`"}
    assert told[0].items() >= (shared | done | {"SB_JOBS_LEFT": "0"}).items()
    assert told[1].items() >= (shared | failed | {"SB_JOBS_LEFT": "1"}).items()
    assert "--on-finish exited with 1 for job 2" in capsys.readouterr().err
    assert (store.workspace.log.read_text(), (tmp_path / "owned").exists()) == ("noise\nnoise\n", False)
    assert monitor.has_failures()
    Bench().remove(2)
    assert not monitor.has_failures()


def test_a_slow_command_holds_nothing_up(store):
    search(store, 1)
    monitor = Monitor(store, "exec sleep 60")
    work(store, flat), monitor.poll(Outcome())
    [(_, process)] = monitor.on_finish.running
    assert process.poll() is None
    process.kill(), process.wait()


def test_on_finish_reaches_a_detached_run(call, store, tmp_path):
    """The pause keeps Ray from starting."""
    search(store, 1), call("pause")
    command = 'cd "$SB_HOME/.."; echo $SB_STATE > draft; mv draft told'
    call(f"run --detach --watch --device cpu --on-finish '{command}'")
    try:
        with store.transaction():
            store.move_job(1, "running"), store.move_job(1, "failed", "No.")
        deadline = time.monotonic() + 30
        while not (tmp_path / "told").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        os.kill(control(store).runner_pid, signal.SIGTERM)
    assert (tmp_path / "told").read_text() == "failed\n"


def test_status_estimates_what_has_not_begun_and_does_without_lost_files(call, store, tokenizer, tmp_path):
    stock_model("bert").save_pretrained(tmp_path / "model"), tokenizer.stock.save_pretrained(tmp_path / "model")
    command = f"queue add finetune --model {tmp_path / 'model'} --task rte --data glue"
    expected = json.loads(call(f"{command} --dry-run").out)[0]["estimate"]["seconds"]
    call(command), call("queue add pretrain --model bert --budget 6h")
    found = [(job["seconds_left"], job["estimated"]) for job in json.loads(call("status --format json").out)]
    assert found == [(pytest.approx(expected), True), (6 * 3600, True)]
    shutil.rmtree(tmp_path / "model"), outside_size.cache_clear()
    assert "2 jobs to finish, in roughly 6h 00m, without the 1 that cannot be estimated." in call("status").out
