"""How often the intervals of `sb compare` hold the true difference, in simulations where that is known.

python benchmarks/intervals.py --repeats 500
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from sb.store.results.bootstrap import Estimate, difference, mean_of, resample

SKILLS = (0.75, 0.65)  # of the two models: about 74% and 71% correct
MODEL_NOISE, RUN_NOISE = 0.4, 0.4  # on each example, beside a difficulty of 1 that all runs share


class Case(NamedTuple):
    metric: str
    examples: int
    seeds: int
    seed_noise: float  # in skill; 0.1 moves accuracy by about three points
    tasks: int = 1


CASES = (
    Case("accuracy", 277, 5, 0.0),
    Case("accuracy", 277, 5, 0.1),
    Case("accuracy", 277, 3, 0.1),
    Case("accuracy", 277, 2, 0.1),
    Case("accuracy", 2000, 5, 0.1),
    Case("accuracy", 2000, 3, 0.1),
    Case("accuracy", 2000, 2, 0.1),
    Case("matthews", 1043, 5, 0.05),
    Case("spearman", 500, 5, 0.05),
    Case("accuracy", 277, 3, 0.1, tasks=4),
    Case("accuracy", 2000, 1, 0.1),  # best trials with no repeats, where sb gives no verdict
)


def truth(case: Case, skill: float) -> float:
    """The mean score over all seeds and all examples."""
    noise = np.sqrt(1 + MODEL_NOISE**2 + RUN_NOISE**2)
    skills = skill + case.seed_noise * norm.ppf((np.arange(2000) + 0.5) / 2000)
    if case.metric == "spearman":
        return 100 * float(np.mean(6 / np.pi * np.arcsin(skills / np.hypot(skills, noise) / 2)))
    accuracy = float(np.mean(norm.cdf(skills / noise)))
    return 100 * (accuracy if case.metric == "accuracy" else 2 * accuracy - 1)


def simulate(case: Case, rng: np.random.Generator, draws: int) -> Estimate:
    is_regression, count = case.metric == "spearman", case.examples
    labels = rng.normal(size=count) if is_regression else rng.integers(2, size=count)
    difficulty, runs = rng.normal(size=count), []
    for skill in SKILLS:
        skills = skill + case.seed_noise * rng.normal(size=(case.seeds, 1))
        noise = difficulty + MODEL_NOISE * rng.normal(size=count) + RUN_NOISE * rng.normal(size=(case.seeds, count))
        runs.append(skills * labels + noise if is_regression else np.where(skills + noise > 0, labels, 1 - labels))
    return difference(resample(case.metric, labels, *runs, draws=draws))


def coverage(case: Case, repeats: int, draws: int = 200) -> tuple[float, float]:
    """The share of intervals that hold the truth, and their mean half-width."""
    rng, wanted = np.random.default_rng(0), truth(case, SKILLS[0]) - truth(case, SKILLS[1])
    estimates = (mean_of([simulate(case, rng, draws) for _ in range(case.tasks)]) for _ in range(repeats))
    low, high = np.array([estimate.interval for estimate in estimates]).T
    return float(np.mean((low <= wanted) & (wanted <= high))), float(np.mean(high - low) / 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    repeats = parser.parse_args().repeats
    print(
        "| Metric | Dev examples | Seeds | Seed noise | Tasks | Coverage | Half-width |\n|---|---|---|---|---|---|---|"
    )
    for case in CASES:
        share, width = coverage(case, repeats)
        print(f"| {' | '.join(map(str, case))} | {share:.1%} | {width:.1f} |", flush=True)
