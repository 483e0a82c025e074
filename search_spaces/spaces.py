"""What a search may vary."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Any, cast

from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.settings import Training, Value

# A trial reports at each eighth of its own schedule, since schedules differ in length. It can be pruned at the rungs.
TICKS = 8
# From each rung's tick to its factor: one trial in so many goes on. Early scores mislead, so the first is lenient.
# benchmarks/pruning.py chose them.
RUNGS = {1: 2, 4: 4}
SCORED_TICKS = (*RUNGS, TICKS)
# Trials that differ in these are at unlike points of their work at a rung, so their search is not pruned.
PACING_KEYS = {"decay_fraction", "batch_ramp"}


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def nearest(self, value: Value) -> Value:
        return min(max(value, self.low), self.high) if isinstance(value, int | float) else self.low


@dataclass(frozen=True)
class Choice:
    values: tuple[Value, ...]

    def __contains__(self, value: Value) -> bool:
        return value in self.values

    def nearest(self, value: Value) -> Value:
        if not isinstance(value, int | float):
            return self.values[0]
        return min(self.values, key=lambda choice: abs(float(choice or 0) - value))


Space = dict[str, Range | Choice]


def space_from_data(data: Mapping[str, Mapping[str, Any]]) -> Space:
    """The inverse of `dataclasses.asdict` on each dimension."""
    return {key: Choice(tuple(item["values"])) if "values" in item else Range(**item) for key, item in data.items()}


def extremes(dimension: Range | Choice) -> tuple[Value, ...]:
    return dimension.values if isinstance(dimension, Choice) else (dimension.low, dimension.high)


def reach(space: Space, key: str, fixed: Value) -> tuple[Value, ...]:
    """The extremes of a setting over a job's trials: the space's, or `fixed` if it is not searched."""
    return extremes(space[key]) if key in space else (fixed,)


def sizes(space: Space, key: str, fixed: Value) -> list[int]:
    """The reach of a setting that is a whole number."""
    return [int(value or 0) for value in reach(space, key, fixed)]


def corners(space: Space) -> Iterator[dict[str, Value]]:
    """Each pair of keys at each of their extremes, and the only three that one rule ties together."""
    values = [(key, value) for key, dimension in space.items() for value in extremes(dimension)]
    tied = [[item for item in values if item[0] == key] for key in ("hidden", "heads", "rotary") if key in space]
    return map(dict, chain(product(values, repeat=2), product(*tied)))


def read_space(path: Path, stage: type[Training]) -> Space:
    """A TOML file in which each key is a list of choices, or a table with `low`, `high` and perhaps `log`."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if not data:
            raise InputError("it names no setting. A line looks like: lr = {low = 1e-4, high = 1e-3, log = true}")
        return {key.lower(): _dimension(key.lower(), item, stage) for key, item in data.items()}
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"Cannot use {path} as a search space (TOML): {error}") from error


def _dimension(key: str, item: object, stage: type[Training]) -> Range | Choice:
    rule = stage.rule(key)
    if not rule.searchable:
        raise InputError(f"{key} cannot vary within a search. Fix it with --set.")
    if not isinstance(item, dict):
        values = item if isinstance(item, list) else [item]
        if not values:
            raise InputError(f"{key} has no choices.")
        return Choice(tuple(dict.fromkeys(rule.read(key, value) for value in values)))
    for name in item.keys() - {"low", "high", "log"}:
        raise unknown(f"field of {key}", name, ("low", "high", "log"))
    if rule.kind not in (int, float) or key in ("hidden", "heads"):
        raise InputError(f"{key} takes a list of choices, not a range.")
    if not {"low", "high"} <= item.keys() or not isinstance(item.get("log", False), bool):
        raise InputError(f"the range of {key} needs low and high, and may have log = true.")
    low, high = (cast(float, rule.read(key, item[end])) for end in ("low", "high"))
    if low >= high or (item.get("log") and low <= 0):
        raise InputError(f"the range of {key} needs low < high, and low > 0 on a log scale.")
    return Range(low, high, item.get("log", False))
