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
from sb.trainers.kinds import kind_of
from sb.trainers.models.classifier import FastClassifier
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.formats.save import save_classifier
from sb.trainers.models.head import Head
from support import FAST_CONFIGS, bare_spec, stock_model


def saved_winner(name, classes, tokenizer, folder, pooler=True):
    stock_model(name, transformers.AutoModelForSequenceClassification).save_pretrained(folder / "start")
    weights = load_weights(folder / "start", tokenizer)
    model = (weights if pooler else replace(weights, pooler=None)).classifier(Head(classes or 1), None)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    task = replace(TASKS["sst2"], labels=tuple(map(str, range(classes))), kind="classes" if classes else "scores")
    save_classifier(model, kind_of(task).label_config(), tokenizer.stock, folder / "out")
    return winner.Winner(folder / "out", bare_spec(task))


def outputs_of(found, examples):
    return found.outputs(found.kind.encode([(text,) for text in examples], None, found.tokenizer))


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
        *((name, 3, True) for name in (*FAST_CONFIGS, "bert-with-relu")),
        *(("bert", classes, False) for classes in (0, 16, 17)),
        ("deberta", 2, False),
    ],
)
def test_outputs_are_the_exports(name, classes, pooler, tokenizer, tmp_path):
    found, examples = saved_winner(name, classes, tokenizer, tmp_path, pooler), texts(12)
    assert isinstance(found.model, FastClassifier) == (name in FAST_CONFIGS)
    outputs = outputs_of(found, examples)
    np.testing.assert_allclose(outputs, exported_outputs(tmp_path, tokenizer, examples), atol=2e-4)


def test_half_precision_changes_no_class(tokenizer, tmp_path, monkeypatch):
    found, examples = saved_winner("bert", 17, tokenizer, tmp_path), texts(2100)
    found.hardware = replace(found.hardware, precision="bf16")
    expected = exported_outputs(tmp_path, tokenizer, examples).argmax(1)
    assert (outputs_of(found, examples).argmax(1) == expected).all()
    monkeypatch.setattr(winner, "_SAFETY", 0)  # these examples do have calls that it gets wrong
    assert (outputs_of(found, examples).argmax(1) != expected).any()
