"""Queues a job unless the workspace has it already."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.footnotes.errata import errata
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Spec
from sb.store.database import Store
from sb.store.lineage import settled
from sb.store.queue.edits import extend, raise_priority
from sb.store.records import Job
from sb.store.states import OPEN


@dataclass(frozen=True)
class Duplicate(Job):
    """The job that stood in for a new one."""

    added_trials: int
    priority_was_raised: bool


def add_once(store: Store, spec: Spec, trials: int, priority: int, facts: Facts) -> Job:
    return find_duplicate(store, spec, trials, facts, priority) or add_new(store, spec, trials, priority, facts)


def add_new(store: Store, spec: Spec, trials: int, priority: int, facts: Facts) -> Job:
    """A folder's weights are noted at once, so that the run refuses others that were saved over them meanwhile."""
    job = store.add_job(spec, trials, priority)
    store.record_facts(job.id, Facts(weights=facts.weights))
    return store.job(job.id)


def find_duplicate(
    store: Store, spec: Spec, trials: int, facts: Facts, priority: int | None = None
) -> Duplicate | None:
    """Call it in the transaction that would add the job. `facts` are the fingerprints that its files have now.

    One with fewer trials is extended, since a new job would only repeat them, and one of a lower `priority` is raised
    to it. A pretraining with no name matches one of any name. A job that failed, was cancelled or has errata matches
    nothing.
    """
    wanted, task = _settled(store, spec), spec.task.name if isinstance(spec, FinetuneSpec) else None
    candidates = [job for job in store.jobs(*OPEN, "done") if (job.task, job.needs) == (task, spec.needs)]
    for job in sorted(candidates, key=lambda job: -job.trials):
        found = _settled(store, job.spec)
        if isinstance(found, PretrainSpec) and not spec.name:
            found = replace(found, name="")
        if isinstance(found, FinetuneSpec) and errata(found):
            continue
        if found == wanted and not job.facts.contradicted_by(facts):
            more = max(0, trials - job.trials)
            with suppress(InputError):  # its winner may be in use
                job = extend(store, job.id, more) if more else job
                raised = priority is not None and raise_priority(store, job, priority)
                job = store.job(job.id)
                values = {item.name: getattr(job, item.name) for item in fields(job)}
                return Duplicate(**values, added_trials=more, priority_was_raised=raised)
    return None


def _settled(store: Store, spec: Spec) -> Spec:
    if isinstance(spec, FinetuneSpec):
        return replace(spec, model=settled(store, spec.model))
    start, teacher = (weights and settled(store, weights) for weights in (spec.start, spec.teacher))
    return replace(spec, start=start, teacher=teacher)
