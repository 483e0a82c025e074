"""Reads what each figure needs from the store, and gives it its words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sb.cli.output import duration, number
from sb.cli.results.report import charts
from sb.cli.results.report.plot import XY, Panel
from sb.search_spaces.footnotes.protocol import show_all
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.specs import PretrainSpec
from sb.store.database import Store
from sb.store.records import Job
from sb.store.results.curves import reports
from sb.store.results.leaderboard import Row


class Figure(NamedTuple):
    title: str
    gist: str  # seen while it is folded
    text: str
    panels: list[Panel]
    legend: Sequence[str] = ()


def compute_figure(title: str, rows: Sequence[tuple[str, Row]]) -> Figure:
    legend = [name + " (finetuning only)" * (row.pretraining_hours is None) for name, row in rows]
    text = "Best dev scores, against the time of the pretraining here and of the searches behind them."
    return Figure(title, "", text, charts.compute_panels([row for _, row in rows]), legend)


def pretraining_figures(store: Store, jobs: Sequence[Job], rows: Sequence[Row]) -> Iterator[Figure]:
    for job in jobs:
        trials, curves = store.trials(job.id), reports(store, job.id)
        # Reports come at eighths, which can be half a day apart. The progress has a loss for each hundredth.
        losses = {trial.number: store.losses(trial) for trial in trials}
        for trial, curve in curves.items():
            means = [(point.step, point.metrics["train_loss"]) for point in curve if "train_loss" in point.metrics]
            losses[trial] = max(means, losses[trial], key=len)
        if any(losses.values()) and isinstance(spec := job.spec, PretrainSpec):
            time = duration(sum(trial.seconds for trial in trials))
            gist = f"a schedule of {spec.steps(job.facts):,} steps; {time} on the device"
            panels = charts.pretraining_panels(trials, losses, curves, _probes(store, job, rows), spec.loss)
            text = f"Job {job.id}, {job.state}."
            if any("baseline" in layer.style for panel in panels for layer in panel.layers):
                text += " The dashed line is the loss of guessing by token frequencies alone."
            yield Figure(job.model, gist, text, panels)


def _probes(store: Store, job: Job, rows: Sequence[Row]) -> dict[str, list[XY]]:
    """By task, (device-hours, score) of the job's milestones. A line joins only scores that were measured alike."""
    lines: dict[tuple[str, str], list[tuple[Row, float]]] = defaultdict(list)
    for row in rows:
        for task, score in row.scores.items() if row.weights and row.weights.job == job.id else ():
            search = store.job(row.jobs[task])
            how = f"{search.facts.data} {row.metrics[task]} {search.spec.settings} {search.trials}"
            how += " after another task" * (search.needs != job.id)
            lines[row.suite.titles[task], how].append((row, score))
    return {  # the longest line of a task comes last, and stays
        title: [(row.pretraining_hours or 0, score) for row, score in line]
        for (title, _), line in sorted(lines.items(), key=lambda item: len(item[1]))
        if any(row.weights and row.weights.milestone for row, _ in line)
    }


def search_figures(store: Store, searches: Sequence[Job], repeats: Mapping[int, Job]) -> Iterator[Figure]:
    """`repeats` has the seed repeats of each search that has some."""
    for job in searches:
        trials, winner = store.trials(job.id), store.winner(job)
        assert winner
        again = [trial.score or 0 for trial in store.trials(repeats[job.id].id, "done")] if job.id in repeats else []
        counts = ", ".join(f"{count:,} {state}" for state, count in sorted(Counter(t.state for t in trials).items()))
        text = f"Job {job.id}." + f" The winner has {show_all(winner.params)}." * bool(winner.params)
        if again:
            text += f" On fresh seeds its settings score from {number(min(again))} to {number(max(again))}."
        if len(trials) > charts.MAX_TRIALS:
            text += " The winner is drawn with an even sample of the other trials. The expected best counts them all."
        title = f"{public_name(job.model)} on {job.task}" if job.task else job.title
        gist = f"best {job.spec.metric} {number(winner.score)}; {counts}"
        yield Figure(title, gist, text, charts.search_panels(job, trials, reports(store, job.id), again))
