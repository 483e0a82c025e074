"""The fast encoder against transformers' own classes."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.configs import config_of, shape_of
from sb.trainers.models.formats.translate import from_transformers, to_transformers
from sb.trainers.models.packing import pack
from sb.trainers.models.parts.dropout import dropout
from sb.trainers.models.shape import Shape
from support import FAST_CONFIGS, padded, random_inputs, stock_model

LENGTHS = [1, 3, 3, 7, 9, 20, 21, 55, 60, 61, 120, 128]


def twin(theirs):
    shape = shape_of(theirs.config)
    ours = Encoder(shape)
    ours.load_state_dict(from_transformers(theirs.state_dict(), shape))
    return ours.eval()


def our_output(ours, inputs, wanted="all", static=False):
    """For all tokens, for the `rows` of the first ones, or for those as `firsts`."""
    batch = pack(inputs, static, rows=inputs.starts)
    output = ours(batch, batch["rows"] if wanted == "rows" else None, firsts=wanted == "firsts")
    return output[batch["real_tokens"]] if wanted == "all" else output


def their_output(theirs, inputs):
    batch = padded(inputs, theirs.config.pad_token_id)
    return theirs(**batch).last_hidden_state[batch["attention_mask"].bool()]


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("wanted", ["all", "rows", "firsts"])
@pytest.mark.parametrize("name", FAST_CONFIGS)
def test_outputs_and_gradients_match_transformers(name, wanted, static):
    theirs = stock_model(name)
    ours = twin(theirs)
    inputs = random_inputs(np.random.default_rng(0).permutation(LENGTHS), types=ours.shape.types)
    assert len(pack(inputs, False).groups) > 2
    expected = their_output(theirs, inputs)
    expected, found = expected if wanted == "all" else expected[inputs.starts], our_output(ours, inputs, wanted, static)
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)

    direction = torch.randn_like(found)
    (found * direction).sum().backward()
    (expected * direction).sum().backward()
    gradients = to_transformers({key: value.grad for key, value in ours.named_parameters()}, ours.shape)
    truth = {key: value.grad for key, value in theirs.named_parameters() if "pooler" not in key}
    torch.testing.assert_close(gradients, truth, atol=3e-4, rtol=1e-3)


@given(st.lists(st.integers(1, 70), min_size=1, max_size=12))
def test_any_mix_of_lengths_matches_transformers(lengths):
    theirs, inputs = stock_model("deberta-projected"), random_inputs(lengths)
    with torch.no_grad():
        torch.testing.assert_close(our_output(twin(theirs), inputs), their_output(theirs, inputs), atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["electra", "deberta-projected", "mpnet", "deberta-v3", "modernbert"])
def test_half_precision_stays_near_fp32(name, dtype):
    ours, inputs, results = twin(stock_model(name)), random_inputs([5, 17, 30]), []
    for enabled in (False, True):
        ours.zero_grad()
        with torch.autocast("cpu", dtype, enabled=enabled):
            output = our_output(ours, inputs).float()
        output[:, :4].square().sum().backward()
        results.append((output.flatten(), torch.cat([value.grad.flatten() for value in ours.parameters()])))
    for exact, rounded in zip(*results, strict=True):
        assert 0 < (exact - rounded).norm() / exact.norm() < 0.03


def test_dense_layers_see_no_padding():
    ours, inputs, seen = twin(stock_model("deberta")), random_inputs(LENGTHS), []
    for layer in ours.layers:
        layer.up.register_forward_hook(lambda _, args, __: seen.append(len(args[0])))
    our_output(ours, inputs, "firsts")
    assert sum(LENGTHS) == 488
    assert seen == [496, 496, len(LENGTHS)]  # the next multiple of 16


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("name", ["bert", "deberta-projected", "distilbert", "modernbert"])
def test_dropout_is_applied_where_transformers_applies_it(name, static):
    """Over many draws the outputs scatter as widely as transformers' do."""
    rates = {"embedding_dropout": 0.1, "mlp_dropout": 0.1, "attention_dropout": 0.2} if name == "modernbert" else {}
    theirs, inputs = stock_model(name, **rates).train(), random_inputs([12] * 16)
    ours = twin(theirs).train()
    with torch.no_grad():
        found = torch.stack([our_output(ours, inputs, static=static) for _ in range(60)]).var(0).mean()
        expected = torch.stack([their_output(theirs, inputs) for _ in range(60)]).var(0).mean()
    assert found.item() == pytest.approx(expected.item(), rel=0.02)


@pytest.mark.parametrize("rate", [0.1, 0.35])
def test_dropout_keeps_its_rate_and_mean_and_follows_the_seed(rate):
    x = torch.ones(1001, 999, requires_grad=True)
    torch.manual_seed(1)
    first, second = dropout(x, rate), dropout(x, rate)
    assert (first == 0).double().mean() == pytest.approx(rate, abs=0.002)
    assert ((first == 0) & (second == 0)).double().mean() == pytest.approx(rate**2, abs=0.002)
    assert first.max().item() == pytest.approx(1 / (1 - rate), rel=1e-4)
    first.sum().backward()
    assert torch.equal(x.grad, first)
    torch.manual_seed(1)
    assert torch.equal(dropout(x, rate), first)


@pytest.mark.parametrize(
    ("preset", "vocab", "pad_id", "count"),
    [
        ("bert", 30_522, 0, 13_483_008),
        ("roberta", 50_265, 1, 22_477_312),
        ("deberta", 50_265, 0, 23_983_872),
        ("electra", 30_522, 0, 13_483_008),
        ("electra_deberta", 30_522, 0, 15_055_872),
    ],
)
def test_presets_have_the_papers_sizes(preset, vocab, pad_id, count):
    shape = Shape.of(Pretraining.of(PRESETS[preset].settings), vocab, pad_id, with_types=preset != "roberta")
    with torch.device("meta"):
        ours = Encoder(shape)
        theirs = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config_of(shape)))
    assert sum(value.numel() for value in ours.parameters()) == count
    assert sum(value.numel() for key, value in theirs.named_parameters() if "pooler" not in key) == count
    assert shape_of(theirs.config) == shape
