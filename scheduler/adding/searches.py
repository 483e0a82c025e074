"""Checks a request for finetunings, and queues a search for each model and task."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sb.scheduler.adding.checks.effects import Choices, check_finetuning
from sb.scheduler.adding.checks.plugins import own_preset
from sb.scheduler.adding.checks.texts import read_task_texts
from sb.scheduler.adding.duplicates import add_once
from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.search_space import own_space, resolve
from sb.scheduler.adding.starts import Start, find_start, finetuning_search, preset_start, start_of
from sb.scheduler.adding.task_sources import TaskSource
from sb.scheduler.adding.teacher import teaching_search
from sb.scheduler.naming import references
from sb.scheduler.search.leaks import leak
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import preset_name, suited, with_enough_steps
from sb.search_spaces.settings import Finetuning
from sb.search_spaces.specs import FinetuneSpec, Plugin, Reading, Weights
from sb.store.database import Store
from sb.store.lineage import job_weights, settled
from sb.store.records import Job
from sb.store.states import OPEN


@dataclass(frozen=True)
class Plan:
    """What reading the files found for one model."""

    start: Start
    facts: Facts
    tasks: list[tuple[TaskSource, int, Reading | None]]  # each with its length
    plugins: Sequence[Plugin]  # those that the request names
    after: int | None = None  # the search whose winner they start from

    @property
    def parents(self) -> set[int]:
        """The jobs that the first weights come from."""
        return set(filter(None, (self.start.weights.job if self.start.weights else None, self.after)))


def plan_searches(
    store: Store, request: FinetuneRequest, model: str, given: Sequence[Plugin], sources: Sequence[TaskSource]
) -> Plan:
    own, after = own_preset(given, model), references.own_search(store, model)
    if after and request.settings.get("from_mnli"):
        raise InputError(f"from_mnli and --model {model} both choose a winner to start from. Give one of them.")
    if after:
        assert after.spec.weights
        start = start_of(store, after.spec.weights, job_weights(store, after))
    elif (base := own.base if own else preset_name(model)) and not references.own_weights(store, model):
        start = preset_start(own.name if own else base, base)
    else:
        start = find_start(store, model)
    asked, tasks = int(request.settings.get("seq_len") or 0), list[tuple[TaskSource, int, Reading | None]]()
    for source in sources:
        length, reading = asked or Finetuning.seq_len, None
        if source.task.own and start.awaits_vocabulary:
            raise InputError(
                f"{start.name} will keep only the words that its corpus needs, so sb cannot yet tell whether it can "
                f"read {source.task.name}. Queue this once its pretraining has begun."
            )
        if source.sample and not (source.task.in_paper and start.has_papers_tokenizer):
            length, reading = read_task_texts(
                start.name, source.task, source.sample, start.vocabulary, asked, start.longest
            )
        elif not (source.task.in_paper or asked):  # on the Hub, where its texts are not read yet
            length = min(start.longest, max(length, 2 * source.task.tokens // 32 * 32))
            reading = Reading(None, 0, source.task.tokens, is_length_fitted=True)
        start.check_length(length)
        tasks.append((source, length, reading))
    return Plan(start, start.facts, tasks, given, after.id if after else None)


def check_leaks(
    store: Store, sources: Sequence[TaskSource], parents: Collection[int], teachers: Sequence[str] = ()
) -> None:
    """It may read large files, so call it before the transaction that adds the searches."""
    for source in sources:
        if problem := leak(store, source.files, [*parents, teaching_search(store, teachers, source)]):
            raise InputError(problem)


def add_searches(store: Store, request: FinetuneRequest, plan: Plan) -> list[Job]:
    """A search for each task, and then their seed repeats."""
    start, fixed, added, repeats = plan.start, request.settings, [], []
    assert start.weights
    for plugin in plan.plugins:
        if plugin not in start.plugins:
            raise InputError(
                f"{start.name} was not pretrained with {plugin.name} as it is now. Leave out --plugin: "
                "a finetuning takes its pretraining's copy."
            )
    usual, own = finetuning_search(store, start), own_space(Finetuning, request.space)
    # MNLI goes first when the others start from it.
    in_order = sorted(plan.tasks, key=lambda item: bool(fixed.get("from_mnli")) and item[0].task.name != "mnli")
    for source, length, reading in in_order:
        task, rows, sampled = source.task, source.facts.rows or source.task.rows, int(fixed.get("train_rows") or 0)
        if rows and sampled > rows[0]:
            raise InputError(f"train_rows={sampled} is more than the {rows[0]:,} training rows of {task.name}.")
        search = suited(usual, task.kind)
        if rows and (sampled or not task.in_paper):
            search = with_enough_steps(search, sampled or rows[0])
        defaults = {"epochs": task.first_epochs, **search.first, "seq_len": length}
        settings, space = resolve(Finetuning, defaults, fixed, own or search.space)
        choices = Choices(settings, space, fixed.keys() | own.keys())
        check_finetuning(choices, task, [item.task for item, *_ in plan.tasks], bool(request.teacher))
        follows_mnli = settings["from_mnli"] and task.name != "mnli"
        spec = FinetuneSpec(
            model=start.weights,
            task=task,
            suite=source.suite,
            data=source.data,
            after=_mnli_job(store, start.weights, bool(request.teacher)) if follows_mnli else plan.after,
            settings=settings,
            space=space,
            seed=request.seed,
            prune=request.prunes(space) and not task.folds,  # a fold has no score until its end
            taught_by=teaching_search(store, request.teacher, source),
            plugins=start.plugins,
            reading=reading,
            rows=source.facts.rows,
        )
        facts = source.facts | (Facts() if spec.after else plan.facts)
        added.append(add_once(store, spec, request.trials, request.priority, facts))
        repeats.append((replace(spec, repeats=added[-1].id, prune=False), Facts(weights=facts.weights)))
    if request.seeds:
        added += [add_once(store, spec, request.seeds, request.priority, facts) for spec, facts in repeats]
    return added


def _mnli_job(store: Store, weights: Weights, may_be_taught: bool) -> int:
    for job in reversed(store.jobs(*OPEN, "done")):
        if (
            isinstance(spec := job.spec, FinetuneSpec)
            and job.task == "mnli"
            and not (spec.repeats or spec.task.own or spec.after)
            and (may_be_taught or not spec.taught_by)
            and settled(store, spec.model) == weights
        ):
            return job.id
    untaught = "" if may_be_taught else " that has no teacher"
    raise InputError(f"from_mnli needs an MNLI job of {weights.name}{untaught}. Add mnli to --task.")
