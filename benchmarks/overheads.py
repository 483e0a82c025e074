"""What `sb` costs besides training: its start, the time between trials, memory over many trials, and other commands.

Any further options go to `sb queue add finetune`, to time a real search in place of a tiny one on an invented language.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import psutil
from commands import sb

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain, submit
from sb.search_spaces.facts import Facts
from sb.store.database import Store
from sb.store.workspace import Workspace
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.toy_language import TOY_SUITE, TOY_TASKS, ToyLanguage

SB = [sys.executable, "-m", "sb.cli"]
_TINY = ("layers=2", "hidden=64", "heads=2", "ffn=128", "embedding=32", "seq_len=32", "steps=0")
_FLOOR = """
import time
from sb.scheduler.running.ray.start import guard_environment, local_ray
guard_environment()
import optuna, ray.tune, sqlite_utils, tokenizers, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel
with local_ray(1, 0):
    print(time.time())
"""


def run_queue(home: Path, *options: str) -> None:
    run = subprocess.run([*SB, "run", f"--home={home}", *options], stderr=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit(run.stderr + (home / "run.log").read_text())


def toy_search(home: Path, trials: int, examples: int) -> Store:
    """A queued search from weights that exist already."""
    store, language = Store(Workspace(home)), home / "language"
    ToyLanguage().write(language, documents=300, examples=examples)
    corpus, tokenizer = str(language / "corpus.txt"), language / "tokenizer"
    train_tokenizer(corpus, "bpe", 512, False, 1 << 20, tokenizer)
    add_pretrain(store, PretrainRequest(model="electra", corpus=corpus, tokenizer=str(tokenizer), settings=_TINY))
    run_queue(home)
    search = FinetuneRequest(model="electra", trials=trials, data=str(language), settings=["seq_len=32"])
    add_finetune(store, search, TOY_TASKS[:1], TOY_SUITE)
    return store


def start_and_search(home: Path, options: list[str]) -> None:
    if options:
        sb(home, "queue", "add", "finetune", *options)
    store = Store(Workspace(home)) if options else toy_search(home, trials=10, examples=800)
    floors = []
    for _ in range(3):
        began = time.time()
        floors.append(float(subprocess.check_output([sys.executable, "-c", _FLOOR]).split()[-1]) - began)
    jobs, seen, began = store.jobs("queued"), store.last_event(), time.time()
    run_queue(home)
    ended, events = time.time(), store.events(seen)
    taken, first, last = (
        datetime.fromisoformat(event.at).timestamp()
        for event in (events[0], next(event for event in events if event.kind == "attempt"), events[-1])
    )
    floor = statistics.median(floors)
    print(f"Importing the libraries and starting Ray: {floor:.1f} s")
    print(f"From `sb run` to the first step: {first - began:.1f} s ({first - began - floor:+.1f} s)")
    print(f"From the last result to its exit: {ended - last:.1f} s")
    trials = [trial for job in jobs for trial in store.trials(job.id)]
    idle = last - taken - sum(trial.seconds for trial in trials)
    print(f"The worker waits for Tune, Optuna and the database: {1000 * idle / len(trials):.0f} ms a trial, ", end="")
    print(f"{idle / (last - taken):.1%} of a search of {len(trials)} trials in {last - taken:.1f} s")
    steps = sum(trial.step_seconds for trial in trials)
    print(f"All but training steps, from the first step to the last result: {1 - steps / (last - first):.1%}")


def side_by_side(folder: Path, options: list[str]) -> None:
    """One search, with one trial at a time and then with two."""
    tables = []
    for parallel in (1, 2):
        sb(home := folder / f"parallel-{parallel}", "queue", "add", "finetune", *options)
        began = time.perf_counter()
        run_queue(home, f"--parallel={parallel}")
        print(f"With --parallel {parallel}: {time.perf_counter() - began:.0f} s", flush=True)
        trials = json.loads(sb(home, "trials", "--format", "json"))
        tables.append([(trial["params"], trial["state"], trial["score"]) for trial in trials])
    pruned = sum(state == "pruned" for _, state, _ in tables[0])
    print(f"The tables {'are equal' if tables[0] == tables[1] else 'DIFFER'}, with {pruned} trials pruned.")


def usage(run: psutil.Process) -> tuple[float, int]:
    """Resident MB and open files, summed over the run's processes."""
    memory = files = 0
    for process in (run, *run.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            memory, files = memory + process.memory_info().rss, files + process.num_fds()
    return memory / 1e6, files


def many_trials(home: Path, count: int) -> None:
    store = toy_search(home, trials=count + 20, examples=32)  # the run must still be there for the last look
    run = psutil.Popen([*SB, "run", f"--home={home}"], stderr=subprocess.DEVNULL)
    for mark in range(count // 5, count + 1, count // 5):
        while store.ended_trials(2) < mark and run.poll() is None:
            time.sleep(0.05)
        memory, files = usage(run)
        print(f"After {store.ended_trials(2)} trials: {memory:.0f} MB, {files} open files", flush=True)
    run.terminate()
    run.wait()


def fill(home: Path, jobs: int, trials: int) -> None:
    """Finished searches with made-up scores. Each set of eight tasks is a leaderboard row."""
    store = Store(Workspace(home))
    specs = [job.spec for job in submit(store, FinetuneRequest(model="bert", task="all"), dry_run=True).jobs[1:]]
    with store.transaction():
        for index in range(jobs):
            spec = specs[index % 8]
            spec = replace(spec, model=replace(spec.model, name=f"someone/model-{index // 8}", job=None))
            job = store.add_job(spec, trials, 0)
            facts = Facts(data=spec.task.name, rows=spec.task.rows, weights=spec.name, tokenizer="t")
            store.record_facts(job.id, facts)
            store.move_job(job.id, "running")
            for number in range(trials):
                trial = store.add_trial(job.id, number, spec.first_params, number)
                store.add_report(trial, 8, 100, 50 + number % 41, {}, "done")
            store.move_job(job.id, "done")
    store.db.close()


def quickest(*commands: list[str]) -> list[float]:
    """Of seven runs each, taken in turns."""
    times = [[] for _ in commands]
    for _ in range(7):
        for command, seconds in zip(commands, times, strict=True):
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            seconds.append(time.perf_counter() - began)
    return list(map(min, times))


def light_commands(folder: Path) -> None:
    for jobs, trials in ((1, 10), (100, 1000), (1000, 100), (10_000, 10)):
        fill(home := folder / f"light-{jobs}", jobs, trials)
        commands = ([*SB, name, f"--home={home}"] for name in ("status", "best"))
        floor, status, best = quickest([sys.executable, "-c", "import sqlite_utils"], *commands)
        print(f"{jobs * trials:,} trials in {jobs:,} jobs, beyond importing sqlite-utils ({floor:.2f} s): ", end="")
        print(f"status {status - floor:+.2f} s, best {best - floor:+.2f} s", flush=True)


def waits(folder: Path, glue: Path, model: str) -> None:
    """Adding all tasks, and the commands that read results: on real searches alone, then among 10,000 other jobs."""
    home = folder / "waits"
    for seed, length in enumerate((128, 64)):  # two rows to compare
        search = ("--model", model, "--task", "rte", "--data", glue, "--trials", 2, "--seeds", 2, "--seed", seed)
        sb(home, "queue", "add", "finetune", *search, epochs=1, seq_len=length)
    run_queue(home)
    for size, others in (("small", 0), ("large", 10_000)):
        fill(home, others, 10)
        commands = {
            "add --task all": f"queue add finetune --model {model} --task all --data {glue} --dry-run",
            "export": f"export {model} --task rte --job 1 --out {folder / size}",
            "compare": "compare job:1 job:3",
            "report": f"report --out {folder / size}.html",
            "best": "best",
            "best --model": f"best --model {model}",
        }
        for name, command in commands.items():
            began, before = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run([*SB, f"--home={home}", *shlex.split(command)], capture_output=True, check=True)
            wall, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - before
            print(f"{name}, beside {others:,} other jobs: {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=("start", "parallel", "memory", "light", "waits"))
    parser.add_argument("--glue", type=Path, help="GLUE's task folders, to time adding, export, compare and report.")
    parser.add_argument("--memory-trials", type=int, default=500)
    args, search = parser.parse_known_args()
    print(f"Cores: {len(os.sched_getaffinity(0))}")
    with tempfile.TemporaryDirectory(prefix="sb-overheads-") as name:
        if args.only in (None, "start"):
            start_and_search(Path(name, "start"), search)
        if args.only in (None, "parallel") and search:
            side_by_side(Path(name), search)
        if args.only in (None, "light"):
            light_commands(Path(name))
        if args.only in (None, "waits") and args.glue:
            waits(Path(name), args.glue, "google/bert_uncased_L-2_H-128_A-2")
        if args.only in (None, "memory"):
            many_trials(Path(name, "memory"), args.memory_trials)


if __name__ == "__main__":
    main()
