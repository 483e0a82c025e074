"""A study's table, and a result that is handed on."""

import json
import shutil
import subprocess
import tomllib
from statistics import fmean, stdev

import pytest

from own_kinds import write_task
from sb.scheduler.api import Bench
from sb.scheduler.running.in_process import run_in_process


def run(bench):
    for _ in run_in_process(bench._store):
        pass


def test_a_study_has_a_row_for_each_variant_in_every_format(study, call, tmp_path):
    bench, odd = Bench(), "r_&%[x]"
    variants = {"absolute": {}, odd: {"set": {"rotary": True}}}
    bench.study(study(variants=variants, pretrain={"seeds": 2}, finetune={"seeds": 2}))
    bench.finetune(
        "places/absolute", "rte", data=tmp_path / "glue", trials=1, seed=5, settings={"seq_len": 32, "epochs": 1}
    )
    assert [row.avg for row in bench.best(study="places")] == [None, None]
    run(bench)

    first, second = json.loads(call("best --study places --format json").out)
    assert [(row["model"], row["options"]) for row in (first, second)] == [
        ("places/absolute", {"rotary": False}),
        (f"places/{odd}", {"rotary": True}),
    ]
    repeats = [job for job in bench.jobs("places") if job.repeats and job.task == "rte" and odd in job.model]
    means = [fmean(trial.score for trial in bench.trials(job)) for job in repeats]
    assert (second["scores"]["rte"], second["spread"]["rte"]["sd"]) == pytest.approx((fmean(means), stdev(means)))
    assert second["avg"] == pytest.approx(fmean(second["scores"].values()))
    found = second["differences"]["dev"]
    assert found["low"] < found["difference"] < found["high"]
    assert found["difference"] == pytest.approx(second["avg"] - first["avg"])
    [compared] = json.loads(call("compare --study places --format json").out)
    assert (compared["avg"], compared["pretrainings"]) == (found, [2, 2])
    assert json.loads(call(f"compare places/{odd} places/absolute --format json").out) == [compared]

    [only] = json.loads(call("best --study places --model absolute --task STS-B --format json").out)
    assert only["avg"] == only["scores"].pop("stsb")
    assert not only["scores"]
    table = call("best --study places --stat mean --format md").out
    assert table.startswith("| Variant | rotary | RTE | STS | AVG | Diff. | 95% interval |")
    assert f"**{max(first['avg'], second['avg']):.2f}**" in table
    assert (table.count("not OpenWebText"), table.count("<sup>")) == (1, 0)
    assert "pretrained on `corpus.txt'" in call("best --study places --format latex").out
    assert max(map(len, call("best --study places --stat mean").out.splitlines())) <= 80
    assert "option.rotary" in call("best --study places --details --format csv").out
    call(f"export places/absolute --format study --out {tmp_path / 'out'}")
    assert tomllib.loads((tmp_path / "out" / "study.toml").read_text())["variants"]["again"]["seeds"] == 2
    check_latex(
        call("best --study places --stat mean --details --format latex").out + call("best --format latex").out, tmp_path
    )


def check_latex(tables, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    page = r"\documentclass{article}\usepackage[margin=2.5cm]{geometry}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(f"{page}\n{tables}\n\\end{{document}}")
    result = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert r"Overfull \hbox" not in result.stdout


def test_a_colleague_gets_the_same_row_from_an_exported_study(language, call, tmp_path, capsys):
    data = write_task("multilabel", tmp_path / "labels")
    (tmp_path / "suite.toml").write_text(f"[tasks.labels]\ndata = '{data}'\n[tasks.rte]\ndata = '{language / 'glue'}'")
    bench, tiny = Bench(), {"layers": 1, "hidden": 32, "heads": 2, "ffn": 64, "seq_len": 32, "batch_size": 8}
    text = {"corpus": language / "corpus.txt", "tokenizer": language / "tokenizer"}
    bench.pretrain("electra", name="mine", recipe="fast", steps=3, seed=4, settings=tiny | {"mask_rate": 0.4}, **text)
    bench.finetune("mine", suite=tmp_path / "suite.toml", trials=2, seed=2, settings={"epochs": 1, "seq_len": 32})
    run(bench)
    call(f"export mine --format study --out {tmp_path / 'out'}")
    [ours], file = bench.best(), tmp_path / "out" / "study.toml"
    stated = tomllib.loads(file.read_text())["provenance"]
    assert (stated["data"], stated["scores"], "torch" in stated["versions"]) == (ours.data, ours.scores, True)

    colleague = Bench(tmp_path / "theirs")
    colleague.study(file)
    assert "may differ" not in capsys.readouterr().err
    run(colleague)
    [theirs] = colleague.best()
    assert (theirs.scores, theirs.test_scores, theirs.departures) == (ours.scores, ours.test_scores, ours.departures)
    (data / "dev.jsonl").write_text("".join((data / "dev.jsonl").read_text().splitlines(keepends=True)[1:]))
    colleague.study(file, dry_run=True)
    assert f"the fingerprint of labels was {ours.data['labels']}" in capsys.readouterr().err
