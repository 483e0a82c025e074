"""How a set of weights was pretrained, and at what cost."""

from dataclasses import replace
from typing import NamedTuple

from sb.search_spaces.notation.milestones import milestone_step
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import PretrainSpec, Weights
from sb.store.database import Store
from sb.store.records import Job, Trial


class Seen(NamedTuple):
    """How much text a pretraining has trained on. None where 0.1.0 did not record it."""

    tokens: int | None = None
    passes: float | None = None  # over the whole corpus


def pretraining_of(store: Store, weights: Weights) -> tuple[Job, PretrainSpec] | None:
    job = store.job(weights.job) if weights.job else None
    return (job, job.spec) if job and isinstance(job.spec, PretrainSpec) else None


def weights_trial(store: Store, job: Job) -> Trial:
    """The trial that a started pretraining's name stands for."""
    return store.winner(job) or store.trials(job.id)[0]


def weights_step(weights: Weights, steps: int) -> int:
    return milestone_step(weights.milestone, steps) if weights.milestone else steps


def pretraining_objective(store: Store, weights: Weights) -> str | None:
    """That of the preset behind the weights, if there is one."""
    preset = origin[1].preset if (origin := pretraining_of(store, weights)) else None
    return Pretraining.of(PRESETS[preset].settings).objective if preset else None


def text_seen(job: Job, trial: Trial, step: int) -> Seen:
    assert isinstance(job.spec, PretrainSpec)
    facts = job.facts
    settings = replace(job.spec.trial(trial.params), steps=facts.steps or 0)
    inputs = settings.without_repeats().inputs_before(settings.new_batches(step))
    return Seen(
        round(inputs * facts.input_tokens) if facts.input_tokens else None,
        inputs / facts.corpus_inputs if facts.corpus_inputs else None,
    )


def pretraining_seen(store: Store, weights: Weights) -> Seen:
    """The tokens include those of the jobs that it continues. The passes are its own, over its own corpus."""
    if (origin := pretraining_of(store, weights)) is None:
        return Seen()
    job, spec = origin
    tokens, passes = text_seen(job, weights_trial(store, job), weights_step(weights, spec.steps(job.facts) or 0))
    before = pretraining_seen(store, spec.start).tokens if spec.start and spec.start.job else 0
    return Seen(None if tokens is None or before is None else tokens + before, passes)


def steps_reached(store: Store, job: Job, trial: Trial) -> int:
    sql = "select coalesce(max(step), 0) from reports where job = ? and trial = ?"
    reported: int = store.db.execute(sql, [job.id, trial.number]).fetchone()[0]
    return reported if trial.state == "done" else max(reported, (trial.progress or {}).get("step", 0))


def pretraining_hours(store: Store, weights: Weights) -> float | None:
    """In this workspace: a search's every trial, a milestone's share of its own, and the jobs that it comes from."""
    if (origin := pretraining_of(store, weights)) is None:
        return None
    job, spec = origin
    seconds = float(store.db.execute("select total(seconds) from trials where job = ?", [job.id]).fetchone()[0])
    if weights.milestone:
        trial, steps = weights_trial(store, job), spec.steps(job.facts) or 0
        at = weights_step(weights, steps)
        reached = steps if trial.state == "done" else max(at, steps_reached(store, job, trial))
        seconds -= trial.seconds * (1 - at / reached)
    return seconds / 3600 + ((spec.weights and pretraining_hours(store, spec.weights)) or 0)
