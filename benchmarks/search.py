"""Times whole searches, start-up included: `sb run` beside `Trainer.hyperparameter_search` with Ray Tune and Optuna.

python benchmarks/search.py --data GLUE --model M --task rte

The baselines are given the settings that `sb` drew, and nobody prunes, so all train the same epochs in the same batch
sizes. They run a trial on each core, as Ray does by default. The sides take turns, --repeats times.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from commands import sb

from sb.scheduler.machine.processes import usable_cores
from sb.scheduler.running.ray.start import guard_environment, local_ray
from sb.search_spaces.tasks import TASKS, Task
from sb.trainers.data.tasks.split_names import task_folder
from sb.trainers.kinds.examples.splits import read_task

SEARCHED = {"lr": "learning_rate", "batch_size": "per_device_train_batch_size", "epochs": "num_train_epochs"}
SIDES = ("sb", "best-tuned", "default", "sb, pruning")


def ours(args: argparse.Namespace, home: Path, prune: bool) -> tuple[dict[str, list[dict]], float]:
    """Each task's settings, and the mean of the best scores."""
    fixed = {"epochs": args.epochs} if args.epochs else {}
    job = ["--model", args.model, "--task", args.task, "--data", args.data, "--trials", args.trials]
    sb(home, "queue", "add", "finetune", *job, *["--no-prune"] * (not prune), layer_decay=1, **fixed)
    sb(home, "run")
    points, scores = defaultdict(list), defaultdict(list)
    for trial in json.loads(sb(home, "trials", "--format", "json")):
        points[trial["task"]].append({theirs: (trial["params"] | fixed)[key] for key, theirs in SEARCHED.items()})
        scores[trial["task"]] += [trial["score"]] * (trial["state"] == "done")
    return points, fmean(map(max, scores.values()))


def trainer_for(args: argparse.Namespace, task: Task, tuned: bool, out: Path):
    import torch
    import transformers

    from sb.trainers.device import native_precision
    from sb.trainers.kinds.metrics import sentence_metrics

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    splits, on_gpu = read_task(task, task_folder(task, args.data)), torch.cuda.is_available()

    def examples(name: str) -> list[dict]:
        tokens = tokenizer(*map(list, zip(*splits[name].texts, strict=True)), truncation=True, max_length=128)
        labels = [int(label) if task.labels else label / task.top_score for label in splits[name].labels]
        return [{key: tokens[key][row] for key in tokens} | {"labels": label} for row, label in enumerate(labels)]

    def new_model() -> transformers.PreTrainedModel:
        if tuned:
            from stock import mend_deberta

            mend_deberta()
        attention = "eager" if tuned and not on_gpu else None
        auto = transformers.AutoModelForSequenceClassification
        return auto.from_pretrained(args.model, num_labels=len(task.labels) or 1, attn_implementation=attention)

    def score(found: transformers.EvalPrediction) -> dict[str, float]:
        outputs = found.predictions.reshape(len(found.label_ids), -1)
        return {
            "score": sentence_metrics(task, outputs.argmax(1) if task.labels else outputs[:, 0], found.label_ids)[
                task.metrics[0]
            ]
        }

    options = {"warmup_steps": 0.1, "weight_decay": 0.01}
    if tuned:
        options |= {"save_strategy": "no", "per_device_eval_batch_size": 64, "disable_tqdm": True}
        if (precision := native_precision(torch.device("cuda" if on_gpu else "cpu"))) != "fp32":
            options |= {precision: True, "use_cpu": not on_gpu}
    return transformers.Trainer(
        args=transformers.TrainingArguments(out, **options),
        model_init=new_model,
        train_dataset=examples("train"),
        eval_dataset=examples("dev"),
        processing_class=tokenizer,
        compute_metrics=score,
    )


def theirs(args: argparse.Namespace, points: dict[str, list[dict]], tuned: bool) -> float:
    """The mean of the best scores."""
    guard_environment()
    if tuned:  # the settings of `sb`'s own workers
        os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**31 - 1))
    import torch
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    dimensions = (
        tune.loguniform(1e-5, 5e-4),
        tune.choice([16, 32]),
        tune.choice([args.epochs] if args.epochs else [3, 10]),
    )
    with local_ray(usable_cores(), int(torch.cuda.is_available())) as scratch:
        return fmean(
            trainer_for(args, TASKS[task], tuned, scratch / task)
            .hyperparameter_search(
                lambda _: dict(zip(SEARCHED.values(), dimensions, strict=True)),
                compute_objective=lambda metrics: metrics["eval_score"],
                n_trials=len(settings),
                direction="maximize",
                backend="ray",
                search_alg=OptunaSearch(metric="objective", mode="max", points_to_evaluate=settings),
                storage_path=str(scratch / "tune"),
                reuse_actors=tuned,
                verbose=0,
            )
            .objective
            for task, settings in points.items()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--task", default="stsb", help="as sb takes it: one, several or all")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--epochs", type=int, help="for every trial; by default they are searched")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--skip", nargs="+", default=[], choices=SIDES[1:])
    parser.add_argument("--baseline", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.baseline:
        Path(args.baseline[1]).write_text(str(theirs(args, json.load(sys.stdin), args.baseline[0] == "best-tuned")))
        return
    seconds, scores = defaultdict(list), {}
    for side in [side for side in SIDES if side not in args.skip] * args.repeats:
        with tempfile.TemporaryDirectory() as name:
            start, result = time.perf_counter(), Path(name, "score")
            if side.startswith("sb"):
                points, scores[side] = ours(args, Path(name), prune=side != "sb")
            else:
                command = [sys.executable, *sys.argv, "--baseline", side, result]
                subprocess.run(command, input=json.dumps(points), text=True, stdout=sys.stderr, check=True)
                scores[side] = float(result.read_text())
            seconds[side].append(time.perf_counter() - start)
            print(f"{side} took {seconds[side][-1]:.0f} s", file=sys.stderr, flush=True)
    print("| | Seconds | Range | Against `sb` | Best score |\n|---|---|---|---|---|")
    for side, times in seconds.items():
        ratio = median(times) / median(seconds["sb"])
        print(
            f"| {side} | {median(times):.0f} | {min(times):.0f}-{max(times):.0f} | {ratio:.2f}× | {scores[side]:.2f} |"
        )


if __name__ == "__main__":
    main()
