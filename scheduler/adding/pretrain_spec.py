"""Checks a request for a pretraining, and fills in all that it leaves open."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace

from sb.scheduler.adding.checks.checkpoints import check_pretraining_tokenizer
from sb.scheduler.adding.checks.effects import Choices, check_pretraining
from sb.scheduler.adding.checks.plugins import base_objective, check_choices, check_classes, own_preset, read_plugins
from sb.scheduler.adding.checks.texts import read_corpus_texts
from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.search_space import own_space, resolve
from sb.scheduler.adding.searches import check_leaks
from sb.scheduler.adding.starts import Start, find_start, preset_start, pretraining_defaults, start_of
from sb.scheduler.adding.task_sources import TaskSource, task_sources
from sb.scheduler.adding.teacher import Teacher
from sb.scheduler.naming import locations, references
from sb.search_spaces.cost import preset_vocabulary
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.presets import OPENWEBTEXT, PRESETS, preset_name
from sb.search_spaces.recipes import RATES, fast_settings, rates_around
from sb.search_spaces.settings import SHAPE_KEYS, Pretraining, Value
from sb.search_spaces.spaces import corners
from sb.search_spaces.specs import PretrainSpec, Weights
from sb.search_spaces.tasks import find_task
from sb.store.database import Store
from sb.trainers.data.corpus.sources import files_fingerprint, skipped_notes

DEFAULT_PROBE = "sst2"


def pretrain_spec(
    store: Store, request: PretrainRequest, model: str, probed: Sequence[TaskSource] = ()
) -> tuple[PretrainSpec, Facts, list[str]]:
    """The spec for one of the request's models, the fingerprints that its files have now, and notes on its texts.

    `probed` has the tasks of `eval_at`, which must not leak from the jobs that the model learns from.
    """
    fixed, trials = request.fixed, request.trials
    given = read_plugins(request.plugins)
    own = own_preset(given, model)
    if own:
        references.check_preset(store, own.name)
    elif name := references.plugin_preset(store, model):
        raise InputError(f"{name} is a plug-in's preset: add its --plugin file. To continue a job of it, name job:N.")
    if preset := own.base if own else preset_name(model):
        origin, defaults = preset_start(model, preset), PRESETS[preset].settings
    else:
        origin = find_start(store, model, to_pretrain=True)
        preset, defaults = origin.parent.preset if origin.parent else None, pretraining_defaults(store, origin)
    start, parent, inherited, varied = origin.weights, origin.parent, origin.plugins, own.settings if own else {}
    searched = own_space(Pretraining, request.space)
    asked = fixed.keys() | searched.keys() | varied.keys()
    if teacher := _teacher(store, request.teacher, start, asked):
        origin, inherited = teacher.start, teacher.start.plugins
        defaults = defaults | teacher.defaults(defaults | varied | fixed, searched)
    plugins = tuple(dict.fromkeys([*inherited, *given]))
    chosen = {**defaults, **varied, **fixed}
    objective = "teacher" if teacher else base_objective(plugins, str(chosen.get("objective", Pretraining.objective)))
    recipe = parent.recipe if parent else "paper"
    own_rate = None if preset else float(defaults["lr"] or 0)  # a recipe's rates are for presets, and ruin a wide model
    if request.recipe is not None and request.recipe != recipe:
        recipe = request.recipe
        defaults = defaults | _recipe_changes(recipe, chosen, objective, preset, keep_shape=start is not None)
        defaults |= {"lr": own_rate} if own_rate else {}
    if recipe == "fast" and "mask_rate" in asked:  # a rate that is asked for is kept throughout
        defaults = defaults | {"final_mask_rate": None}
    if start and request.tokenizer:
        raise InputError(f"--tokenizer cannot be given: {start.name} has its own.")
    if start and not request.budget and "steps" not in fixed:
        raise InputError(f"Say how much further to pretrain {start.name}, with --steps or --budget.")
    rates = rates_around(own_rate) if own_rate else RATES[recipe]
    settings, space = resolve(Pretraining, defaults | varied, fixed, searched or (rates if trials > 1 else {}))
    check_choices(plugins, inherited, settings, space, model, with_teacher=bool(teacher))
    has_probe = trials > 1 and (objective == "rtd" or bool(teacher and request.probe))
    steps = None if request.budget else Pretraining.of(settings).steps
    check_pretraining(Choices(settings, space, asked), objective, has_probe, steps)
    if start and (shape := [key for key in (*SHAPE_KEYS, "mask_decoder") if key in fixed.keys() | space.keys()]):
        raise InputError(f"{shape[0]} cannot be set: {start.name} has its own.")
    resolved, milestones = Pretraining.of(settings), list(dict.fromkeys(request.milestones + request.eval_at))
    origin.check_length(resolved.seq_len)
    for milestone in milestones:
        if milestone.isdigit() and int(milestone) > resolved.steps and not request.budget:
            raise InputError(f"The milestone {milestone} lies past the last step, {resolved.steps}.")
    probe = None
    if has_probe:
        probe = find_task(request.probe or DEFAULT_PROBE)
    elif request.probe:
        raise InputError(
            "--probe ranks an RTD search or a student's, with --trials 2 or more. To watch one run, use --eval-at."
        )
    elif request.data and not request.eval_at:
        raise InputError("--data holds the tasks of --eval-at or of an RTD search. Text goes in --corpus.")
    corpus, eval_corpus = _corpora(request, parent)
    if request.tokenizer:
        origin = Start(request.tokenizer, locations.tokenizer_reference(request.tokenizer))
    source = task_sources([probe], request.data)[0] if probe else None
    spec = PretrainSpec(
        name=request.name or "",
        preset=preset,
        start=start,
        corpus=corpus,
        eval_corpus=eval_corpus,
        tokenizer=None if origin.weights else str(origin.tokenizer),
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
        teacher=teacher.start.weights if teacher else None,
        teacher_size=teacher.size if teacher else None,
    )
    check_leaks(store, [source, *probed] if source else probed, spec.parents)
    notes = skipped_notes(spec.corpus, spec.eval_corpus) + _check_texts(spec, origin)
    if teacher:
        notes += dict.fromkeys(note for params in [{}, *corners(space)] for note in teacher.notes(spec.trial(params)))
    if plugins:
        check_classes(
            plugins,
            settings | ({"objective": Pretraining.objective} if teacher else {}),
            space,
            preset_vocabulary(resolved) if origin.has_papers_tokenizer else origin.vocabulary.size,
        )
    return (
        spec,
        Facts(files=files_fingerprint(spec)) | origin.facts | (replace(source.facts, test=None) if source else Facts()),
        notes,
    )


def _teacher(store: Store, name: str | None, start: Weights | None, asked: Collection[str]) -> Teacher | None:
    if name is None:
        return None
    if start:
        raise InputError(f"A student is made from its teacher, not from {start.name}. Give --model a preset.")
    if "objective" in asked:
        raise InputError("objective cannot be set: a student learns its teacher's states.")
    if preset_name(name) and not references.own_weights(store, name):
        raise InputError(f"There is no pretraining job of {name} to be the teacher. Queue one, or name another model.")
    if search := references.own_search(store, name):
        title = f"{public_name(search.model)} on {search.task} (job {search.id})"
        return Teacher(store, start_of(store, Weights(title, search.id)))
    return Teacher(store, find_start(store, name, to_pretrain=True))


def _corpora(request: PretrainRequest, parent: PretrainSpec | None) -> tuple[str, str | None]:
    """A job that continues another keeps its held-out text, or their losses could not be compared."""
    corpus, held_out = (parent.corpus, parent.eval_corpus) if parent else (OPENWEBTEXT, None)
    if request.corpus:
        corpus = (
            OPENWEBTEXT if request.corpus == OPENWEBTEXT else locations.corpus_reference("--corpus", request.corpus)
        )
    if request.eval_corpus:
        held_out = locations.corpus_reference("--eval-corpus", request.eval_corpus)
    return corpus, held_out


def _check_texts(spec: PretrainSpec, origin: Start) -> list[str]:
    """Returns notes on unknown tokens. OpenWebText is English, which any tokenizer of the paper's knows."""
    if origin.job is None and not origin.has_papers_tokenizer:
        check_pretraining_tokenizer(origin.folder, origin.vocabulary)
    corpora = [corpus for corpus in (spec.corpus, spec.eval_corpus) if corpus and corpus != OPENWEBTEXT]
    if corpora and origin.has_papers_tokenizer:
        try:
            _ = origin.folder
        except InputError:  # the run may have the Hub, where this command has not
            return [f"The corpus was not checked for unknown tokens, since {origin.tokenizer} could not be fetched."]
    return [note for corpus in corpora for note in read_corpus_texts(origin.name, corpus, origin.vocabulary)]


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
