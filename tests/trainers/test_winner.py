"""A winner on the fast encoder says what its export says through transformers."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from sb.search_spaces.tasks import TASKS
from sb.trainers import winner
from sb.trainers.data.toy_language import ToyLanguage
from sb.trainers.models.classifier import FastClassifier
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.formats.save import save_classifier
from support import FAST_CONFIGS, stock_model


def saved_winner(name, classes, tokenizer, folder, pooler=True):
    stock_model(name, transformers.AutoModelForSequenceClassification).save_pretrained(folder / "start")
    weights = load_weights(folder / "start", tokenizer)
    model = (weights if pooler else replace(weights, pooler=None)).classifier(classes or 1, None)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    save_classifier(
        model, replace(TASKS["sst2"], labels=tuple(map(str, range(classes)))), tokenizer.stock, folder / "out"
    )
    return winner.Winner(folder / "out", 32, None, [])


def texts(count):
    toy, rng = ToyLanguage(), random.Random(0)
    return [toy.sentence(rng.randrange(4)) for _ in range(count)]


def exported_outputs(folder, tokenizer, examples):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder / "out")
    with torch.no_grad():
        return model(**tokenizer.stock(examples, padding=True, truncation=True, return_tensors="pt")).logits.numpy()


@pytest.mark.parametrize(
    ("name", "classes", "pooler"),
    [
        *((name, 3, True) for name in (*FAST_CONFIGS, "distilbert")),
        *(("bert", classes, False) for classes in (0, 16, 17)),
        ("deberta", 2, False),
    ],
)
def test_outputs_are_the_exports(name, classes, pooler, tokenizer, tmp_path):
    found, examples = saved_winner(name, classes, tokenizer, tmp_path, pooler), texts(12)
    assert isinstance(found.model, FastClassifier) == (name in FAST_CONFIGS)
    outputs = found.outputs([(text,) for text in examples], bool(classes))
    np.testing.assert_allclose(outputs, exported_outputs(tmp_path, tokenizer, examples), atol=2e-4)


def test_half_precision_changes_no_class(tokenizer, tmp_path, monkeypatch):
    found, examples = saved_winner("bert", 17, tokenizer, tmp_path), texts(2100)
    found.hardware = replace(found.hardware, precision="bf16")
    expected = exported_outputs(tmp_path, tokenizer, examples).argmax(1)
    assert (found.outputs([(text,) for text in examples], True).argmax(1) == expected).all()
    monkeypatch.setattr(winner, "_SAFETY", 0)  # these examples do have calls that it gets wrong
    assert (found.outputs([(text,) for text in examples], True).argmax(1) != expected).any()
