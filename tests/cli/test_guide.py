"""The guide's commands as they are printed, on an invented language, and both example plug-ins in that real run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from sb.scheduler.api import Bench
from support import ROOT, TINY, sb_json

DOCS = ROOT / "docs"


def test_the_guide_leads_from_a_plugin_to_a_verdict(language, tmp_path):
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(language / "glue", tmp_path / "glue")
    (tmp_path / "corpus").mkdir()
    shutil.copy(language / "corpus.txt", tmp_path / "corpus")
    bench, tiny = Bench(), dict(item.split("=") for item in TINY) | {"steps": 250, "lr": 5e-3, "objective": "bag"}
    text = {"corpus": tmp_path / "corpus", "tokenizer": language / "tokenizer"}
    [bag] = bench.pretrain("bert", name="bag", recipe="fast", plugins=tmp_path / "bag.py", settings=tiny, **text)
    (tmp_path / "bag.py").unlink()

    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / "ideas.md").read_text(), re.DOTALL))
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["bash", "-euc", script.replace("--budget 1m", "--budget 1s")]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr

    rows = {row["model"]: row for row in sb_json(tmp_path / "home", "best")}
    assert rows["alibi_bert"]["scores"].keys() == rows["baseline"]["scores"].keys() == {"rte", "stsb"}
    notes = {name: " ".join(rows[name]["departures"]) for name in ("alibi_bert", "baseline")}
    assert [name for name, text in notes.items() if "plug-in 'alibi.py'" in text] == ["alibi_bert"]
    assert bench.predict("alibi_bert", "rte", [("kalo mise.", "runa.")])[0].label in ("entailment", "not_entailment")
    metrics = bench.trials(bag)[0].metrics
    assert metrics["mlm_loss"] < metrics["unigram_loss"]
    assert all(len(file.read_text().splitlines()) < 60 for file in (DOCS / "examples").glob("*.py"))
