"""Checks a request for a pretraining, and fills in all that it leaves open."""

from collections.abc import Mapping, Set
from dataclasses import asdict

from sb.scheduler.adding.plugins import base_objective, check_choices, own_preset, read_plugins
from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.search_space import resolve
from sb.scheduler.adding.starts import inherited_plugins, pretraining_start, weights_facts
from sb.scheduler.adding.task_sources import task_sources
from sb.scheduler.naming import locations, references
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import OPENWEBTEXT, PRESETS
from sb.search_spaces.recipes import RATES, fast_settings
from sb.search_spaces.settings import SHAPE_KEYS, Pretraining, Value
from sb.search_spaces.spaces import Space, extremes
from sb.search_spaces.specs import PretrainSpec
from sb.search_spaces.tasks import find_task
from sb.store.database import Store
from sb.trainers.data.corpus.sources import files_fingerprint

DEFAULT_PROBE = "sst2"


def pretrain_spec(store: Store, request: PretrainRequest, model: str) -> tuple[PretrainSpec, Facts]:
    """The spec for one of the request's models, and the fingerprints that its files have now."""
    fixed, trials = request.fixed, request.trials
    given = read_plugins(request.plugins)
    own = own_preset(given, model)
    if own:
        references.check_preset(store, own.name)
    elif name := references.plugin_preset(store, model):
        raise InputError(f"{name} is a plug-in's preset: add its --plugin file. To continue a job of it, name job:N.")
    preset, start, defaults = pretraining_start(store, own.base if own else model, fixed)
    parent = store.job(start.job).spec if start and start.job else None
    assert parent is None or isinstance(parent, PretrainSpec)
    inherited, varied = inherited_plugins(store, start), own.settings if own else {}
    plugins = tuple(dict.fromkeys([*inherited, *given]))
    chosen = {**defaults, **varied, **fixed}
    objective = base_objective(plugins, str(chosen.get("objective", Pretraining.objective)))
    recipe = parent.recipe if parent else "paper"
    if request.recipe is not None and request.recipe != recipe:
        recipe = request.recipe
        defaults = defaults | _recipe_changes(recipe, chosen, objective, preset, keep_shape=start is not None)
    if recipe == "fast" and "mask_rate" in fixed | varied:  # a rate that is asked for is kept throughout
        defaults = defaults | {"final_mask_rate": None}
    if start and request.tokenizer:
        raise InputError(f"--tokenizer cannot be given: {start.name} has its own.")
    if start and not request.budget and "steps" not in fixed:
        raise InputError(f"Say how much further to pretrain {start.name}, with --steps or --budget.")
    settings, space = resolve(Pretraining, request, defaults | varied, fixed, RATES[recipe] if trials > 1 else {})
    check_choices(plugins, inherited, settings, space, model)
    _check_effect(settings, space, fixed.keys() | space.keys() | varied.keys(), objective)
    if start and (shape := [key for key in (*SHAPE_KEYS, "mask_decoder") if key in fixed.keys() | space.keys()]):
        raise InputError(f"{shape[0]} cannot be set: {start.name} has its own.")
    resolved, milestones = Pretraining.of(settings), list(dict.fromkeys(request.milestones + request.eval_at))
    for milestone in milestones:
        if milestone.isdigit() and int(milestone) > resolved.steps and not request.budget:
            raise InputError(f"The milestone {milestone} lies past the last step, {resolved.steps}.")
    probe = None
    if trials > 1 and objective == "rtd":
        probe = find_task(request.probe or DEFAULT_PROBE)
    elif request.probe:
        raise InputError("--probe ranks an RTD search, with --trials 2 or more. To watch one run, use --eval-at.")
    elif request.data and not request.eval_at:
        raise InputError("--data holds the tasks of --eval-at or of an RTD search. Text goes in --corpus.")
    if request.corpus not in (None, OPENWEBTEXT):
        corpus = locations.corpus_reference("--corpus", str(request.corpus))
    elif parent and not request.corpus:
        corpus = parent.corpus
    else:
        corpus = OPENWEBTEXT
    if request.tokenizer:
        tokenizer: str | None = locations.tokenizer_reference(request.tokenizer)
    else:
        tokenizer = None if start else PRESETS[str(preset)].tokenizer
    source = task_sources([probe], request.data)[0] if probe else None
    spec = PretrainSpec(
        name=request.name or "",
        preset=preset,
        start=start,
        corpus=corpus,
        eval_corpus=request.eval_corpus and locations.corpus_reference("--eval-corpus", request.eval_corpus),
        tokenizer=tokenizer,
        budget=request.budget.total_seconds() if request.budget else None,
        milestones=milestones,
        probe=probe,
        data=source.data if source else None,
        settings=settings,
        space=space,
        seed=request.seed,
        prune=request.prunes(space),
        plugins=plugins,
        recipe=recipe,
        own_preset=own.name if own else None,
        base_objective=objective,
    )
    return spec, Facts(files=files_fingerprint(spec)) | weights_facts(start) | (source.facts if source else Facts())


def _check_effect(settings: Mapping[str, Value], space: Space, given: Set[str], objective: str) -> None:
    """A switch that did nothing would pass the baseline off as the idea."""

    def may_be(key: str, value: Value) -> bool:
        return value in (extremes(space[key]) if key in space else (settings[key],))

    if "disentangled_embeddings" in given and may_be("disentangled_embeddings", True) and objective != "rtd":
        raise InputError("disentangled_embeddings needs a generator. Use an RTD preset, or set objective=rtd.")
    if "span_words" in given and not may_be("masking", "span"):
        raise InputError("span_words needs masking=span.")
    is_relative = may_be("rotary", True) or settings["architecture"] == "deberta"
    if "local_start" in given and may_be("local_start", True) and not is_relative:
        raise InputError("local_start needs relative positions. Set rotary=true.")


def _recipe_changes(
    recipe: str, model: Mapping[str, Value], objective: str, preset: str | None, keep_shape: bool
) -> dict[str, Value]:
    """Going back to the paper's recipe undoes what the fast one sets."""
    paper = asdict(Pretraining.of(PRESETS[preset].settings if preset else {}))
    fast = {
        key: value
        for key, value in fast_settings(model.get("architecture"), objective).items()
        if not keep_shape or key not in SHAPE_KEYS
    }
    return fast if recipe == "fast" else {key: paper[key] for key in fast}
