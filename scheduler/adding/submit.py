"""Turns what the user asked for into checked specs, and queues them. All of a request is queued, or none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sb.scheduler.adding.duplicates import find_duplicate
from sb.scheduler.adding.plugins import own_preset, read_plugins
from sb.scheduler.adding.pretrain_spec import pretrain_spec
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest, Request
from sb.scheduler.adding.search_space import resolve
from sb.scheduler.adding.starts import finetuning_search, inherited_plugins, weights_facts
from sb.scheduler.adding.task_sources import TaskSource, glue_tasks, requested_sources, task_sources
from sb.scheduler.naming import references
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import preset_name
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.specs import FinetuneSpec, Plugin, PretrainSpec, Weights
from sb.search_spaces.tasks import GLUE, Suite, Task
from sb.store.database import Store
from sb.store.lineage import settled
from sb.store.records import Job
from sb.store.states import OPEN

DEFAULT_EVAL_TASKS = ("sst2", "stsb")


@dataclass(frozen=True)
class Added:
    jobs: list[Job]
    sources: Sequence[TaskSource]
    implied: Sequence[PretrainSpec] = ()  # the pretrainings that a finetuning of a preset had to queue


def submit(store: Store, request: Request, dry_run: bool = False) -> Added:
    """Files and the Hub are read first, so that the database is locked only briefly."""
    if isinstance(request, PretrainRequest):
        tasks = glue_tasks(request.eval_tasks or DEFAULT_EVAL_TASKS)
        sources = task_sources(tasks, request.data) if request.eval_at else []
        specs = [pretrain_spec(store, request, model) for model in dict.fromkeys(request.model)]
        with _adding(store, dry_run) as added:
            for spec, facts in specs:
                added += _add_probed(store, request, spec, facts, sources)
        return Added(added, sources)
    assert isinstance(request, FinetuneRequest)
    sources, suite = requested_sources(store.workspace, request)
    jobs = add_searches(store, request, sources, suite, dry_run)
    return Added(jobs, sources, [job.spec for job in jobs if isinstance(job.spec, PretrainSpec)])


def add_pretrain(store: Store, request: PretrainRequest) -> Job:
    return submit(store, request).jobs[0]


def add_finetune(store: Store, request: FinetuneRequest, tasks: Sequence[Task], suite: Suite = GLUE) -> list[Job]:
    """For tasks that are described already, as the demo's are."""
    return add_searches(store, request, task_sources(tasks, request.data), suite)


def _add_probed(
    store: Store, request: PretrainRequest, spec: PretrainSpec, facts: Facts, sources: Sequence[TaskSource]
) -> list[Job]:
    """The pretraining, and then a one-trial finetuning for each task and milestone of `eval_at`."""
    job: Job | None = find_duplicate(store, spec, request.trials, facts)
    if job is None:
        stem = str(spec.origin)
        if spec.start:
            stem = f"{Path(spec.start.name).name.replace('@', '-')[:80]}-continued"
        name = references.free_name(store, stem) if request.name is None else request.name
        references.check_name(store, name, None if spec.start else spec.origin)
        job = store.add_job(replace(spec, name=name), request.trials, request.priority)
    if not request.eval_at:
        return [job]
    probes = FinetuneRequest(
        [f"job:{job.id}@{point}" for point in request.eval_at],
        trials=1,
        seed=request.seed,
        priority=request.priority,
        settings=request.eval_settings,
    )
    return [job, *add_searches(store, probes, sources)]


def add_searches(
    store: Store, request: FinetuneRequest, sources: Sequence[TaskSource], suite: Suite = GLUE, dry_run: bool = False
) -> list[Job]:
    given = read_plugins(request.plugins)
    outside = {
        model: references.outside_weights(store, model)
        for model in request.model
        if not (_preset(given, model) or references.own_weights(store, model))
    }
    facts = {model: weights_facts(weights) for model, (weights, _) in outside.items()}
    with _adding(store, dry_run) as added:
        for model in dict.fromkeys(request.model):
            added += _add_model(
                store, request, model, outside.get(model), facts.get(model, Facts()), given, sources, suite
            )
    return added


def _preset(given: Sequence[Plugin], model: str) -> str | None:
    return own.name if (own := own_preset(given, model)) else preset_name(model)


def _add_model(
    store: Store,
    request: FinetuneRequest,
    model: str,
    outside: tuple[Weights, Path] | None,
    start_facts: Facts,
    given: Sequence[Plugin],
    sources: Sequence[TaskSource],
    suite: Suite,
) -> list[Job]:
    """The paper's pretraining if a preset had none, then a search for each task, then their seed repeats."""
    fixed, added, repeats = request.settings, [], []
    if (preset := _preset(given, model)) and not references.own_weights(store, preset):
        first = PretrainRequest(preset, seed=request.seed, priority=request.priority, plugins=request.plugins)
        added.append(add_pretrain(store, first))
    weights = outside[0] if outside else references.own_weights(store, model)
    assert weights
    references.check_alive(store, weights)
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
        added.append(_add_once(store, spec, request.trials, request.priority, facts))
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
def _adding(store: Store, dry_run: bool) -> Iterator[list[Job]]:
    added: list[Job] = []
    with store.transaction():
        yield added
        if dry_run:
            store.db.rollback()
