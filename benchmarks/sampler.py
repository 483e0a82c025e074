"""Simulates ten-trial searches with each lag and number of start-up trials, on surfaces fitted to the recorded ones.

python benchmarks/sampler.py
"""

from types import SimpleNamespace

import numpy as np
from record_searches import SPACES, recorded

from sb.scheduler.search import lag, sampler

REPEATS = 60
# (Outcomes that TPE needs, lag). The first is the search of one trial at a time, and the last is purely random.
SETTINGS = [(4, 1), (4, 2), (4, 4), (2, 4), (2, 1), (6, 1), (10, 1)]


def effort(params: dict) -> float:
    """How far a trial moves the weights, on a log scale. A score is about a parabola in it."""
    return np.log(params["lr"] * params["layer_decay"] ** 3 * params["epochs"] / params["batch_size"])


def search(trials: list[dict], space: str, seed: int, behind: int) -> tuple[float, float]:
    """The best score, and the mean of the last five trials, each less the surface's top."""
    efforts, scores = np.array([(effort(trial["params"]), trial["curve"][-1]) for trial in trials]).T
    surface, rng = np.polynomial.Polynomial.fit(efforts, scores, 2), np.random.default_rng(seed)
    spec = SimpleNamespace(space=SPACES[space].space, first_params=trials[0]["params"], seed=seed, sign=1, lag=behind)
    found = []
    for number in range(10):
        params = sampler.next_params(spec, found, [])
        score = surface(np.clip(effort(params), *surface.domain)) + rng.normal(0, np.std(scores - surface(efforts)))
        found.append(SimpleNamespace(number=number, state="done", score=score, params=params))
    gaps = np.array([trial.score for trial in found]) - surface.linspace()[1].max()
    return gaps.max(), gaps[5:].mean()


def main() -> None:
    print("Points against the surface's top, and against the first row on the same seeds, with its standard error.")
    print("| Start-up trials | Lag | Best | Change | Last five | Change |\n|---|---|---|---|---|---|")
    cases, first = (
        [(trials, name.split(":")[1], seed) for name, trials in recorded().items() for seed in range(REPEATS)],
        None,
    )
    for lag.STARTUP_TRIALS, behind in SETTINGS:
        results = np.array([search(*case, behind) for case in cases])
        first = results if first is None else first
        cells = [
            f"{gaps.mean():+.2f} | {change.mean():+.2f} ± {change.std() / len(change) ** 0.5:.2f}"
            for gaps, change in zip(results.T, (results - first).T, strict=True)
        ]
        print(f"| {lag.STARTUP_TRIALS} | {behind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
