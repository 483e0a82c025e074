"""Leaderboard rows laid out as tables of plain text, before any format's markup."""

from bisect import bisect_right
from dataclasses import dataclass, field

from sb.cli.output import number
from sb.search_spaces.footnotes.protocol import show
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.tasks import GLUE
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables


@dataclass(frozen=True)
class Sheet:
    caption: str
    headings: list[str]
    left: int  # the first columns hold names, and the rest numbers
    lines: list[list[str]] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # each line's footnote, set after its last name
    notes: list[str] = field(default_factory=list)  # numbered from 1
    has_twin: bool = False  # another table has the same headings, so only the caption tells them apart


def name_of(row: Row) -> str:
    return row.model if row.weights and row.weights.job else public_name(row.model)


def notes_of(row: Row) -> list[str]:
    counts = ", ".join(f"{task} {n['done']}/{n['started']}" for task, n in row.trials.items())
    notes = [f"{'seeds' if row.stat == 'median' else 'trials'} done/started: {counts}", *row.departures]
    if row.suite != GLUE:
        notes.append(f"metrics: {', '.join(f'{task} {metric}' for task, metric in row.metrics.items())}")
    return notes


def millions(parameters: int | None) -> str:
    return "-" if parameters is None else f"{parameters / 1e6:.3g}M"


def hours(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 4):.2g}" if value < 1 else f"{value:.1f}"


def ranked(rows: list[Row]) -> list[tuple[int | None, Row]]:
    """By average. Only a row with every score has a rank, and rows that print the same average share one."""
    printed = [round(row.avg, 2) if row.avg is not None and row.scores else None for row in rows]
    averages = sorted(average for average in printed if average is not None)
    found = [
        (None if average is None else 1 + len(averages) - bisect_right(averages, average), row)
        for average, row in zip(printed, rows, strict=True)
    ]
    return sorted(found, key=lambda item: item[0] or len(rows) + 1)


def sheets(rows: list[Row], details: bool) -> list[Sheet]:
    """Each leaderboard, and with `details` the tables of an appendix."""
    found = []
    for table in tables(rows):
        members, suite, is_median = table.rows, table.suite, any(row.spread for row in table.rows)
        sheet = Sheet(
            f"{'Median dev' if is_median else 'Dev'} scores on {table.title}",
            ["Rank", "Model", *suite.titles.values(), "AVG"],
            2,
            has_twin=table.title != suite.title,
        )
        marks: dict[str, int] = {}
        for rank, row in ranked(members):
            sheet.marks.append(str(marks.setdefault(_footnote(row), len(marks) + 1)))
            cells = [
                number(row.scores.get(task)) + (f" ± {row.spread[task]['sd']:.2f}" if task in row.spread else "")
                for task in suite.titles
            ]
            sheet.lines.append([str(rank or "-"), name_of(row), *cells, number(row.avg)])
        sheet.notes.extend(marks)
        local = [(name_of(row), row) for _, row in ranked(members) if row.source == "local"]
        found += [sheet, *(appendix(local) if details else [])]
    return found


def _footnote(row: Row) -> str:
    if row.source == "paper":
        return f"From the Small-Bench NLP paper: {'the best of 5 to 10 runs' if row.stat == 'best' else 'a median'}."
    stat = "Median ± standard deviation over seed repeats" if row.stat == "median" else "The best trial of each search"
    return f"{stat}; {'; '.join(notes_of(row))}."


def appendix(rows: list[tuple[str, Row]]) -> list[Sheet]:
    """The costs and the winning settings of local rows, each under the name that it is given."""
    keys = list(dict.fromkeys(key for _, row in rows for found in row.hyperparameters.values() for key in found))
    costs = Sheet(
        "Size, and cost in device-hours",
        ["Model", "Parameters", "Pretraining", "Finetuning", "Tokens seen", "Passes"],
        1,
    )
    counted = "Seeds" if any(row.stat == "median" for _, row in rows) else "Trials"
    settings = Sheet("Winning settings", ["Model", "Task", counted, *keys], 2)
    for name, row in rows:
        finetuning = sum(row.finetuning_hours.values())
        seen = (
            "-" if row.tokens_seen is None else f"{row.tokens_seen:,}",
            "-" if row.passes is None else show(row.passes),
        )
        costs.lines.append([name, millions(row.parameters), hours(row.pretraining_hours), hours(finetuning), *seen])
        for task, found in row.hyperparameters.items():
            values = [show(found[key]) if key in found else "-" for key in keys]
            settings.lines.append([name, row.suite.titles[task], str(row.trials[task]["started"]), *values])
    return [costs, settings] if rows else []
