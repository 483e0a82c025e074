"""Deletes jobs for good. The rows go first, in one transaction, so a kill leaves only folders that nothing names."""

from collections.abc import Collection

from sb.search_spaces.errors import InputError
from sb.store.database import Store
from sb.store.garbage import remove_orphans
from sb.store.records import Job


def removable(store: Store, numbers: Collection[int]) -> list[Job]:
    """These jobs, if no other reads their results."""
    with store.transaction(write=False):
        jobs = [store.job(number) for number in sorted(set(numbers))]
        going, dependents = {job.id for job in jobs}, []
        for other in store.jobs():  # a job is always later than those that it reads
            if other.id not in going and other.spec.parents & going:
                going.add(other.id)
                dependents.append(other)
    if dependents:
        first, more = dependents[0], len(dependents) - 1
        others = f" and {more} more depend" if more else " depends"
        raise InputError(
            f"Job {first.id} ({first.title}){others} on what would go, so nothing was removed. To remove them too:\n"
            f"  sb queue remove {' '.join(map(str, sorted(going)))}"
        )
    return jobs


def remove(store: Store, numbers: Collection[int], study: str | None = None) -> list[Job]:
    """A `study` is forgotten with them. A worker that has one of the jobs drops it at its next update."""
    with store.transaction():
        jobs = removable(store, numbers)
        # Numbers are never used twice: a run that has seen an event looks only for higher ones.
        sql = "update control set last_job = max(last_job, (select coalesce(max(id), 0) from jobs)), last_event = ?"
        store.db.execute(sql, [store.last_event()])
        for job in reversed(jobs):
            for table in ("losses", "reports", "trials", "events"):
                store.db.execute(f"delete from {table} where job = ?", [job.id])
            store.db.execute("delete from jobs where id = ?", [job.id])
        store.db.execute(
            "delete from variants where study = ? or (study, name) not in (select study, variant from variant_jobs)",
            [study],
        )
    remove_orphans(store)
    return jobs
