"""`sb predict` against a batched transformers pipeline, from the start of a process to the labelled file.

    python benchmarks/predict.py GLUE_FOLDER

It finetunes the model for a moment, exports it, and labels a task's training texts, repeated to each size. The
pipeline gets the fastest of two batch sizes and of fp32 and bf16, found on the smallest file. It is timed once on
rows in the file's order, as people call it, and then on rows sorted by length, which spares it nearly all padding.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median

SB = [sys.executable, "-m", "sb.cli"]


def pipeline_side(model: str, source: str, out: str, batch_size: str, dtype: str, order: str) -> None:
    import torch
    import transformers

    torch.set_grad_enabled(False)
    with Path(source).open(newline="") as file:
        _, *rows = csv.reader(file)
    places = sorted(range(len(rows)), key=lambda n: len("".join(rows[n])) if order == "sorted" else n)
    inputs = [dict(zip(("text", "text_pair"), rows[n], strict=False)) if rows[n][1:] else rows[n][0] for n in places]
    label = transformers.pipeline("text-classification", model, dtype=dtype)
    found = dict(zip(places, label(inputs, batch_size=int(batch_size), truncation=True), strict=True))
    with Path(out).open("w", newline="") as file:
        csv.writer(file).writerow([*_, "prediction", "probability"])
        csv.writer(file).writerows([*row, found[n]["label"], found[n]["score"]] for n, row in enumerate(rows))


def run(*command: object) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def labels(path: Path) -> list[str]:
    with path.open(newline="") as file:
        return [row["prediction"] for row in csv.DictReader(file)]


def write_inputs(folder: Path, data: Path, task_name: str, sizes: list[int]) -> None:
    from sb.search_spaces.tasks import TASKS
    from sb.trainers.data.tasks.split_names import task_folder
    from sb.trainers.kinds.examples.splits import read_task

    task = TASKS[task_name]
    texts = read_task(task, task_folder(task, data))["train"].texts
    random.Random(0).shuffle(texts)
    for size in sizes:
        with (folder / f"{size}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([[names[0] for names in task.texts], *islice(cycle(texts), size)])


def compare(folder: Path, options: argparse.Namespace) -> None:
    home, model, task = ("--home", folder / "home"), options.model, ("--task", options.task)
    quick = ("--trials", 1, "--set", "epochs=1", "--set", "batch_size=256")
    run(*SB, "queue", "add", "finetune", "--model", model, *task, "--data", options.data, *quick, *home)
    run(*SB, "run", *home)
    run(*SB, "export", model, *task, "--out", folder / "export", *home)
    write_inputs(folder, options.data, options.task, options.rows)

    def label(side: str, size: int, *tuning: object) -> tuple[float, float]:
        source, out = folder / f"{size}.csv", folder / f"{side}.csv"
        out.unlink(missing_ok=True)
        if side == "sb":
            return run(*SB, "predict", model, *task, "--input", source, "--out", out, *home)
        return run(sys.executable, __file__, "pipeline", folder / "export", source, out, *tuning, side)

    tried = {way: label("sorted", min(options.rows), *way)[0] for way in product((64, 256), ("float32", "bfloat16"))}
    best = min(tried, key=tried.__getitem__)
    print("The pipeline's batch size and type:", *best)
    print("| Rows | Side | Median seconds | Range | Against sb | Peak MB |\n|---|---|---|---|---|---|")
    for size in options.rows:
        found = defaultdict(list)
        for side in ("unsorted", *("sb", "sorted") * options.repeats):
            found[side].append(label(side, size, *best))
        for side, runs in found.items():
            seconds, peaks = zip(*runs, strict=True)
            ratio = median(seconds) / median(seconds for seconds, _ in found["sb"])
            spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
            print(
                f"| {size:,} | {side} | {median(seconds):.1f} | {spread} | {ratio:.2f} | {max(peaks):.0f} |", flush=True
            )
    label("sb", size := min(options.rows))
    label("sorted", size, best[0], "float32")
    differing = sum(a != b for a, b in zip(labels(folder / "sb.csv"), labels(folder / "sorted.csv"), strict=True))
    print(f"{differing} of {size:,} labels differ from those of the pipeline in fp32.")


def main() -> None:
    if sys.argv[1:2] == ["pipeline"]:
        pipeline_side(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--task", default="sst2", help="one with classes")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
