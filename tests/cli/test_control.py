"""The commands that change the queue or look back on it."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from sb.scheduler.running.crashes import MAX_CRASHES, note_crash
from sb.store.database import Store
from sb.store.workspace import Workspace
from support import SB, sb

SEARCH = "queue add pretrain --model bert --trials 3"


@pytest.fixture
def call(call):
    """The shared one, reduced to what a test looks at: the error, the JSON or the text."""

    def run(command, code=0):
        output = call(command, code)
        return output.err if code else json.loads(output.out) if "json" in command else output.out

    return run


def files(folder):
    """Those that `put` made."""
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and not path.suffix}


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("12345")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("queue move 1 0", "first, last or a number"),
        ("queue move 1 up", "first, last or a number"),
        ("queue move 9 first", "no job 9"),
        ("queue extend 1 --trials 0", "at least 1"),
        (f"queue extend 1 --trials {10**30}", "10,000 in all"),
        ("queue extend 1 9 --trials 1", "no job 9"),
        ("queue retry 1", "Only a failed or cancelled"),
        ("pause --for soon", "--for takes a time"),
        ("show 1 --trial 0", "no trial 0"),
        (f"show {10**30}", "no job"),
        ("logs 9", "no job 9"),
        ("logs -f --format json", "cannot go with"),
        ("run --device tpu", "--device takes"),
        ("run --parallel 0", "--parallel"),
        ("run --hang-timeout 0", "--hang-timeout"),
    ],
)
def test_bad_input_changes_nothing(command, message, call, store):
    call(SEARCH)
    before = list(store.db.conn.iterdump())
    assert message in call(command, code=2)
    assert list(store.db.conn.iterdump()) == before


def test_status_says_why_each_job_waits(call, store, monkeypatch):
    def reasons():
        return [job["reason"] for job in call("status --format json")]

    call(SEARCH), call(f"{SEARCH} --seed 1"), call("queue add finetune --model job:1 --task rte")
    needs = "waits for job 1 (pretraining bert)"
    assert reasons() == ["waits for `sb run`", "waits for `sb run`", needs]
    store.move_job(1, "running")
    with store.workspace.lock("runner"):
        assert reasons() == [None, "waits for its turn", needs]
    call("pause")
    assert reasons()[:2] == ["paused until `sb resume`"] * 2
    call("resume"), call("pause --for 3h")
    now = time.time()
    for hours, start in ((2.9, "paused until 2"), (3.1, "waits for `sb run`")):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        assert reasons()[1].startswith(start)
    call("queue move 2 FIRST"), call("queue move 1 last")
    assert [job["position"] for job in call("queue list --format json")] == [3, 1, 2]


def test_logs_and_show_tell_a_jobs_story(call, store):
    call(f"{SEARCH} --name '[red]x'")
    store.move_job(1, "running")
    trial = store.add_trial(1, 0, {"lr": 0.001}, 0)
    machine = {"device": "cpu", "precision": "fp32", "threads": 2, "versions": {"torch": "2.13"}}
    store.add_event(1, 0, "attempt", step=0, params=trial.params, **machine)
    store.add_event(1, 0, "notice", text="the checkpoint was damaged")
    for step in range(1, 501):
        store.set_progress(trial, {"step": step, "steps": 1000, "loss": 9 - step / 100, "steps_per_second": 10}, 0.1)
    assert call("status --format json")[0]["seconds_left"] == 50 + 2 * 100
    for _ in range(MAX_CRASHES):
        note_crash(store, trial, "hung", "Advice.", "File loop.py\n\x1b[2Jstuck")
    logs, shown = call("logs 1"), call("show 1")
    assert re.search(r"starts on cpu.*was damaged.*hung\n +\| File loop.py\n +\| \\x1b.*\[red\]x\): failed", logs, re.S)
    for words in ("lr=0.0005", "torch=2.13", "fp32", "was damaged", "got no further in 3 attempts"):
        assert words in shown
    columns = [line.index("*") for line in shown.splitlines() if "|" in line and "*" in line]
    assert (len(columns), columns) == (10, sorted(columns))  # it falls from left to right
    data = call("show 1 --format json")
    assert (data["spec"]["name"], data["attempts"][0]["threads"], len(data["loss"]["points"])) == ("[red]x", 2, 51)


def test_logs_follow_what_happens_later(call):
    call(SEARCH)
    with subprocess.Popen([*SB, "logs", "-f"], stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "queued" in follower.stdout.readline()
            call("queue cancel 1")
            assert "cancelled" in follower.stdout.readline()
        finally:
            follower.kill()


def test_gc_frees_only_what_no_job_needs(call, store, tmp_path):
    home = store.workspace.root
    for seed, scores, state in ((0, (2, 1, 3), "done"), (1, (1,), "failed"), (2, (1,), "cancelled")):
        call(f"{SEARCH} --seed {seed} --name ../../{seed}")
        store.move_job(job := seed + 1, "running")
        for number, score in enumerate(scores):
            store.add_report(store.add_trial(job, number, {}, 0), 8, 8, score, {}, "done")
        if state != "done":
            store.add_trial(job, 1, {}, 0)
        store.move_job(job, state)
    kept = {"jobs/1/trials/1/weights/model", "jobs/1/trials/1/milestones/5/model", "jobs/1/predictions/first"}
    kept |= {"jobs/2/trials/1/checkpoint", "jobs/3/trials/0/weights/model", "jobs/3/trials/1/milestones/5/model"}
    kept |= {"cache/mine/notes", "datasets/copy/train"}
    caches = {"cache/corpus/shard", "cache/compiled/graph"}
    garbage = {"jobs/1/trials/0/weights/model", "jobs/1/trials/1/previous-checkpoint", "jobs/3/trials/1/checkpoint"}
    put(home, *kept, *caches, *garbage, "jobs/1/trials/1/.weights.draft/model")
    put(tmp_path / "outside", "precious")
    for link in ("cache/tasks", "jobs/1/trials/2", "jobs/1/trials/0/weights/link"):
        (home / link).symlink_to(tmp_path / "outside")
    before, listed = files(home), call("gc --dry-run --format json")
    assert (files(home), len(listed)) == (before, 4)
    assert call("gc --format json") == listed
    assert files(home) == kept | caches
    call("queue cancel 2")
    with store.workspace.lock("driver"):
        call("gc")
    assert files(home) > caches
    call("gc")
    assert files(home) == kept - {"jobs/2/trials/1/checkpoint"}
    assert files(tmp_path / "outside") == {"precious"}


def test_gc_keeps_the_checkpoint_of_a_cancelled_job_while_another_waits_for_it(call, store):
    call("queue add finetune --model bert --task rte")
    store.add_trial(1, 0, {}, 0)
    put(store.workspace.root, checkpoint := "jobs/1/trials/0/checkpoint")
    for job, left in ((1, {checkpoint}), (2, set())):
        call(f"queue cancel {job}"), call("gc")
        assert files(store.workspace.root) == left


def test_a_database_that_is_damaged_within_or_gone_is_not_written(call, store):
    call(SEARCH)
    page = store.db.execute("select rootpage from sqlite_master where name = 'reports'").fetchone()[0]
    store.db.execute("pragma wal_checkpoint(truncate)")
    with store.workspace.database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged = store.workspace.database.read_bytes()
    for command in ("run", "gc"):
        assert re.search("damaged|malformed", call(command, code=2))
    assert store.workspace.database.read_bytes() == damaged
    put(store.workspace.root, "jobs/1/trials/0/checkpoint")
    store.workspace.database.unlink()
    assert "missing or empty" in call(SEARCH, code=2)
    assert not store.workspace.database.exists()


def test_a_read_only_workspace_is_named_as_such():
    as_a_user = "import os; from sb.cli.options import open_store; os.getuid() or os.setuid(65534)"  # root may write
    with tempfile.TemporaryDirectory() as folder:
        Store(workspace := Workspace(Path(folder))).db.close()
        workspace.root.chmod(0o555)
        result = subprocess.run([sys.executable, "-c", f"{as_a_user}; open_store({folder!r})"], capture_output=True)
    assert re.search(rb"InputError: The workspace .* is read-only", result.stderr)


def test_the_shell_completes_commands_and_options(tmp_path):
    for words, completion in (("sb queue ext", "extend"), ("sb run --par", "--parallel")):
        asked = {"_SB_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": "2"}
        assert sb(tmp_path, env=asked).stdout.split() == [completion]
