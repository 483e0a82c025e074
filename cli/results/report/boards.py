"""For each set of scores that were measured alike: its verdict, its tables and its differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sb.cli.results.report.plot import Axis
from sb.cli.results.report.verdict import Verdict, against_first, contenders, contested_tasks, verdict
from sb.cli.results.sheets import Sheet, name_of, sheets
from sb.store.database import Store
from sb.store.results.comparison import Difference
from sb.store.results.leaderboard import Row
from sb.store.results.tables import Table

MAX_ROWS = 100  # of one table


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
    rows: list[Row]  # the local ones by their best trials, the leader first
    verdict: Verdict
    against_first: str  # of a study
    sheets: list[Sheet]  # those that the verdict goes by
    folded: dict[str, list[Sheet]]
    gaps: list[Gaps]
    unranked: int  # rows that lack a score on a task of the verdict
    hidden: int  # rows beyond MAX_ROWS


def board(store: Store, table: Table, of_seeds: Mapping[str, Sequence[Row]], is_study: bool) -> Board:
    """`of_seeds` has all rows of the report by their `mean` and their `median`."""
    local = [row for row in table.rows if row.source == "local"]
    tasks = contested_tasks(local)
    ranking = contenders(local, tasks)
    by_seeds = contenders(_repeats_of(local, of_seeds["mean"]), tasks)
    # A best trial is partly luck, so seeds decide. But a mean is never ranked against a best.
    goes_by_seeds = len(by_seeds) == len(ranking)
    found = verdict(store, by_seeds if goes_by_seeds else ranking, tasks)
    if goes_by_seeds:
        places = {job: place for place, row in enumerate(by_seeds) for job in row.repeats.values()}
        ranking.sort(key=lambda row: min(places.get(job, len(places)) for job in row.repeats.values()))

    ranked = set(map(id, ranking))
    rows = [*ranking, *(row for row in reversed(local) if id(row) not in ranked)][:MAX_ROWS]
    best = local[:MAX_ROWS] if is_study else rows + [row for row in table.rows if row.source == "paper"]
    means, medians = (_repeats_of(best, of_seeds[stat]) for stat in ("mean", "median"))
    shown, other = (means, best) if goes_by_seeds else (best, means)
    folded = {"The best trial of each search" if goes_by_seeds else "Means over seeds": other}
    folded["Medians over seeds"] = medians
    variants = _variant_gaps(shown)
    return Board(
        table.title,
        rows,
        found,
        against_first(name_of(local[0]), variants) if len(variants) > 1 else "",
        sheets(shown, False),
        {title: sheets(members, False) for title, members in folded.items() if members},
        [Gaps(f"Each variant against {name_of(local[0])}", "Variant", variants)] * bool(variants)
        + _by_task(found, rows[0]),
        len(local) - len(ranking),
        len(local) - len(rows),
    )


def _repeats_of(rows: Sequence[Row], of_seeds: Sequence[Row]) -> list[Row]:
    """The twins of `rows` among `of_seeds`, in the same order."""
    twins = {frozenset(row.repeats.values()): row for row in of_seeds}
    return [twins[key] for row in rows if row.repeats and (key := frozenset(row.repeats.values())) in twins]


def _variant_gaps(rows: Sequence[Row]) -> list[tuple[str, Difference]]:
    """Of a study's variants, on test data where they have some."""
    return [(name_of(row), gap) for row in rows if (gap := row.differences.get("test") or row.differences.get("dev"))]


def _by_task(found: Verdict, row: Row) -> list[Gaps]:
    if (pair := found.comparison) is None or len(pair.tasks) == 1:
        return []
    lines = [(row.suite.titles[task], gap) for task, gap in pair.tasks.items()]
    notes = [f"A is {pair.a}, and B is {pair.b}.", *pair.notes] if pair.notes else []
    return [Gaps(f"{pair.a} against {pair.b}", "Task", [*lines, ("Average", pair.avg)], notes)]
