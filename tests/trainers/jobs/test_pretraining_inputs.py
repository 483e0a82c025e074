"""What a pretraining job reads, and what it records of that."""

import json

import numpy as np
import pytest
import transformers

from sb.search_spaces.presets import PRESETS
from sb.trainers.jobs.pretraining import PretrainJob
from sb.trainers.messages import finish
from trial_runs import assignment


def prepared_job(spec, folder):
    job = PretrainJob(spec, assignment(spec, folder))
    finish(job.prepare(assignment(spec, folder)))
    return job


def texts(job, windows):
    inputs = windows.inputs(np.arange(len(windows)), np.random.default_rng(0), 0, 0)
    return [job.tokenizer.stock.decode(ids) for ids in np.split(inputs.ids, inputs.starts[1:])]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_presets_inputs_have_the_form_of_its_paper(preset, pretraining, language, tmp_path):
    """With a tokenizer of the preset's own class, and a small vocabulary."""
    model = json.loads((language / "tokenizer" / "tokenizer.json").read_text())["model"]
    vocabulary, merges = model["vocab"], list(map(tuple, model["merges"]))
    if preset == "roberta":
        stock = transformers.RobertaTokenizer(vocabulary, merges)
    elif preset == "deberta":
        stock = transformers.DebertaTokenizer(vocabulary, merges)
    else:
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "."]
        words += sorted(set((language / "corpus.txt").read_text().replace(".", "").split()))
        stock = transformers.BertTokenizer({word: index for index, word in enumerate(words)})
    stock.save_pretrained(tmp_path / "stock")
    job = prepared_job(pretraining(preset, "steps=1", tokenizer=str(tmp_path / "stock")), tmp_path)
    found = texts(job, job.corpus.train)
    assert all(text.startswith(stock.cls_token) and text.endswith(stock.sep_token) for text in found)
    assert not any(stock.sep_token * 2 in text.replace(" ", "") for text in found)
    counts = {text.count(stock.sep_token) for text in found}
    assert counts == {2} if PRESETS[preset].settings.get("input_form", "pair") == "pair" else counts >= {1, 2}
    # In finetuning, only RoBERTa's paper has two separators between a pair's texts.
    pair = job.tokenizer.encode_examples([("a", "b")]).ids.tolist()
    assert pair.count(stock.sep_token_id) == (3 if preset == "roberta" else 2)
    assert pair == transformers.AutoTokenizer.from_pretrained(tmp_path / "job_folder/tokenizer")("a", "b")["input_ids"]


def test_an_evaluation_corpus_inside_the_corpus_is_not_trained_on(pretraining, tmp_path):
    (tmp_path / "wiki").mkdir()
    (tmp_path / "wiki/train.raw").write_text("kala mine rosu. " * 200)
    (tmp_path / "wiki/valid.raw").write_text("tepi sano. " * 200)
    spec = pretraining("bert", "steps=1", corpus=str(tmp_path / "wiki"), eval_corpus=str(tmp_path / "wiki/valid.raw"))
    job = prepared_job(spec, tmp_path)
    assert "tepi" not in "".join(texts(job, job.corpus.train))
    assert "tepi" in "".join(texts(job, job.corpus.evaluation))
