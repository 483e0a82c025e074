"""Two leaderboard rows, task by task: which differences are more than noise."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import predictions_file
from sb.search_spaces.specs import FinetuneSpec
from sb.store.database import Store
from sb.store.queue.summaries import tallies
from sb.store.records import Job, Trial
from sb.store.results.bootstrap import Array, Estimate, difference, mean_of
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

    @classmethod
    def of(cls, a: float, b: float, estimate: Estimate, seeds: tuple[int, int] | None) -> Difference:
        low, high = estimate.interval
        verdict = "unclear" if low <= 0 <= high else "unproven" if seeds is None else "a" if low > 0 else "b"
        return cls(a, b, estimate.value, low, high, seeds, verdict)


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    suite: str
    tasks: dict[str, Difference]
    avg: Difference  # of those tasks
    notes: list[str]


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


def compare_rows(store: Store, a: Row, b: Row) -> Comparison:
    tasks, estimates, notes = {}, [], []
    for task in shared_tasks(store, a, b):
        # Like with like: a best trial is never set against a mean of seeds.
        repeated = task in a.repeats and task in b.repeats
        runs = []
        for letter, row in (("A", a), ("B", b)):
            job = store.job((row.repeats if repeated else row.jobs)[task])
            runs.append((job, store.trials(job.id, "done") if repeated else list(filter(None, [store.winner(job)]))))
            if repeated:
                found = repeat_notes(job, tallies(store, job.id)[job.id]) + [OTHER_WINNER] * (
                    job.repeats != row.jobs[task]
                )
            else:
                found = [UNFINISHED] * (job.state != "done")
            notes += [f"{task}, {letter}: {note}" for note in found]
        (first, labels), (second, other_labels) = (_predictions(store, *run) for run in runs)
        if not np.array_equal(labels, other_labels):
            raise InputError(f"A and B were scored on different dev sets of {task}. Queue both again.")
        estimates.append(difference(a.metrics[task], labels, first, second))
        mean_a, mean_b = (fmean(trial.score or 0 for trial in trials) for _, trials in runs)
        tasks[task] = Difference.of(mean_a, mean_b, estimates[-1], (len(first), len(second)) if repeated else None)
    if left_out := [task for task in a.suite.titles if task not in tasks]:
        notes.append(f"not in the average, for want of two scores on the same data: {', '.join(left_out)}")
    counts = [item.seeds for item in tasks.values() if item.seeds]
    seeds = (min(n for n, _ in counts), min(n for _, n in counts)) if len(counts) == len(tasks) else None
    means = fmean(item.a for item in tasks.values()), fmean(item.b for item in tasks.values())
    return Comparison(a.model, b.model, a.suite.name, tasks, Difference.of(*means, mean_of(estimates), seeds), notes)


def _predictions(store: Store, job: Job, trials: list[Trial]) -> tuple[Array, Array]:
    """[trials, examples], and the labels."""
    found = []
    for trial in trials:
        path = predictions_file(store.workspace.job(job.id), trial.seed)
        try:
            with np.load(path) as arrays:
                found.append(arrays["predictions"])
                labels = arrays["labels"]
        except Exception as error:  # zip, zlib and NumPy each have errors of their own
            raise InputError(f"Cannot read the dev predictions of job {job.id} from {path}: {error}") from error
    if len(set(map(len, found))) > 1:
        raise InputError(f"The trials of job {job.id} were scored on different dev sets. Queue it again.")
    if isinstance(job.spec, FinetuneSpec) and job.spec.metric == "f1" and job.spec.task.positive == 0:
        return 1 - np.stack(found), 1 - labels  # the bootstrap's F1 is of class 1
    return np.stack(found), labels
