"""Which jobs a command means: those that it numbers, or a study's."""

from collections.abc import Sequence
from typing import NamedTuple

from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.records import Job
from sb.store.studies import study_jobs, study_names


class Selection(NamedTuple):
    jobs: list[Job]
    shared: list[Job]  # of the study, but left out because another study has them too


def to_change(store: Store, numbers: Sequence[int], study: str | None) -> Selection:
    if bool(numbers) == (study is not None):
        raise InputError(f"Give job numbers or --study{', not both' * bool(numbers)}. `sb queue list` shows the jobs.")
    with store.transaction(write=False):
        if study is None:
            return Selection([store.job(number) for number in dict.fromkeys(numbers)], [])
        jobs = study_jobs(store, study)
        theirs = {job.id for name in study_names(store) if name != study for job in study_jobs(store, name)}
    return Selection([job for job in jobs if job.id not in theirs], [job for job in jobs if job.id in theirs])
