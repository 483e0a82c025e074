"""Shows, in a small shape, that each preset learns: from its pretraining, and against random weights.

python benchmarks/presets_learn.py --corpus CORPUS --data GLUE --home /tmp/presets
"""

import argparse
import os
from pathlib import Path
from statistics import fmean, stdev

from commands import finished_trials, sb
from genres import write_genres

from sb.search_spaces.presets import PRESETS

# A model with absolute positions sits at the unigram loss until it finds its neighbours. Short inputs get it there in
# minutes.
SHAPE = {"layers": 2, "hidden": 128, "heads": 2, "ffn": 256, "seq_len": 32}
PRETRAINING = {"batch_size": 64, "lr": 2e-3, "adam_beta2": 0.98, "dropout": 0, "mask_rate": 0.25}
# By the paper's recipe, minutes of RTD leave a discriminator that finetunes worse than random weights.
RTD = {"batch_size": 64, "lr": 2e-3, "generator_size": 0.5}
FINETUNING = {"lr": 1.5e-3, "layer_decay": 1, "batch_size": 32, "epochs": 12, "seq_len": 64, "bias_correction": True}


def small_tokenizer(kind: str, args: argparse.Namespace) -> Path:
    tokenizer = args.home / f"{kind}-tokenizer"
    if not tokenizer.exists():
        options = ("--corpus", args.corpus, "--kind", kind, "--vocab-size", 4096, "--out", tokenizer)
        sb(args.home, "tokenizer", "train", *options)
    return tokenizer


def genre_options(home: Path) -> tuple[object, ...]:
    return "--task", "genre", "--data", home / "genre", "--text-column", "premise", "--label-column", "genre"


def queue(preset: str, args: argparse.Namespace) -> None:
    tokenizer = small_tokenizer("bpe" if preset in ("roberta", "deberta") else "wordpiece", args)
    text, task = ("--corpus", args.corpus, "--tokenizer", tokenizer, "--milestones", "none"), genre_options(args.home)
    for name, steps in ((f"{preset}-trained", args.steps), (f"{preset}-random", 0)):
        model = ("--model", preset, "--name", name, "--steps", steps)
        recipe, settings = ("fast", RTD) if "electra" in preset else ("paper", PRETRAINING)
        sb(args.home, "queue", "add", "pretrain", *model, *text, "--recipe", recipe, **SHAPE, **settings)
        seeds = ("--trials", args.seeds, "--no-prune")
        sb(args.home, "queue", "add", "finetune", "--model", name, *task, *seeds, **FINETUNING)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--corpus", "--data", "--home"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--presets", nargs="+", default=list(PRESETS))
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    write_genres(args.data, args.home / "genre")
    for preset in args.presets:
        queue(preset, args)
    os.environ["OMP_NUM_THREADS"] = "1"  # a pretraining on each core
    sb(args.home, "run")
    trials = finished_trials(args.home)
    print(
        "| Preset | Held-out loss | Unigram loss | Genre, pretrained | Genre, random weights |\n|---|---|---|---|---|"
    )
    for preset in args.presets:
        metrics = trials[f"{preset}-trained", None][0]["metrics"]
        scores = [[trial["score"] for trial in trials[f"{preset}-{start}", "genre"]] for start in ("trained", "random")]
        cells = [f"{metrics[key]:.2f}" for key in ("mlm_loss", "unigram_loss")]
        print("|", " | ".join([f"`{preset}`", *cells, *(f"{fmean(s):.1f} ± {stdev(s):.1f}" for s in scores)]), "|")


if __name__ == "__main__":
    main()
