"""Hugging Face folders as the way in and the way out."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.corpus.masking import MaskedBatch
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.kinds import kind_of
from sb.trainers.models.formats.configs import shape_of
from sb.trainers.models.formats.finetuned import fast_classifier
from sb.trainers.models.formats.headers import is_plainly_whole
from sb.trainers.models.formats.load import FastWeights, StockWeights, continue_from, load_classifier, load_weights
from sb.trainers.models.formats.save import save_classifier, save_pretrained
from sb.trainers.models.head import CHOICE, SEQUENCE, SPANS, TOKENS, Head
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from support import FAST_CONFIGS, NEWER_FAMILIES, STOCK_CONFIGS, TINY, disturbed, padded, random_inputs, stock_model

PAIRS = [("kala mine rosu.", "tepi sano kuli mera noto."), ("lima.", "sika tomu.")]


def saved(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.stock.save_pretrained(folder)
    return folder


def loaded_whole(auto_class, folder):
    model, info = auto_class.from_pretrained(folder, output_loading_info=True)
    assert not info["missing_keys"]
    assert not info["mismatched_keys"]
    assert auto_class is transformers.AutoModel or not info["unexpected_keys"]  # it has no use for a head
    return model.eval()


def check_export(weights, task, tokenizer, folder):
    model = weights.classifier(Head(len(task.labels) or 1), None).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    save_classifier(model, kind_of(task).label_config(), tokenizer.stock, folder)
    theirs = loaded_whole(transformers.AutoModelForSequenceClassification, folder)
    batch = transformers.AutoTokenizer.from_pretrained(folder)(
        *zip(*PAIRS, strict=True), padding=True, return_tensors="pt"
    )
    torch.testing.assert_close(
        model.logits(tokenizer.encode_examples(PAIRS)), theirs(**batch).logits, atol=2e-5, rtol=1e-4
    )
    assert list(theirs.config.id2label.values()) == list(task.labels or ["score"])
    return model


@pytest.mark.parametrize("task", ["mnli", "stsb"])
@pytest.mark.parametrize("name", [*FAST_CONFIGS, *STOCK_CONFIGS])
def test_a_finetuned_model_gives_the_same_logits_in_plain_transformers(name, task, tokenizer, tmp_path):
    folder = saved(stock_model(name), tokenizer, tmp_path / "in")
    if name == "xlnet":  # its head reads the last token
        settings = json.loads((folder / "tokenizer_config.json").read_text())
        (folder / "tokenizer_config.json").write_text(json.dumps(settings | {"padding_side": "left"}))
    tokenizer = Tokenizer(folder, 32)
    weights = load_weights(folder, tokenizer)
    assert isinstance(weights, FastWeights if name in FAST_CONFIGS else StockWeights)
    check_export(weights, TASKS[task], tokenizer, tmp_path / "out")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_pretrained_preset_loads_in_transformers_and_comes_back_whole(preset, tokenizer, tmp_path):
    settings = Pretraining.of(PRESETS[preset].settings, Pretraining.parse(TINY))
    model = build_objective(Shape.of(settings, len(tokenizer), 0, True), settings).eval()
    save_pretrained(model, tokenizer.stock, tmp_path / "encoder")

    exported = Tokenizer(tmp_path / "encoder", 32)
    batch = exported.stock(*zip(*PAIRS, strict=True), padding=True, return_tensors="pt")
    theirs = loaded_whole(transformers.AutoModel, tmp_path / "encoder")(**batch).last_hidden_state
    found = model.encoder(pack(inputs := exported.encode_examples(PAIRS), static=False))
    torch.testing.assert_close(found[: len(inputs.ids)], theirs[batch["attention_mask"].bool()])

    weights = load_weights(tmp_path / "encoder", exported)
    again = build_objective(weights.shape, settings)
    continue_from(again, weights, tmp_path / "encoder")
    torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    classifier = check_export(weights, TASKS["rte"], exported, tmp_path / "classifier")
    assert (classifier.pooler is not None) == (preset == "roberta")
    assert not load_weights(tmp_path / "classifier", exported).pooler


def test_more_classes_than_electras_head_is_wide_keep_their_logits(tokenizer, tmp_path):
    weights = load_weights(saved(stock_model("electra"), tokenizer, tmp_path / "in"), tokenizer)
    check_export(weights, replace(TASKS["rte"], labels=tuple(map(str, range(150)))), tokenizer, tmp_path / "out")


@pytest.mark.parametrize("name", ["bert", "deberta"])
def test_a_trained_pooler_is_used(name, tokenizer, tmp_path):
    theirs = stock_model(name, transformers.AutoModelForSequenceClassification)
    ours = load_weights(saved(theirs, tokenizer, tmp_path), tokenizer).classifier(Head(2), None).eval()
    assert not torch.equal(ours.out.weight, theirs.classifier.weight)  # but another task's last layer is not
    ours.out.load_state_dict(theirs.classifier.state_dict())
    inputs = random_inputs([4, 9])
    torch.testing.assert_close(ours.logits(inputs), theirs(**padded(inputs)).logits)


@pytest.mark.parametrize("name", STOCK_CONFIGS)
def test_other_encoders_keep_all_but_their_last_layer_and_run_in_bf16(name, tokenizer, tmp_path):
    theirs = stock_model(name, transformers.AutoModelForSequenceClassification)
    ours = load_weights(saved(theirs, tokenizer, tmp_path), tokenizer).classifier(Head(2), None)
    fresh = [key for key, value in theirs.state_dict().items() if not torch.equal(value, ours.model.state_dict()[key])]
    assert [len(theirs.state_dict()[key]) for key in fresh] == [2, 2]
    with torch.autocast("cpu", torch.bfloat16):
        assert ours.logits(random_inputs([4, 9])).isfinite().all()


def test_bert_without_a_pooler_gets_the_linear_head(tokenizer, tmp_path):
    folder = saved(stock_model("bert", transformers.AutoModelForMaskedLM), tokenizer, tmp_path / "in")
    assert check_export(load_weights(folder, tokenizer), TASKS["rte"], tokenizer, tmp_path / "out").pooler is None


@pytest.mark.parametrize("name", ["bert", "distilbert"])
@pytest.mark.parametrize("damage", ["absent", "resized"])
def test_missing_encoder_weights_are_an_error(name, damage, tokenizer, tmp_path):
    file = saved(stock_model(name), tokenizer, tmp_path) / "model.safetensors"
    state = {key: value.clone() for key, value in load_file(file).items()}
    lost = next(key for key in state if ".1." in key and key.endswith("weight"))
    state[lost] = state[lost][:-1]
    save_file({key: value for key, value in state.items() if key != lost or damage == "resized"}, file)
    with pytest.raises(InputError, match=f"lacks 1 of the encoder's weights, such as .*{lost}"):
        load_weights(tmp_path, tokenizer)


def test_a_models_own_code_never_runs(tokenizer, tmp_path):
    saved(stock_model("bert"), tokenizer, tmp_path)
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(InputError, match="custom code"):
        load_weights(tmp_path, Tokenizer(tmp_path, 32))
    assert not (tmp_path / "ran").exists()


def test_a_model_with_no_tokenizer_or_too_few_positions_is_refused(tokenizer, tmp_path):
    stock_model("bert", max_position_embeddings=16).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="tokenizer"):
        Tokenizer(tmp_path, 32)
    with pytest.raises(InputError, match="seq_len=16"):
        load_weights(tmp_path, tokenizer)


@pytest.mark.parametrize("name", NEWER_FAMILIES)
def test_each_family_is_pretrained_further_as_itself(name, tokenizer, tmp_path):
    theirs = stock_model(name, transformers.AutoModelForMaskedLM)
    weights = load_weights(folder := saved(theirs, tokenizer, tmp_path / "in"), tokenizer)
    assert is_plainly_whole(folder) == (name in ("distilbert", "xlm-roberta", "mpnet"))
    model, inputs = build_objective(weights.shape.with_dropout(0.3), Pretraining()).eval(), random_inputs([9, 30])
    continue_from(model, weights, folder)
    batch, rows = padded(inputs, theirs.config.pad_token_id), np.arange(1, 39, 3)
    logits = theirs(**batch).logits[batch["attention_mask"].bool()][rows]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(inputs.ids[rows]))
    masked = MaskedBatch(inputs, rows, inputs.ids[rows], np.zeros(len(rows), np.float32), len(rows), 39)
    torch.testing.assert_close(model(masked), expected)
    build_objective(weights.shape, Pretraining(objective="rtd"))(masked).backward()

    save_pretrained(model, tokenizer.stock, tmp_path / "out", weights)
    again, info = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "out", output_loading_info=True)
    assert (type(again), info["missing_keys"], shape_of(again.config)) == (type(theirs), set(), weights.shape)
    torch.testing.assert_close(again.eval()(**batch).logits, theirs(**batch).logits)


@pytest.mark.parametrize("name", NEWER_FAMILIES)
def test_a_winner_that_transformers_class_trained_opens_on_the_fast_encoder(name, tokenizer, tmp_path):
    theirs, inputs = stock_model(name, transformers.AutoModelForSequenceClassification), random_inputs([4, 29])
    ours = fast_classifier(saved(theirs, tokenizer, tmp_path), Head(2)).eval()
    torch.testing.assert_close(ours.logits(inputs), theirs(**padded(inputs, theirs.config.pad_token_id)).logits)


@pytest.mark.parametrize("head", [Head(5, TOKENS), Head(2, SPANS), Head(1, CHOICE)], ids=lambda head: head.form)
@pytest.mark.parametrize("name", ["bert", "electra", "deberta", *NEWER_FAMILIES, "bert-with-relu"])
def test_every_head_exports_to_transformers_class_for_it(name, head, tokenizer, tmp_path):
    weights = load_weights(saved(stock_model(name), tokenizer, tmp_path / "in"), tokenizer)
    model, inputs = disturbed(weights.classifier(head, None)), random_inputs([4, 29])
    labels = {"id2label": {n: str(n) for n in range(head.outputs)}}
    save_classifier(model, labels, tokenizer.stock, tmp_path / "out")
    form = SEQUENCE if (name, head.form) == ("deberta", CHOICE) else head.form
    theirs = loaded_whole(getattr(transformers, f"AutoModelFor{form}"), tmp_path / "out")
    batch = padded(inputs, theirs.config.pad_token_id)
    output = theirs(**{key: value[None] if form == CHOICE else value for key, value in batch.items()})
    expected = torch.stack([output.start_logits, output.end_logits], 2) if form == SPANS else output.logits
    expected = expected[batch["attention_mask"].bool()] if head.reads_tokens else expected.view(-1, 1)
    reopened = fast_classifier(tmp_path / "out", head) or load_classifier(tmp_path / "out", head, tokenizer, {})
    for ours in (model, reopened.eval()):
        found = ours.logits(inputs, np.arange(33) if head.reads_tokens else None)
        torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)
