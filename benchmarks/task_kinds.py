"""Sets `sb`'s scores on tagging, multi-label, questions and choices beside those of transformers' Trainer.

python benchmarks/task_kinds.py --tasks TASKS --seeds 2

Both sides read the published files themselves, and have the same settings and one thread. The Trainer takes one thing
from `sb`: which examples are in which split, since `sb` divides SQuAD's file by article and drops the training rows
that recur in dev or test. A run's seconds go from the files to the scores, without imports and the start of Ray.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cells
import torch
import transformers
from commands import heading, line, sb
from trainer_tasks import RECIPES, SEQ_LEN, Example, answerable_f1

from sb.search_spaces.settings import Finetuning
from sb.store.database import Store
from sb.store.records import Job
from sb.store.workspace import Workspace
from sb.trainers.device import Hardware
from sb.trainers.kinds.examples.splits import read_with_test
from sb.trainers.kinds.qa import ANSWER
from sb.trainers.winner import Winner

MODEL = "google/bert_uncased_L-2_H-128_A-2"
ALONE = {"boolq": "BoolQ", "cb": "CB", "wic": "WiC"}  # plain classes, which only `sb` runs
SETTINGS = {
    "wnut17": {"lr": 1e-3, "batch_size": 16, "epochs": 5},
    "goemotions": {"lr": 5e-4, "batch_size": 32, "epochs": 2, "class_weight": "none", "fit_threshold": True},
    "squad2": {"lr": 5e-4, "batch_size": 16, "epochs": 1},
    **{name: {"lr": 3e-4, "batch_size": 16, "epochs": 10} for name in ("copa", *ALONE)},
}


class Run(NamedTuple):
    dev: dict[str, float]
    test: dict[str, float]
    seconds: float


@cache
def shared_examples(name: str, tasks: Path) -> dict[str, list[Example]]:
    def key(texts: tuple[str, ...]) -> str:
        return " ".join(" ".join(texts).split())

    _, splits = read_with_test(*cells.published_task(name, tasks))
    found = RECIPES[name].read(tasks / cells.KINDS[name].folder)
    for split, examples in found.items():
        wanted = set(map(key, splits[split].texts))
        found[split] = [example for example in examples if key(example.texts) in wanted]
    counts = [{split: len(examples) for split, examples in side.items()} for side in (splits, found)]
    assert counts[0] == counts[1], f"The two readers disagree on {name}: {counts}"
    return found


def queue(name: str, seed: int, tasks: Path, home: Path) -> None:
    """A job for each seed, since only a job's winner is shown the test set."""
    folder, _, columns = cells.KINDS.get(name) or (f"superglue/{ALONE[name]}", None, ())
    job = ["--model", MODEL, "--task", name, "--data", tasks / folder, "--trials", 1, "--seed", seed]
    job += ["--columns", ",".join(columns)] if columns else []
    sb(home, "queue", "add", "finetune", *job, layer_decay=1, seq_len=SEQ_LEN, **SETTINGS[name])


def answerable(store: Store, job: Job, examples: list[Example]) -> dict[str, float]:
    """A task with no unanswerable questions never declines."""
    folder, said = store.workspace.weights(job.id, store.winner(job).number), []
    for task in (job.spec.task, replace(job.spec.task, labels=(ANSWER,))):
        winner = Winner(folder, replace(job.spec, task=task))
        said.append([winner.kind.shown(answer.label) for answer in winner.answers([texts for texts, _ in examples])])
    return answerable_f1(*said, examples)


def ours(args: argparse.Namespace, home: Path) -> dict[tuple[str, int], Run]:
    for seed in range(args.seeds):
        for name in args.only:
            queue(name, seed, args.tasks, home)
    sb(home, "run", "--parallel", 1)
    store, runs = Store(Workspace.at(home)), {}
    for trial in json.loads(sb(home, "trials", "--format", "json")):
        job = store.job(trial["job"])
        dev = {metric: trial["metrics"][metric] for metric in job.spec.task.metrics}
        if job.spec.task.kind == "qa":
            dev |= answerable(store, job, shared_examples(job.task, args.tasks)["dev"])
        runs[job.task, job.spec.seed] = Run(dev, trial["test_metrics"] or {}, store.winner(job).seconds)
    return runs


def theirs(name: str, seed: int, tasks: Path, out: Path) -> Run:
    splits, settings, hardware = shared_examples(name, tasks), Finetuning.of(SETTINGS[name]), Hardware.find()
    options = transformers.TrainingArguments(
        out,
        learning_rate=settings.lr,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=64,
        num_train_epochs=settings.epochs,
        warmup_steps=settings.warmup_fraction,
        weight_decay=settings.weight_decay,
        adam_epsilon=settings.adam_epsilon,
        max_grad_norm=settings.clip_norm,
        optim="adamw_torch_fused",
        seed=seed,
        use_cpu=hardware.device.type == "cpu",
        bf16=hardware.precision == "bf16",
        fp16=hardware.precision == "fp16",
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    start, recipe = time.perf_counter(), RECIPES[name](MODEL, splits)
    transformers.set_seed(seed)
    trainer = transformers.Trainer(
        recipe.model(),
        options,
        data_collator=recipe.collator(recipe.tokenizer),
        train_dataset=recipe.features("train"),
        compute_loss_func=recipe.loss,
    )
    with redirect_stdout(sys.stderr):
        trainer.train()
    dev, test = (
        recipe.scores(split, trainer.predict(recipe.features(split)).predictions) if split in splits else {}
        for split in ("dev", "test")
    )
    return Run(dev, test, time.perf_counter() - start)


def print_table(args: argparse.Namespace, sides: list[dict[tuple[str, int], Run]]) -> None:
    columns = [f"{side}{column}" for column in (", dev", ", test", ", seconds") for side in ("`sb`", "Trainer")]
    heading("Task", "Metric", "Seed", *columns)
    for name in args.only:
        # The metrics of the baseline, if there is one.
        for place, metric in enumerate(sides[name in RECIPES][name, 0].dev):
            for seed in range(args.seeds):
                runs = [side.get((name, seed), Run({}, {}, 0)) for side in sides]
                scores = [run.dev.get(metric) for run in runs] + [run.test.get(metric) for run in runs]
                seconds = [f"{run.seconds:.0f}" if run.seconds and not place else "" for run in runs]
                line(name, metric, seed, *("" if score is None else f"{score:.1f}" for score in scores), *seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=Path, required=True, help="holds wnut17, goemotions, squad2 and superglue")
    parser.add_argument("--only", nargs="+", default=list(SETTINGS), choices=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        found = ours(args, Path(scratch, "home"))
        pairs = [(name, seed) for name, seed in found if name in RECIPES]
        print_table(args, [found, {pair: theirs(*pair, args.tasks, Path(scratch, "trainer")) for pair in pairs}])


if __name__ == "__main__":
    main()
