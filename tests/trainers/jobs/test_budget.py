"""A time budget becomes a number of steps."""

from dataclasses import replace

import pytest

from sb.search_spaces.facts import Facts
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.messages import Progress
from trial_runs import assignment


def test_a_budget_is_calibrated_once(pretraining, tmp_path):
    spec = pretraining("bert", budget="1s")
    first = next(item for item in TrialRunner().run(assignment(spec, tmp_path)) if isinstance(item, Facts))
    assert 1 <= first.steps < 10_000
    messages = list(TrialRunner().run(assignment(spec, tmp_path, facts=first | Facts(steps=5))))
    assert messages[-1].step == 5
    assert not {"timing steps", "tokenizing"} & {item.phase for item in messages if isinstance(item, Progress)}


def test_a_budget_allows_for_the_batch_ramp(pretraining, tmp_path, monkeypatch):
    clock = [0.0]

    def step(loop):
        clock[0] += 0.01 * sum(len(part.inputs) for part in loop.workload.micro_batches(loop.step))

    monkeypatch.setattr("sb.trainers.jobs.budget.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr("sb.trainers.loop.Loop.train_step", step)
    spec = pretraining("bert", "batch_ramp=0.6", budget="60s")
    facts = next(item for item in TrialRunner().run(assignment(spec, tmp_path)) if isinstance(item, Facts))
    steps = facts.steps
    assert 0.01 * replace(spec.trial({}), steps=steps).inputs_before(steps) == pytest.approx(60, rel=0.01)
