"""Kills a queue again and again, and checks that it ends with what an unbroken run gives, bit for bit.

Given enough --kills, each side of each kind of commit and rename gets one at the first chance. The others come at such
points or at any moment, at random. With --no-ray a run is the dispatcher and the workers in one forked process, which
restarts in a moment; otherwise it is `sb run`, and the victim is any one of its processes or all of them.
"""

import argparse
import json
import os
import random
import runpy
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.ray.start import guard_environment
from sb.store.database import Store
from sb.store.queue import edits
from sb.store.workspace import Workspace

HOOKS = Path(__file__).with_name("crash_points")
MOMENT = "at a random moment"
_TINY = ("layers=1", "hidden=16", "heads=2", "ffn=16", "embedding=16", "seq_len=16", "batch_size=4", "steps=16")
_RESULTS = (
    "select id, state, facts, error from jobs",
    "select job, number, state, params, seed, score, metrics, error from trials order by job, number",
    "select * from reports order by job, trial, tick",
    "select job, trial, kind from events where kind in ('done', 'pruned') order by job, trial",
)


def queue(home: Path, language: Path, switch: bool) -> None:
    """A pretraining with milestones, a search of pretrainings beside it, and a pruned search from its weights.

    Weights with a `switch` are in sb's own format, which saves each new worker a third of its imports.
    """
    from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
    from sb.scheduler.adding.submit import add_finetune, add_pretrain
    from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
    from sb.trainers.data.toy_language import TOY_SUITE, TOY_TASKS, ToyLanguage

    corpus, tokenizer, store = str(language / "corpus.txt"), language / "tokenizer", Store(Workspace(home))
    if not language.exists():
        ToyLanguage().write(language, documents=60, examples=48)
        train_tokenizer(corpus, "bpe", 400, False, 1 << 20, tokenizer)
    model, shape = ("electra", (*_TINY, "rotary=true")) if switch else ("electra_deberta", _TINY)
    add_pretrain(store, PretrainRequest(model=model, corpus=corpus, tokenizer=str(tokenizer), settings=shape))
    beside = PretrainRequest(model="bert", corpus=corpus, tokenizer=str(tokenizer), settings=_TINY, trials=3)
    add_pretrain(store, beside)
    (space := language / "space.toml").write_text("lr = {low = 1e-3, high = 1e-1, log = true}")
    settings = ("seq_len=16", "batch_size=8", "epochs=2")
    search = FinetuneRequest(model=model, trials=9, data=str(language), space=str(space), settings=settings)
    add_finetune(store, search, TOY_TASKS[:1], TOY_SUITE)
    store.db.close()


def results(home: Path) -> dict[str, object]:
    files = [path for path in home.glob("jobs/**/*") if path.is_file() and path.suffix not in (".lock", ".log")]
    with closing(sqlite3.connect(home / "sb.db")) as database:
        tables = {sql: database.execute(sql).fetchall() for sql in (*_RESULTS, "pragma integrity_check")}
    return tables | {str(path.relative_to(home)): path.read_bytes() for path in files}


def work(home: Path, checkpoint_seconds: float, parallel: int, seed: float) -> None:
    """What the driver does through Ray."""
    from sb.scheduler.running.in_process import run_in_process

    store, rng = Store(Workspace(home)), random.Random(seed)
    for _ in run_in_process(store, Capacity(slots=parallel), checkpoint_seconds, rng.choice):
        pass
    store.db.close()


class Harness:
    def __init__(self, folder: Path, seed: int, with_ray: bool, parallel: int) -> None:
        self.parallel = parallel
        self.folder, self.rng, self.with_ray = folder, random.Random(seed), with_ray
        self.kills, self.victims = Counter(), Counter()
        self.points: Counter[str] = Counter()  # how often an unbroken run passes each
        self.crowded = 0  # kills at which several trials were live
        self.seconds = 0.0  # of an unbroken run, without its start

    def start(self, home: Path, checkpoint_seconds: float, parallel: int) -> psutil.Process:
        seed = self.rng.random()
        if self.with_ray:
            path = os.pathsep.join(filter(None, (str(HOOKS), os.environ.get("PYTHONPATH"))))
            command = [
                sys.executable,
                "-m",
                "sb.cli",
                "run",
                f"--home={home}",
                f"--checkpoint-every={checkpoint_seconds}",
                f"--parallel={parallel}",
            ]
            with (self.folder / "output").open("ab") as output:
                return psutil.Popen(command, env=os.environ | {"PYTHONPATH": path}, stdout=output, stderr=output)
        if pid := os.fork():
            return psutil.Process(pid)
        try:
            runpy.run_path(str(HOOKS / "sitecustomize.py"))
            work(home, checkpoint_seconds, parallel, seed)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def unbroken(self) -> dict[str, object]:
        queue(home := self.folder / "home-0", self.folder / "language", self.with_ray)
        if not self.with_ray:  # once here, so that every fork has the imports behind it
            queue(self.folder / "warm", self.folder / "language", self.with_ray)
            work(self.folder / "warm", 60, 1, 0)
        run = self.start(home, 0, 1)
        while lives(run) and not attempts(home):
            time.sleep(0.01)
        began = time.monotonic()
        if run.wait():
            sys.exit("The unbroken run failed.")
        self.seconds = time.monotonic() - began
        self.points = Counter((self.folder / "points").read_text().splitlines())
        return results(home)

    def plan(self, wanted: int) -> float | None:
        """Arm the points, and perhaps return how long after an attempt begins to strike."""
        chances = dict.fromkeys(self.points.keys() - self.kills.keys() if wanted >= len(self.points) else (), 1.0)
        more = self.kills.total() + len(chances) < wanted
        timed = more and self.rng.random() < 0.5
        if more and not timed:
            chances = {name: min(0.2, 0.5 / times) for name, times in self.points.items()} | chances
            chances["other"] = 0.2  # such as a commit that only several live trials make
        self.arm(chances)
        return self.rng.uniform(0, self.seconds / 10) if timed else None

    def arm(self, chances: dict[str, float]) -> None:
        (self.folder / "plan").write_text(json.dumps({"seed": self.rng.random(), "chances": chances}))
        (self.folder / "plan").replace(self.folder / "plan.json")
        (self.folder / "halted").unlink(missing_ok=True)

    def broken(self, home: Path, wanted: int) -> dict[str, object]:
        queue(home, self.folder / "language", self.with_ray)
        run, looks = None, 0
        while True:
            delay, before, strike_at = self.plan(wanted), attempts(home), float("inf")
            run = run or self.start(home, self.rng.choice((0, 0, 0.02, 60)), self.parallel)
            while lives(run) and not (self.folder / "halted").is_symlink() and time.monotonic() < strike_at:
                if delay is not None and attempts(home) > before:
                    strike_at, delay = time.monotonic() + delay, None
                time.sleep(0.02 if self.with_ray else 0.005)
                if (looks := looks + 1) % 200 == 0 and not (self.folder / "halted").is_symlink():
                    with suppress(psutil.NoSuchProcess):  # `arm` may have removed the mark of one that just halted
                        resume(run.children(recursive=True))
            if lives(run):
                self.crowded += count(home, "trials where state = 'running'") > 1
                run = self.strike(run)
            elif run.wait() == 0 or not retried(home):
                return results(home)
            else:
                run = None

    def strike(self, run: psutil.Process) -> psutil.Process | None:
        """Returns the run if it lives on, to recover by itself."""
        family, halted = [run, *run.children(recursive=True)], self.folder / "halted"
        pid, _, point = str(halted.readlink()).partition(" ") if halted.is_symlink() else ("0", "", MOMENT)
        roles = {role(process, run): process for process in family if point == MOMENT or process.pid == int(pid)}
        victim = self.rng.choice(["everything", *sorted(roles.keys() - {None})]) if self.with_ray else "everything"
        self.kills[point] += 1
        self.victims[victim] += 1
        for process in family if victim == "everything" else [roles[victim]]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if victim not in ("everything", "runner"):
            self.arm({})
            resume(family)  # one may have halted since the look above
            return run
        run.wait()
        self.arm({})  # an orphaned driver saves a checkpoint, undisturbed, and must then leave nothing
        deadline = time.monotonic() + 60
        while left := [process for process in family if lives(process)]:
            if time.monotonic() > deadline:
                sys.exit(f"Killing the {victim} left {left}.")
            resume(left)
            time.sleep(0.01)
        return None


def lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def resume(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGCONT)


def role(process: psutil.Process, run: psutil.Process) -> str | None:
    with suppress(psutil.NoSuchProcess):
        if process == run:
            return "runner"
        if process.name() == "raylet":
            return "raylet"
        if "sb.scheduler.running.driver" in process.cmdline():
            return "driver"
        if any("libtorch" in area.path for area in process.memory_maps()):
            return "worker"
    return None


def attempts(home: Path) -> int:
    return count(home, "events where kind = 'attempt'")


def count(home: Path, rows: str) -> int:
    with closing(sqlite3.connect(home / "sb.db", timeout=0)) as database, suppress(sqlite3.OperationalError):
        return database.execute(f"select count(*) from {rows}").fetchone()[0]
    return 0


def retried(home: Path) -> bool:
    """Three deaths of a worker at one place fail its job, as they should. No other failure is forgiven."""
    store = Store(Workspace(home))
    jobs = [job for job in store.jobs("failed") if "got no further" in (job.error or "")]
    for job in jobs:
        edits.retry(store, job.id)
    store.db.close()
    return bool(jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-ray", action="store_true")
    parser.add_argument("--parallel", type=int, default=2, help="live trials; the unbroken run has one")
    args = parser.parse_args()
    guard_environment()  # the dispatcher imports Ray for its ASHA
    with tempfile.TemporaryDirectory(prefix="sb-crashes-") as name:
        one_thread = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}  # threads do not survive a fork
        os.environ.update(one_thread, SB_CRASH_FOLDER=name, CUDA_VISIBLE_DEVICES="", HF_HUB_DISABLE_PROGRESS_BARS="1")
        os.environ["TRANSFORMERS_VERBOSITY"] = "error"
        harness = Harness(Path(name), args.seed, not args.no_ray, args.parallel)
        expected, rounds = harness.unbroken(), 0
        while harness.kills.total() < args.kills:
            rounds += 1
            found = harness.broken(Path(name, f"home-{rounds}"), args.kills)
            if differences := [key for key in expected | found if expected.get(key) != found.get(key)]:
                kept = Path(name).rename(f"{name}-kept")
                sys.exit(f"{kept}/home-{rounds} differs from home-0 in:\n" + "\n".join(differences))
            print(f"Queue {rounds} equals the unbroken one. Kills so far: {harness.kills.total()}", file=sys.stderr)
    for point in (
        *sorted((harness.points | harness.kills).keys() - {MOMENT}, key=lambda point: point.split()[1:]),
        MOMENT,
    ):
        print(f"{harness.kills[point]:5}  {point}")
    print("Victims:", ", ".join(f"{victim} {times}" for victim, times in sorted(harness.victims.items())))
    kills = f"{harness.kills.total()} kills over {rounds} queues, {harness.crowded} with several trials live"
    print(f"{kills}. Each queue ended equal to the unbroken one.")


if __name__ == "__main__":
    main()
