"""Rows of the database, as the rest of `sb` sees them."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from sb.search_spaces.facts import Facts
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import TICKS
from sb.search_spaces.specs import FinetuneSpec, Spec, spec_from_json

WAITING = "waiting"  # the phase in the progress of a trial that has given up its worker


def _decoded(row: dict[str, Any], *keys: str) -> dict[str, Any]:
    return row | {key: json.loads(row[key]) for key in keys if row[key] is not None}


@dataclass(frozen=True)
class Job:
    """Its JSON is decoded on first use, since a listing of thousands of jobs needs almost none of it."""

    id: int
    kind: str
    model: str
    task: str | None
    spec_json: str
    trials: int
    priority: int
    place: int  # orders the jobs of one priority
    needs: int | None
    repeats: int | None  # the search whose winner it runs again on fresh seeds
    state: str
    facts_json: str
    error: str | None
    threads: int | None  # of each trial; chosen when it first starts
    device: str | None  # on which it first started, and so timed its budget
    not_before: float  # seconds since the epoch; until then it waits for the cause in `error` to pass

    @cached_property
    def spec(self) -> Spec:
        return spec_from_json(self.kind, self.spec_json)

    @cached_property
    def facts(self) -> Facts:
        return Facts.from_data(json.loads(self.facts_json))

    @property
    def sign(self) -> int:
        return FinetuneSpec.sign if self.kind == FinetuneSpec.kind else self.spec.sign

    @property
    def title(self) -> str:
        if self.task is None:
            return f"pretraining {self.model}"
        return f"{self.model} on {self.task}{' (seed repeats)' if self.repeats else ''}"


@dataclass(frozen=True)
class Trial:
    job: int
    number: int
    state: str
    params: dict[str, Value]
    seed: int
    score: float | None  # a pruned trial's is its last
    metrics: dict[str, float]
    error: str | None  # while it is `running`, a failure that pruning may yet make void
    seconds: float
    step_seconds: float  # the part of `seconds` that training steps took
    progress: dict[str, Any] | None

    @classmethod
    def of(cls, row: dict[str, Any]) -> Self:
        return cls(**_decoded(row, "params", "metrics", "progress"))


@dataclass(frozen=True)
class Standing:
    """A trial that has not ended, and how much of what it has reported is settled."""

    trial: Trial
    settled: int  # the last tick that has a verdict
    provisional: list[tuple[int, float | None]]  # the ticks and scores after it, which wait for earlier trials

    @property
    def has_work(self) -> bool:
        """Otherwise it has run to its end or failed, and only waits for a verdict."""
        return self.trial.error is None and all(tick < TICKS for tick, _ in self.provisional)


@dataclass(frozen=True)
class Event:
    id: int
    at: str
    job: int
    trial: int | None
    kind: (
        str  # the new state of the job or the trial, or `attempt`, `notice`, `crash`, `postponed`, `moved`, `extended`
    )
    detail: dict[str, Any]

    @classmethod
    def of(cls, row: dict[str, Any]) -> Self:
        return cls(**_decoded(row, "detail"))
