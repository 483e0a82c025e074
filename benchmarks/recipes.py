"""Sets `--recipe fast` beside the paper's, in small shapes, and takes it apart.

python benchmarks/recipes.py --corpus CORPUS --data GLUE --home /tmp/recipes mlm ablation rtd

The recipe was tuned on the corpus's files that are named wikipedia*. `mlm` runs on the others, `ablation` on those and
`rtd` on all. No run reads its text much more than once. Each job has one core, and its time is that of its steps.
"""

import argparse
import os
import shutil
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import fmean, stdev

from commands import heading, line, sb
from genres import GENRE, write_genres

from sb.scheduler.api import Bench, Job, Trial

SMALL = {"layers": 2, "hidden": 128, "heads": 2, "ffn": 512, "embedding": 64, "seq_len": 32, "batch_size": 32}
SIZES = {"2 × 128": SMALL, "4 × 192": SMALL | {"layers": 4, "hidden": 192, "heads": 3, "ffn": 768}}
RATES = {
    "paper": {"2 × 128": [1e-3, 2e-3, 4e-3], "4 × 192": [5e-4, 1e-3, 2e-3]},
    "fast": {"2 × 128": [4e-3, 6e-3, 8e-3], "4 × 192": [2e-3, 4e-3]},
}
# Times fewer steps for the fast recipe, whose steps cost more, so that it has about a third of the time.
FEWER = {("deberta", "2 × 128"): 4, ("deberta", "4 × 192"): 5, ("bert", "2 × 128"): 6, ("bert", "4 × 192"): 6}
DEEP = {"layers": 12, "hidden": 256, "heads": 4, "ffn": 1024, "steps": 200, "lr": 1e-3}
ABLATIONS = {
    "The fast recipe": {},
    "The same, another seed": {"seed": 1},
    "Without `local_start`": {"local_start": False},
    "Nor `rotary`": {"local_start": False, "rotary": False},
    "Adam, for more steps": {"optimizer": "adamw", "steps": 1000, "lr": 3e-3},
    "Linear decay": {"decay_fraction": 1},
    "Dropout of 0.1": {"dropout": 0.1},
    "15% masked, for more steps": {"mask_rate": 0.15, "final_mask_rate": 0.15, "steps": 900},
    "30% masked throughout": {"mask_rate": 0.3, "final_mask_rate": 0.3},
    "Whole words": {"masking": "word"},
    "Spans": {"masking": "span"},
    "With `pre_norm`": {"pre_norm": True},
    "With `gated_ffn`": {"gated_ffn": True},
    "Batches of 256": {"batch_size": 256, "steps": 130},
    "Ramped up to 256": {"batch_size": 256, "steps": 225, "batch_ramp": 0.6},
    "12 × 256": DEEP,
    "12 × 256, with `pre_norm`": DEEP | {"pre_norm": True},
    "12 × 256, the paper's recipe": DEEP | {"recipe": "paper", "steps": 300, "lr": 5e-4},
}
# A quarter of this width would be half a head. The paper's generator is 64 wide too.
RTD = SMALL | {"ffn": 256, "batch_size": 64, "generator_size": 0.5}
RTD_RUNS = {
    "Random weights": ({"recipe": "paper", "steps": 0}, 3),
    "Paper, 5e-4": ({"recipe": "paper", "steps": 2400, "lr": 5e-4}, 3),
    "Paper, 2e-3": ({"recipe": "paper", "steps": 2400, "lr": 2e-3}, 1),
    "Fast": ({}, 3),
    "Fast, 1,800 steps": ({"steps": 1800}, 3),
    "Fast, `discriminator_weight=50`": ({"discriminator_weight": 50}, 1),
    "That, with `disentangled_embeddings`": ({"discriminator_weight": 50, "disentangled_embeddings": True}, 1),
    "Fast, spans": ({"masking": "span"}, 1),
}
FINETUNING = {"lr": 1e-3, "layer_decay": 1, "batch_size": 32, "seq_len": 64, "bias_correction": True}
EPOCHS = {"genre": 12, "mrpc": 2, "qqp": 1, "stsb": 2}
Table = Callable[[], None]


class Study:
    def __init__(self, args: argparse.Namespace) -> None:
        self.home, self.corpus, self.data, self.bench = args.home, args.corpus, args.data, Bench(args.home)
        self.tokenizer = args.home / "tokenizer"
        if not self.tokenizer.exists():
            sb(self.home, "tokenizer", "train", "--corpus", self.corpus, "--vocab-size", 4096, "--out", self.tokenizer)
            write_genres(self.data, self.home / "genre")
            for file in self.corpus.iterdir():
                part = self.home / ("tuned" if file.name.startswith("wikipedia") else "unseen")
                part.mkdir(exist_ok=True)
                shutil.copy(file, part)

    def pretrain(self, preset: str, corpus: Path, recipe: str = "fast", seed: int = 0, **settings: object) -> Job:
        """A list of rates is searched."""
        options = {"corpus": corpus, "tokenizer": self.tokenizer, "recipe": recipe, "seed": seed, "milestones": "none"}
        if isinstance(settings.get("lr"), list):
            rates, space = settings.pop("lr"), self.home / "rates.toml"
            space.write_text(f"lr = {rates}")
            options |= {"space": space, "trials": len(rates), "prune": False}
        return self.bench.pretrain(preset, settings=settings, **options)[0]

    def winner(self, job: Job) -> Trial:
        return min((trial for trial in self.bench.trials(job) if trial.state == "done"), key=lambda trial: trial.score)

    def mlm(self) -> Table:
        jobs = {
            (preset, size, steps): [
                self.pretrain(preset, self.home / "unseen", recipe, steps=count, lr=RATES[recipe][size], **SIZES[size])
                for recipe, count in (("paper", steps), ("fast", steps // FEWER[preset, size]))
            ]
            for preset, size, steps in product(("deberta", "bert"), SIZES, (1000, 2000))
        }

        def table() -> None:
            heading(
                "Preset", "Size", "Paper: steps", "Rate", "Seconds", "Loss", "Fast: rate", "Seconds", "Loss", "Time"
            )
            for (preset, size, steps), pair in jobs.items():
                paper, fast = best = [self.winner(job) for job in pair]
                cells = [f"{t.params['lr']:g} | {t.step_seconds:.0f} | {t.score:.2f}" for t in best]
                line(f"`{preset}`", size, steps, *cells, f"{fast.step_seconds / paper.step_seconds:.0%}")
            print(f"Unigram loss: {paper.metrics['unigram_loss']:.2f}")

        return table

    def ablation(self) -> Table:
        usual = SMALL | {"steps": 800, "lr": 4e-3}
        jobs = {name: self.pretrain("bert", self.home / "tuned", **usual | own) for name, own in ABLATIONS.items()}

        def table() -> None:
            heading("", "Steps", "Seconds", "Loss")
            for name, job in jobs.items():
                trial = self.winner(job)
                line(name, job.spec.settings["steps"], f"{trial.step_seconds:.0f}", f"{trial.score:.2f}")
            print(f"Unigram loss: {trial.metrics['unigram_loss']:.2f}")

        return table

    def rtd(self) -> Table:
        runs: dict[str, list[list[Job]]] = {name: [] for name in RTD_RUNS}
        for name, (own, seeds) in RTD_RUNS.items():
            for seed in range(seeds):
                jobs = [self.pretrain("electra", self.corpus, seed=seed, **RTD | {"steps": 850, "lr": 2e-3} | own)]
                for task, epochs in EPOCHS.items():
                    source = {"data": self.home / "genre", **GENRE} if task == "genre" else {"data": self.data}
                    options = {"trials": 1, "seed": seed, "settings": FINETUNING | {"epochs": epochs}}
                    jobs += self.bench.finetune(f"job:{jobs[0].id}", task, **source, **options)
                runs[name].append(jobs)

        def table() -> None:
            heading("", "Seeds", "Seconds", *EPOCHS, "Mean")
            for name, seeds in runs.items():
                seconds = fmean(self.winner(jobs[0]).step_seconds for jobs in seeds)
                scores = [[self.winner(job).score for job in jobs[1:]] for jobs in seeds]
                means, tasks = list(map(fmean, scores)), (f"{fmean(task):.1f}" for task in zip(*scores, strict=True))
                spread = f" ± {stdev(means):.1f}" if len(means) > 1 else ""
                line(name, len(seeds), f"{seconds:.0f}", *tasks, f"{fmean(means):.1f}{spread}")

        return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--corpus", "--data", "--home"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("parts", nargs="+", choices=("mlm", "ablation", "rtd"))
    args = parser.parse_args()
    study = Study(args)
    for part in args.parts:
        table = getattr(study, part)()
        os.environ["OMP_NUM_THREADS"] = "1"  # a pretraining on each core
        sb(args.home, "run")
        table()


if __name__ == "__main__":
    main()
