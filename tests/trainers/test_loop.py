"""The edges of the training loop."""

from itertools import count

import pytest
import torch
from safetensors.torch import load_file, save_file

from sb.trainers.messages import Diverged
from sb.trainers.models.encoder import Encoder
from sb.trainers.step.stepper import Stepper
from trial_runs import notices_and_reports, reports


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_a_schedule_shorter_than_its_ticks_reports_them_all(steps, pretraining, tmp_path):
    found = reports(pretraining("bert", f"steps={steps}"), tmp_path)
    assert [report.tick for report in found] == list(range(1, 9))
    assert found[-1].step == steps
    assert (tmp_path / "weights" / "model.safetensors").exists()


def test_a_model_that_is_not_finite_ends_its_trial(finetuning, tmp_path):
    spec = finetuning("bert", "rte", "epochs=1")
    state = {key: value.clone() for key, value in load_file(tmp_path / "bert" / "model.safetensors").items()}
    state["pooler.dense.bias"][0] = torch.nan
    save_file(state, tmp_path / "bert" / "model.safetensors")
    with pytest.raises(Diverged):
        reports(spec, tmp_path)


@pytest.mark.parametrize("when", ["training", "evaluating", "always"])
def test_out_of_memory_splits_the_batch_and_keeps_the_update(when, finetuning, tmp_path, monkeypatch):
    spec = finetuning("bert", "stsb", "epochs=2", "dropout=0", "precision=fp32")
    expected, forward, passes = reports(spec, tmp_path / "roomy"), Encoder.forward, count()

    def short_of_memory(self, batch, firsts):
        rows = batch["firsts"]
        # While training, the failure comes after a part of the batch has added its gradients.
        tight = next(passes) == 2 or len(rows) > 16 if when == "training" else not self.training and len(rows) > 8
        if when == "always" or (tight and self.training == (when == "training")):
            raise torch.OutOfMemoryError
        return forward(self, batch, firsts=firsts)

    monkeypatch.setattr(Encoder, "forward", short_of_memory)
    if when == "always":
        with pytest.raises(torch.OutOfMemoryError):
            reports(spec, tmp_path)
        return
    notices, messages = notices_and_reports(spec, tmp_path, checkpoint_seconds=0)
    assert [text.split()[-1] for text in notices] == (["16.", "8."] if when == "training" else [])
    assert messages[-1].metrics == pytest.approx(expected[-1].metrics, rel=1e-3)
    assert notices_and_reports(spec, tmp_path, reported=7)[0] == []  # the checkpoint remembers


def test_every_step_draws_dropout_of_its_own_though_evaluations_come_between(finetuning, tmp_path, monkeypatch):
    step, seen = Stepper.step, []

    def watched(self, *args):
        seen.append((self.optimizer.model.training, torch.initial_seed()))
        return step(self, *args)

    monkeypatch.setattr(Stepper, "step", watched)
    last = reports(finetuning("bert", "rte", "epochs=3"), tmp_path)[-1]
    assert len({seed for is_training, seed in seen if is_training}) == last.step > 4
