"""Two leaderboard rows, task by task: which differences are more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import predictions_file
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import TEST
from sb.store.database import Store
from sb.store.queue.summaries import tallies
from sb.store.records import Job, Trial
from sb.store.results.bootstrap import Array, Estimate, Runs, difference, mean_of, resample
from sb.store.results.leaderboard import OTHER_WINNER, UNFINISHED, Row, repeat_notes


@dataclass(frozen=True)
class Difference:
    a: float
    b: float
    difference: float
    low: float  # of the 95% interval
    high: float
    seeds: tuple[int, int] | None  # the fewest on any task; None where best trials stand in for seed repeats
    verdict: str  # `a`, `b` or `unclear`; or `unproven`, for a lead with no seed repeats behind it
    split: str  # `dev` or `test`; `mixed` for an average of both

    @classmethod
    def of(cls, a: float, b: float, estimate: Estimate, seeds: tuple[int, int] | None, split: str) -> Difference:
        low, high = estimate.interval
        verdict = "unclear" if low <= 0 <= high else "unproven" if seeds is None else "a" if low > 0 else "b"
        return cls(a, b, estimate.value, low, high, seeds, verdict, split)


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    suite: str
    tasks: dict[str, Difference]
    avg: Difference  # of those tasks
    notes: list[str]
    pretrainings: tuple[int, int] = (1, 1)  # with several on both sides, they are the seeds


def shared_tasks(store: Store, a: Row, b: Row) -> list[str]:
    """Those that both have scored, on the same examples and by the same metric."""
    return [
        task
        for task in a.jobs
        if a.suite.key == b.suite.key
        and a.metrics[task] == b.metrics.get(task)
        and _scored_on(store.job(a.jobs[task])) == _scored_on(store.job(b.jobs[task]))
    ]


def _scored_on(job: Job) -> tuple[str | None, str | None]:
    return job.facts.data, job.facts.examples or job.facts.data


def compare_rows(
    store: Store, a: Sequence[Row], b: Sequence[Row], split: str | None = None, with_repeats: bool = True
) -> Comparison:
    """Each side is one row, or one for each pretraining seed of a recipe.

    With no `split`, a task is compared on its test set if every row has a score on the same one.
    """
    rows, tasks, resampled, estimates, notes = [*a, *b], {}, [], [], []
    shared = set.intersection(*(set(shared_tasks(store, a[0], row)) for row in rows))
    for task in filter(shared.__contains__, a[0].suite.titles):
        tests = {row.test_data.get(task) for row in rows}
        has_test = None not in tests and len(tests) == 1
        if split == "test" and not has_test:
            continue
        on = split or ("test" if has_test else "dev")
        # Like with like: a best trial is never set against a mean of seeds.
        repeated = with_repeats and all(task in row.repeats for row in rows)
        runs = [_runs(store, row, task, repeated, on) for row in rows]
        notes += [f"{task}, {'AB'[n >= len(a)]}: {note}" for n, run in enumerate(runs) for note in run.notes]
        if not all(np.array_equal(runs[0].labels, run.labels) for run in runs):
            raise InputError(f"A and B were scored on different {on} sets of {task}. Queue both again.")
        sides = runs[: len(a)], runs[len(a) :]
        first, second = (np.concatenate([run.predictions for run in side]) for side in sides)
        found = resample(a[0].metrics[task], runs[0].labels, first, second)
        # The finetunings of one pretraining share its luck, so where there are several pretrainings each counts once.
        sizes = [
            [len(run.predictions) for run in side] if len(side) > 1 else [1] * len(side[0].predictions)
            for side in sides
        ]
        found = found.grouped([*sizes[0], *sizes[1]], len(sizes[0]))
        seeds = (len(sizes[0]), len(sizes[1])) if min(map(len, sizes)) > 1 else None
        resampled.append(found)
        estimates.append(difference(found))
        mean_a, mean_b = (fmean(run.score for run in side) for side in sides)
        tasks[task] = Difference.of(mean_a, mean_b, estimates[-1], seeds, on)
    if not tasks:
        raise InputError(f"{a[0].model} and {b[0].model} have no task that both were scored on, with the same data.")
    if left_out := [task for task in a[0].suite.titles if task not in tasks]:
        notes.append(f"not in the average, for want of two scores on the same data: {', '.join(left_out)}")
    counts, splits = [item.seeds for item in tasks.values() if item.seeds], {item.split for item in tasks.values()}
    seeds = (min(n for n, _ in counts), min(n for _, n in counts)) if len(counts) == len(tasks) else None
    if len(rows) > 2 and len({(len(found.scores), found.firsts) for found in resampled}) == 1:
        # A lucky pretraining is lucky on every task, so the tasks are not independent.
        estimate = difference(Runs(np.mean([found.scores for found in resampled], axis=0), resampled[0].firsts))
    else:
        estimate = mean_of(estimates)
    mean_a, mean_b = fmean(item.a for item in tasks.values()), fmean(item.b for item in tasks.values())
    avg = Difference.of(mean_a, mean_b, estimate, seeds, splits.pop() if len(splits) == 1 else "mixed")
    return Comparison(a[0].model, b[0].model, a[0].suite.name, tasks, avg, list(dict.fromkeys(notes)), (len(a), len(b)))


@dataclass(frozen=True)
class _RowRuns:
    predictions: Array  # [trials, examples]
    labels: Array
    score: float  # their mean
    notes: list[str]


def _runs(store: Store, row: Row, task: str, repeated: bool, split: str) -> _RowRuns:
    job = store.job((row.repeats if repeated else row.jobs)[task])
    trials = store.trials(job.id, "done") if repeated else list(filter(None, [store.winner(job)]))
    if repeated:
        notes = repeat_notes(job, tallies(store, job.id)[job.id]) + [OTHER_WINNER] * (job.repeats != row.jobs[task])
    else:
        notes = [UNFINISHED] * (job.state != "done")
    if split == "test":
        score = fmean(metrics[job.spec.metric] for metrics in store.test_metrics(job.id).values())
    else:
        score = fmean(trial.score or 0 for trial in trials)
    return _RowRuns(*_predictions(store, job, trials, split), score, notes)


def _predictions(store: Store, job: Job, trials: list[Trial], split: str) -> tuple[Array, Array]:
    found, prefix = [], TEST * (split == "test")
    for trial in trials:
        path = predictions_file(store.workspace.job(job.id), trial.seed)
        try:
            with np.load(path) as arrays:
                found.append(arrays[f"{prefix}predictions"])
                labels = arrays[f"{prefix}labels"]
        except Exception as error:  # zip, zlib and NumPy each have errors of their own
            raise InputError(f"Cannot read the {split} predictions of job {job.id} from {path}: {error}") from error
    if len(set(map(len, found))) > 1:
        raise InputError(f"The trials of job {job.id} were scored on different {split} sets. Queue it again.")
    if isinstance(job.spec, FinetuneSpec) and job.spec.metric == "f1" and job.spec.task.positive == 0:
        return 1 - np.stack(found), 1 - labels  # the bootstrap's F1 is of class 1
    return np.stack(found), labels
