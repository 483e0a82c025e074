"""The check that graphs and compiled code get before a workspace trusts them."""

import re

import pytest
import torch

from sb.search_spaces.errors import InputError
from sb.trainers import selftest
from sb.trainers.loop import Loop
from sb.trainers.models.parts import dropout, regions
from sb.trainers.step import verification
from steps import Recording, trained, use_graphs


@pytest.fixture
def checked(workload, monkeypatch, tmp_path):
    monkeypatch.setattr(dropout, "_is_cpu", lambda _: False)
    use_graphs(monkeypatch)

    def make(kind="finetune", execution="static", **changes):
        made = workload(kind, execution, **changes)
        made.verdicts = tmp_path
        return made

    return make


def skip_in_replays(monkeypatch, name):
    replay = Recording.replay

    def faulty(graph):
        graph.calls = [call for call in graph.calls if name not in str(call[0])]
        replay(graph)

    monkeypatch.setattr(Recording, "replay", faulty)


@pytest.mark.parametrize("kind", ["finetune", "electra_deberta"])
def test_sound_graphs_pass_and_the_check_changes_no_result(kind, checked, workload):
    torch.testing.assert_close(trained(checked(kind)), trained(workload(kind, "static")), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("skipped", "fault"),
    [
        ("_foreach_copy_", "gradient differs"),
        ("_fused_adamw_", "update differs"),
        ("embedding.default", "(loss|gradient) differs"),
    ],
)
def test_a_wrong_replay_is_caught_and_named(skipped, fault, checked, monkeypatch):
    skip_in_replays(monkeypatch, skipped)
    loop = Loop(failing := checked(lr=0.02))
    assert loop.stepper.execution == "plain"
    assert re.search(f"without static steps, which failed their check: the {fault}", failing.notices[0])


def test_dropout_that_a_graph_has_frozen_is_caught(checked, monkeypatch):
    replay = Recording.replay
    monkeypatch.setattr(Recording, "replay", lambda graph: (torch.manual_seed(0), replay(graph)))
    Loop(failing := checked())
    assert "dropout is the same at every step" in failing.notices[0]


def test_wrong_compiled_code_gives_way_to_graphs(checked, monkeypatch):
    monkeypatch.setattr(regions, "_compile", lambda function, _: function)
    monkeypatch.setattr(torch.nn.functional, "gelu", lambda x: x.relu() if regions._compiling.get() else x.tanh())
    assert Loop(failing := checked(execution="compiled")).stepper.execution == "static"
    assert len(failing.notices) == 1


def test_a_verdict_holds_for_later_trials_of_the_same_model_and_torch(checked, monkeypatch):
    with monkeypatch.context() as broken:
        skip_in_replays(broken, "_fused_adamw_")
        Loop(checked())
    assert Loop(later := checked(lr=0.1, batch_size=4)).stepper.execution == "plain"
    assert later.notices
    assert Loop(checked("bert")).stepper.execution == "static"
    monkeypatch.setattr(torch, "__version__", "99")
    assert Loop(checked()).stepper.execution == "static"


def test_a_full_disk_is_no_verdict(checked, monkeypatch, tmp_path):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(verification, "_compare", full)
    with pytest.raises(OSError, match="No space"):
        Loop(checked())
    assert not list(tmp_path.glob("*.json"))


def test_a_check_that_runs_out_of_memory_is_no_verdict(checked, monkeypatch):
    def short(*_):
        raise torch.OutOfMemoryError

    with monkeypatch.context() as crowded:
        crowded.setattr(verification, "_compare", short)
        assert Loop(checked()).stepper.execution == "plain"
        with pytest.raises(torch.OutOfMemoryError):  # so that other workers are shed first
            Loop(checked(), alone=False)
    assert Loop(checked()).stepper.execution == "static"


def test_the_doctor_makes_the_same_check(checked, monkeypatch):
    monkeypatch.setattr(selftest, "_VOCABULARY", 200)
    monkeypatch.setattr(selftest, "_ROWS", 2)
    assert selftest.try_steps("electra", "static").startswith("off by at most 0e+00 in loss, 0e+00 in gradient")
    skip_in_replays(monkeypatch, "_fused_adamw_")
    with pytest.raises(InputError, match="In pretraining, the update differs"):
        selftest.try_steps("electra", "static")
