"""Which jobs make up each study, variant by variant."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sb.search_spaces.errors import InputError, unknown
from sb.store.database import Store
from sb.store.records import Job


class Variant(NamedTuple):
    name: str
    options: dict[str, Any]  # as its file gave them, with settings under their own keys
    jobs: list[Job]


def study_names(store: Store) -> list[str]:
    return [name for (name,) in store.db.execute("select study from variants group by study order by min(rowid)")]


def variants(store: Store, study: str) -> list[Variant]:
    """In the order of the file."""
    found = []
    with store.transaction(write=False):
        sql = "select name, options from variants where study = ? order by place"
        for name, options in store.db.execute(sql, [study]).fetchall():
            sql = "select job from variant_jobs where study = ? and variant = ? order by job"
            jobs = [store.job(job) for (job,) in store.db.execute(sql, [study, name]).fetchall()]
            found.append(Variant(name, json.loads(options), jobs))
    if not found:
        names = study_names(store)
        raise unknown("study", study, names) if names else InputError(f"This workspace has no study {study!r}.")
    return found


def study_jobs(store: Store, study: str) -> list[Job]:
    jobs = {job.id: job for variant in variants(store, study) for job in variant.jobs}
    return [jobs[number] for number in sorted(jobs)]


def studies_of(store: Store, job: Job) -> list[str]:
    sql = "select distinct study from variant_jobs where job = ? order by study"
    return [name for (name,) in store.db.execute(sql, [job.id]).fetchall()]


def record_study(store: Store, study: str, members: Sequence[Variant]) -> None:
    """In place of what it was."""
    with store.transaction():
        store.db.execute("delete from variants where study = ?", [study])
        for place, (name, options, jobs) in enumerate(members):
            store.db.execute("insert into variants values (?, ?, ?, ?)", [study, name, place, json.dumps(options)])
            for job in {job.id for job in jobs}:
                store.db.execute("insert into variant_jobs values (?, ?, ?)", [study, name, job])
