"""Where winners fail, cut down to what a page can hold."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sb.scheduler.results.evaluation import stored_errors
from sb.store.database import Store
from sb.store.results.leaderboard import Row
from sb.trainers.kinds.examples.analysis import Confusions

MAX_CLASSES, MAX_MATRIX, MAX_CONFUSIONS, MAX_MISTAKES = 20, 12, 15, 5
_LONGEST_TEXT = 400  # characters


class Cell(NamedTuple):
    size: int
    share: float  # of its true class


@dataclass(frozen=True)
class Failures:
    model: str
    task: str
    job: int
    found: dict[str, Any]  # as `analyse` gives it

    @property
    def classes(self) -> list[dict[str, Any]]:
        """All of them, the commonest first; or of too many, those of the lowest F1."""
        classes: list[dict[str, Any]] = self.found["classes"]
        if len(classes) <= MAX_CLASSES:
            return classes
        return heapq.nsmallest(MAX_CLASSES, classes, key=lambda item: item["f1"])

    @property
    def matrix(self) -> dict[str, list[Cell]]:
        """By true class. Empty where it would be too large to read."""
        confusions, matrix = Confusions(self.found), {}
        for true in confusions.names if len(confusions.names) <= MAX_MATRIX else ():
            line = confusions.line(true)
            matrix[true] = [Cell(count, count / (sum(line) or 1)) for count in line]
        return matrix

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        return Confusions(self.found).commonest(MAX_CONFUSIONS)

    @property
    def mistakes(self) -> list[dict[str, Any]]:
        return list(self.found["mistakes"][:MAX_MISTAKES])


def clipped(text: object) -> str:
    """By characters, since not every script has spaces to break at."""
    return whole if len(whole := str(text)) <= _LONGEST_TEXT else f"{whole[:_LONGEST_TEXT]}…"


def failures_of(store: Store, rows: Sequence[tuple[str, Row]]) -> Iterator[Failures]:
    """Of each winner that stored its errors. Those of a row with several pretraining seeds are of the first."""
    for name, row in rows:
        for task, job in row.jobs.items():
            if found := stored_errors(store, store.job(job)):
                yield Failures(name, row.suite.titles[task], job, found)
