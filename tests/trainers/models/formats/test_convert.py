"""Shapes with switches, as transformers' classes."""

import pytest
import torch
import transformers

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.kinds import kind_of
from sb.trainers.models.formats.convert import convert
from sb.trainers.models.formats.load import load_classifier, load_weights
from sb.trainers.models.formats.save import save_classifier, save_pretrained
from sb.trainers.models.head import Head
from sb.trainers.models.packing import pack
from support import MODERN, disturbed, objective, padded, random_inputs


@pytest.mark.parametrize(
    ("preset", "switches", "name"),
    [
        ("bert", ("rotary=true", "embedding=16"), "RoFormer"),
        ("roberta", ("rotary=true",), "RoFormer"),
        ("roberta", MODERN, "ModernBert"),
    ],
)
def test_switches_compute_what_transformers_class_does(preset, switches, name, tokenizer, tmp_path):
    model, inputs = objective(preset, *switches), random_inputs([3, 30, 17, 120], types=int(preset == "bert") * 2)
    save_pretrained(model, tokenizer.stock, tmp_path / "encoder")
    ours = disturbed(load_weights(tmp_path / "encoder", tokenizer).classifier(Head(3), None))
    save_classifier(ours, kind_of(TASKS["mnli"]).label_config(), tokenizer.stock, tmp_path / "classifier")
    theirs = []
    for kind, auto in (("encoder", "AutoModel"), ("classifier", "AutoModelForSequenceClassification")):
        convert(tmp_path / kind, out := tmp_path / f"{kind}-out")
        loaded, info = getattr(transformers, auto).from_pretrained(out, output_loading_info=True)
        assert type(loaded).__name__.startswith(name)
        assert loaded.config.architectures == [type(loaded).__name__]
        assert not any(info.values())
        text = transformers.AutoTokenizer.from_pretrained(out)("kalo mise.", "runa.", return_tensors="pt")
        assert text["input_ids"][0].tolist() == tokenizer.encode_examples([("kalo mise.", "runa.")]).ids.tolist()
        theirs.append(loaded.eval())
    batch = padded(inputs)
    expected = theirs[0](**batch).last_hidden_state[batch["attention_mask"].bool()]
    found = model.encoder(pack(inputs, False))[: len(inputs.ids)]
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=1e-4)
    ((found + expected) * torch.randn_like(found)).sum().backward()
    words = model.encoder.embeddings.words.weight, theirs[0].get_input_embeddings().weight
    torch.testing.assert_close(words[0].grad[5:], words[1].grad[5:], atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(ours.logits(inputs), theirs[1](**batch).logits, atol=5e-5, rtol=1e-4)
    assert torch.equal(
        load_classifier(tmp_path / "classifier", Head(3), tokenizer, {}).eval().logits(inputs), ours.logits(inputs)
    )
    assert theirs[1].config.id2label[2] == "contradiction"


@pytest.mark.parametrize(
    ("preset", "switches", "reason"),
    [
        ("electra_deberta", ("gated_ffn=true",), "DeBERTa"),
        ("roberta", ("pre_norm=true",), "together"),
        ("bert", (*MODERN, "embedding=16"), "embedding=32"),
        ("bert", MODERN, "input_form=contiguous"),
    ],
)
def test_a_shape_that_no_class_holds_is_kept_whole_and_refused_at_export(preset, switches, reason, tokenizer, tmp_path):
    model = objective(preset, *switches)
    save_pretrained(model, tokenizer.stock, tmp_path / "saved")
    weights = load_weights(tmp_path / "saved", Tokenizer(tmp_path / "saved", 32))
    assert weights.shape == model.encoder.shape
    torch.testing.assert_close(weights.state, model.encoder.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match=reason):
        convert(tmp_path / "saved", tmp_path / "out")
    assert not (tmp_path / "out").exists()
