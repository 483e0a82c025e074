"""Removing, renaming and cancelling jobs, alone and by study."""

import io
import json
import signal
import subprocess
import sys

import pytest

from made_up import MadeUpWorker, bowl, search, send, start, work
from sb.scheduler.adding.duplicates import find_duplicate
from sb.scheduler.api import Bench, InputError
from sb.scheduler.running.crashes import note_crash
from sb.scheduler.running.in_process import run_in_process
from sb.search_spaces.facts import Facts
from sb.store.garbage import tidy_all
from sb.store.studies import Variant, record_study, study_names, variants
from sb.trainers.messages import Notice


def numbers(jobs):
    return [job.id for job in jobs]


def folders(store):
    return sorted(path.name for path in store.workspace.jobs.iterdir())


@pytest.fixture
def three(store, call):
    """Two searches that are done, and a finetuning of the second."""
    search(store, 2, name="one"), search(store, 2, name="two", seed=1)
    work(store, bowl)
    call("queue add finetune --model two --task rte")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("queue remove --yes", "Give job numbers or --study."),
        ("queue remove 1 9 --yes", "no job 9"),
        ("queue remove 1 2 --yes", "sb queue remove 1 2 3"),
        ("queue remove --study s --yes", "no study 's'"),
        ("queue cancel 3 --study s", "not both"),
        ("queue cancel 3 1", "Job 1 is done"),
        ("queue rename 1 two", "already named 'two'"),
        ("queue rename 1 a@b", "no '@'"),
        ("queue rename 1 electra", "another preset"),
        ("queue rename 3 x", "Its model is job 2"),
        ("queue rename onne x", "Did you mean 'one'"),
        (f"queue rename {'9' * 5000} x", "no job 9"),
        ("queue rerun 3", "no finished trial"),
        (f"queue rerun 1 --trial {10**30}", "no trial 1"),
        ("wait 9", "no job 9"),
        ("wait --timeout soon", "--timeout takes a time"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_changes_nothing(command, message, three, call, store):
    before = list(store.db.conn.iterdump())
    assert message in call(command, code=2).err
    assert (list(store.db.conn.iterdump()), folders(store)) == (before, ["1", "2"])


def test_remove_lists_what_will_go_and_asks(three, call, store, monkeypatch):
    for answer in ("", "\n", "no\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        output = call("queue remove 2 3", code=2)
        assert ("two    pretraining  done" in output.out, "Remove jobs 2, 3 for good?" in output.err) == (True, True)
        assert numbers(store.jobs()) == [1, 2, 3]
    monkeypatch.setattr(sys, "stdin", io.StringIO("Y\n"))
    call("queue remove 2 3")
    assert (numbers(store.jobs()), folders(store)) == ([1], ["1"])
    for table in ("trials", "reports", "losses", "events"):
        assert store.db.execute(f"select distinct job from {table}").fetchall() == [(1,)]


def test_no_number_of_a_job_or_an_event_is_used_again(three, store):
    seen = store.last_event()
    store.db.execute("update control set last_job = 0")  # as in a workspace that was upgraded
    Bench().remove(1, 2, 3)
    assert search(store, name="two").id == 4
    assert [(event.kind, job.id) for event, job in store.news(seen)] == [("queued", 4)]


@pytest.mark.parametrize(("function", "left"), [("os.rmdir", [1]), ("sqlite_utils.Database.execute", [1, 2, 3])])
def test_a_kill_halfway_leaves_the_workspace_whole(function, left, three, call, store):
    code = (
        "import os, sqlite_utils; from sb.cli.main import main\n"
        f"real = {function}\n"
        "def dying(*args, **options):\n"
        "    result = real(*args, **options)\n"
        "    if real.__name__ == 'rmdir' or args[1:] == ('delete from trials where job = ?', [2]):\n"
        "        os.kill(os.getpid(), 9)\n"
        "    return result\n"
        f"{function} = dying; main()"
    )
    trials = store.trials(2)
    killed = subprocess.run([sys.executable, "-c", code, "queue", "remove", "2", "3", "--yes"], capture_output=True)
    assert (killed.returncode, numbers(store.jobs()), folders(store)) == (-signal.SIGKILL, left, ["1", "2"])
    assert store.trials(2) == (trials if 2 in left else [])
    (store.workspace.jobs / "77").mkdir()  # of a job that this database never had
    assert ("files of removed job 2" in call("gc --dry-run").out) == (2 not in left)
    call("gc")
    assert folders(store) == ["1", *["2"] * (2 in left), "77"]
    assert store.workspace.weights(1, store.winner(store.job(1)).number).exists()


@pytest.mark.parametrize("updates", [1, 7, 8, 11])
def test_a_run_goes_on_when_the_job_under_its_worker_is_removed(updates, store):
    search(store, 3, name="wrong"), search(store, 3, name="right", seed=1)
    run = run_in_process(store, new_worker=lambda: MadeUpWorker(bowl))
    for _ in range(updates):
        next(run)
    Bench().remove(1)
    list(run)
    assert ([(job.id, job.state) for job in store.jobs()], folders(store)) == ([(2, "done")], ["2"])


def test_late_news_of_a_removed_job_is_dropped(store):
    search(store)
    dispatcher = start(store)
    trial = dispatcher.live[dispatcher.next_order().key].trial
    Bench().remove(1)
    store.set_progress(trial, {"step": 1, "steps": 8, "loss": 1.0}, 1)
    note_crash(store, trial, "lost its worker", None, None)
    assert not send(dispatcher, Notice("late"))
    store.workspace.trial(1, 0).mkdir(parents=True)
    tidy_all(store)
    assert (store.events(), folders(store)) == ([], [])


def test_a_study_is_listed_cancelled_and_removed_but_for_what_another_shares(three, call, store):
    call("queue add finetune --model one --task rte")
    one, two, third, fourth = store.jobs()
    record_study(store, "s", [Variant("a", {}, [one, fourth]), Variant("b", {}, [two, third])])
    record_study(store, "t", [Variant("a", {}, [one, fourth])])
    for command in ("status", "queue list"):
        assert [job["id"] for job in json.loads(call(f"{command} --study t --format json").out)] == [1, 4]
    assert "another study too: job 4" in call("queue cancel --study s").err
    assert [job.state for job in store.jobs()] == ["done", "done", "cancelled", "queued"]
    call("queue remove 2 3 --yes")
    assert [variant.name for variant in variants(store, "s")] == ["a"]
    assert (Bench().remove(study="s"), study_names(store)) == ([], ["t"])
    assert numbers(Bench().cancel(study="t")) == [4]
    call("queue remove --study t --yes")
    assert (store.jobs(), study_names(store), folders(store)) == ([], [], [])


def test_finetunings_follow_a_new_name(three, call, store):
    call("queue add finetune --model two@50% --task cola")
    assert call("queue rename two '[b]$new'").out == "Job 2 (two) is now named [b]$new.\n"
    assert [job.model.partition("@")[0] for job in store.jobs()] == ["one", *["[b]$new"] * 3]
    assert "job 3 is the same" in call("queue add finetune --model '[b]$new' --task rte").err
    assert Bench().rename(store.job(1), "two").spec.name == "two"
    with pytest.raises(InputError, match="before a list"):
        Bench().remove([1])


def test_a_known_job_takes_a_higher_priority_and_never_a_lower_one(three, call, store):
    for priority, expected in ((5, 5), (2, 5)):
        call(f"queue add finetune --model two --task rte --priority {priority}")
        assert [job.priority for job in store.jobs()] == [0, 0, expected]
    raised, done = (find_duplicate(store, store.job(job).spec, 1, Facts(), 9) for job in (3, 1))
    assert [(job.priority, job.priority_was_raised) for job in (raised, done)] == [(9, True), (0, False)]
