"""Which leaderboard rows `sb compare A B` means."""

from sb.scheduler.naming.references import BY_NUMBER
from sb.scheduler.results.lookup import rows_of
from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.lineage import settled
from sb.store.results.comparison import Comparison, compare_rows, shared_tasks
from sb.store.results.leaderboard import Row, local_rows


def compare(store: Store, a: str, b: str) -> list[Comparison]:
    """One for each suite in which both models have scores on the same data."""
    with store.transaction(write=False):
        first, second = _rows(store, a), _rows(store, b)
        if first == second:
            raise InputError(f"{a} and {b} are the same model. To name one of its rows, give a search in it as job:N.")
        pairs = [(x, y) for x in first for y in second if x != y and shared_tasks(store, x, y)]
        if not pairs:
            raise InputError(f"{a} and {b} have no task that both were finetuned on, with the same data and suite.")
        for x, _ in pairs:
            if len(same := [pair for pair in pairs if pair[0].suite.key == x.suite.key]) > 1:
                choices = "; ".join(" ".join(f"job:{min(row.jobs.values())}" for row in pair) for pair in same)
                raise InputError(f"Several pairs of rows could be meant. Name each row by a search in it: {choices}.")
        return [compare_rows(store, [x], [y]) for x, y in sorted(pairs, key=lambda pair: pair[0].suite.title)]


def _rows(store: Store, name: str) -> list[Row]:
    if (number := BY_NUMBER.fullmatch(name)) and (job := store.job(int(number[1]))).task:
        assert job.spec.weights
        rows_of_job = local_rows(store, models=[settled(store, job.spec.weights).name])
        rows = [row for row in rows_of_job if job.id in (*row.jobs.values(), *row.repeats.values())]
        if not rows:
            raise InputError(f"Job {job.id} is behind no score. `sb best --format json` lists each row's jobs.")
    elif not (rows := rows_of(store, name)):
        raise InputError(f"{name} has no finished finetuning yet.")
    return rows
