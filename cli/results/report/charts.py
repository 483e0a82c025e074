"""The report's figures, drawn by Matplotlib as SVG."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from sb.search_spaces.footnotes.protocol import show
from sb.search_spaces.spaces import SCORED_TICKS, TICKS, Choice
from sb.store.records import Job, Trial
from sb.store.results.curves import Point, expected_best
from sb.store.results.leaderboard import Row

_BLUE, _GREY, _ORANGE, _GREEN = "#0072b2", "#9aa3ad", "#d55e00", "#009e73"
_COLOURS = (_BLUE, _ORANGE, _GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
_MARKS = {"done": ("o", _BLUE), "pruned": ("x", _GREY), "winner": ("*", _ORANGE)}
_MANY = 300  # above this many trials, marks become pixels, so that the page stays small
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in any script that the browser has
    "svg.hashsalt": "sb",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # or Matplotlib measures every tick label to place the title
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@contextmanager
def style() -> Iterator[None]:
    """Draw inside this. The user's own Matplotlib settings, such as TeX for text, do not apply."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _panels(count: int, height: float = 2.3, has_legend: bool = False) -> tuple[Figure, list[Axes]]:
    """Margins are fixed where they can be, since fitting them takes longer than the drawing."""
    columns = min(count, 6)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(12, height * rows), layout="constrained" if has_legend else None)
    if not has_legend:
        margins = {"top": 1 - 0.28 / (height * rows), "bottom": 0.48 / (height * rows), "hspace": 0.5}
        figure.subplots_adjust(left=0.055, right=0.99, wspace=0.05 * columns, **margins)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]


def _log_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    decades = math.log10(high / low)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3) if decades < 0.7 else (1, 3) if decades < 1.5 else (1,)))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.3g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def compute_chart(rows: Sequence[Row], labels: Sequence[str]) -> str:
    """Of rows of one suite. The first panel is the mean of the tasks that all of them have."""
    titles = rows[0].suite.titles
    panels = [(title, [task]) for task, title in titles.items() if any(task in row.scores for row in rows)]
    if len(shared := [task for task in titles if all(task in row.scores for row in rows)]) > 1:
        panels.insert(0, ("AVG" if len(shared) == len(titles) else f"Mean of {len(shared)} shared tasks", shared))
    figure, all_axes = _panels(len(panels), 2.1, has_legend=True)
    handles: list[Any] = [None] * len(rows)
    for axes, (title, tasks) in zip(all_axes, panels, strict=True):
        for index, (row, colour, marker) in enumerate(zip(rows, cycle(_COLOURS), cycle("os^Dv"))):
            if row.scores.keys() >= set(tasks):
                hours = (row.pretraining_hours or 0) + sum(row.finetuning_hours[task] for task in tasks)
                score = fmean(row.scores[task] for task in tasks)
                handles[index] = axes.scatter(hours, score, color=colour, marker=marker)
        axes.margins(y=0.15)
        axes.set(title=title, xlabel="device-hours", xlim=(0, 1.1 * axes.dataLim.x1 or 1))
        axes.xaxis.set_major_locator(MaxNLocator(4))
    figure.set_figheight(figure.get_figheight() + 0.18 * (len(rows) // 4))
    labels = [label if len(label) < 60 else f"{label[:28]}…{label[-28:]}" for label in labels]
    figure.legend(handles, labels, loc="outside upper left", ncols=4)
    return _svg(figure)


def pretraining_chart(
    trials: Sequence[Trial],
    losses: Mapping[int, Sequence[tuple[int, float]]],
    curves: Mapping[int, list[Point]],
    probes: Mapping[str, list[tuple[float, float]]],
    loss: str,
) -> str:
    """`losses` has each trial's (step, training loss), and `probes` each task's (device-hours, score).

    `loss` is the name of the held-out one.
    """
    figure, (train, held_out, *probed) = _panels(2 + len(probes), 2.1)
    for trial, colour in zip(trials, cycle(_COLOURS)):
        measured = [(p.step, p.metrics[loss]) for p in curves[trial.number] if loss in p.metrics]
        for axes, points, form in ((train, losses[trial.number], "-"), (held_out, measured, ".-")):
            steps, values = [step for step, _ in points], [value for _, value in points]
            axes.plot(steps, values, form, color=_GREY if trial.state == "pruned" else colour)
    for axes, title in ((train, "Training loss"), (held_out, f"Held-out {'MLM ' * (loss == 'mlm_loss')}loss")):
        axes.set(title=title, xlabel="step", xlim=(0, 1.04 * train.dataLim.x1 + 1))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if unigram := [
        p.metrics["unigram_loss"] for curve in curves.values() for p in curve if "unigram_loss" in p.metrics
    ]:
        held_out.axhline(unigram[0], color=_GREY, linestyle="--", label="token frequencies alone")
        held_out.legend()
    for axes, (title, scores) in zip(probed, probes.items(), strict=True):
        axes.plot(*zip(*sorted(scores), strict=True), "o-", color=_GREEN)
        axes.set(title=f"Probe: {title}", xlabel="device-hours of pretraining")
        axes.set_xlim(0, 1.05 * axes.dataLim.x1 or 1)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    return _svg(figure)


def search_chart(job: Job, trials: Sequence[Trial], curves: Mapping[int, list[Point]], repeats: Sequence[float]) -> str:
    """Of a search with a finished trial: its curves, the score against each setting, and the expected best."""
    finished = sorted((t for t in trials if t.state == "done"), key=lambda t: -job.spec.sign * (t.score or 0))
    kinds = {"pruned": [t for t in trials if t.state == "pruned"], "done": finished[1:], "winner": finished[:1]}
    figure, (progress, *settings, outlook) = _panels(2 + len(job.spec.space))

    def mark(axes: Axes, place: Callable[[Trial], float]) -> None:
        for kind, members in kinds.items():
            (marker, colour), size = _MARKS[kind], 110 if kind == "winner" else 22
            xs, ys = list(map(place, members)), [trial.score or 0 for trial in members]
            axes.scatter(xs, ys, size, colour, marker=marker, zorder=3, gid=kind, rasterized=len(members) > _MANY)

    lines: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for number, curve in curves.items():
        lines[number] = [(100 * point.tick / TICKS, point.score) for point in curve if point.score is not None]
    for kind, members in kinds.items():
        drawn = [lines[trial.number] for trial in members if lines[trial.number]]
        progress.add_collection(LineCollection(drawn, colors=_MARKS[kind][1], lw=1, rasterized=len(drawn) > _MANY))
    mark(progress, lambda trial: lines[trial.number][-1][0] if lines[trial.number] else 100)
    shares = [100 * tick / TICKS for tick in SCORED_TICKS]
    progress.set(title="Trials", xlabel="% of the schedule", ylabel=job.spec.metric, xticks=shares, xlim=(0, 108))

    for axes, (key, dimension) in zip(settings, job.spec.space.items(), strict=True):
        if isinstance(dimension, Choice):
            values = sorted(dimension.values, key=lambda value: value if isinstance(value, int | float) else 0)
            mark(axes, lambda trial: values.index(trial.params[key]))  # noqa: B023  # called at once
            axes.set_xticks(range(len(values)), list(map(show, values)))
            axes.set_xlim(-0.5, len(values) - 0.5)
        else:
            mark(axes, lambda trial: float(trial.params[key] or 0))  # noqa: B023
            if dimension.log:
                axes.set_xlim(dimension.low / 1.15, dimension.high * 1.15)
                _log_axis(axes)
        axes.set(title=key, ylim=progress.get_ylim())

    ended, scores = sum(trial.state != "running" for trial in trials), [trial.score or 0 for trial in finished]
    counts = sorted({round(ended ** (index / 40)) for index in range(41)} | set(range(1, min(ended, 20) + 1)))
    outlook.plot(counts, [expected_best(scores, ended, count) for count in counts], ".-", color=_BLUE)
    outlook.set(title="Expected best", xlabel="trials", xlim=(0, ended + 1))
    outlook.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for score in repeats:
        outlook.axhline(score, color=_GREEN, lw=0.8, alpha=0.7, gid="repeat")
    return _svg(figure)
