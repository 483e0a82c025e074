"""Further pretraining loses nothing of the model that it starts from."""

import json

import pytest
import torch
import transformers

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.models.formats.load import load_weights
from support import stock_model
from trial_runs import notices_and_reports

MASKED, CLASSIFIER = transformers.AutoModelForMaskedLM, transformers.AutoModelForSequenceClassification


@pytest.fixture
def continued(store, language, tokenizer, tmp_path):
    def run(model, steps, **stated):
        model.save_pretrained(tmp_path / "start")
        tokenizer.stock.save_pretrained(tmp_path / "start")
        options = tmp_path / "start" / "tokenizer_config.json"
        options.write_text(json.dumps(json.loads(options.read_text()) | stated))
        settings = {"steps": steps, "seq_len": 32, "batch_size": 8, "lr": 1e-2}
        request = PretrainRequest(
            model=str(tmp_path / "start"), corpus=str(language / "corpus.txt"), settings=settings, milestones="none"
        )
        run.notices, _ = notices_and_reports(add_pretrain(store, request).spec, tmp_path)
        return tmp_path / "weights"

    return run


@pytest.mark.parametrize(
    ("name", "auto_class"),
    [
        ("bert", transformers.AutoModelForPreTraining),
        ("deberta", CLASSIFIER),
        *((name, MASKED) for name in ("bert", "roberta", "electra", "deberta")),
    ],
)
def test_zero_steps_change_nothing(name, auto_class, continued, tokenizer, tmp_path):
    folder = continued(stock_model(name, auto_class, hidden_dropout_prob=0.3), 0)
    before, after = (load_weights(path, tokenizer) for path in (tmp_path / "start", folder))
    assert after.shape == before.shape
    assert bool(after.pooler) == (auto_class is not MASKED)
    torch.testing.assert_close((after.state, after.pooler), (before.state, before.pooler), atol=0, rtol=0)
    if auto_class is not CLASSIFIER:
        fills = [transformers.pipeline("fill-mask", path, device="cpu") for path in (tmp_path / "start", folder)]
        assert fills[1]("kala [MASK] rosu.") == fills[0]("kala [MASK] rosu.")


@pytest.mark.parametrize("name", ["bert", "distilbert", "mpnet", "modernbert"])
@pytest.mark.parametrize("auto_class", [MASKED, CLASSIFIER])
def test_a_head_that_starts_afresh_is_reported(name, auto_class, continued):
    continued(stock_model(name, auto_class), 1)
    assert sum("no masked-token head" in text for text in continued.notices) == (auto_class is CLASSIFIER)


@pytest.mark.parametrize(("stated", "kept"), [(100, 100), (16, 32), (None, 200)])
def test_the_tokenizer_cuts_texts_no_sooner_than_before(stated, kept, continued):
    folder = continued(stock_model("bert", max_position_embeddings=200), 0, model_max_length=stated)
    assert transformers.AutoTokenizer.from_pretrained(folder).model_max_length == kept


def test_a_bert_stays_a_bert_and_its_head_learns(continued, language, tmp_path):
    folder = continued(stock_model("bert", transformers.AutoModelForPreTraining), 30)
    model, info = MASKED.from_pretrained(folder, output_loading_info=True)
    assert (type(model).__name__, info["missing_keys"]) == ("BertForMaskedLM", set())
    assert not transformers.AutoModel.from_pretrained(folder, output_loading_info=True)[1]["missing_keys"]
    sentence = (language / "corpus.txt").read_text().split(".")[0]
    assert transformers.pipeline("fill-mask", folder, device="cpu")(f"{sentence}[MASK]")[0]["token_str"] == "."
    assert Tokenizer(folder, 32).fingerprint == Tokenizer(tmp_path / "start", 32).fingerprint


@pytest.mark.parametrize(
    ("name", "sizes", "lr", "form"),
    [
        ("bert", {}, 3e-4, "pair"),
        ("bert", {"hidden_size": 768, "num_hidden_layers": 1}, 3e-5, "pair"),
        ("distilbert", {"hidden_size": 384}, 1e-4, "contiguous"),
        ("mpnet", {}, 3e-4, "contiguous"),
        ("modernbert", {}, 3e-4, "contiguous"),
    ],
)
def test_the_defaults_suit_the_checkpoint(name, sizes, lr, form, store, language, tokenizer, tmp_path):
    stock_model(name, **sizes).save_pretrained(tmp_path / "start")
    tokenizer.stock.save_pretrained(tmp_path / "start")
    options = {"corpus": language / "corpus.txt", "steps": 1, "settings": {"seq_len": 32}}
    settings = add_pretrain(store, PretrainRequest(str(tmp_path / "start"), **options)).spec.trial({})
    assert (settings.lr, settings.input_form) == (lr, form)


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_neither_a_recipe_nor_a_search_gives_a_wide_checkpoint_a_presets_rate(
    recipe, store, language, tokenizer, tmp_path
):
    stock_model("bert", hidden_size=768, num_hidden_layers=1).save_pretrained(tmp_path / "start")
    tokenizer.stock.save_pretrained(tmp_path / "start")
    options = {"corpus": language / "corpus.txt", "steps": 8, "settings": {"seq_len": 32}}
    spec = add_pretrain(store, PretrainRequest(str(tmp_path / "start"), recipe=recipe, trials=3, **options)).spec
    assert (spec.settings["lr"], spec.space["lr"].low, spec.space["lr"].high) == (3e-5, 7.5e-6, 1.2e-4)
