"""The closed form, on teachers that are transformers' own models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from sb.search_spaces.cost import taught_layers
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.trainers.device import Hardware
from sb.trainers.messages import finish
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from sb.trainers.models.teaching import fitting
from sb.trainers.models.teaching.shrinking import shrink
from sb.trainers.models.teaching.student import Lesson, Student
from support import FAST_CONFIGS, MODERN, VOCAB, objective, padded, random_inputs, settings_of, stock_model

SEEN, UNSEEN = (random_inputs([8, 20, 32, 27] * count, seed) for seed, count in enumerate((40, 8)))


@pytest.fixture
def teacher(tokenizer, tmp_path):
    def load(model):
        model.save_pretrained(tmp_path / "teacher")
        return load_weights(tmp_path / "teacher", tokenizer).encoder(0)

    return load


def shrunk(teacher, shape, used=None):
    torch.manual_seed(0)
    used = used or min(shape.layers, teacher.shape.layers)
    sources = [n * used // shape.layers for n in range(shape.layers)]
    student = Student(shape.with_dropout(0), teacher, sources, Hardware.find("fp32"))
    finish(shrink(student, SEEN))
    return student


@torch.no_grad()
def top_error(student):
    batch = student.pack(Lesson.of(UNSEEN), static=False)
    return float(list(student.errors(batch))[-1][batch["real_tokens"]].mean())


def shape(preset, *assignments):
    return Shape.of(settings_of(preset, "input_form=pair", *assignments), VOCAB, 0, True)


def test_regression_is_scikit_learns_ridge():
    x, y = torch.randn(200, 7, generator=torch.manual_seed(0)) + 2, torch.randn(200, 3) - 1
    weight, bias = fitting.regress(x, y)
    expected = Ridge(fitting.RIDGE * len(x) * float(x.var(0, correction=0).mean())).fit(x, y)
    np.testing.assert_allclose(weight, expected.coef_, atol=1e-5)
    np.testing.assert_allclose(bias, expected.intercept_, atol=1e-5)


@pytest.mark.parametrize("name", ["bert", "roberta", "electra", "distilbert"])
def test_a_student_of_the_same_shape_computes_what_transformers_does(name, teacher):
    model = stock_model(name)
    student = shrunk(encoder := teacher(model), encoder.shape)
    inputs = padded(UNSEEN, encoder.shape.pad_id)
    with torch.no_grad():
        expected = model(**inputs).last_hidden_state[inputs["attention_mask"] > 0]
        found = student.encoder(pack(UNSEEN, static=False))[: len(expected)]
    assert (found - expected).square().mean() < 0.02 * expected.var(0).mean()


@pytest.mark.parametrize("switches", [MODERN, MODERN[:1], MODERN[1:]])
def test_and_so_does_one_with_switches(switches):
    encoder = objective("bert", *switches).encoder
    assert top_error(shrunk(encoder, encoder.shape)) < 0.02


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", FAST_CONFIGS)
def test_every_preset_gets_much_of_any_teacher(name, preset, teacher):
    sizes = ("layers=3", "hidden=24", "heads=3", "ffn=32", f"embedding={24 if preset == 'roberta' else 16}")
    assert top_error(shrunk(teacher(stock_model(name)), shape(preset, *sizes))) < 0.9


@pytest.mark.parametrize(
    "sizes", [("heads=1",), ("heads=8",), ("layers=1",), ("layers=5",), ("ffn=96",), ("embedding=48",), MODERN[2:]]
)
def test_other_sizes_than_the_teachers(sizes, teacher):
    wanted = dict(item.split("=") for item in ("layers=3", "heads=4", *sizes))
    student = shrunk(teacher(stock_model("bert")), shape("electra", *map("=".join, wanted.items())))
    assert top_error(student) < 0.4


def test_a_disentangled_student_attends_where_its_teacher_does():
    encoder = objective("bert", "rotary=true", "local_start=true").encoder
    student = shrunk(encoder, replace(shape("electra_deberta"), dropout=0))
    batch, shares = pack(random_inputs([32] * 8, 5), static=False), []
    for model in (encoder, student.encoder):
        x, _, places = model.enter(batch)
        with torch.no_grad():
            (weights,) = model.stack[0].attention.weights(x, next(places))
        shares.append(torch.stack([weights.diagonal(offset, 2, 3).mean((1, 2)) for offset in (-1, 1)]))
    assert shares[0].max() > 0.15  # an even spread would give 0.03
    torch.testing.assert_close(shares[1], shares[0], atol=0.03, rtol=0)


def test_the_teacher_runs_no_deeper_than_needed(teacher):
    encoder = teacher(stock_model("bert"))
    encoder.stack[2].register_forward_hook(lambda *_: pytest.fail("the top layer ran"))
    assert top_error(shrunk(encoder, replace(encoder.shape, layers=2))) < 0.02


def test_several_narrow_layers_share_the_heads_and_units_of_one_wide_one(teacher):
    encoder = teacher(stock_model("bert", num_hidden_layers=1, initializer_range=0.3))  # or a layer would add little
    one, four = (top_error(shrunk(encoder, shape("electra", f"layers={n}", "heads=4", "ffn=12"))) for n in (1, 4))
    assert four < 0.9 * one


@pytest.mark.parametrize(
    ("settings", "teacher", "layers"),
    [({}, (12, 768), 4), ({}, (12, 384), 12), ({}, (6, 384), 6), ({"teacher_layers": 6}, (12, 768), 6)],
)
def test_a_wider_teacher_gives_fewer_of_its_layers(settings, teacher, layers):
    assert taught_layers(Pretraining.of(settings), *teacher) == layers
