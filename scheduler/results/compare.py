"""Which leaderboard rows `sb compare A B` means."""

from dataclasses import replace

from sb.scheduler.naming.references import BY_NUMBER
from sb.scheduler.results.lookup import chosen_variants, rows_of, variant_row
from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.lineage import settled
from sb.store.results.comparison import Comparison, compare_rows, shared_tasks
from sb.store.results.leaderboard import Row, local_rows
from sb.store.results.study_rows import study_rows


def compare(store: Store, a: str | None, b: str | None, study: str | None = None) -> list[Comparison]:
    """One for each suite in which both models have scores on the same data; or for each variant, with the first."""
    if (a is None) != (b is None) or (a is None and study is None):
        raise InputError("Name two models, as in `sb compare A B`, or give --study.")
    with store.transaction(write=False):
        if a is None or b is None:
            base, *others = study_rows(store, str(study))
            if not others:
                raise InputError(f"The study {study} has only one variant.")
            scored = [other for other in others if other.members] or others
            notes = [f"{other.model} has no score yet" for other in others if other not in scored]
            found = [_of_variants(store, other, base) for other in scored]
            found[-1].notes.extend(notes)
            return found
        named = chosen_variants(study_rows(store, study), [a, b]) if study else [variant_row(store, n) for n in (a, b)]
        if (
            len(variants := [row for row in named if row]) == 2
            and variants[0].suite.name == variants[1].suite.name
            and a != b
        ):
            return [_of_variants(store, *variants)]
        if study:
            raise InputError(f"{a} and {b} are the same variant.")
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


def _of_variants(store: Store, a: Row, b: Row) -> Comparison:
    for row in (a, b):
        if not row.members:
            raise InputError(f"{row.model} has no finished finetuning yet.")
    return replace(compare_rows(store, a.members, b.members), a=a.model, b=b.model)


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
