import csv
import gc
import os
import random

import pytest
from hypothesis import settings

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.store.database import Store
from sb.store.workspace import Workspace
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.data.toy_language import ToyLanguage
from support import PLUGIN_IMPORTS, TINY

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the tests expect a CPU's results; benchmarks/device_check.py checks a GPU
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection goes through all that was imported


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path):
    """No test touches the user's workspace, and only those on real data reach the Hub."""
    monkeypatch.setenv("SB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("COLUMNS", raising=False)
    if not request.node.get_closest_marker("real_data"):
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "huggingface" / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "huggingface" / "assets"))


@pytest.fixture
def store():
    return Store(Workspace.at())


@pytest.fixture(scope="session")
def language(tmp_path_factory):
    """A corpus, a tokenizer, and invented examples in the files and columns of four of GLUE's tasks."""
    folder, toy, rng = tmp_path_factory.mktemp("language"), ToyLanguage(), random.Random(0)
    toy.write(folder, documents=300, examples=64)
    train_tokenizer(str(folder / "corpus.txt"), "bpe", 512, False, 1 << 20, folder / "tokenizer")
    pair = ["sentence1", "sentence2"]
    tasks = {
        "RTE": ([*pair, "label"], ["entailment", "not_entailment"], ["dev"]),
        "STS-B": ([*pair, "score"], ["0.0", "1.8", "3.2", "5.0"], ["dev"]),
        "SST-2": (["sentence", "label"], ["0", "1"], ["dev"]),
        "MNLI": ([*pair, "gold_label"], ["entailment", "neutral", "contradiction"], ["dev_matched", "dev_mismatched"]),
    }
    for name, (header, labels, devs) in tasks.items():
        (folder / "glue" / name).mkdir(parents=True)
        for split in ("train", *devs):
            topics = [rng.randrange(len(labels)) for _ in range(96)]
            rows = [[*(toy.sentence(topic) for _ in header[1:]), labels[topic]] for topic in topics]
            with (folder / "glue" / name / f"{split}.tsv").open("w", newline="") as file:
                csv.writer(file, delimiter="\t").writerows([header, *rows])
    return folder


@pytest.fixture(scope="session")
def tokenizer(language):
    return Tokenizer(language / "tokenizer", 32)


@pytest.fixture
def pretraining(store, language):
    def spec(preset, *assignments, **options):
        text = {"corpus": str(language / "corpus.txt"), "tokenizer": str(language / "tokenizer")}
        fixed = dict(item.split("=") for item in (*TINY, *assignments))
        request = PretrainRequest(model=preset, settings=list(map("=".join, fixed.items())), **text | options)
        return add_pretrain(store, request).spec

    return spec


@pytest.fixture
def write_plugin(tmp_path):
    def file(body):
        (tmp_path / "idea.py").write_text(PLUGIN_IMPORTS + body)
        return [str(tmp_path / "idea.py")]

    return file
