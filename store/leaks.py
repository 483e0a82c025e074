"""Whether a search would be scored on rows that its model has learned from, by way of other searches."""

from dataclasses import replace

from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import FinetuneSpec, Spec
from sb.search_spaces.tasks import Task
from sb.store.database import Store
from sb.store.lineage import ancestors


def leak(store: Store, spec: Spec, facts: Facts) -> str | None:
    """What is wrong, if anything. It is asked at queueing, and again at the start, since files can change between."""
    if not isinstance(spec, FinetuneSpec):
        return None
    for job in ancestors(store, spec):
        if not isinstance(earlier := job.spec, FinetuneSpec) or job.id == spec.repeats:
            continue
        is_namesake, shares_files = job.task == spec.task.name, spec.data is not None and earlier.data == spec.data
        if (is_namesake or shares_files) and (earlier.task.folds or spec.task.folds):  # folds pool train and dev
            return f"Job {job.id} trains on rows of {job.task} that this search would be scored on, given --folds."
        is_same = job.facts.data == facts.data if job.facts.data and facts.data else earlier.data == spec.data
        if is_namesake and not (is_same and _as_read(earlier.task) == _as_read(spec.task)):
            return (
                f"This search learns from job {job.id}, which has other examples of {job.task} "
                "and so may have trained on this dev set."
            )
    return None


def _as_read(task: Task) -> Task:
    """Without what has no bearing on which rows are trained on."""
    return replace(task, title="", metrics=(), positive=1, has_test=False)
