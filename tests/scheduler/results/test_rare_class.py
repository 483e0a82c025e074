"""The F1 of a rare class that sorts first, from the queue to a comparison, an export and predictions."""

import json

import pandas
import pytest
from sklearn.metrics import f1_score

from sb.scheduler.api import Bench
from sb.scheduler.results.export import export
from sb.scheduler.running.in_process import run_in_process
from sb.trainers import winner
from support import TINY


def test_every_number_is_of_the_same_class(language, store, tmp_path, monkeypatch):
    rows = pandas.read_csv(language / "glue" / "MNLI" / "train.tsv", sep="\t")
    rows = pandas.DataFrame(
        {"text": rows["sentence1"], "label": ["fraud" if y == "neutral" else "ok" for y in rows["gold_label"]]}
    )
    (tmp_path / "data").mkdir()
    rows[:64].to_csv(tmp_path / "data" / "train.csv")
    rows[64:].to_csv(tmp_path / "data" / "dev.csv")
    bench, tiny = Bench(), dict(item.split("=") for item in TINY) | {"steps": 0}
    for seed, (name, rate) in enumerate({"learns": 5e-3, "idles": 1e-7}.items()):
        bench.pretrain(
            "bert",
            name=name,
            corpus=language / "corpus.txt",
            tokenizer=language / "tokenizer",
            settings=tiny,
            seed=seed,
        )
        settings = {"lr": rate, "epochs": 12 if name == "learns" else 1, "seq_len": 32, "batch_size": 16}
        bench.finetune(name, "t", data=tmp_path / "data", metric="f1", trials=1, settings=settings)
    list(run_in_process(store))

    [comparison] = bench.compare("learns", "idles")
    found = comparison.tasks["t"]
    assert found.a > found.b
    assert found.difference == pytest.approx(found.a - found.b)
    said = [item.label for item in bench.predict("learns", "t", rows[64:].to_dict("records"))]
    assert 100 * f1_score(rows["label"][64:], said, pos_label="fraud") == pytest.approx(found.a)
    export(store, "learns", "t", tmp_path / "out")
    assert json.loads((tmp_path / "out" / "config.json").read_text())["positive_label"] == "fraud"

    monkeypatch.setattr(winner, "Winner", None)  # it is loaded already
    assert [item.label for item in bench.predict("learns", "t", rows[64:])] == said
