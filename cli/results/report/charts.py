"""What the report's figures show."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from sb.cli.results.report.plot import XY, Axis, Panel, thinned
from sb.search_spaces.footnotes.protocol import show
from sb.search_spaces.spaces import SCORED_TICKS, TICKS, Choice, Range
from sb.store.records import Job, Trial
from sb.store.results.curves import Point, expected_best
from sb.store.results.leaderboard import Row

MAX_TRIALS = 120  # drawn of one search: more would only cover each other
_MAX_CURVES = 16  # of one pretraining
_MAX_TASKS = 24
_LARGE = 270, 170
_SYMBOLS = {"pruned": "cross", "done": "dot", "winner": "diamond"}


def colour(index: int) -> str:
    """A class of the style sheet, which has eight."""
    return f"c{index % 8}"


def compute_panels(rows: Sequence[Row]) -> list[Panel]:
    """Of rows of one suite. The first panel is the mean of the tasks that all of them have."""
    titles, panels = rows[0].suite.titles, []
    groups = [(title, [task]) for task, title in titles.items() if any(task in row.scores for row in rows)]
    if len(shared := [task for task in titles if all(task in row.scores for row in rows)]) > 1:
        groups.insert(0, ("AVG" if len(shared) == len(titles) else f"Mean of {len(shared)} shared tasks", shared))
    for title, tasks in groups[:_MAX_TASKS]:
        points = {
            index: (
                (row.pretraining_hours or 0) + sum(row.finetuning_hours[task] for task in tasks),
                fmean(row.scores[task] for task in tasks),
            )
            for index, row in enumerate(rows)
            if row.scores.keys() >= set(tasks)
        }
        hours, scores = zip(*points.values(), strict=True)
        across = Axis.logarithmic(hours) if 0 < 30 * min(hours) < max(hours) else Axis.linear([0, *hours])
        panels.append(panel := Panel(title, "device-hours", across, Axis.linear(scores), *_LARGE))
        for index, point in reversed(points.items()):
            panel.badge(colour(index), point, str(index + 1))
    return panels


def pretraining_panels(
    trials: Sequence[Trial],
    losses: Mapping[int, Sequence[XY]],
    curves: Mapping[int, list[Point]],
    probes: Mapping[str, list[XY]],
    loss: str,
) -> list[Panel]:
    """`losses` has each trial's (step, training loss), and `probes` each task's (device-hours, score).

    `loss` is the name of the held-out one.
    """
    trials = sorted(trials, key=lambda trial: (trial.state != "done", trial.score or 0))[:_MAX_CURVES]
    measured = {t.number: [(p.step, p.metrics[loss]) for p in curves[t.number] if loss in p.metrics] for t in trials}
    unigram = [p.metrics["unigram_loss"] for curve in curves.values() for p in curve if "unigram_loss" in p.metrics][:1]
    steps = Axis.linear([0, *(step for t in trials for step, _ in (*losses[t.number], *measured[t.number]))], True)

    def panel(title: str, lines: Mapping[int, Sequence[XY]], *others: float) -> Panel:
        values = [value for trial in trials for _, value in lines[trial.number]]
        return Panel(title, "step", steps, Axis.linear([*values, *others]), *_LARGE)

    train = panel("Training loss", losses)
    held_out = panel(f"Held-out {'MLM ' * (loss == 'mlm_loss')}loss", measured, *unigram)
    held_out.levels("baseline", unigram)
    for index, trial in enumerate(trials):
        style = "pruned" if trial.state == "pruned" else colour(index)
        train.lines(style, [losses[trial.number]])
        held_out.lines(style, [measured[trial.number]])
        held_out.marks(style, measured[trial.number])
    return [train, held_out, *(_probe_panel(title, sorted(points)) for title, points in probes.items())]


def _probe_panel(title: str, points: list[XY]) -> Panel:
    hours, scores = zip(*points, strict=True)
    axes = Axis.linear([0, *hours]), Axis.linear(scores)
    panel = Panel(f"Probe: {title}", "device-hours of pretraining", *axes, *_LARGE)
    panel.lines("c2", [points])
    panel.marks("c2", points)
    return panel


def search_panels(
    job: Job, trials: Sequence[Trial], curves: Mapping[int, list[Point]], repeats: Sequence[float]
) -> list[Panel]:
    """Of a search with a finished trial: its curves, the score against each setting, and the expected best."""
    finished = sorted((t for t in trials if t.state == "done"), key=lambda t: -job.spec.sign * (t.score or 0))
    others = thinned([t for t in trials if t.state in ("done", "pruned") and t is not finished[0]], MAX_TRIALS - 1)
    kinds = {state: [t for t in others if t.state == state] for state in ("pruned", "done")} | {"winner": finished[:1]}
    lines: dict[int, list[XY]] = {
        trial.number: [(100 * p.tick / TICKS, p.score) for p in curves[trial.number] if p.score is not None]
        or [(100, trial.score or 0)]
        for trial in (*others, finished[0])
    }
    scores = Axis.linear(score for line in lines.values() for _, score in line)

    def marked(panel: Panel, place: Callable[[Trial], float]) -> Panel:
        for kind, members in kinds.items():
            panel.marks(kind, [(place(trial), trial.score or 0) for trial in members], _SYMBOLS[kind])
        return panel

    def setting(key: str, dimension: Range | Choice) -> Panel:
        if isinstance(dimension, Choice):
            values = sorted(dimension.values, key=lambda value: value if isinstance(value, int | float) else 0)
            panel = Panel(f"By {key}", key, Axis.named(list(map(show, values))), scores)
            return marked(panel, lambda trial: values.index(trial.params[key]))
        across = (Axis.logarithmic if dimension.log else Axis.linear)([dimension.low, dimension.high])
        return marked(Panel(f"By {key}", key, across, scores), lambda trial: float(trial.params[key] or 0))

    shares = Axis(0, 106, {(share := 100 * tick / TICKS): f"{share:g}" for tick in SCORED_TICKS})
    progress = Panel("Trials", "% of the schedule", shares, scores)
    for kind, members in kinds.items():
        progress.lines(kind, [lines[trial.number] for trial in members])
    ended = sum(trial.state != "running" for trial in trials)
    return [
        marked(progress, lambda trial: lines[trial.number][-1][0]),
        *(setting(key, dimension) for key, dimension in job.spec.space.items()),
        _outlook_panel([trial.score or 0 for trial in finished], ended, repeats),
    ]


def _outlook_panel(scores: Sequence[float], ended: int, repeats: Sequence[float]) -> Panel:
    counts = sorted({round(ended ** (index / 16)) for index in range(17)} | set(range(1, min(ended, 10) + 1)))
    points = [(count, expected_best(scores, ended, count)) for count in counts]
    heights = Axis.linear([*(score for _, score in points), *repeats])
    panel = Panel("Expected best", "trials", Axis.linear([1, ended], whole=True), heights)
    panel.levels("repeat", repeats)
    panel.lines("done", [points])
    panel.marks("done", points)
    return panel
