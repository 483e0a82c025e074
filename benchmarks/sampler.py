"""Simulates ten-trial searches with each number of random start-up trials, on surfaces fitted to the recorded ones.

python benchmarks/sampler.py
"""

from types import SimpleNamespace

import numpy as np
from record_searches import SPACES, recorded

from sb.scheduler.search import sampler

REPEATS = 60


def effort(params: dict) -> float:
    """How far a trial moves the weights, on a log scale. A score is about a parabola in it."""
    return np.log(params["lr"] * params["layer_decay"] ** 3 * params["epochs"] / params["batch_size"])


def search(trials: list[dict], space: str, seed: int) -> tuple[float, float]:
    """The best score, and the mean of the last five trials, each less the surface's top."""
    efforts, scores = np.array([(effort(trial["params"]), trial["curve"][-1]) for trial in trials]).T
    surface, rng = np.polynomial.Polynomial.fit(efforts, scores, 2), np.random.default_rng(seed)
    spec, found = SimpleNamespace(space=SPACES[space].space, first_params=trials[0]["params"], seed=seed, sign=1), []
    for number in range(10):
        params = sampler.next_params(spec, found, [])
        score = surface(np.clip(effort(params), *surface.domain)) + rng.normal(0, np.std(scores - surface(efforts)))
        found.append(SimpleNamespace(number=number, state="done", score=score, params=params))
    gaps = np.array([trial.score for trial in found]) - surface.linspace()[1].max()
    return gaps.max(), gaps[5:].mean()


def main() -> None:
    print("| Start-up trials | Best, against the top | Last five, against the top |\n|---|---|---|")
    for sampler.STARTUP_TRIALS in (2, 4, 6, 10):
        results = [search(t, name.split(":")[1], seed) for name, t in recorded().items() for seed in range(REPEATS)]
        print(f"| {sampler.STARTUP_TRIALS} |", " | ".join(f"{gap:+.2f}" for gap in np.mean(results, axis=0)), "|")


if __name__ == "__main__":
    main()
