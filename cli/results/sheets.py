"""Leaderboard rows laid out as tables of plain text, before any format's markup."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sb.cli.output import number
from sb.search_spaces.footnotes.protocol import show
from sb.search_spaces.notation.paths import public_name
from sb.store.results.leaderboard import Row
from sb.store.results.tables import Table, tables

if TYPE_CHECKING:
    from sb.store.results.comparison import Difference

DIFFERENCE_HEADINGS = ("Diff.", "95% interval")


@dataclass(frozen=True)
class Sheet:
    caption: str
    headings: list[str]
    left: int  # the first columns hold names, and the rest numbers
    lines: list[list[str]] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # each line's footnote, or nothing
    notes: list[str] = field(default_factory=list)  # numbered from 1
    has_twin: bool = False  # another table has the same headings, so only the caption tells them apart
    bold: set[tuple[int, int]] = field(default_factory=set)  # the line and the column of each column's best scores
    remark: str = ""  # the rest of the caption: what holds for all of the user's rows
    marked: int = 0  # the column that the footnotes' marks are set in


def name_of(row: Row) -> str:
    if row.is_variant:
        return row.model.removeprefix(f"{row.suite.name}/")
    return row.model if row.weights and row.weights.job else public_name(row.model)


def stem_of(row: Row) -> str:
    """A variant's name without the values of its grid, for a table that has them as columns."""
    return re.split(r",[\w.]+=", name_of(row))[0]


def departures_of(row: Row) -> list[str]:
    """Without the row's own name, so that rows can share them."""
    own = f"{public_name(row.weights.name)} was " if row.weights and not row.is_variant else ""
    return [note.removeprefix(own) for note in row.departures]


def metric_notes(row: Row) -> list[str]:
    listed = ", ".join(f"{task} {metric}" for task, metric in row.metrics.items())
    return [f"metrics: {listed}"] if listed and not row.suite.is_glue else []


def shared_notes(notes: list[list[str]]) -> list[str]:
    return [note for note in notes[0] if all(note in others for others in notes[1:])] if notes else []


def millions(parameters: int | None) -> str:
    return "-" if parameters is None else f"{parameters / 1e6:.3g}M"


def hours(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 4):.2g}" if value < 1 else f"{value:.1f}"


def option(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(option, value))
    return "-" if value is None else public_name(value) if isinstance(value, str) else show(value)


def on_split(row: Row, split: str) -> tuple[dict[str, float], float | None, dict[str, dict[str, float]]]:
    """The scores, their average and their spread."""
    return (row.scores, row.avg, row.spread) if split == "dev" else (row.test_scores, row.test_avg, row.test_spread)


def splits_of(rows: list[Row]) -> list[str]:
    return ["dev", *["test"] * any(row.test_scores for row in rows)]


def interval(gap: Difference) -> str:
    return f"{gap.low:+.2f} to {gap.high:+.2f}"


def difference_cells(row: Row, split: str) -> list[str]:
    if (found := row.differences.get(split)) is None:
        return ["", ""]
    return [f"{found.difference:+.2f}", f"[{found.low:+.2f}, {found.high:+.2f}]"]


def difference_remark(rows: list[Row], split: str) -> str:
    found = [row.differences[split] for row in rows if split in row.differences]
    if not found:
        return ""
    noise = "pretraining seeds" if all(len(row.members) > 1 for row in rows) else "finetuning seeds"
    covered = (
        f"both the examples and the {noise}" if all(item.seeds for item in found) else "the examples, but not seeds"
    )
    means = ", between means" * (rows[0].stat == "median")
    return f"Diff. is from the first row{means}. Its interval covers the noise of {covered}."


def ranked(rows: list[Row], split: str = "dev") -> list[tuple[int | None, Row]]:
    """By average. Only a row with every score has a rank, and rows that print the same average share one."""
    printed = [
        round(avg, 2) if avg is not None and scores else None for scores, avg, _ in (on_split(r, split) for r in rows)
    ]
    averages = sorted(average for average in printed if average is not None)
    found = [
        (None if average is None else 1 + len(averages) - bisect_right(averages, average), row)
        for average, row in zip(printed, rows, strict=True)
    ]
    return sorted(found, key=lambda item: item[0] or len(rows) + 1)


def sheets(rows: list[Row], details: bool) -> list[Sheet]:
    """Each leaderboard, on the dev sets and on any test sets; and with `details` the tables of an appendix."""
    found = []
    for table in tables(rows):
        found += [_sheet(table, split) for split in splits_of(table.rows)]
        local = [(name_of(row), row) for _, row in ranked(table.rows) if row.source == "local"]
        found += appendix(local) if details else []
    return found


def _sheet(table: Table, split: str) -> Sheet:
    suite, is_study = table.suite, table.rows[0].is_variant
    members = [row for row in table.rows if split == "dev" or row.source == "local"]
    order = [(None, row) for row in members] if is_study else ranked(members, split)
    local, keys = [row for _, row in order if row.source == "local"], list(members[0].options)
    shared = shared_notes([_notes(row) for row in local if row.scores])
    names = ["Variant", *keys] if is_study else ["Rank", "Model"]
    columns: list[str | None] = [*suite.titles, *[None] * (len(suite.titles) > 1 or not is_study)]  # None: the average
    has_differences = any(split in row.differences for row in local)
    sheet = Sheet(
        f"{split.capitalize()} scores {'of the study' if is_study else 'on'} {table.title}",
        [*names, *(suite.titles[task] if task else "AVG" for task in columns), *DIFFERENCE_HEADINGS * has_differences],
        len(names),
        has_twin=table.title != suite.title or len(splits_of(table.rows)) > 1,
        remark=" ".join(filter(None, [_sentence(shared, len(local) < len(members)), difference_remark(local, split)])),
        marked=0 if is_study else 1,
    )
    marks, values = dict[str, int](), []
    for rank, row in order:
        scores, avg, spread = on_split(row, split)
        note = _sentence([note for note in _notes(row) if note not in shared])
        sheet.marks.append(str(marks.setdefault(note, len(marks) + 1)) if note else "")
        values.append([scores.get(task) if task else avg for task in columns])
        cells = [
            number(value) + (f" ± {spread[task]['sd']:.2f}" if task in spread else "")
            for task, value in zip(columns, values[-1], strict=True)
        ]
        first = (
            [stem_of(row), *(option(row.options[key]) for key in keys)]
            if is_study
            else [str(rank or "-"), name_of(row)]
        )
        sheet.lines.append([*first, *cells, *difference_cells(row, split) * has_differences])
    sheet.notes.extend(marks)
    for column, found in enumerate(zip(*values, strict=True), sheet.left):
        if len(printed := {line: round(value, 2) for line, value in enumerate(found) if value is not None}) > 1:
            best = max(printed.values())
            sheet.bold.update((line, column) for line, value in printed.items() if value == best)
    return sheet


def _notes(row: Row) -> list[str]:
    if row.source == "paper":
        return [f"from the Small-Bench NLP paper: {'the best of 5 to 10 runs' if row.stat == 'best' else 'a median'}"]
    if not row.scores:
        return row.departures
    counts = [
        found["started" if row.stat == "best" else "done"] for task, found in row.trials.items() if task in row.scores
    ] or [1]
    runs = str(counts[0]) if len(set(counts)) == 1 else f"{min(counts)} to {max(counts)}"
    if row.stat == "best":
        stat = "one run on each task" if runs == "1" else f"the trial of {runs} that is best on the dev set"
    else:
        stat = f"{row.stat}{' ± standard deviation' * (len(row.members) < 2)} of {runs} finetuning seeds"
    spread = ["± is the standard deviation over pretraining seeds"] * (len(row.members) > 1)
    return [stat, *spread, *departures_of(row), *metric_notes(row)]


def _sentence(notes: list[str], beside_paper: bool = False) -> str:
    text = f"{'rows that are not from the paper: ' * beside_paper}{'; '.join(notes)}."
    is_word = text.split()[0] in ("rows", "the", "one", "from", "mean", "median", "no", "pretrained")  # and not a name
    return "" if not notes else text[0].upper() + text[1:] if is_word else text


def appendix(rows: list[tuple[str, Row]]) -> list[Sheet]:
    """The costs and the winning settings of local rows, each under the name that it is given."""
    keys = list(dict.fromkeys(key for _, row in rows for found in row.hyperparameters.values() for key in found))
    costs = Sheet(
        "Size, and cost in device-hours",
        ["Model", "Parameters", "Pretraining", "Finetuning", "Tokens seen", "Passes"],
        1,
    )
    counted = "Seeds" if any(row.stat != "best" for _, row in rows) else "Trials"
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
