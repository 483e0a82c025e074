"""Which row of a table is best, and whether that is more than noise, in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from sb.cli.output import number
from sb.cli.results.sheets import interval, name_of
from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.results.comparison import Comparison, Difference, compare_rows
from sb.store.results.leaderboard import Row

_SPLITS = {"dev": "on dev data", "test": "on test data", "mixed": "on test data where there is some"}
_STANDINGS = {"a": "better", "b": "worse", "unclear": "too close to call", "unproven": "unproven without seeds"}
_NAMED = 3  # a longer list is counted


class Verdict(NamedTuple):
    claim: str
    evidence: str
    comparison: Comparison | None = None  # of the best with the runner-up, under the names that the claim uses

    @property
    def is_sure(self) -> bool:
        return self.comparison is not None and self.comparison.avg.verdict == "a"


def named(rows: Sequence[Row]) -> list[tuple[str, Row]]:
    """Rows of one model are told apart by a search in each, as `sb compare` does it."""
    counts = Counter(map(name_of, rows))
    return [(name_of(row) + f" (job {min(row.jobs.values())})" * (counts[name_of(row)] > 1), row) for row in rows]


def contested_tasks(rows: Sequence[Row]) -> list[str]:
    """The most tasks that two rows share; failing that, the most that one has."""
    sets = [frozenset(row.scores) for row in rows]
    kinds = dict.fromkeys(sets)
    shared = [a & b for a, b in combinations(kinds, 2)] + [tasks for tasks in kinds if sets.count(tasks) > 1]
    most = max(list(filter(None, shared)) or sets, key=len)
    return [task for task in rows[0].suite.titles if task in most]


def contenders(rows: Sequence[Row], tasks: Sequence[str]) -> list[Row]:
    """Those with a score on all `tasks`, the best first. By dev scores, since nothing is chosen by a test score."""
    complete = [row for row in rows if row.scores.keys() >= set(tasks)]
    return sorted(complete, key=lambda row: -fmean(row.scores[task] for task in tasks))


def verdict(store: Store, ranking: Sequence[Row], tasks: Sequence[str]) -> Verdict:
    best, score = ranking[0], _score(ranking[0], tasks)
    if len(ranking) == 1:
        return Verdict(
            f"{name_of(best)} {score}.", f"No other model has a score on the same data. {_noise(best, tasks)}"
        )
    (a, _), (b, second) = named(ranking[:2])
    try:
        found = compare_rows(store, best.members or [best], second.members or [second])
    except InputError as error:
        reason = str(error).replace(f"{store.workspace.root}/", "")  # the page is for sending to others
        return Verdict(f"{a} scores highest, but its lead over {b} cannot be tested.", f"It {score}. {reason}")
    gap, where = found.avg, _SPLITS[found.avg.split]
    subject = "It" if gap.low > 0 else a
    if gap.verdict == "a":
        claim = f"{a} is best, and its lead is more than noise."
    elif gap.verdict == "unclear":
        claim = f"No clear winner: these runs do not tell {a} from {b}."
    elif gap.difference > 0:
        claim = f"{a} scores highest, but without seed repeats its lead may be luck."
    else:
        elsewhere = "over fresh seeds" if gap.split == "dev" else where
        claim = f"{a} has the highest dev score, but {b} is ahead {elsewhere}."
    size = f"{abs(gap.difference):.2f} points {'behind' if gap.difference < 0 else 'ahead of'}"
    evidence = f"{subject} {score}. It is {size} {b} {where} (95% interval {interval(gap)}), {_basis(found)}."
    return Verdict(claim, evidence, replace(found, a=a, b=b))


def against_first(first: str, gaps: Sequence[tuple[str, Difference]]) -> str:
    """How a study's variants stand to the first."""
    parts = []
    for key, standing in _STANDINGS.items():
        if names := [name for name, gap in gaps if gap.verdict == key]:
            parts.append(f"{_listed(names, 'variants')} {'are' if names[1:] else 'is'} {standing}")
    return f"Against the first variant, {first}: {'; '.join(parts)}."


def _score(row: Row, tasks: Sequence[str]) -> str:
    titles = [row.suite.titles[task] for task in tasks]
    words = f"{'averages' if tasks[1:] else 'scores'} {number(fmean(row.scores[task] for task in tasks))} on the dev "
    words += f"set{'s' * (len(tasks) > 1)} of {_listed(titles, 'tasks')}"
    if row.test_scores.keys() >= set(tasks):
        words += f", and {number(fmean(row.test_scores[task] for task in tasks))} on test"
    return words


def _listed(names: Sequence[str], plural: str) -> str:
    if len(names) > _NAMED:
        return f"{len(names)} {plural}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _noise(row: Row, tasks: Sequence[str]) -> str:
    if not row.spread.keys() >= set(tasks):
        return "Without seed repeats there is no telling how much of this score is luck."
    low, high = (number(pick(row.spread[task]["sd"] for task in tasks)) for pick in (min, max))
    return f"Its standard deviation over seeds is {low if low == high else f'{low} to {high}, by task'}."


def _basis(found: Comparison) -> str:
    if found.avg.seeds is None:
        return "going by best trials, so the interval leaves out the noise of seeds"
    a, b = found.avg.seeds
    seeds = f"{'pretraining' if min(found.pretrainings) > 1 else 'finetuning'} seeds"
    return f"over {a} {seeds} of each" if a == b else f"over {a} and {b} {seeds}"
