"""Optuna's choice of the next trial, as a pure function of the job and its stored trials."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from sb.scheduler.search import lag
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import Choice, Range, Space
from sb.search_spaces.specs import Spec
from sb.store.records import Trial

_STATES = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def next_params(spec: Spec, trials: Sequence[Trial], scores: Sequence[tuple[int, int, float]]) -> dict[str, Value]:
    if not trials or not spec.space:
        return spec.first_params
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=lag.STARTUP_TRIALS, constant_liar=True, seed=derive_seed(spec.seed, "sampler", len(trials))
    )
    study = optuna.create_study(direction="maximize" if spec.sign > 0 else "minimize", sampler=sampler)
    known = lag.outcomes_used(spec, len(trials))
    study.add_trials(optuna_trials(spec, trials[:known], scores))
    # Whether or not the others have ended, TPE sees only where they are, and keeps away from them.
    study.add_trials(
        optuna.trial.create_trial(state=TrialState.RUNNING, params=trial.params, distributions=_distributions(spec))
        for trial in trials[known:]
    )
    return _untried(study.ask(_distributions(spec)).params, spec.space, [trial.params for trial in trials])


def _untried(params: dict[str, Value], space: Space, tried: list[dict[str, Value]]) -> dict[str, Value]:
    """In a space of lists alone, every combination has its turn before any has a second."""
    lists = [dimension.values for dimension in space.values() if isinstance(dimension, Choice)]
    if params not in tried or len(lists) < len(space):
        return params
    combinations = (dict(zip(space, values, strict=True)) for values in product(*lists))
    return next((combination for combination in combinations if combination not in tried), params)


def optuna_trials(spec: Spec, trials: Sequence[Trial], scores: Sequence[tuple[int, int, float]]) -> list[FrozenTrial]:
    """Trials that have ended, with the (trial, tick, score) of their reports, as Optuna holds them."""
    distributions, curves = _distributions(spec), defaultdict[int, dict[int, float]](dict)
    for number, tick, score in scores:
        curves[number][tick] = score
    return [
        optuna.trial.create_trial(
            state=_STATES[trial.state],
            value=trial.score,
            params=trial.params,
            distributions=distributions,
            intermediate_values=curves[trial.number],
        )
        for trial in trials
    ]


def _distributions(spec: Spec) -> dict[str, BaseDistribution]:
    return {key: _distribution(dimension) for key, dimension in spec.space.items()}


def _distribution(dimension: Range | Choice) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.values)
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
