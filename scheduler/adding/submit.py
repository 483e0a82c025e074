"""Queues what the user asked for: all of a request, or none.

Files and the Hub are read first, so that the database is locked only briefly.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sb.scheduler.adding.checks.plugins import read_plugins
from sb.scheduler.adding.duplicates import add_new, find_duplicate
from sb.scheduler.adding.pretrain_spec import pretrain_spec
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest, Request
from sb.scheduler.adding.searches import Plan, add_searches, check_leaks, plan_searches
from sb.scheduler.adding.starts import find_start
from sb.scheduler.adding.task_sources import TaskSource, glue_tasks, requested_sources, task_sources
from sb.scheduler.adding.teacher import check_teachers
from sb.scheduler.naming import references
from sb.search_spaces.facts import Facts
from sb.search_spaces.footnotes.reading import reading_notes
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec
from sb.search_spaces.tasks import Suite, Task
from sb.store.database import Store
from sb.store.records import Job

DEFAULT_EVAL_TASKS = ("sst2", "stsb")


@dataclass(frozen=True)
class Added:
    sources: Sequence[TaskSource]
    jobs: list[Job] = field(default_factory=list)
    implied: list[PretrainSpec] = field(default_factory=list)  # the pretrainings that finetunings of presets queued
    notes: list[str] = field(default_factory=list)  # on texts that are not read whole
    study: str | None = None


def submit(store: Store, request: Request, dry_run: bool = False) -> Added:
    if isinstance(request, PretrainRequest):
        return _pretrain(store, request, dry_run)
    assert isinstance(request, FinetuneRequest)
    return _finetune(store, request, requested_sources(store.workspace, request), dry_run)


def add_pretrain(store: Store, request: PretrainRequest) -> Job:
    return submit(store, request).jobs[0]


def add_finetune(
    store: Store, request: FinetuneRequest, tasks: Sequence[Task], suite: Suite | None = None
) -> list[Job]:
    """For tasks that are described already, as the demo's are."""
    return _finetune(store, request, task_sources(tasks, request.data, suite=suite)).jobs


def _pretrain(store: Store, request: PretrainRequest, dry_run: bool) -> Added:
    added = Added(probe_sources(request))
    specs = [pretrain_spec(store, request, model, added.sources) for model in dict.fromkeys(request.model)]
    with adding(store, dry_run):
        for checked in specs:
            add_pretraining(store, request, checked, added.sources, added)
    return added


def probe_sources(request: PretrainRequest) -> list[TaskSource]:
    return task_sources(glue_tasks(request.eval_tasks or DEFAULT_EVAL_TASKS), request.data) if request.eval_at else []


def add_pretraining(
    store: Store,
    request: PretrainRequest,
    checked: tuple[PretrainSpec, Facts, list[str]],
    probed: Sequence[TaskSource],
    added: Added,
) -> Job:
    """The pretraining, and then a one-trial finetuning for each `probed` task at each milestone of `eval_at`."""
    spec, facts, notes = checked
    added.jobs.append(job := _add_named(store, request, spec, facts))
    added.notes.extend(notes)
    if milestones := [f"job:{job.id}@{point}" for point in request.eval_at]:
        probes = FinetuneRequest(
            milestones, trials=1, seed=request.seed, priority=request.priority, settings=request.eval_settings
        )
        for model in dict.fromkeys(milestones):
            added.jobs.extend(add_searches(store, probes, plan_searches(store, probes, model, (), probed)))
    return job


def _add_named(store: Store, request: PretrainRequest, spec: PretrainSpec, facts: Facts) -> Job:
    if duplicate := find_duplicate(store, spec, request.trials, facts, request.priority):
        return duplicate
    stem = f"{Path(spec.start.name).name.replace('@', '-')[:80]}-continued" if spec.start else str(spec.origin)
    name = request.name or references.free_name(store, stem)
    references.check_name(store, name, None if spec.start else spec.origin)
    return add_new(store, replace(spec, name=name), request.trials, request.priority, facts)


def _finetune(store: Store, request: FinetuneRequest, sources: Sequence[TaskSource], dry_run: bool = False) -> Added:
    given, added = read_plugins(request.plugins), Added(sources)
    check_teachers(store, request.teacher, sources)
    plans = [plan_searches(store, request, model, given, sources) for model in dict.fromkeys(request.model)]
    check_leaks(store, sources, {job for plan in plans for job in plan.parents}, request.teacher)
    with adding(store, dry_run):
        for plan in plans:
            add_planned(store, request, plan, added)
    return added


def add_planned(store: Store, request: FinetuneRequest, plan: Plan, added: Added) -> list[Job]:
    """For one model: the paper's pretraining if it is a preset that has none, and then its searches."""
    jobs = []
    if plan.start.weights is None:
        preset = plan.start.name
        if not references.own_weights(store, preset):  # another command may have queued it meanwhile
            first = PretrainRequest(preset, seed=request.seed, priority=request.priority, plugins=request.plugins)
            jobs.append(job := add_pretrain(store, first))
            assert isinstance(job.spec, PretrainSpec)
            added.implied.append(job.spec)
        plan = replace(plan, start=find_start(store, preset))
    jobs += add_searches(store, request, plan)
    for job in jobs:
        if isinstance(job.spec, FinetuneSpec) and not job.repeats:
            added.notes.extend(f"{job.title}: {note}." for note in reading_notes(job.spec))
    added.jobs.extend(jobs)
    return jobs


@contextmanager
def adding(store: Store, dry_run: bool) -> Iterator[None]:
    with store.transaction():
        yield
        if dry_run:
            store.db.rollback()
