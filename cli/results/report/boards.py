"""For each set of scores that were measured alike: its verdict, its tables and its differences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sb.cli.results.report.plot import Axis
from sb.cli.results.report.verdict import Verdict, against_first, contenders, contested_tasks, named, verdict
from sb.cli.results.sheets import Sheet, name_of, sheets
from sb.store.database import Store
from sb.store.results.comparison import Difference
from sb.store.results.leaderboard import Row
from sb.store.results.selection import narrowed
from sb.store.results.study_rows import with_differences
from sb.store.results.tables import Table

MAX_ROWS = 100  # of one table
_BEST, _MEAN, _MEDIAN = "best trials", "means over seeds", "medians over seeds"


class Gaps(NamedTuple):
    """Differences to draw on one scale."""

    caption: str
    heading: str
    lines: list[tuple[str, Difference]]
    notes: Sequence[str] = ()

    @property
    def scale(self) -> Axis:
        return Axis.linear([0, *(end for _, gap in self.lines for end in (gap.low, gap.high))])


@dataclass(frozen=True)
class Board:
    title: str
    rows: list[tuple[str, Row]]  # the local ones by their best trials, with their names, the leader first
    verdict: Verdict
    against_first: str  # of a study
    sheets: list[Sheet]  # those that the verdict goes by
    folded: dict[str, list[Sheet]]
    gaps: list[Gaps]
    has_paper: bool
    unranked: int  # rows that lack a score on a task of the verdict
    hidden: int  # rows beyond MAX_ROWS


def board(store: Store, table: Table, means: Sequence[Row], medians: Sequence[Row]) -> Board:
    """Of a table in which a local row has a score. `means` and `medians` are all the report's rows of seed repeats."""
    local, is_study = [row for row in table.rows if row.source == "local"], table.rows[0].is_variant
    tasks = contested_tasks(local)
    ranking, by_seeds = contenders(local, tasks), contenders(_twins(local, means), tasks)
    # A best trial is partly luck, so seeds decide. But a mean is never ranked against a best.
    if goes_by_seeds := len(by_seeds) == len(ranking):
        ranking = _twins(by_seeds, ranking)
    found = verdict(store, by_seeds if goes_by_seeds else ranking, tasks)

    others = [row for row in reversed(local) if row.scores and not row.scores.keys() >= set(tasks)]
    rows = [*ranking, *others][:MAX_ROWS]
    best = local[:MAX_ROWS] if is_study else rows + [row for row in table.rows if row.source == "paper"]
    by_stat = {_BEST: best, _MEAN: _twins(best, means), _MEDIAN: _twins(best, medians)}
    shown = by_stat.pop(stat := _MEAN if goes_by_seeds else _BEST)
    variants = _variant_gaps(store, shown) if is_study and len(shown) > 2 else []  # of two, the verdict says it
    first = name_of(shown[0])
    return Board(
        table.title,
        named(rows),
        found,
        against_first(first, variants) if variants else "",
        _sheets(shown, stat),
        {stat.capitalize(): folded for stat, members in by_stat.items() if (folded := _sheets(members, stat))},
        [Gaps(f"Each variant against {first}", "Variant", variants)] * bool(variants) + _by_task(found, rows[0]),
        len(local) < len(table.rows),
        len(local) - len(ranking),
        max(0, len(local) - MAX_ROWS),
    )


def _twins(rows: Sequence[Row], among: Sequence[Row]) -> list[Row]:
    """The same rows under another statistic, where they have it."""

    def key(row: Row) -> object:
        return row.model if row.is_variant else frozenset(row.repeats.values())

    twins = {key(row): row for row in among}
    return [twins[key(row)] for row in rows if key(row) in twins]


def _sheets(rows: Sequence[Row], stat: str) -> list[Sheet]:
    """Without the tasks that none of the user's rows has. The caption names the statistic, as the notes are folded."""
    scored = {task for row in rows if row.source == "local" for task in row.scores}
    if not scored:
        return []
    tasks = [task for task in rows[0].suite.titles if task in scored]
    part = f", {len(tasks)} of {count} tasks" if len(tasks) < (count := len(rows[0].suite.titles)) else ""
    found = sheets([narrowed(row, tasks) for row in rows] if part else list(rows), False)
    return [replace(sheet, caption=f"{sheet.caption}{part}: {stat}") for sheet in found]


def _variant_gaps(store: Store, rows: list[Row]) -> list[tuple[str, Difference]]:
    """On test data where they have some."""
    gaps = [(row, row.differences.get("test") or row.differences.get("dev")) for row in with_differences(store, rows)]
    return [(name_of(row), gap) for row, gap in gaps if gap]


def _by_task(found: Verdict, row: Row) -> list[Gaps]:
    if (pair := found.comparison) is None or len(pair.tasks) == 1:
        return []
    lines = [(row.suite.titles[task], gap) for task, gap in pair.tasks.items()]
    notes = [f"A is {pair.a}, and B is {pair.b}.", *pair.notes] if pair.notes else []
    return [Gaps(f"{pair.a} against {pair.b}", "Task", [*lines, ("Average", pair.avg)], notes)]
