"""`sb run` in real processes, with real Ray and real kills."""

import ipaddress
import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.store.database import Store
from sb.store.workspace import Workspace
from support import SB, TINY, sb, sb_json, sets


def queue(home, language):
    text = ("--corpus", language / "corpus.txt", "--tokenizer", language / "tokenizer")
    sb(home, "queue", "add", "pretrain", "--model", "electra_deberta", "--steps", 240, *text, *sets(*TINY))
    task = ("--task", "stsb", "--data", language / "glue", "--trials", 14)
    sb(home, "queue", "add", "finetune", "--model", "electra_deberta", *task, *sets("seq_len=32", "batch_size=4"))
    return Store(Workspace(home))


def results(home):
    files = {str(path.relative_to(home)): path.read_bytes() for path in home.glob("jobs/**/*.safetensors")}
    reports = list(Store(Workspace(home)).db.query("select * from reports order by job, trial, tick"))
    rows = [{key: row[key] for key in row if not key.endswith("_hours")} for row in sb_json(home, "best")]
    return sb_json(home, "trials"), rows, reports, files


@contextmanager
def running(home, *options, **streams):
    streams = streams or {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"SB_HOME": str(home), "TERM": "xterm", "OMP_NUM_THREADS": "1"}
    command = ["env", "--default-signal=HUP", *SB, "run", *options]  # the tests themselves may run under nohup
    process = psutil.Popen(command, text=True, env=environment, start_new_session=True, **streams)
    try:
        yield process
    finally:
        if process.poll() is None:
            kill(family(process))


def family(process):
    return [process, *process.children(recursive=True)]


def kill(processes, number=signal.SIGKILL):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def named(process, word):
    return [member for member in family(process) if word in " ".join(member.cmdline()[:4])]


def workers(process):
    """By what they have loaded, since Ray keeps changing their names. No other process may import torch."""
    return [member for member in family(process) if any("libtorch" in area.path for area in member.memory_maps())]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_reports(store, more):
    table = store.db["reports"]
    wanted = table.count + more
    wait_until(lambda: table.count >= wanted or store.job(2).state == "done")
    assert store.job(2).state != "done", "the queue was too short for this test"
    time.sleep(0.05)  # into the next tick


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, language):
    """A whole run, and what could be seen of it from outside."""
    home = tmp_path_factory.mktemp("unbroken")
    store = queue(home, language)
    with running(home, "--parallel=1") as process:
        wait_for_reports(store, 1)
        members = family(process)
        seen = {
            "home": home,
            "commands": [" ".join(member.cmdline()) for member in members],
            "sockets": [socket for member in members for socket in member.net_connections("inet")],
            "workers": workers(process),
            "second runner": sb(home, "run", code=2).stderr,
        }
        wait_until(lambda: store.job(2).state != "queued" and len(store.trials(2)) > 3)
        seen["later workers"] = workers(process)
        seen["stdout"], seen["stderr"] = process.communicate(timeout=300)
    assert process.returncode == 0, seen["stderr"]
    wait_until(lambda: not alive(members), 10)
    return seen


def test_ray_stays_on_loopback_and_starts_no_api_server(unbroken):
    addresses = [address.ip for socket in unbroken["sockets"] for address in (socket.laddr, socket.raddr) if address]
    assert sum(socket.status == psutil.CONN_LISTEN for socket in unbroken["sockets"]) >= 3
    for address in addresses:
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    assert any("gcs_server" in command for command in unbroken["commands"])
    assert not any(re.search(r"dashboard/dashboard\.py|ray-dashboard-", command) for command in unbroken["commands"])
    scratch = re.search(r"/\S*sb-ray-\w+", " ".join(unbroken["commands"]))[0]
    assert not Path(scratch).exists()


def test_one_runner_and_one_warm_worker_serve_the_queue(unbroken):
    assert "Another `sb run`" in unbroken["second runner"]
    assert len(unbroken["workers"]) == 1
    assert unbroken["later workers"] == unbroken["workers"]


def test_a_pipe_gets_plain_lines_and_none_of_rays(unbroken):
    assert unbroken["stdout"] == ""
    for line in unbroken["stderr"].splitlines():
        assert re.fullmatch(r"(Job \d|  job \d|  The queue has|Nothing is left)[ -~]*", line)


def test_the_search_varies_prunes_and_keeps_only_the_winner(unbroken):
    trials, rows, _, files = results(unbroken["home"])
    assert trials[0]["task"] is None
    assert trials[0]["score"] == trials[0]["metrics"]["mlm_loss"]
    assert {trial["state"] for trial in trials[1:]} == {"done", "pruned"}
    assert all(len({trial["params"][key] for trial in trials[1:]}) > 1 for key in ("lr", "layer_decay", "epochs"))
    winner = max((trial for trial in trials[1:] if trial["state"] == "done"), key=lambda trial: trial["score"])
    assert (rows[0]["model"], rows[0]["scores"], rows[0]["avg"]) == ("electra_deberta", {"stsb": winner["score"]}, None)
    assert [name for name in files if name.startswith("jobs/2")] == [
        f"jobs/2/trials/{winner['number']}/weights/model.safetensors"
    ]


def ctrl_c_twice_on_a_stuck_worker(run):
    kill(workers(run), signal.SIGSTOP)
    run.send_signal(signal.SIGINT)
    next(line for line in run.stderr if "Ctrl-C again" in line)
    run.send_signal(signal.SIGINT)


def hang_up_a_terminal(home):
    """Returns the exit status, after the terminal has shown a trial's live progress."""
    screen, (main, side) = b"", pty.openpty()
    with running(home, "--parallel=2", stdin=side, stdout=side, stderr=side) as process:
        os.close(side)
        while not re.search(rb"Job 2: .*trial \d+, step \d+/\d+, loss [\d.]+, [\d.]+ steps/s.*s left", screen, re.S):
            screen += os.read(main, 4096)
        members = family(process)
        os.close(main)
        process.send_signal(signal.SIGHUP)
        status = process.wait(30)
    wait_until(lambda: not alive(members), 20)
    return status


def test_no_interruption_changes_anything_nor_does_a_second_worker(unbroken, language, tmp_path):
    store = queue(tmp_path, language)
    interruptions = [
        # reports to wait for, the interruption, the exit status, and the options of that run
        (2, lambda run: os.killpg(run.pid, signal.SIGINT), 130, ()),
        (2, lambda run: kill(family(run)), -9, ("--checkpoint-every", "0")),
        (2, lambda run: run.kill(), -9, ()),
        (5, lambda run: kill(family(run), signal.SIGTERM), 143, ()),
        (9, ctrl_c_twice_on_a_stuck_worker, 130, ()),
    ]
    for reports, interrupt, status, options in interruptions:
        with running(tmp_path, "--parallel=2", *options) as process:
            wait_for_reports(store, reports)
            members = family(process)
            interrupt(process)
            errors = process.communicate(timeout=30)[1]
        assert (process.returncode, "Traceback" in errors) == (status, False), errors
        assert "interrupted" in [job["state"] for job in sb_json(tmp_path, "queue", "list")]
        wait_until(lambda members=members: not alive(members), 20)
    assert hang_up_a_terminal(tmp_path) == 129
    with running(tmp_path, "--parallel=2", "--checkpoint-every=0.1") as process:  # it recovers by itself from these
        wait_for_reports(store, 2)
        first = workers(process)
        kill(first, signal.SIGSTOP)  # so that it cannot notice its raylet's death and leave by itself
        kill(named(process, "raylet/raylet"))
        wait_until(lambda: not alive(first), 20)
        wait_for_reports(store, 1)
        kill(workers(process))
        errors = process.communicate(timeout=300)[1]
    assert (process.returncode, "lost Ray" in errors, "lost its worker" in errors) == (0, True, True), errors

    starts = [event.detail["step"] for event in store.events() if event.kind == "attempt" and event.job == 1]
    assert len(starts) == 4
    assert starts[0] == 0
    assert [start >= least for start, least in zip(starts[1:], (60, 119, 180), strict=True)] == [True] * 3
    assert results(tmp_path) == results(unbroken["home"])


def test_a_failed_job_blocks_only_what_needs_it(language, tmp_path):
    sb(tmp_path, "queue", "add", "finetune", "--model", "bert", "--task", "rte")  # needs the Hub, which is off
    text = ("--corpus", language / "corpus.txt", "--tokenizer", language / "tokenizer")
    name = "<b>a_b&[red]=1"
    sb(
        tmp_path,
        "queue",
        "add",
        "pretrain",
        "--model",
        "roberta",
        "--name",
        name,
        "--steps",
        8,
        "--trials",
        2,
        *text,
        *sets(*TINY),
    )
    sb(tmp_path, "queue", "add", "pretrain", "--model", f"{name}@4", "--name", "more", "--steps", 4, *text[:2])
    search = ("--trials", 1, *sets("seq_len=32", "epochs=1"))
    sb(tmp_path, "queue", "add", "finetune", "--model", name, "--task", "cola", *search)
    sb(
        tmp_path,
        "queue",
        "add",
        "finetune",
        "--model",
        "more@2",
        "--task",
        "rte,mnli",
        "--data",
        language / "glue",
        *search,
        *sets("from_mnli=true"),
    )
    errors = sb(tmp_path, "run", code=1).stderr
    assert [job["state"] for job in sb_json(tmp_path, "queue", "list")] == [
        "failed",
        "queued",
        "done",
        "done",
        "failed",
        "done",
        "done",
    ]
    assert re.search("tokenizer 'google-bert/bert-base-uncased'.*--tokenizer", errors)
    assert re.search("cola of nyu-mll/glue.*--data DIR", errors)
    assert name in errors
    assert "blocked: job 1" in sb(tmp_path, "status").stdout
    assert "started from an MNLI model" in sb(tmp_path, "best", "--model", "more@2").stdout

    sb(tmp_path, "export", name, "--out", tmp_path / "encoder")
    assert r"# \<b\>a\_b\&\[red\]=1" in (tmp_path / "encoder" / "README.md").read_text()
    assert not any(
        str(language).encode() in file.read_bytes().replace(b"\\", b"") for file in (tmp_path / "encoder").iterdir()
    )
    assert "not an empty folder" in sb(tmp_path, "export", "more@2", "--out", tmp_path / "encoder", code=2).stderr
    sb(tmp_path, "export", "more@2", "--task", "RTE", "--out", tmp_path / "rte")
    assert {path.name for path in (tmp_path / "rte").iterdir()} == {
        "README.md",
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    }
    assert (tmp_path / "rte" / "model.safetensors").read_bytes() == (
        tmp_path / "jobs/7/trials/0/weights/model.safetensors"
    ).read_bytes()


ADD_MANY = """
import sys
from multiprocessing.context import ForkProcess as Process
import sb.scheduler.adding.submit
from sb.cli.main import app
add = "queue add pretrain --model roberta --priority -1 --seed".split()
adders = [Process(target=app, args=[[*add, str(seed)]]) for seed in range(32)]
[adder.start() for adder in adders]
sys.exit(any(adder.join() or adder.exitcode for adder in adders))
"""


@pytest.mark.long
def test_a_detached_run_of_two_jobs_at_once_is_frozen_paused_and_hung_to_no_effect(unbroken, language, tmp_path):
    alone = Store(Workspace(unbroken["home"]))
    options = ("--detach", "--watch", "--parallel", 2, "--hang-timeout", 10)
    said = sb(tmp_path, "run", *options, env={"OMP_NUM_THREADS": "1"}).stderr
    run = psutil.Process(int(re.search(r"kill (\d+)", said)[1]))
    try:
        assert (os.getsid(run.pid), run.terminal()) == (run.pid, None)  # no hang-up can reach it
        assert "Another `sb run`" in sb(tmp_path, "run", *options, code=2).stderr
        sb(tmp_path, "pause")
        store = queue(tmp_path, language)
        text = {"corpus": str(language / "corpus.txt"), "tokenizer": str(language / "tokenizer")}
        add_pretrain(store, PretrainRequest(model="bert", settings=(*TINY, "steps=1000000"), **text))
        assert (run.children(), len(store.jobs("queued"))) == ([], 3)
        sb(tmp_path, "resume")
        wait_for_reports(store, 2)
        assert ([job.id for job in store.jobs("running")], len(workers(run))) == ([1, 3], 2)

        run.suspend()
        subprocess.run([sys.executable, "-c", ADD_MANY], env=os.environ | {"SB_HOME": str(tmp_path)}, check=True)
        assert len(sb_json(tmp_path, "queue", "list")) == 35
        wait_until(lambda: store.jobs("running"))  # job 3, unless it has given way to the trials of job 2 by now
        sb(tmp_path, "queue", "cancel", *range(4, 36))
        run.resume()

        wait_until(lambda: store.job(2).state == "done")
        wait_until(lambda: store.trials(3)[0].progress["phase"] == "training")
        hung = [worker for worker in workers(run) if any("3/worker.log" in file.path for file in worker.open_files())]
        kill(hung, signal.SIGSTOP)
        seen = store.last_event()
        wait_until(lambda: [event.kind for event in store.events(seen)] == ["crash", "attempt"])
        assert (store.events(seen)[0].detail["cause"], alive(hung)) == ("hung", [])

        wait_until(lambda: "step" in (store.trials(3)[0].progress or {}))
        members = family(run)
        sb(tmp_path, "pause")
        wait_until(lambda: alive(members) == [run], 10)
        assert store.workspace.checkpoint(3, 0).exists()
        run.terminate()
        wait_until(lambda: not alive([run]), 10)
    finally:
        kill(family(run) if alive([run]) else [])
    for job in (1, 2):
        assert [(t.params, t.metrics) for t in store.trials(job)] == [(t.params, t.metrics) for t in alone.trials(job)]
