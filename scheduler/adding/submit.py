"""Turns what the user asked for into checked specs, and queues them. All of a request is queued, or none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sb.scheduler.adding.duplicates import find_duplicate
from sb.scheduler.adding.plugins import own_preset, read_plugins
from sb.scheduler.adding.pretrain_spec import pretrain_spec
from sb.scheduler.adding.requests import PretrainRequest, Request, resolve
from sb.scheduler.adding.starts import finetuning_search, inherited_plugins, weights_facts
from sb.scheduler.adding.task_sources import TaskSource, task_sources
from sb.scheduler.naming import references
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.milestones import read_milestones
from sb.search_spaces.presets import preset_name
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.specs import FinetuneSpec, Weights
from sb.search_spaces.tasks import GLUE, Suite, Task, find_tasks
from sb.store.database import Store
from sb.store.lineage import is_spent, settled
from sb.store.records import Job
from sb.store.states import OPEN

DEFAULT_EVAL_TASKS = "sst2,stsb"


def add_pretrain(store: Store, request: PretrainRequest) -> Job:
    return add_probed_pretrain(store, request)[0]


def add_probed_pretrain(store: Store, request: PretrainRequest) -> list[Job]:
    """The pretraining, and then a one-trial finetuning for each task and milestone of `eval_at`."""
    points = list(dict.fromkeys(read_milestones(request.eval_at or "none")))
    if not points and (request.eval_tasks or request.eval_assignments):
        raise InputError("--eval-task and --eval-set need --eval-at, as in --eval-at 10%,25%,50%.")
    (spec, facts), trials = pretrain_spec(store, request, points), request.trials or 1
    sources = task_sources(find_tasks(request.eval_tasks or DEFAULT_EVAL_TASKS), request.data) if points else []
    with _adding(store, request) as added:
        job: Job | None = find_duplicate(store, spec, trials, facts)
        if job is None:
            stem = str(spec.origin)
            if spec.start:
                stem = f"{Path(spec.start.name).name.replace('@', '-')[:80]}-continued"
            name = references.free_name(store, stem) if request.name is None else request.name
            references.check_name(store, name, None if spec.start else spec.origin)
            job = store.add_job(replace(spec, name=name), trials, request.priority)
        added.append(job)
        for point in points:
            probe = Request(
                model=f"job:{job.id}@{point}",
                trials=1,
                seed=request.seed,
                priority=request.priority,
                assignments=request.eval_assignments,
            )
            added += add_searches(store, probe, sources)
        return added


def add_finetune(store: Store, request: Request, tasks: Sequence[Task], suite: Suite = GLUE) -> list[Job]:
    return add_searches(store, request, task_sources(tasks, request.data), suite)


def add_searches(store: Store, request: Request, sources: Sequence[TaskSource], suite: Suite = GLUE) -> list[Job]:
    """The paper's pretraining if a preset had none, then a search for each task, then their seed repeats."""
    fixed, given = Finetuning.parse(request.assignments), read_plugins(request.plugins)
    preset = own.name if (own := own_preset(given, request.model)) else preset_name(request.model)
    outside = None
    if not preset and not references.own_weights(store, request.model):
        outside = references.outside_weights(store, request.model)
    start_facts = weights_facts(outside[0] if outside else None)
    repeats = []
    with _adding(store, request) as added:
        if preset and not references.own_weights(store, preset):
            first = PretrainRequest(model=preset, seed=request.seed, priority=request.priority, plugins=request.plugins)
            added.append(add_pretrain(store, first))
        weights = outside[0] if outside else references.own_weights(store, request.model)
        assert weights
        if weights.job and not weights.milestone and is_spent(store, store.job(weights.job)):
            raise InputError(f"{weights.name} has no weights: no trial of job {weights.job} finished.")
        plugins = inherited_plugins(store, weights)
        for plugin in given:
            if plugin not in plugins:
                raise InputError(
                    f"{weights.name} was not pretrained with {plugin.name} as it is now. Leave out --plugin: "
                    "a finetuning takes its pretraining's copy."
                )
        search = finetuning_search(store, weights, outside[1] if outside else None, fixed)
        # MNLI goes first when the others start from it.
        for source in sorted(sources, key=lambda item: bool(fixed.get("from_mnli")) and item.task.name != "mnli"):
            task = source.task
            settings, space = resolve(
                Finetuning, request, {**search.first, "epochs": task.first_epochs}, fixed, search.space
            )
            spec = FinetuneSpec(
                model=weights,
                task=task,
                suite=suite,
                data=source.data,
                mnli_job=_mnli_job(store, weights) if settings["from_mnli"] and task.name != "mnli" else None,
                settings=settings,
                space=space,
                seed=request.seed,
                prune=request.prunes(space),
                plugins=plugins,
            )
            facts = source.facts | (Facts() if spec.mnli_job else start_facts)
            added.append(_add_once(store, spec, request.trials or 10, request.priority, facts))
            repeats.append(replace(spec, repeats=added[-1].id, prune=False))
        if request.seeds:
            added += [_add_once(store, spec, request.seeds, request.priority, Facts()) for spec in repeats]
        return added


def _add_once(store: Store, spec: FinetuneSpec, trials: int, priority: int, facts: Facts) -> Job:
    return find_duplicate(store, spec, trials, facts) or store.add_job(spec, trials, priority)


def _mnli_job(store: Store, weights: Weights) -> int:
    for job in reversed(store.jobs(*OPEN, "done")):
        if (
            isinstance(spec := job.spec, FinetuneSpec)
            and job.task == "mnli"
            and not (spec.repeats or spec.task.own)
            and settled(store, spec.model) == weights
        ):
            return job.id
    raise InputError(f"from_mnli needs an MNLI job of {weights.name}. Add mnli to --task.")


@contextmanager
def _adding(store: Store, request: Request) -> Iterator[list[Job]]:
    added: list[Job] = []
    with store.transaction():
        yield added
        if request.dry_run:
            store.db.rollback()
