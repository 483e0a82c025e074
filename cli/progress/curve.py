"""A curve in plain characters, which any terminal, locale and pipe can show."""

from collections.abc import Sequence

_WIDTH, _HEIGHT = 64, 10


def curve(points: Sequence[tuple[int, float]]) -> str:
    """`points` are (step, value), in the order of their steps."""
    import numpy as np

    steps, values = zip(*points, strict=True)
    columns = np.interp(np.linspace(steps[0], steps[-1], _WIDTH), steps, values)
    low, high = columns.min(), columns.max()
    levels = np.rint((columns - low) / ((high - low) or 1) * (_HEIGHT - 1))
    labels = {0: f"{low:.4g}", _HEIGHT - 1: f"{high:.4g}"}
    rows = [
        f"{labels.get(row, ''):>9} |{''.join('*' if level == row else ' ' for level in levels)}".rstrip()
        for row in reversed(range(_HEIGHT))
    ]
    first = f"step {steps[0]:,}"
    return "\n".join([*rows, f"{'':>9} +{'-' * _WIDTH}", f"{'':>11}{first}{steps[-1]:>{_WIDTH - len(first)},}"])
