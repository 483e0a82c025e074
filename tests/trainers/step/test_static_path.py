"""The GPU's path, as far as a CPU can show it: static shapes and compiled regions."""

import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._dynamo.testing import CompileCounterWithBackend

from sb.search_spaces.presets import PRESETS
from sb.trainers.device import Hardware
from sb.trainers.models.packing import pack
from sb.trainers.models.parts import regions
from sb.trainers.step.stepper import choose_execution
from steps import SWITCHES, trained
from support import random_inputs


@given(st.lists(st.integers(1, 140), min_size=1, max_size=20))
def test_packing_gives_each_token_one_slot_and_ties_the_spare_ones_together(lengths):
    inputs = random_inputs(lengths)
    batch, count = pack(inputs, False), sum(lengths)
    assert batch["slot_tokens"][batch["token_slots"][:count]].tolist() == list(range(count))
    assert batch["real_slots"].sum() == batch["real_tokens"].sum() == count
    assert not batch["real_slots"][batch["token_slots"][count:]].any()
    assert not batch["real_tokens"][batch["slot_tokens"][~batch["real_slots"]]].any()
    assert sum(rows * length for rows, length in batch.groups) == len(batch["slot_tokens"])


def test_a_batch_size_has_four_static_shapes():
    rng = np.random.default_rng(0)
    assert len({pack(random_inputs(rng.integers(top // 2, top, 32) + 1), True).shapes for top in range(1, 129)}) == 4


@pytest.mark.parametrize("kind", ["finetune", *PRESETS])
def test_static_shapes_train_as_plain_ones_do(kind, workload):
    found, expected = (trained(workload(kind, execution, dropout=0)) for execution in ("static", "plain"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.fixture
def counter(monkeypatch):
    """Traces forward and backward as the real compiler does, and generates no code. A graph break is an error."""
    torch.compiler.reset()
    monkeypatch.setattr(regions, "BACKEND", counter := CompileCounterWithBackend("aot_eager"))
    return counter


def test_one_compilation_serves_every_rate_and_batch_size(workload, counter):
    torch.testing.assert_close(trained(workload("finetune", "compiled")), trained(workload("finetune", "static")))
    compilations = counter.frame_count
    assert compilations == 3  # the feed-forward block, and attention at the two lengths that come up
    trained(workload("finetune", "compiled", lr=3e-5, layer_decay=0.5, batch_size=16, epochs=10))
    assert counter.frame_count == compilations


@pytest.mark.parametrize("changes", [{}, SWITCHES])
def test_compiled_pretraining_equals_the_static_one(changes, workload, counter):
    found, expected = (trained(workload("electra", execution, **changes)) for execution in ("compiled", "static"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert counter.frame_count == 5  # the vocabulary, and two regions at each of two widths


def test_training_goes_on_when_the_compiler_fails(workload, monkeypatch):
    def broken(*_):
        raise OSError("no compiler is installed")

    monkeypatch.setattr(regions, "BACKEND", broken)
    found = trained(failing := workload("finetune", "compiled"), notices=1)
    assert "without compiled steps" in failing.notices[0]
    torch.testing.assert_close(found, trained(workload("finetune", "static")), atol=0, rtol=0)


def test_only_long_trials_on_a_gpu_that_can_compile_do(workload, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    monkeypatch.setenv("CC", sys.executable)
    model, gpu = workload("finetune", "auto").model, Hardware(torch.device("cuda"), "bf16")
    assert [choose_execution("auto", model, steps, gpu) for steps in (300, 10**6)] == ["static", "compiled"]
    assert choose_execution("auto", model, 10**6, Hardware(torch.device("cpu"), "bf16")) == "plain"
    assert choose_execution("compiled", torch.nn.Linear(1, 1), 10**6, gpu) == "plain"
    monkeypatch.setenv("CC", "no-such-compiler")
    assert (choose_execution("auto", model, 10**6, gpu), gpu.compiling_obstacle) == (
        "static",
        "Triton needs a C compiler",
    )
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    assert "8.0" in gpu.compiling_obstacle
