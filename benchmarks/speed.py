"""Times `sb`'s steps beside transformers', as it comes and tuned, on the same batches in one run.

python benchmarks/speed.py --data GLUE --corpus CORPUS --tasks TASKS

Each contender has a process of its own, so that none shares another's memory or settings. All first run a cell's
batches untimed, and then take turns, so that a change in the machine's speed falls on all. On a CPU, finetuning is
timed as searches run it on every side: one thread for a trial, and a trial on each core. Pretraining gets all threads.
Without --data and --corpus the tokens are made up, and nothing is downloaded. The kinds of task need --tasks.

The base models (--only base/) get all threads too, and with --data they read BERT's tokens. Their contenders would not
fit in memory together, so each runs all its rounds before the next begins.
"""

import argparse
import gc
import multiprocessing
import re
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import groupby, product
from pathlib import Path
from statistics import geometric_mean, median

import cells
import stock
import torch
from cells import Cell

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.device import Hardware
from sb.trainers.finetune import predict
from sb.trainers.kinds import kind_of
from sb.trainers.loop import Loop

ON_GPU = torch.cuda.is_available()
EVALUATED = 4096 if ON_GPU else 128
BASES, KINDS = "Other families, base size", "Kinds of task"
TWINS = ("Finetuning", "electra")  # its cells count for `bert` too, which finetunes in the very same shape
_work: Callable[[], object] | None = None  # in a contender's process


def seconds(work: Callable[[], object] | None = None) -> float:
    start = time.perf_counter()
    (work or _work)()
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter() - start


def prepare(contender: str, cell: Cell, batches: list) -> None:
    global _work
    _work = None
    gc.collect()
    dev = None if cell.kind != "evaluate" else batches[0]
    if contender == "sb":
        workload = cell.workload()
        loop = Loop(workload) if dev is None else None

        def work() -> None:
            if loop is None:
                list(predict(workload.model, Encoded(dev, dev.lengths), workload.hardware))
                return
            loop.step = cell.first_step
            for _ in batches:
                loop.train_step()
            assert not workload.notices, workload.notices
    else:
        pretrains = cell.kind == "pretrain"
        head = Pretraining.of(PRESETS[cell.model].settings) if pretrains else kind_of(cell.data.task).head
        model = stock.Stock(stock.SET_UPS[contender], cells.shape_of(cell.model), head)

        def work() -> None:
            for batch in batches:
                (model.train if dev is None else model.evaluate)(batch)

    _work = work
    for _ in range(3 if ON_GPU else 1):  # a graph is recorded when its shape comes again
        seconds()


def start(contender: str, threads: int) -> None:
    torch.set_num_threads(threads)
    if contender not in ("sb", "default"):
        stock.mend_deberta()


def peak_memory() -> float:
    return (torch.cuda.max_memory_reserved() if ON_GPU else 1024 * resource.getrusage(0).ru_maxrss) / 1e9


def all_cells(args: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, Cell]]:
    """With the line of the summary that each counts in."""
    plan = [("Finetuning", "finetune", *rest) for rest in product(list(PRESETS)[1:], TASKS, (16, 32))]
    plan += [("Pretraining", "pretrain", model, "text", 128 if ON_GPU else 32) for model in PRESETS]
    plan += [("Evaluation", "evaluate", *rest, 64) for rest in product(("electra", "electra_deberta"), ("sst2", "rte"))]
    plan += [("BERT-Tiny to Base", "finetune", *rest, 32) for rest in product(cells.BERTS, ("cola", "mrpc"))]
    plan += [(BASES, "finetune", *rest, 16) for rest in product(cells.BASES, ("cola", "mrpc"))]
    for model, task in product(("bert-tiny", "electra"), cells.KINDS if args.tasks else ()):
        plan.append((KINDS, "finetune", model, task, cells.KINDS[task].batch_size))
    for line, kind, model, task, size in plan:
        if not re.search(args.only, f"{kind} {model} {task} {size}"):
            continue
        if kind == "pretrain":
            data = cells.Text(args.corpus, scratch)
        elif line == KINDS:
            data = cells.published_data(task, args.tasks, scratch)
        else:
            data = cells.task_data(task, cells.is_byte_level(model), args.data, scratch)
        cell = Cell(kind, model, cells.in_one_segment(data) if line == BASES else data, size)
        # These lines have too few cells for the luck of the batches to even out.
        yield line, cell.with_usual_padding(args.steps) if line in (BASES, KINDS) else cell


def measure(cell: Cell, pools: dict[str, ProcessPoolExecutor], args: argparse.Namespace) -> list[dict[str, float]]:
    """For each round, each contender's seconds a step."""
    if cell.kind == "evaluate":
        batches = [cell.data.splits["train"].encoded.inputs[:EVALUATED]]
    else:
        batches = cell.batches(args.steps if ON_GPU or cell.kind != "pretrain" else 1)
    pending = []
    for name, pool in pools.items():
        pending.append(pool.submit(prepare, name, cell, batches))
        if not ON_GPU:  # where there are cores to compile side by side
            pending[-1].result()
    for future in pending:
        future.result()
    return [
        {name: pool.submit(seconds).result() / len(batches) for name, pool in pools.items()} for _ in range(args.rounds)
    ]


def compare(cell: Cell, rounds: list[dict[str, float]], tuned: list[str]) -> list[tuple[float, float]]:
    """Prints the cell's line, and returns each round's ratios."""
    usual = {name: median(times[name] for times in rounds) for name in rounds[0]}
    best = min(tuned, key=usual.get)
    listed = ", ".join(f"{name} {1e3 * value:.1f}" for name, value in usual.items())
    print(f"{cell.name}: {usual['default'] / usual['sb']:.2f}× and {usual[best] / usual['sb']:.2f}×; ms: {listed}")
    return [(times["default"] / times["sb"], times[best] / times["sb"]) for times in rounds]


def time_group(group: list[tuple[str, Cell]], threads: int, args: argparse.Namespace) -> list[list]:
    """For each of one model's cells and each round, the ratios to the default and to the best-tuned."""
    (line, first), context, found = group[0], multiprocessing.get_context("forkserver"), []
    is_sdpa_plain = "eager" in args.tuned and not stock.has_sdpa(cells.shape_of(first.model))
    tuned = [name for name in args.tuned if name != "sdpa" or not is_sdpa_plain]
    contenders, memory = ["sb", "default", *tuned], []
    timings = [[{} for _ in range(args.rounds)] for _ in group]
    for together in [[name] for name in contenders] if line == BASES else [contenders]:
        with ExitStack() as stack:
            pool = partial(ProcessPoolExecutor, 1, context, start)
            pools = {name: stack.enter_context(pool((name, threads))) for name in together}
            for (_, cell), rounds in zip(group, timings, strict=True):
                for times, more in zip(rounds, measure(cell, pools, args), strict=True):
                    times.update(more)
                if contenders[-1] in together:
                    found += [compare(cell, rounds, tuned)] * (1 + ((line, cell.model) == TWINS))
            memory += [f"{name} {pool.submit(peak_memory).result():.2f}" for name, pool in pools.items()]
    print(f"Peak GB of {first.kind} {first.model}: {', '.join(memory)}", flush=True)
    return found


def summary_line(line: str, found: list[list[tuple[float, float]]]) -> str:
    """The geometric mean over the cells: its median round, and its lowest and highest."""
    columns = []
    for side in (0, 1):
        means = [geometric_mean(ratios[side] for ratios in round_) for round_ in zip(*found, strict=True)]
        columns.append(f"{median(means):.2f}× ({min(means):.2f}-{max(means):.2f})")
    lowest = min(median(tuned for _, tuned in ratios) for ratios in found)
    return f"| {line} | {len(found)} | {' | '.join(columns)} | {lowest:.2f}× |"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--tasks", type=Path, help="holds wnut17, goemotions, squad2 and superglue")
    parser.add_argument("--only", default="", help="a pattern for cells, such as 'finetune electra rte'")
    parser.add_argument("--steps", type=int, default=20 if ON_GPU else 2, help="the batches of a cell")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--all-threads", action="store_true", help="time finetuning as one trial on the whole CPU")
    tuned = ["sdpa", "graphs"] if ON_GPU else ["sdpa", "eager"]  # on a CPU `compiled` takes minutes for each model
    parser.add_argument("--tuned", nargs="+", default=tuned, choices=list(stock.SET_UPS)[1:])
    args = parser.parse_args(arguments)

    multiprocessing.set_forkserver_preload(["cells", "stock"])
    print(Hardware.find().describe(), flush=True)
    summary, cores = defaultdict(list), torch.get_num_threads()
    with tempfile.TemporaryDirectory() as scratch:
        by_model = groupby(all_cells(args, Path(scratch)), lambda item: (item[0], item[1].model))
        groups = [list(group) for _, group in by_model]
        for line, members in groupby(groups, lambda group: group[0][0]):
            lanes = cores if line in ("Finetuning", KINDS) and not (ON_GPU or args.all_threads) else 1
            # Each lane takes every nth cell, so that all are busy until the end.
            shares = [group[lane::lanes] for group in members for lane in range(min(lanes, len(group)))]
            with ThreadPoolExecutor(lanes) as pool:
                for found in pool.map(partial(time_group, threads=cores // lanes, args=args), shares):
                    summary[line] += found
    print("\n| Geometric mean | Cells | Against default | Against best-tuned | Its lowest cell |")
    print("|---|---|---|---|---|")
    for line, found in summary.items():
        print(summary_line(line, found))


if __name__ == "__main__":
    main()
