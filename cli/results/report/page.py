"""Gathers the report's parts, each within a bound, into one page."""

from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest

import jinja2

from sb.cli.output import duration, number
from sb.cli.results.report.boards import Board, board
from sb.cli.results.report.charts import colour
from sb.cli.results.report.failures import clipped, failures_of
from sb.cli.results.report.figures import compute_figure, pretraining_figures, search_figures
from sb.cli.results.sheets import appendix, interval, sheets
from sb.scheduler.results.lookup import jobs_of, rows_of
from sb.store.database import Store
from sb.store.queue.summaries import Tally, tallies
from sb.store.records import Job
from sb.store.results.leaderboard import Row, Stat, beside_paper, local_rows
from sb.store.results.study_rows import study_rows
from sb.store.results.tables import Table, tables
from sb.store.studies import study_jobs

MAX_TABLES, MAX_COMPUTE_ROWS, MAX_FAILURES, MAX_PRETRAININGS, MAX_SEARCHES = 12, 16, 32, 32, 120
_OF_SEEDS: tuple[Stat, Stat] = ("mean", "median")


def render(store: Store, model: str | None, study: str | None) -> str:
    with store.transaction(write=False):
        rows, found = _rows(store, model, study, "best"), tallies(store)
        jobs = jobs_of(store, model) if study is None else study_jobs(store, study)
        repeats = {job.repeats: job for job in jobs if job.repeats}
        means, medians = (_rows(store, model, study, stat) if repeats else [] for stat in _OF_SEEDS)
        all_tables = sorted(tables(rows if study else beside_paper(rows)), key=_weight, reverse=True)
        own = [table for table in all_tables if any(row.source == "local" and row.scores for row in table.rows)]
        boards = [board(store, table, means, medians) for table in own[:MAX_TABLES]]
        pretrainings = [job for job in jobs if job.task is None]
        searches = [job for job in jobs if job.trials > 1 and not job.repeats and found[job.id].highest is not None]
        # A model's or a study's rows leave out the probes of its milestones.
        probed = local_rows(store) if pretrainings and (model or study) else rows
        failures = list(islice(failures_of(store, _leaders_first(boards)), MAX_FAILURES + 1))
        bounds = {
            "tables": (len(own), MAX_TABLES),
            "pretrainings": (len(pretrainings), MAX_PRETRAININGS),
            "searches": (len(searches), MAX_SEARCHES),
        }
        return _template().render(
            study=study,
            boards=boards,
            paper=[] if study else [sheet for table in all_tables[len(own) :] for sheet in sheets(table.rows, False)],
            spent=_spent(jobs, found),
            compute=[compute_figure(item.title, item.rows[:MAX_COMPUTE_ROWS]) for item in boards],
            details=[appendix(item.rows) for item in boards],
            failures=failures[:MAX_FAILURES],
            has_more_failures=len(failures) > MAX_FAILURES,
            pretrainings=list(pretraining_figures(store, pretrainings[-MAX_PRETRAININGS:], probed)),
            searches=list(search_figures(store, searches[-MAX_SEARCHES:], repeats)),
            cut={name: f"{most} of {count:,} {name}" for name, (count, most) in bounds.items() if count > most},
        )


def _rows(store: Store, model: str | None, study: str | None, stat: Stat) -> list[Row]:
    """A study's come without their differences, which take seconds and are shown for one statistic alone."""
    return rows_of(store, model, stat) if study is None else study_rows(store, study, stat)


def _weight(table: Table) -> tuple[bool, int]:
    """A table that compares models comes before one that does not, and a fuller one before an emptier."""
    local = [row for row in table.rows if row.source == "local"]
    return len(local) > 1, sum(len(row.scores) for row in local)


def _leaders_first(boards: Sequence[Board]) -> list[tuple[str, Row]]:
    return [row for place in zip_longest(*(item.rows for item in boards)) for row in place if row]


def _spent(jobs: Sequence[Job], found: Mapping[int, Tally]) -> dict[str, float]:
    """Seconds on the device, of the trials that have ended."""
    spent = dict.fromkeys(("pretraining", "finetuning searches", "seed repeats"), 0.0)
    for job in jobs:
        purpose = "pretraining" if job.task is None else "seed repeats" if job.repeats else "finetuning searches"
        spent[purpose] += found[job.id].ended_seconds
    return {purpose: seconds for purpose, seconds in spent.items() if seconds}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sb.cli.results.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clipped": clipped, "colour": colour, "commas": "{:,}".format}
    environment.filters |= {"duration": duration, "interval": interval, "number": number}
    return environment.get_template("report.html")
