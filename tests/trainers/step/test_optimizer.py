from copy import deepcopy

import pytest
import torch
import transformers
from torch import nn

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.trainers.device import Hardware
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.head import Head
from sb.trainers.step.optimizer import Optimizer, schedule
from support import STOCK_CONFIGS, stock_model

CPU = Hardware(torch.device("cpu"), "fp32")


@pytest.mark.parametrize("bias_correction", [True, False])
def test_the_update_is_adamw_with_clipping_and_the_schedule(bias_correction):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 3), nn.LayerNorm(3))
    settings = Finetuning(lr=0.05, warmup_steps=2, weight_decay=0.1, bias_correction=bias_correction)
    optimizer = Optimizer(model, settings, 6, CPU, {model[0].weight: 0.5})
    weights = [parameter.detach().double() for parameter in model.parameters()]
    moments = [[0.0, 0.0] for _ in weights]
    for step, share in enumerate([0, 0.5, 1, 0.75, 0.5, 0.25]):
        gradients = [torch.randn_like(parameter) * (1 if step % 2 else 1e-5) for parameter in model.parameters()]
        optimizer.gradients = dict(zip(model.parameters(), map(torch.clone, gradients), strict=True))
        optimizer.set_rates(step)
        optimizer.update()
        norm = torch.cat([gradient.flatten() for gradient in gradients]).norm()
        for index, (weight, moment) in enumerate(zip(weights, moments, strict=True)):
            gradient = gradients[index].double() / max(1, norm)
            moment[:] = 0.9 * moment[0] + 0.1 * gradient, 0.999 * moment[1] + 0.001 * gradient**2
            first, second = (1 - 0.9 ** (step + 1), 1 - 0.999 ** (step + 1)) if bias_correction else (1, 1)
            rate, decay = (0.05 * share * 0.5, 0.1) if index == 0 else (0.05 * share, 0)
            weight -= rate * (moment[0] / first / ((moment[1] / second).sqrt() + 1e-6) + decay * weight)
    torch.testing.assert_close(list(model.parameters()), [weight.float() for weight in weights])


def test_fp16_skips_a_step_that_overflows_as_torchs_scaler_does():
    torch.manual_seed(0)
    ours, inputs = nn.Linear(4, 1), torch.randn(5, 4)
    theirs, settings = deepcopy(ours), Finetuning(lr=0.05, warmup_steps=0, weight_decay=0)
    optimizer = Optimizer(ours, settings, 10**9, Hardware(torch.device("cpu"), "fp16"), {})
    adam, scaler = torch.optim.Adam(theirs.parameters(), 0.05, eps=1e-6), torch.amp.GradScaler("cpu")
    for step, size in enumerate([0.01, torch.inf, 30, torch.nan, 0.01]):
        optimizer.gradients = optimizer.backward(size * ours(inputs).square().sum())
        optimizer.set_rates(step)
        optimizer.update()
        scaler.scale(size * theirs(inputs).square().sum()).backward()
        scaler.unscale_(adam)
        nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        scaler.step(adam), scaler.update(), adam.zero_grad()
    assert optimizer.loss_scale == scaler.get_scale() == 2**14
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(("steps", "warmup"), [(50, 5), (7, 0), (10, 10), (5, 20)])
def test_the_schedule_is_transformers(steps, warmup):
    theirs = transformers.get_linear_schedule_with_warmup(torch.optim.SGD([torch.zeros(1)]), warmup, steps)
    assert [schedule(step, steps, warmup) for step in range(steps)] == list(map(theirs.lr_lambdas[0], range(steps)))


def test_the_stable_schedule_is_transformers():
    theirs = transformers.get_wsd_schedule(torch.optim.SGD([torch.zeros(1)]), 5, 10, 50, decay_type="linear")
    assert [schedule(step, 50, 5, 0.2) for step in range(50)] == pytest.approx([*map(theirs.lr_lambdas[0], range(50))])


@pytest.mark.parametrize("precision", ["bf16", "fp32", "fp16"])
def test_muon_updates_the_layers_matrices_as_torchs_does_and_adam_the_rest(precision):
    torch.manual_seed(0)
    ours = nn.Sequential(
        nn.Embedding(9, 8), nn.ModuleList([nn.Linear(8, 24), nn.Linear(24, 8), nn.Linear(8, 24)]), nn.Linear(8, 2)
    )
    theirs, settings = deepcopy(ours), Finetuning(lr=0.05, warmup_steps=0, weight_decay=0.5, optimizer="muon")
    optimizer = Optimizer(ours, settings, 10**9, Hardware(torch.device("cpu"), precision), {})
    biases = [parameter for parameter in theirs.parameters() if parameter.ndim == 1]
    groups = [{"params": [theirs[0].weight, theirs[2].weight]}, {"params": biases, "weight_decay": 0}]
    stock = [
        torch.optim.Muon([layer.weight for layer in theirs[1]], 0.05, 0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, 0.05, eps=1e-6, weight_decay=0.5),
    ]
    for step, size in enumerate([1, 0.01, torch.inf if precision == "fp16" else 1, 5]):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = size * torch.randn_like(other)
            optimizer.gradients[mine] = other.grad * (optimizer.loss_scale if precision == "fp16" else 1)
        optimizer.set_rates(step)
        optimizer.update()
        if nn.utils.clip_grad_norm_(theirs.parameters(), 1).isfinite():
            [part.step() for part in stock]
    # Torch's always rounds to bf16. An update is about 0.01.
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=2e-3, rtol=0)


def test_warm_up_lengths():
    assert [Pretraining().warmup(steps) for steps in (1_450_000, 1_000_000, 2000)] == [10_000, 10_000, 200]
    assert Finetuning().warmup(245_440) == 24_544
    assert [name for name, preset in PRESETS.items() if not Pretraining.of(preset.settings).bias_correction] == [
        "electra",
        "electra_deberta",
    ]


@pytest.mark.parametrize("name", ["bert", "electra", "deberta", *STOCK_CONFIGS])
def test_layer_wise_exponents_are_electras(name, tokenizer, tmp_path):
    stock_model(name).save_pretrained(tmp_path)
    model = load_weights(tmp_path, tokenizer).classifier(Head(2), None)
    depths, on_top = model.depths(), ("classifier", "pooler", "out.", "head", "summary", "logits_proj", "final_norm")
    for key, parameter in model.named_parameters():
        layer = [int(part) for part in key.split(".") if part.isdigit()]
        expected = 4 - layer[0] if layer else 0 if any(word in key for word in on_top) else 5
        assert depths.get(parameter, 0) == expected, key
    assert set(depths.values()) == {2, 3, 4, 5}
