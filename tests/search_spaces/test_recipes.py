"""The fast recipe."""

from dataclasses import replace

import pytest
import torch
import transformers

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.search_spaces.footnotes.protocol import pretraining_departures
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.recipes import fast_settings
from sb.search_spaces.settings import Pretraining
from sb.trainers.hub import is_native
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.convert import convert
from sb.trainers.models.shape import Shape
from trial_runs import reports


@pytest.mark.parametrize("preset", PRESETS)
def test_neither_the_fast_recipe_nor_a_gate_adds_parameters(preset):
    paper = Pretraining.of(PRESETS[preset].settings)
    fast = Pretraining.of(vars(paper), fast_settings(paper.architecture, paper.objective))
    with torch.device("meta"):
        encoders = [Encoder(Shape.of(item, 30_522, 0, True)) for item in (paper, fast, replace(paper, gated_ffn=True))]
    counts = [sum(parameter.numel() for parameter in encoder.parameters()) for encoder in encoders]
    assert counts[0] == max(counts) < 1.01 * min(counts)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_fast_recipe_exports_and_its_lower_heads_start_at_a_neighbour(preset, pretraining, store, tmp_path):
    spec = pretraining(preset, "steps=0", "hidden=128", "embedding=128", recipe="Fast")
    reports(spec, tmp_path)
    folder = tmp_path / "weights"
    if is_native(folder):
        convert(folder, tmp_path / "out")
        folder = tmp_path / "out"
    model, info = transformers.AutoModel.from_pretrained(folder, output_loading_info=True, attn_implementation="eager")
    assert not any(info.values())
    lower, upper = model.eval()(torch.arange(10, 40)[None], output_attentions=True).attentions
    assert sorted((torch.arange(30) - lower[0].argmax(-1))[:, 1:-1].mode().values.tolist()) == [-1, 1]
    assert upper.max() < 0.2
    notes = pretraining_departures(spec, {}, 0, 1)
    assert "the fast recipe" in notes
    assert "muon" not in " ".join(notes)


def test_a_mask_rate_that_is_set_ends_the_fast_recipes_schedule(pretraining):
    settings = pretraining("bert", "steps=10", "mask_rate=0.5", recipe="fast").trial({})
    assert settings.mask_rate_at(0) == settings.mask_rate_at(10) == 0.5


def test_further_pretraining_keeps_the_recipe_and_the_shape(pretraining, store):
    pretraining("bert", "steps=4", name="first", recipe="fast")
    kept, undone = (
        add_pretrain(store, PretrainRequest(model="first", recipe=recipe, settings=["steps=2"])).spec.trial({})
        for recipe in (None, "paper")
    )
    assert (kept.optimizer, kept.rotary, kept.mask_rate) == ("muon", True, 0.4)
    assert (undone.optimizer, undone.rotary, undone.mask_rate, undone.dropout) == ("adamw", True, 0.15, None)
