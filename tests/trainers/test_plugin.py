"""A plug-in's attention and objective, in training."""

import math

import pytest
import torch
from safetensors.torch import load_file

from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import Plugin
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.convert import convert
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from sb.trainers.plugin import load
from support import COUNTING, EXAMPLES, HALVED, PLAIN, PLUGIN_IMPORTS, TINY, VOCAB, random_inputs
from trial_runs import broken_run, reports


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("preset", ["bert", "deberta"])
def test_an_attention_gets_what_torchs_own_takes(preset, static):
    settings = Pretraining.of(PRESETS[preset].settings, Pretraining.parse(TINY))
    attention = load([Plugin("idea.py", PLUGIN_IMPORTS + PLAIN)]).attentions["plain"]
    usual, plugged = (Encoder(Shape.of(settings, VOCAB, 0, True, item)).eval() for item in (None, attention))
    plugged.load_state_dict(usual.state_dict())
    batch = pack(random_inputs([3, 30, 7, 100, 120, 5, 6, 110], types=usual.shape.types), static)
    torch.testing.assert_close(plugged(batch)[:381], usual(batch)[:381], atol=1e-4, rtol=1e-4)


def test_plugins_resume_exactly_with_their_buffers_and_ignore_later_edits(
    pretraining, write_plugin, tokenizer, tmp_path
):
    files = [*write_plugin(COUNTING), str(EXAMPLES / "alibi.py")]
    spec = pretraining("electra", "steps=20", "objective=counting", "attention=alibi", plugins=files)
    expected = reports(spec, tmp_path / "whole")
    write_plugin("raise SystemExit")
    assert broken_run(spec, tmp_path / "broken", kill=False)[0] == expected
    state = load_weights(tmp_path / "whole/weights", tokenizer, load(spec.plugins).attentions).state
    assert 0 < (state["layers.0.attention.plugin.log_slopes"] - torch.tensor([0, -1])).abs().min() < 0.1
    with pytest.raises(InputError, match="needs the plug-in attention 'alibi'"):
        load_weights(tmp_path / "whole/weights", tokenizer)
    with pytest.raises(InputError, match="'alibi', is a plug-in's code"):
        convert(tmp_path / "whole/weights", tmp_path / "out")


def test_an_attention_that_returns_another_layout_is_refused(pretraining, write_plugin):
    with pytest.raises(InputError, match="in the shape of v"):
        pretraining(
            "bert", "attention=plain", "steps=1", plugins=write_plugin(PLAIN.replace("n context", "n context.mT"))
        )


def test_an_objective_keeps_its_first_weights_and_cannot_change_the_held_out_loss(
    pretraining, write_plugin, tokenizer, tmp_path
):
    spec = pretraining("bert", "steps=0", "objective=halved", plugins=write_plugin(HALVED))
    metrics = reports(spec, tmp_path)[-1].metrics
    assert metrics["mlm_loss"] == pytest.approx(math.log(len(tokenizer)), abs=0.2)
    assert not load_file(tmp_path / "weights/pretraining.safetensors")["head.weight"].any()
