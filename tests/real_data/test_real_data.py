"""GLUE's own files, a real corpus and real checkpoints. `make test-real DATA=DIR` runs these."""

import os
import re
from pathlib import Path

import pytest
import torch
import transformers
from scipy.stats import spearmanr

from corpora import prepared, stream
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import TASKS
from sb.trainers import hub
from sb.trainers.data.tasks.split_names import named_files, task_folder
from sb.trainers.data.tasks.task_tables import unlabelled_rows
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.kinds.examples.splits import read_task
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.head import Head
from sb.trainers.models.packing import pack
from support import sb, sb_json, sets

pytestmark = pytest.mark.real_data
TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture
def data():
    return Path(os.environ["SB_TEST_DATA"]).resolve()


def splits(data, task):
    return read_task(TASKS[task], task_folder(TASKS[task], data / "glue"))


@pytest.mark.parametrize("task", TASKS)
def test_every_line_of_glue_is_an_example(task, data):
    folder, found = task_folder(TASKS[task], data / "glue"), splits(data, task)
    files = (
        {"train": "train", "dev": "dev_matched", "mismatched": "dev_mismatched"}
        if task == "mnli"
        else {"train": "train", "dev": "dev"}
    )
    for name, stem in files.items():
        assert len(found[name].labels) == len((folder / f"{stem}.tsv").read_bytes().splitlines()) - (task != "cola")
    for path in named_files(TASKS[task], folder, "test"):
        indexes = [cells for _, cells in unlabelled_rows(TASKS[task], [path], [("index", "id")])]
        assert indexes == [[str(index)] for index in range(len(path.read_bytes().splitlines()) - 1)]
    if task not in ("qqp", "mnli", "qnli"):  # the large ones may be subsets
        assert (len(found["train"].labels), len(found["dev"].labels)) == TASKS[task].rows


@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def test_shards_hold_exactly_the_tokenizers_tokens(name, data, tmp_path):
    file = max((data / "corpus").glob("*.txt"), key=lambda path: max(map(len, path.read_bytes().splitlines())))
    tokenizer = Tokenizer(hub.tokenizer_folder(name), 128)
    documents = re.split(r"\n\n+", file.read_text().strip())
    expected = [
        token for ids in transformers.AutoTokenizer.from_pretrained(name)(documents)["input_ids"] for token in ids[1:]
    ]
    assert stream(prepared(file, tokenizer, tmp_path)) == expected


@pytest.mark.parametrize("name", [TINY_BERT, "FacebookAI/roberta-base"])
def test_hub_checkpoints_give_transformers_outputs(name, data):
    folder = hub.model_folder(Weights(name, revision=hub.fetch_config(name).name))
    tokenizer, pairs = Tokenizer(folder, 128), splits(data, "rte")["dev"].texts[:8]
    encoder = load_weights(folder, tokenizer).classifier(Head(2), None).encoder.eval()
    batch = tokenizer.stock(*zip(*pairs, strict=True), padding=True, truncation=True, return_tensors="pt")
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder)(**batch).last_hidden_state
        inputs = tokenizer.encode_examples(pairs)
        found = encoder(pack(inputs, static=False))[: len(inputs.ids)]
    torch.testing.assert_close(found, expected[batch["attention_mask"].bool()], atol=2e-4, rtol=1e-3)


@pytest.mark.long
def test_from_the_queue_to_an_export_that_scores_the_same(data, tmp_path):
    shape = sets("layers=2", "hidden=64", "ffn=128", "batch_size=8")
    sb(
        tmp_path,
        "queue",
        "add",
        "pretrain",
        "--model",
        "electra_deberta",
        "--corpus",
        min((data / "corpus").glob("*.txt"), key=lambda path: path.stat().st_size),
        "--steps",
        8,
        *shape,
    )
    search = ("--data", data / "glue", "--trials", 1)
    sb(tmp_path, "queue", "add", "finetune", "--model", "electra_deberta", "--task", "rte", *search, *sets("epochs=1"))
    sb(tmp_path, "queue", "add", "finetune", "--model", TINY_BERT, "--task", "STS-B", *search, *sets("epochs=3"))
    sb(tmp_path, "run")
    own, tiny = sb_json(tmp_path, "best")[:2]
    assert 40 < own["scores"]["rte"] < 65
    assert tiny["scores"]["stsb"] == pytest.approx(82, abs=2)  # transformers' Trainer gets 81.9 and 82.1

    sb(tmp_path, "export", TINY_BERT, "--task", "stsb", "--out", tmp_path / "out")
    dev, predict = (
        splits(data, "stsb")["dev"],
        transformers.pipeline("text-classification", tmp_path / "out", device="cpu"),
    )
    found = predict([{"text": a, "text_pair": b} for a, b in dev.texts], batch_size=64, truncation=True)
    assert 100 * spearmanr(dev.labels, [item["score"] for item in found]).statistic == pytest.approx(
        tiny["scores"]["stsb"], abs=0.1
    )
