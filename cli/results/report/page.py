"""Gathers the report's tables and figures into one page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import jinja2

from sb.cli.output import duration, number
from sb.cli.results.report import charts
from sb.cli.results.sheets import name_of, sheets
from sb.scheduler.results.lookup import jobs_of, rows_of
from sb.search_spaces.footnotes.protocol import show_all
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.specs import PretrainSpec
from sb.store.database import Store
from sb.store.queue.summaries import tallies
from sb.store.records import Job
from sb.store.results.curves import reports
from sb.store.results.leaderboard import Row, beside_paper, local_rows
from sb.store.results.tables import tables

MAX_CHARTS = 24  # of each kind, and rows in one chart: each takes a third of a second and 60 kB


class Chart(NamedTuple):
    title: str
    text: str
    svg: str


def render(store: Store, model: str | None) -> str:
    with store.transaction(write=False), charts.style():
        rows, jobs, found = rows_of(store, model), jobs_of(store, model), tallies(store)
        leaderboards = sheets(beside_paper(rows), False) + sheets(rows_of(store, model, "median"), False)
        appendix = [sheet for sheet in sheets(rows, details=True) if not sheet.marks]
        pretrainings = [job for job in jobs if job.task is None]
        searches = [job for job in jobs if job.trials > 1 and not job.repeats and found[job.id].highest is not None]
        figures = {
            "compute": list(_compute(rows[-MAX_CHARTS:])),
            "pretraining": list(_pretrainings(store, pretrainings[-MAX_CHARTS:], local_rows(store) if model else rows)),
            "searches": list(_searches(store, searches[-MAX_CHARTS:], jobs)),
        }
    is_abridged = max(len(rows), len(pretrainings), len(searches)) > MAX_CHARTS
    template = files("sb.cli.results.report").joinpath("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(
        leaderboards=leaderboards, appendix=appendix, latest=MAX_CHARTS * is_abridged, **figures
    )


def _compute(rows: list[Row]) -> Iterator[Chart]:
    for table in tables(rows):
        labels = [name_of(row) + " (finetuning only)" * (row.pretraining_hours is None) for row in table.rows]
        text = "Best scores, against the time of the pretraining here and of the searches behind them."
        yield Chart(table.title, text, charts.compute_chart(table.rows, labels))


def _pretrainings(store: Store, jobs: list[Job], rows: list[Row]) -> Iterator[Chart]:
    for job in jobs:
        trials, curves = store.trials(job.id), reports(store, job.id)
        # Reports come at eighths, which can be half a day apart. The progress has a loss for each hundredth.
        losses = {trial.number: store.losses(trial) for trial in trials}
        for trial, curve in curves.items():
            means = [(point.step, point.metrics["train_loss"]) for point in curve if "train_loss" in point.metrics]
            losses[trial] = max(means, losses[trial], key=len)
        if any(losses.values()) and isinstance(spec := job.spec, PretrainSpec):
            steps, probes = spec.steps(job.facts), _probes(store, job, rows)
            time = duration(sum(trial.seconds for trial in trials))
            text = f"Job {job.id}, {job.state}: a schedule of {steps:,} steps; {time} on the device."
            yield Chart(job.model, text, charts.pretraining_chart(trials, losses, curves, probes, spec.loss))


def _probes(store: Store, job: Job, rows: list[Row]) -> dict[str, list[tuple[float, float]]]:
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


def _searches(store: Store, searches: list[Job], jobs: list[Job]) -> Iterator[Chart]:
    repeats = {job.repeats: job for job in jobs if job.repeats}
    for job in searches:
        trials, winner = store.trials(job.id), store.winner(job)
        assert winner
        again = [trial.score or 0 for trial in store.trials(repeats[job.id].id, "done")] if job.id in repeats else []
        counts = ", ".join(f"{count} {state}" for state, count in sorted(Counter(t.state for t in trials).items()))
        text = f"Job {job.id}: {counts}. Best {number(winner.score)}" + f" with {show_all(winner.params)}" * bool(
            winner.params
        )
        title = f"{public_name(job.model)} on {job.task}" if job.task else job.title
        yield Chart(title, f"{text}.", charts.search_chart(job, trials, reports(store, job.id), again))
