"""What the driver and the worker send each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb.search_spaces.facts import Facts
from sb.trainers.messages import Assignment, Attempt, Notice, Report


@dataclass(frozen=True)
class Order:
    job: int
    trial: int
    assignment: Assignment
    stop_file: Path  # appears when the trial should save its state and leave
    log: Path  # receives the worker's error output

    @property
    def key(self) -> tuple[int, int]:
        return self.job, self.trial


@dataclass(frozen=True)
class Failure:
    text: str
    whole_job: bool = False  # other trials would fail in the same way
    spoils_worker: bool = False  # an unforeseen error, such as CUDA's, can break all that the process does later
    passing: bool = False  # its cause is outside the job, and waiting mends it


def disk_full(job: int) -> Failure:
    return Failure(f"The disk is full. Free some (`sb gc` may), and `sb queue retry {job}` goes on.", whole_job=True)


@dataclass(frozen=True)
class OutOfMemory:
    """A shared device is full, or not even one sequence fitted. That may be another process's doing."""


@dataclass(frozen=True)
class Stopped:
    """The trial has saved its state, as it was asked to."""


News = Attempt | Facts | Report | Notice | Failure | OutOfMemory | Stopped | None  # None when there is only progress


@dataclass(frozen=True)
class Update:
    message: News
    progress: dict[str, Any] | None
    seconds: float  # of work since the last update
    pid: int | None = None
    step_seconds: float = 0  # the part of `seconds` that training steps took
