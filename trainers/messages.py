"""What a trial is given, and what it says while it runs. Plain data: the driver reads it without torch."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsFloat

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.settings import Value
from sb.search_spaces.specs import FinetuneSpec, Spec, Weights


@dataclass(frozen=True, kw_only=True)
class Assignment:
    spec: Spec
    params: dict[str, Value]
    seed: int
    facts: Facts  # what earlier attempts of the job found out
    reported: int  # the last tick that is already stored
    best: float | None  # the best score of the job's earlier trials so far: weights are kept only if they beat it
    start: Path | None  # weights from another job
    job_folder: Path
    checkpoint: Path
    weights: Path  # receives the final model
    milestones: Path  # receives a folder for each milestone, named by its step
    cache: Path
    checkpoint_seconds: float
    threads: int | None = None  # None leaves torch's own number
    alone: bool = True  # no other worker shares the device's memory
    teacher: tuple[FinetuneSpec, Path] | None = (
        None  # the search that a finetuning is taught by, and its winner's folder
    )

    @property
    def verdicts(self) -> Path:
        """Those on CUDA graphs and compiled code."""
        return self.cache / "verdicts"

    @property
    def tokenizer(self) -> Path:
        """A pretraining keeps a copy, so that a resume days later needs neither the Hub nor the original."""
        return self.job_folder / "tokenizer"

    def wins(self, score: float) -> bool:
        return self.best is None or self.spec.sign * (score - self.best) > 0

    def folder(self, weights: Weights) -> Path:
        """The files of the weights that the job starts from."""
        from sb.trainers.hub import model_folder  # here, since commands that never download read this module

        if self.start and not self.start.exists():
            raise InputError(
                f"{weights.name} does not exist: its job ended before that step, or its files were removed."
            )
        return self.start or model_folder(weights)


@dataclass(frozen=True)
class Progress:
    """Sent after each small piece of work. A trial can be interrupted at any of these."""

    phase: str
    done: int
    total: int
    loss: SupportsFloat | None = None  # left on the device, since most are never shown
    seconds: float = 0  # that the host spent on this training step


@dataclass(frozen=True)
class Attempt:
    """Training is about to begin, or to go on, at `step`."""

    step: int
    environment: dict[str, Any]


@dataclass(frozen=True)
class Report:
    tick: int
    step: int
    score: float | None  # None at a tick with no evaluation
    metrics: dict[str, float]


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, though the trial goes on."""

    text: str


Message = Progress | Facts | Attempt | Report | Notice
type Working[T] = Generator[Progress, None, T]
TRAINING, TOKENIZING, SHRINKING = "training", "tokenizing", "shrinking the teacher"
COMPILING = "compiling"  # a phase that is silent for minutes, and starts with nothing unsaved


def finish[T](working: Working[T]) -> T:
    """The result, for a caller that shows no progress."""
    try:
        while True:
            next(working)
    except StopIteration as end:
        result: T = end.value
        return result


class Interrupted(Exception):
    """Thrown into a trial to make it save its state and end."""


class Diverged(Exception):
    """This trial's numbers are no longer finite. Other settings may do well."""
