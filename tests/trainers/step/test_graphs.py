"""CUDA graphs, by a stand-in that keeps their rules."""

import pytest
import torch

from sb.trainers.loop import Loop
from sb.trainers.messages import finish
from sb.trainers.models.parts import dropout
from steps import SWITCHES, Recording, trained, use_graphs


def test_live_loops_never_share_a_stream_and_an_ended_one_hands_its_own_on(workload, monkeypatch):
    use_graphs(monkeypatch)
    outer, probe = (Loop(workload("finetune", "static")) for _ in range(2))
    stream = probe.stepper.graphs.stream
    assert stream is not outer.stepper.graphs.stream
    del probe
    assert Loop(workload("finetune", "static")).stepper.graphs.stream is stream


def test_another_loops_failed_recording_has_every_graph_recorded_again(workload, monkeypatch):
    use_graphs(monkeypatch)
    outer = Loop(workload("roberta", "static", dropout=0))
    finish(outer.train_to(4))
    before = [slot.replay for slot in outer.stepper.graphs.slots.values()]
    with monkeypatch.context() as broken:
        broken.setattr(Recording, "FORBIDDEN", ("_fused_adamw_",))
        trained(workload("finetune", "static", dropout=0), notices=1)
    finish(outer.train_to(5))
    assert not any(slot.replay in before for slot in outer.stepper.graphs.slots.values() if slot.replay)


def test_training_goes_on_when_recording_fails(workload, monkeypatch):
    use_graphs(monkeypatch)
    monkeypatch.setattr(Recording, "FORBIDDEN", ("_fused_adamw_",))
    found = trained(failing := workload("finetune", "static", dropout=0), notices=1)
    assert "without static steps" in failing.notices[0]
    torch.testing.assert_close(found, trained(workload("finetune", "plain", dropout=0)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("finetune", {"precision": "fp16"}),
        ("finetune", {"micro_batch_size": 3}),
        ("electra_deberta", {"precision": "bf16"}),
        ("deberta", {"micro_batch_size": 4}),
        ("roberta", {}),
        ("electra", SWITCHES | {"precision": "fp16"}),
    ],
)
def test_replayed_graphs_equal_plain_calls_bit_for_bit(kind, changes, workload, monkeypatch):
    monkeypatch.setattr(dropout, "_is_cpu", lambda _: False)
    expected = trained(workload(kind, "static", **changes))
    use_graphs(monkeypatch)
    torch.testing.assert_close(trained(workload(kind, "static", **changes)), expected, atol=0, rtol=0)
    assert Recording.replays >= 13  # nine updates, and the shapes that recur
