"""Leaderboard rows: one set of pretrained weights under one protocol."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from statistics import fmean, median, stdev
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sb.search_spaces.facts import Facts
from sb.search_spaces.footnotes.errata import errata
from sb.search_spaces.footnotes.paper import FEWEST_TRIALS, MOST_TRIALS, PAPER_ROWS
from sb.search_spaces.footnotes.protocol import finetuning_departures, other_data
from sb.search_spaces.footnotes.reading import reading_notes
from sb.search_spaces.settings import Finetuning, Value
from sb.search_spaces.specs import FinetuneSpec, Weights
from sb.search_spaces.tasks import GLUE, SUPERGLUE, Suite
from sb.store.database import Store
from sb.store.lineage import ancestors, earlier_searches, settled
from sb.store.queue.summaries import Tally, tallies
from sb.store.records import Job
from sb.store.results.provenance import pretraining_hours, pretraining_objective, pretraining_seen
from sb.store.results.training_notes import pretraining_notes, training_notes

if TYPE_CHECKING:
    from sb.store.results.comparison import Difference

Stat = Literal["best", "median", "mean"]
STATS: tuple[Stat, ...] = ("best", "median", "mean")
_DataSets = dict[
    tuple[object, str], dict[str | None, int]
]  # by suite and task, a number for each fingerprint of its examples
USUAL_SETTINGS = ("lr", "layer_decay", "batch_size", "epochs")  # shown even where `--set` has fixed them
UNFINISHED = "the search has not finished"
OTHER_WINNER = "the repeats are of one search's winner, and another search scored higher"


@dataclass(frozen=True)
class Row:
    """Each dict is by task."""

    model: str
    source: str
    stat: str
    suite: Suite
    scores: dict[str, float]
    avg: float | None
    parameters: int | None = None  # of the encoder
    departures: list[str] = field(default_factory=list)
    trials: dict[str, dict[str, int]] = field(default_factory=dict)
    spread: dict[str, dict[str, float]] = field(default_factory=dict)  # of the seeds: sd, min and max
    test_scores: dict[str, float] = field(default_factory=dict)  # of the same trials, where the test set has labels
    test_avg: float | None = None
    test_spread: dict[str, dict[str, float]] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    hyperparameters: dict[str, dict[str, Value]] = field(default_factory=dict)
    pretraining_hours: float | None = None
    tokens_seen: int | None = None  # in pretraining
    passes: float | None = None  # over its corpus
    finetuning_hours: dict[str, float] = field(default_factory=dict)
    jobs: dict[str, int] = field(default_factory=dict)  # the search behind each score
    repeats: dict[str, int] = field(default_factory=dict)  # and its seed repeats
    data: dict[str, str] = field(default_factory=dict)  # the fingerprint of the examples
    test_data: dict[str, str] = field(default_factory=dict)
    has_other_data: bool = False  # for a task of GLUE's, not the official number of rows
    weights: Weights | None = None
    is_variant: bool = False  # of a study, and only then has it these:
    options: dict[str, Any] = field(default_factory=dict)  # those in which the variants differ
    members: list[Row] = field(default_factory=list)  # a row for each of its pretraining seeds
    differences: dict[str, Difference] = field(default_factory=dict)  # from the first variant, by split

    def to_data(self) -> dict[str, Any]:
        data = vars(self) | {"suite": self.suite.name, "members": [member.model for member in self.members]}
        data["differences"] = {split: vars(found) for split, found in self.differences.items()}
        left_out = ("weights", "is_variant", *("options", "members", "differences") * (not self.is_variant))
        return {key: value for key, value in data.items() if key not in left_out}


class _Search(NamedTuple):
    job: Job
    spec: FinetuneSpec
    tally: Tally
    repeats: list[_Search]
    earlier: list[tuple[FinetuneSpec, Facts]]  # the searches on other tasks that it learns from


def paper_rows() -> list[Row]:
    return [
        Row(name, "paper", stat, GLUE, dict(zip(GLUE.titles, scores, strict=False)), avg, millions * 10**6)
        for name, stat, scores, avg, millions in PAPER_ROWS
    ]


def beside_paper(rows: list[Row]) -> list[Row]:
    return rows + paper_rows() if not rows or any(row.suite == GLUE for row in rows) else rows


def local_rows(
    store: Store, stat: Stat = "best", models: Collection[str] = (), only: Sequence[Job] | None = None
) -> list[Row]:
    """Those of `models`, by their settled names, or all. With `only`, as if the workspace had no other searches."""
    with store.transaction(write=False):
        jobs = {job.id: job for job in (_jobs_behind(store, models) if only is None else only)}
        found = tallies(store) if only is None else {job: tallies(store, job)[job] for job in jobs}
        # Row, then task, then data set. Searches that agree in all three pool their trials.
        rows: dict[object, dict[str, dict[object, list[_Search]]]] = defaultdict(lambda: defaultdict(dict))
        repeats: dict[int, list[_Search]] = defaultdict(list)
        data_sets: _DataSets = defaultdict(dict)
        earlier_than = cache(partial(_other_searches, store))
        for job in jobs.values():
            if job.task is None or job.facts.data is None or not isinstance(spec := job.spec, FinetuneSpec):
                continue
            earlier = [] if spec.repeats else earlier_than(spec.task.name, frozenset(spec.parents))
            search = _Search(job, spec, found[job.id], repeats[job.id], earlier)
            if spec.repeats:
                repeats[spec.repeats].append(search)
                continue
            # Tasks that each took the length of their own texts follow one protocol: the default.
            length = spec.settings["seq_len"]
            asked = Finetuning.seq_len if spec.reading and spec.reading.is_length_fitted else length
            cell = rows[_models(store, job), spec.suite.key, asked, *training_notes(store, spec)][spec.task.name]
            protocol = job.facts.data, job.facts.test, spec.metric, length, errata(spec)
            cell.setdefault((protocol, frozenset(facts.data for _, facts in earlier)), []).append(search)
            if spec.suite != GLUE and search.tally.highest is not None:
                known = data_sets[spec.suite.key, spec.task.name]
                known.setdefault(job.facts.data, len(known) + 1)
        result = []
        for tasks in rows.values():
            # A task that was run on several data sets opens further rows. The soundest scores go in the first.
            cells = [sorted(by_data.values(), key=_doubts) for by_data in tasks.values()]
            for index in range(max(map(len, cells))):
                result.append(_row(store, [cell[index] for cell in cells if index < len(cell)], stat, data_sets))
        return [row for row in result if row.scores and (not models or row.model in models)]


def _models(store: Store, job: Job) -> tuple[tuple[str, str | None], ...]:
    """A search's, then its teacher's, and so on. Each has its fingerprint, since files can change under one name."""
    spec = job.spec
    assert isinstance(spec, FinetuneSpec)
    own = settled(store, spec.model).name, [job, *earlier_searches(store, spec)][-1].facts.weights
    return own, *(_models(store, store.job(spec.taught_by)) if spec.taught_by else ())


def _other_searches(store: Store, task: str, parents: Collection[int]) -> list[tuple[FinetuneSpec, Facts]]:
    jobs = ancestors(store, parents)
    return [(job.spec, job.facts) for job in jobs if isinstance(job.spec, FinetuneSpec) and job.task != task]


def _jobs_behind(store: Store, models: Collection[str]) -> list[Job]:
    """With every search of a suite other than GLUE, since the data sets of all models are numbered together."""
    if not models:
        return store.jobs()
    stems = {model.partition("@")[0] for model in models}
    sql = "select id from jobs where json_extract(spec, '$.suite.name') != ?"
    in_suites = {job for (job,) in store.db.execute(sql, [GLUE.name])}
    return [job for job in store.jobs() if job.id in in_suites or job.model.partition("@")[0] in stems]


def _has_other_data(search: _Search) -> bool:
    return search.spec.task.rows not in (None, search.job.facts.rows)


def _earlier_data(search: _Search) -> list[str]:
    return [f"on {spec.task.name} before: {note}" for spec, facts in search.earlier for note in other_data(spec, facts)]


def _doubts(cell: list[_Search]) -> tuple[bool, ...]:
    return _has_other_data(cell[0]), bool(_earlier_data(cell[0])), bool(errata(cell[0].spec))


def _row(store: Store, cells: list[list[_Search]], stat: Stat, data_sets: _DataSets) -> Row:
    job, spec, *_ = cells[0][0]
    weights, is_glue = settled(store, spec.model), spec.suite == GLUE
    row = Row(weights.name, "local", stat, spec.suite, {}, None, job.facts.parameters, weights=weights)
    objective = pretraining_objective(store, weights)
    if spec.suite == SUPERGLUE:
        row.departures.append("four of SuperGLUE's tasks, not GLUE")
    elif not is_glue:
        row.departures.append(f"the {spec.suite.name} suite, not GLUE")
    if weights.job or any(cell[0].spec.task.rows for cell in cells):
        row.departures.extend(pretraining_notes(store, weights))
    row.departures.extend(training_notes(store, spec))
    tasks_of: dict[str, list[str]] = defaultdict(list)
    by_task = {cell[0].spec.task.name: cell for cell in cells}
    for task in filter(by_task.__contains__, spec.suite.titles):
        counts = _trial_counts(cell := by_task[task], weights)
        notes, in_paper = [*errata(cell[0].spec), *reading_notes(cell[0].spec)], cell[0].spec.task.in_paper
        notes += _earlier_data(cell[0])
        notes += [note for s in cell for note in finetuning_departures(s.spec, s.job.facts, objective)]
        if in_paper and not FEWEST_TRIALS <= (started := counts["started"]) <= MOST_TRIALS:
            notes.append(f"{started} trial{'s' * (started != 1)}, not {FEWEST_TRIALS} to {MOST_TRIALS}")
        known, facts = data_sets.get((spec.suite.key, task), {}), cell[0].job.facts
        if len(known) > 1 and facts.data in known:
            rows = "{:,} train and {:,} dev rows".format(*facts.rows or ())
            notes.append(f"data set {known[facts.data]} of {len(known)} under this name, with {rows}")
        if any(search.job.state != "done" for search in cell):
            notes.append(UNFINISHED)
        row.trials[task] = counts
        notes += _fill_cell(store, row, task, cell)
        for note in dict.fromkeys(notes) if task in row.trials else ():
            tasks_of[note].append(task)
    row.departures.extend(f"{', '.join(tasks)}: {note}" for note, tasks in tasks_of.items())
    row = with_averages(row)
    has_other_data = any(_has_other_data(cell[0]) for cell in cells if cell[0].spec.task.name in row.scores)
    tokens, passes = pretraining_seen(store, weights)
    row = replace(row, tokens_seen=tokens, passes=passes)
    return replace(row, pretraining_hours=pretraining_hours(store, weights), has_other_data=has_other_data)


def with_averages(row: Row) -> Row:
    """Each needs a score on every task of the suite."""
    dev, test = (
        fmean(scores.values()) if scores.keys() == row.suite.titles.keys() else None
        for scores in (row.scores, row.test_scores)
    )
    return replace(row, avg=dev, test_avg=test)


def spread_of(scores: Sequence[float]) -> dict[str, float]:
    return {"sd": stdev(scores), "min": min(scores), "max": max(scores)}


def _trial_counts(cell: list[_Search], weights: Weights) -> dict[str, int]:
    """A search that was queued again repeats its trials, seeds and all, so only its longest run counts."""
    if len(cell) > 1:
        by_length = sorted(cell, key=lambda search: search.tally.started)
        cell = list({replace(s.spec, model=weights, data=None).to_json(): s for s in by_length}.values())
    return _counts(*(search.tally for search in cell))


def _counts(*found: Tally) -> dict[str, int]:
    counts = {"started": 0, "done": 0}
    for tally in found:
        counts["started"] += tally.started
        counts["done"] += tally.counts["done"]
    return counts


def _fill_cell(store: Store, row: Row, task: str, cell: list[_Search]) -> list[str]:
    """Puts the task's score, and what lies behind it, in the row. Returns notes on its seed repeats."""
    ranked = sorted((s for s in cell if s.tally.highest is not None), key=lambda s: -(s.tally.highest or 0))
    repeated = [(s, again) for s in ranked for again in s.repeats if again.tally.counts["done"] > 1]
    is_of_seeds, centre = row.stat != "best", median if row.stat == "median" else fmean
    if is_of_seeds and not repeated:
        del row.trials[task]
    if not (repeated if is_of_seeds else ranked):
        return []
    is_tie = repeated and repeated[0][0].tally.highest == ranked[0].tally.highest
    search, notes = repeated[0][0] if is_tie else ranked[0], []
    row.scores[task] = search.tally.highest or 0.0
    seconds, tested = sum(search.tally.ended_seconds for search in cell), search.job
    if repeated:
        again = max(repeated[0][0].repeats, key=lambda again: again.tally.counts["done"])
        row.repeats[task] = again.job.id
        if is_of_seeds:
            scores = [trial.score or 0.0 for trial in store.trials(again.job.id, "done")]
            row.scores[task], row.trials[task] = centre(scores), _counts(again.tally)
            row.spread[task], tested = spread_of(scores), again.job
            notes = repeat_notes(again.job, again.tally)
            if repeated[0][0] is not search:
                notes.append(OTHER_WINNER)
            search, seconds = repeated[0][0], seconds + again.tally.ended_seconds
    if (test := search.job.facts.test) and (tests := store.test_metrics(tested.id)):
        scores = [metrics[search.spec.metric] for metrics in tests.values()]
        row.test_scores[task], row.test_data[task] = centre(scores), test
        row.test_spread.update({task: spread_of(scores)} if len(scores) > 1 else {})
    # Through the index, where `Store.winner` would read every trial.
    sql = "select params, metrics from trials where job = ? and state = 'done' and score = ? order by number limit 1"
    params, metrics = map(json.loads, store.db.execute(sql, [search.job.id, search.tally.highest]).fetchone())
    if metrics.get("constant_predictions"):
        notes.append("the winner gives every dev example the same answer")
    if search.job.facts.examples_were_mended:
        notes.append("its examples changed midway, when a new release of sb read its files otherwise")
    row.data[task] = str(search.job.facts.examples or search.job.facts.data)
    row.hyperparameters[task] = {key: search.spec.settings[key] for key in USUAL_SETTINGS} | params
    row.jobs[task], row.metrics[task], row.finetuning_hours[task] = search.job.id, search.spec.metric, seconds / 3600
    return notes


def repeat_notes(job: Job, tally: Tally) -> list[str]:
    failed = tally.counts["failed"]
    notes = [f"{failed} of {tally.started} seeds failed and are left out"] if failed else []
    return notes if job.state == "done" else [*notes, "the seed repeats have not finished"]
