"""Follows one pretraining of `electra_deberta` by the paper's recipe, to see where it begins to beat random weights.

python benchmarks/rtd_curve.py --corpus CORPUS --data GLUE --home /tmp/rtd --steps 5440

The rate, batch, loss weight, generator share and optimizer are the preset's. The shape, the vocabulary and the inputs
are the small ones of presets_learn.py. Everything runs on one thread, and the same command resumes it.
"""

import argparse
import os
from pathlib import Path
from statistics import fmean, stdev

from commands import finished_trials, heading, line, sb
from genres import write_genres
from presets_learn import FINETUNING, SHAPE, genre_options, small_tokenizer

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.spaces import TICKS
from sb.store.database import Store
from sb.store.results.curves import reports
from sb.store.workspace import Workspace

PRESET = "electra_deberta"
PROBED_TICKS = (1, 2, 4)  # the held-out loss is taken at ticks, so the milestones lie on them
# Short, so that all probes together cost a sixth of the pretraining.
ON_GENRE, ON_GLUE = FINETUNING | {"epochs": 8}, FINETUNING | {"epochs": 1, "train_rows": 4000}


def queue(args: argparse.Namespace) -> dict[int, str]:
    """The model that stands for each probed step."""
    milestones = [args.steps * tick // TICKS for tick in PROBED_TICKS]
    text = ("--model", PRESET, "--recipe", "paper", "--corpus", args.corpus)
    text += ("--tokenizer", small_tokenizer("wordpiece", args))
    for name, steps, kept in (("random", 0, "none"), ("trained", args.steps, ",".join(map(str, milestones)))):
        sb(
            args.home,
            "queue",
            "add",
            "pretrain",
            *text,
            "--name",
            name,
            "--steps",
            steps,
            "--milestones",
            kept,
            **SHAPE,
        )
    models = {0: "random", **{step: f"trained@{step}" for step in milestones}, args.steps: "trained"}
    probe = [word for model in models.values() for word in ("--model", model)] + ["--trials", args.seeds, "--no-prune"]
    sb(args.home, "queue", "add", "finetune", *probe, *genre_options(args.home), **ON_GENRE)
    glue = ("--task", args.task, "--data", args.data)
    sb(args.home, "queue", "add", "finetune", *probe, *glue, **ON_GLUE)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--corpus", "--data", "--home"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--steps", type=int, default=5440, help=f"a multiple of {TICKS}")
    parser.add_argument("--task", default="stsb", help="the one of GLUE's that is finetuned beside genre")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    if args.steps <= 0 or args.steps % TICKS or args.seeds < 2:
        parser.error(f"--steps takes a multiple of {TICKS}, and --seeds at least 2")
    os.environ["OMP_NUM_THREADS"] = "1"
    write_genres(args.data, args.home / "genre")
    models = queue(args)
    sb(args.home, "run", "--parallel", 1)

    trials, store = finished_trials(args.home), Store(Workspace.at(args.home))
    [random], [trained] = trials["random", None], trials["trained", None]
    losses = {point.step: point.metrics.get("mlm_loss") for point in reports(store, trained["job"])[trained["number"]]}
    losses[0] = random["metrics"]["mlm_loss"]
    settings = Pretraining.of(PRESETS[PRESET].settings, SHAPE)
    heading("Steps", "Tokens seen, at most", "Generator's held-out loss", "genre", args.task)
    for step, model in models.items():
        scores = [[trial["score"] for trial in trials[model, task]] for task in ("genre", args.task)]
        tokens, loss = step * settings.batch_size * settings.seq_len, losses.get(step)
        cells = (f"{fmean(seeds):.1f} ± {stdev(seeds):.1f}" for seeds in scores)
        line(f"{step:,}", f"{tokens / 1e6:.1f}M", "" if loss is None else f"{loss:.2f}", *cells)
    print(f"\nUnigram loss: {trained['metrics']['unigram_loss']:.2f}")


if __name__ == "__main__":
    main()
