"""Times a whole ten-trial search, start-up included: `sb run` beside `Trainer.hyperparameter_search`.

python benchmarks/search.py --data GLUE

All three use Ray Tune, Optuna and ASHA. The baselines halve at a quarter and at a half, and are given the ten settings
that `sb` drew, so that luck in the draw falls on all alike. They run a trial on each core, as Ray does by default.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import sb

from sb.scheduler.machine.gpu import find_gpu
from sb.scheduler.machine.processes import usable_cores
from sb.scheduler.running.ray.start import guard_environment, local_ray
from sb.search_spaces.spaces import TICKS
from sb.store.database import Store
from sb.store.workspace import Workspace

SEARCHED = {"lr": "learning_rate", "batch_size": "per_device_train_batch_size", "epochs": "num_train_epochs"}


def cut_task(args: argparse.Namespace, folder: Path) -> None:
    """Evenly spaced rows of STS-B, in its own proportion of train to dev."""
    folder.mkdir()
    for split, count in (("train", args.rows), ("dev", args.rows // 4)):
        header, *rows = (args.data / "STS-B" / f"{split}.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
        (folder / f"{split}.tsv").write_text(header + "".join(rows[:: len(rows) // count][:count]), encoding="utf-8")


def ours(model: str, folder: Path) -> tuple[list[dict], dict]:
    home = folder / "home"
    sb(home, "queue", "add", "finetune", "--model", model, "--task", "stsb", "--data", folder / "STS-B", layer_decay=1)
    sb(home, "run")
    trials = json.loads(sb(home, "trials", "--format", "json"))
    done = [trial["score"] for trial in trials if trial["state"] == "done"]
    store = Store(Workspace(home))
    epochs = sum(trial.params["epochs"] * store.last_tick(trial) / TICKS for trial in store.trials(1))
    return [trial["params"] for trial in trials], {"epochs": epochs, "best": max(done)}


def theirs(model: str, folder: Path, tuned: bool) -> None:
    guard_environment()
    if tuned:  # the settings of `sb`'s own workers
        os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**31 - 1))
    import transformers
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler
    from ray.tune.search.optuna import OptunaSearch
    from scipy.stats import spearmanr

    from sb.trainers.device import native_precision

    tokenizer, gpus = transformers.AutoTokenizer.from_pretrained(model), int(find_gpu("auto") is not None)

    def read(split: str) -> list[dict]:
        lines = (folder / "STS-B" / f"{split}.tsv").read_text(encoding="utf-8").splitlines()[1:]
        rows = [line.split("\t")[-3:] for line in lines]
        return [{**tokenizer(a, b, truncation=True, max_length=128), "labels": float(y) / 5} for a, b, y in rows]

    def new_model() -> transformers.PreTrainedModel:
        attention = "eager" if tuned and not gpus else None
        auto = transformers.AutoModelForSequenceClassification
        return auto.from_pretrained(model, num_labels=1, attn_implementation=attention)

    options = {"eval_strategy": "steps", "eval_steps": 0.25, "warmup_steps": 0.1, "weight_decay": 0.01}
    if tuned:
        options |= {"save_strategy": "no", "per_device_eval_batch_size": 64, "disable_tqdm": True, "use_cpu": not gpus}
    arguments = transformers.TrainingArguments(folder / "out", **options)
    if tuned and (precision := native_precision(arguments.device)) != "fp32":
        arguments = transformers.TrainingArguments(folder / "out", **options, **{precision: True})
    trainer = transformers.Trainer(
        args=arguments,
        model_init=new_model,
        train_dataset=read("train"),
        eval_dataset=read("dev"),
        processing_class=tokenizer,
        compute_metrics=lambda out: {"score": 100 * spearmanr(out.predictions.ravel(), out.label_ids).statistic},
    )
    points = [{name: point[key] for key, name in SEARCHED.items()} for point in json.load(sys.stdin)]
    dimensions = tune.loguniform(1e-5, 5e-4), tune.choice([16, 32]), tune.choice([3, 10])
    with local_ray(usable_cores(), gpus) as scratch:
        best = trainer.hyperparameter_search(
            lambda _: dict(zip(SEARCHED.values(), dimensions, strict=True)),
            compute_objective=lambda metrics: metrics["eval_score"],
            n_trials=len(points),
            direction="maximize",
            backend="ray",
            search_alg=OptunaSearch(metric="objective", mode="max", points_to_evaluate=points),
            scheduler=ASHAScheduler(metric="objective", mode="max", max_t=4, reduction_factor=2),
            storage_path=str(scratch / "tune"),
            reuse_actors=tuned,
            verbose=0,
        )
        ends = [trial.last_result for trial in best.run_summary.trials]
        done = [end["objective"] for end in ends if end["training_iteration"] > 2]
        result = {"epochs": sum(end["epoch"] for end in ends), "best": max(done)}
        (folder / "result.json").write_text(json.dumps(result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--rows", type=int, default=5749, help="how many to train on")
    parser.add_argument("--baseline", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.baseline:
        theirs(args.model, Path(args.baseline[1]), tuned=args.baseline[0] == "best-tuned")
        return
    print("| | Seconds | Speed-up | Epochs trained | Best score |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, our_seconds = Path(name), None
        cut_task(args, folder / "STS-B")
        for contender in ("sb", "best-tuned", "default"):
            start = time.perf_counter()
            if contender == "sb":
                points, result = ours(args.model, folder)
            else:
                command = [sys.executable, __file__, "--model", args.model, "--baseline", contender, name]
                subprocess.run(command, input=json.dumps(points), text=True, stdout=sys.stderr, check=True)
                result = json.loads((folder / "result.json").read_text())
            seconds = time.perf_counter() - start
            our_seconds = our_seconds or seconds
            figures = f"{seconds:.0f} | {seconds / our_seconds:.1f}× | {result['epochs']:.0f} | {result['best']:.2f}"
            print(f"| {contender} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
