"""Replays pruning policies over the recorded searches, in their own order and in others.

python benchmarks/pruning.py
"""

import numpy as np
from record_searches import recorded

from sb.scheduler.search.pruning import Pruner
from sb.search_spaces.spaces import TICKS

ORDERS = 200
POLICIES = [{4: 4}, {2: 2, 4: 2}, {1: 2, 2: 2, 4: 2}, {1: 2, 4: 2}, {1: 2, 4: 4}, {1: 4, 4: 4}]


def replay(trials: list[dict], policy: dict[int, int]) -> tuple[float, float]:
    """The share of the epochs saved, and the points lost."""
    pruner, spent, finished = Pruner(1, (), policy), 0.0, []
    for number, trial in enumerate(trials):
        ticks = enumerate(trial["curve"], 1)
        end = next((tick for tick, score in ticks if pruner.stops(number, tick, score)), TICKS)
        spent += trial["params"]["epochs"] * end / TICKS
        finished += [trial["curve"][-1]] * (end == TICKS)
    lost = max(trial["curve"][-1] for trial in trials) - max(finished)
    return 1 - spent / sum(trial["params"]["epochs"] for trial in trials), lost


def orders(trials: list[dict]) -> list[list[dict]]:
    """The first trial is always the recipe's."""
    rng = np.random.default_rng(0)
    return [[trials[0], *rng.permutation(trials[1:])] for _ in range(ORDERS)]


def main() -> None:
    searches = recorded()
    print("Share of the epochs saved, and points lost.")
    print("| Rungs (tick: factor) | As recorded | In any order |", " | ".join(searches), "|")
    for policy in POLICIES:
        each = [np.mean([replay(order, policy) for order in orders(trials)], axis=0) for trials in searches.values()]
        rows = np.mean([replay(trials, policy) for trials in searches.values()], axis=0), np.mean(each, axis=0), *each
        print(f"| {policy} |", " | ".join(f"{saved:.0%}, {lost:.2f}" for saved, lost in rows), "|")


if __name__ == "__main__":
    main()
