"""What is wrong with a checkpoint shows when it is queued, and what is only unusual loads."""

import json
import string
import subprocess
import sys

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file

from sb.scheduler.api import Bench, InputError
from sb.search_spaces.facts import Facts
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.data.vocabulary import Vocabulary
from sb.trainers.hub import weights_fingerprint
from sb.trainers.models.formats.headers import is_plainly_whole
from sb.trainers.models.formats.load import FastWeights, load_weights
from support import stock_model


def edit_json(path, **changes):
    path.write_text(json.dumps({k: v for k, v in (json.loads(path.read_text()) | changes).items() if v != "absent"}))


@pytest.mark.parametrize("name", ["bert", "roberta", "electra"])
def test_the_headers_miss_no_lost_or_misshapen_weight(name, model):
    path = model(name) / "model.safetensors"
    whole = {key: tensor.clone() for key, tensor in load_file(path).items()}
    assert is_plainly_whole(path.parent)
    for key in whole:
        for damaged in ({k: v for k, v in whole.items() if k != key}, whole | {key: whole[key][1:]}):
            save_file(damaged, path)
            assert is_plainly_whole(path.parent) == key.startswith("pooler"), key


@pytest.mark.parametrize("name", ["bert", "distilbert"])
def test_missing_weights_are_refused(name, model, finetune, store):
    path = model(name) / "model.safetensors"
    save_file({key: tensor.clone() for key, tensor in load_file(path).items() if "layer.1." not in key}, path)
    with pytest.raises(InputError, match="lacks 16 of the encoder's weights"):
        finetune(path.parent)
    assert not store.jobs()


def test_a_file_that_is_cut_short_is_refused(model, finetune):
    path = model() / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Cannot load the model"):
        finetune(path.parent)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"letters": [chr(0x4E00 + n) for n in range(400)]}, "806 tokens for 600 embeddings"),
        ({"type_vocab_size": 1}, "marks two segments"),
        ({"max_position_embeddings": 64}, "has 64 positions"),
    ],
)
def test_a_tokenizer_or_a_length_that_does_not_fit_is_refused(options, message, model, finetune):
    folder = model(**options)
    with pytest.raises(InputError, match=message):
        finetune(folder)
    with pytest.raises(InputError, match=message):
        Bench().pretrain(folder, steps=5)


def test_a_tokenizer_that_adds_no_cls_is_refused(model, finetune, tokenizer):
    tokenizer.stock.save_pretrained(folder := model())
    edit_json(folder / "tokenizer.json", post_processor=None)
    with pytest.raises(InputError, match=r"no \[CLS\]"):
        finetune(folder)
    with pytest.raises(InputError, match="starts inputs with its cls token"):
        Bench().pretrain("bert", tokenizer=folder)


@pytest.mark.parametrize(
    ("letters", "stated", "tokens"),
    [
        (string.ascii_letters, None, ["A", "##b"]),
        (string.ascii_letters, {"model_max_length": 512}, ["A", "##b"]),
        (string.ascii_letters, {"do_lower_case": True}, ["a", "##b"]),
        (string.ascii_lowercase, None, ["a", "##b"]),
    ],
)
def test_a_vocabulary_with_capitals_is_cased_unless_its_configuration_says_otherwise(letters, stated, tokens, model):
    folder = model(letters=letters)
    if stated:
        (folder / "tokenizer_config.json").write_text(json.dumps(stated))
    Tokenizer(folder, 32).stock.save_pretrained(copy := folder / "copy")
    for reader in (Tokenizer(folder, 32), Vocabulary(folder), Tokenizer(copy, 32), Vocabulary(copy)):
        assert reader.backend.encode("Ab").tokens == ["[CLS]", *tokens, "[SEP]"]


def test_a_checkpoint_with_no_model_type_is_a_bert(model, finetune):
    folder = model()
    torch.save(state := stock_model("bert").state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    edit_json(folder / "config.json", model_type="absent", architectures="absent")
    assert len(finetune(folder) + Bench().pretrain(folder, steps=5)) == 2
    weights = load_weights(folder, Tokenizer(folder, 32))
    assert isinstance(weights, FastWeights)
    assert torch.equal(weights.state["embeddings.words.weight"], state["embeddings.word_embeddings.weight"])


def test_deberta_v3_needs_only_its_sentencepiece_model(finetune, language, tmp_path):
    stock_model("deberta-v3").save_pretrained(folder := tmp_path / "v3")
    pieces = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    ids = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3}
    sentencepiece.SentencePieceTrainer.train(
        input=language / "corpus.txt", model_prefix=folder / "spm", vocab_size=80, minloglevel=2, **pieces, **ids
    )
    (folder / "spm.vocab").unlink()
    assert finetune(folder)[0].spec.reading.unknown == 0
    text = (language / "corpus.txt").read_text()[:60].strip()
    theirs = sentencepiece.SentencePieceProcessor(str(folder / "spm.model")).encode(text)
    assert Tokenizer(folder, 128).backend.encode(text).ids == [1, *theirs, 2]


def test_weights_that_are_saved_over_a_queued_folder_are_not_taken_for_its_own(model, finetune, store):
    [job] = finetune(folder := model())
    model(layer_norm_eps=1e-6)
    assert store.record_facts(job.id, Facts(weights=weights_fingerprint(folder))) == ["weights"]


def test_a_usual_checkpoint_is_checked_without_torch(model, language):
    queue = f"Bench().finetune({str(model())!r}, 'rte', data={str(language / 'glue')!r})"
    script = f"import sys; from sb.scheduler.api import Bench; {queue}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
