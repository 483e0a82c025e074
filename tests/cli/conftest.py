import os
import shlex
import shutil
import sys
from unittest.mock import patch

import pandas
import pytest

from sb.cli.main import main
from sb.scheduler.api import Bench
from support import TINY

ODD_NAME = "<b>a_b&[red]=1"


@pytest.fixture
def call(monkeypatch, capsys, language):
    """Runs a command in this process, from the folder of the test data."""
    monkeypatch.chdir(language)

    def run(command, code=0):
        monkeypatch.setattr(sys, "argv", ["sb", *shlex.split(command)])
        with pytest.raises(SystemExit) as end, patch.dict(os.environ):  # a command may choose a device there
            main()
        output = capsys.readouterr()
        assert end.value.code == code, output.err
        return output

    return run


@pytest.fixture(scope="session")
def finished(language, tmp_path_factory):
    """One real run, queued and started from Python: two models, probes, seed repeats, GLUE's tasks and a suite."""
    folder = tmp_path_factory.mktemp("finished")
    glue = shutil.copytree(language / "glue", folder / "glue")
    topics = pandas.read_csv(language / "topic" / "train.tsv", sep="\t")
    topics["price"] = topics["label"].map({"sea": -40.5, "forest": -30, "sky": -20, "town": -10})
    (folder / "prices").mkdir()
    for name, rows in {"mine.csv": topics, "prices/train.csv": topics[:56], "prices/dev.csv": topics[56:]}.items():
        rows.to_csv(folder / name, sep=";", decimal=",")
    (folder / "mine.toml").write_text(
        "[tasks.topic]\ndata = 'mine.csv'\nlabel_column = 'label'\nmetric = 'macro_f1'\ntitle = '<i>$T$'\n"
        "[tasks.price]\ndata = 'prices'\ntext_column = 'sentence'\nlabel_column = 'price'\n"
    )
    bench, tiny = Bench(folder / "home"), dict(item.split("=") for item in TINY)
    text = {"corpus": language / "corpus.txt", "tokenizer": language / "tokenizer"}
    probes = {"eval_at": ["25%", "50%"], "eval_tasks": "sst2", "data": glue}
    bench.pretrain("bert", name=ODD_NAME, settings=tiny | {"steps": 40}, **text, **probes)
    bench.pretrain("deberta", name="=other", settings=tiny | {"steps": 0, "embedding": 32}, **text)
    quick = {"seq_len": 32, "epochs": 2, "batch_size": 16, "precision": "fp32"}
    bench.finetune(ODD_NAME, "rte", data=glue, trials=6, seeds=3, settings=quick)
    bench.finetune(ODD_NAME, ["stsb", "mnli", "sst2"], data=glue, trials=1, settings=quick)
    for model, effort in ((ODD_NAME, {"lr": 5e-3, "epochs": 16}), ("=other", {"lr": 1e-7, "epochs": 1})):
        bench.finetune(model, suite=folder / "mine.toml", trials=1, seeds=3, settings=quick | effort)
    bench.finetune("=other", "rte", data=glue, trials=1, settings=quick)
    assert bench.run()
    return folder


@pytest.fixture
def bench(finished, monkeypatch):
    """The finished run, which `call` and `store` then work in too, if this comes first."""
    monkeypatch.setenv("SB_HOME", str(finished / "home"))
    return Bench()
