"""The manual's commands as they are printed, shrunk to tiny models on an invented language."""

import json
import re
import shlex
import shutil
from pathlib import Path
from string import Template

import pandas
import pytest

from sb.scheduler.adding import estimates
from sb.scheduler.api import Bench
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.in_process import run_in_process
from sb.search_spaces.presets import PRESETS
from support import EXAMPLES, ROOT, TINY, sb, sets, stock_model

SHAPE = "layers = 2, hidden = 128, ffn = 512, seq_len = 32, batch_size = 32"
TINY_SHAPE = {SHAPE: ", ".join(TINY)}
QUICK = "--set epochs=1 --set seq_len=32"
MINILM = "sentence-transformers/all-MiniLM-L12-v2"


@pytest.fixture
def follow(call, store, language, tokenizer, tmp_path, monkeypatch):
    """Does what a page says, in a folder with the files that it asks for. Returns what each command printed.

    It runs the `sh` and `python` blocks, and saves each `toml` block whose first comment names a file.
    """
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(language / "glue", tmp_path / "glue")
    for copy, task in {"CoLA": "SST-2", "MRPC": "RTE", "QQP": "RTE", "QNLI": "RTE"}.items():
        (tmp_path / "glue" / copy).mkdir()
        for path in (language / "glue" / task).iterdir():
            text = path.read_text().replace("not_entailment", "1").replace("entailment", "0")
            (tmp_path / "glue" / copy / path.name).write_text(text)
    (tmp_path / "texts").mkdir()
    shutil.copy(language / "corpus.txt", tmp_path / "texts")
    stock_model("bert").save_pretrained(tmp_path / "model")
    tokenizer.stock.save_pretrained(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    variables, printed = {}, {}

    def run(line, with_ray):
        words = shlex.split(Template(line).substitute(variables), comments=True)
        if words[0] != "sb":
            variables.update([words[0].split("=")])
        elif words[1] != "run":
            command, _, file = shlex.join(words[1:]).partition(" '>' ")
            printed[command] = call(command).out
            if file:
                Path(file).write_text(printed[command])
        elif with_ray:
            sb(store.workspace.root, *words[1:])
        else:
            call(f"{shlex.join(words[1:])} --help")  # which at least refuses an unknown option
            list(run_in_process(store))

    def page(name, substitutions, with_ray=False):
        text = (ROOT / name).read_text()
        for old, new in substitutions.items():
            assert old in text
            text = text.replace(old, new)
        for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            if kind == "toml" and (file := re.match(r"# (\w+\.toml)", block)):
                Path(file[1]).write_text(block)
            elif kind == "python":
                exec(block, {"print": repr})  # what it printed would pass for the next command's output
            for line in block.splitlines() if kind == "sh" else ():
                run(line, with_ray)
        assert {job.state for job in store.jobs()} == {"done"}
        return printed

    return page


def local_rows(call, options=""):
    return json.loads(call(f"best --no-paper {options} --format json").out)


def test_the_readme_leads_to_a_table_and_a_report(follow, store):
    first_example = re.search(r"```sh\n.*?```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    follow("README.md", {first_example: "", "steps = 500": "steps = 2", "seeds = 3": "seeds = 2", **TINY_SHAPE})
    assert {job.task for job in store.jobs()} == {None, "mrpc", "stsb"}
    assert re.search(r"absolute.*\\pm.*\n *rotary.*\\pm", Path("table.tex").read_text())
    assert "rotary" in Path("report.html").read_text()


def test_the_papers_row(follow, call, language):
    text = f"--corpus texts --tokenizer {language / 'tokenizer'} --steps 20 {shlex.join(sets(*TINY))}"
    shrunk = {
        "--eval-at 5%,25%": f"--eval-at 25% --eval-task sst2 --eval-set epochs=1 --data glue {text}",
        "--task all --seeds 5": f"--task all --seeds 2 --trials 1 --data glue {QUICK}",
    }
    printed = follow("docs/paper.md", shrunk)
    assert "81.53" in printed["best"]
    assert local_rows(call, "--stat median")[0]["avg"] is not None
    assert "Winning settings" in Path("table.tex").read_text()
    assert Path("encoder/model.safetensors").exists()
    assert len(json.loads(printed["queue add study table1.toml --dry-run"])) == 45


def test_the_estimate_for_one_gpu_is_the_estimators(call, monkeypatch):
    monkeypatch.setattr(estimates, "measure", lambda *_: Capacity(gpus=1, device="a card"))
    jobs = json.loads(call(f"queue add study {EXAMPLES / 'table1.toml'} --dry-run").out)
    hours = {job["spec"]["name"]: job["estimate"]["seconds"] / 3600 for job in jobs if job["kind"] == "pretrain"}
    page = (ROOT / "docs" / "paper.md").read_text()
    assert f"| Pretraining | {' | '.join(f'{hours[f"table1/{name}"]:.0f}' for name in PRESETS)} |" in page
    assert f"about {sum(job['estimate']['seconds'] for job in jobs) / 86_400:.0f} days" in page


def test_a_small_model_from_a_teacher(follow, call):
    student = shlex.join(sets("layers=2", "hidden=16", "ffn=32", "embedding=16", "seq_len=32"))
    follow(
        "docs/teachers.md",
        {MINILM: "model", "--budget 10m": f"--steps 2 {student}", "--set epochs=2": f"--data glue {QUICK}"},
    )
    students = [" ".join(row["departures"]) for row in local_rows(call, "--model small")]
    assert sorted("finetuned on the same task" in notes for notes in students) == [False, True]
    call("export small --task stsb --job 4 --out tuned")
    assert Path("small-encoder/model.safetensors").exists()


def test_your_own_data_to_test_scores_and_an_export(follow, call, language):
    Path("reviews").mkdir()
    for split, names in {"train": ["reviews/train"], "dev": ["reviews/test", "other-shop"]}.items():
        rows = pandas.read_csv(language / "glue" / "SST-2" / f"{split}.tsv", sep="\t")
        reviews = pandas.DataFrame({"review": rows["sentence"], "mood": rows["label"].map({0: "bad", 1: "good"})})
        for name in names:
            reviews.to_csv(f"{name}.csv", index=False)
    reviews["review"].to_csv("new.csv", index=False)
    shrunk = {"google/electra-small-discriminator": "model", "--trials 10": f"--trials 2 {QUICK}"}
    printed = follow("docs/own-data.md", shrunk)
    [row] = local_rows(call)
    assert f"{row['test_scores']['tone']:.2f}" in printed["eval model --task tone --data other-shop.csv"]
    assert "Confusion matrix" in printed["errors model --task tone"]
    assert len(pandas.read_csv("labelled.csv")["prediction"]) == len(reviews)


def test_an_idea_to_a_verdict_with_both_example_plugins_in_a_real_run(follow, call, language):
    bench, tiny = Bench(), dict(item.split("=") for item in TINY) | {"steps": 250, "lr": 5e-3, "objective": "bag"}
    text = {"corpus": "texts", "tokenizer": language / "tokenizer"}
    [bag] = bench.pretrain("bert", name="bag", recipe="fast", plugins="bag.py", settings=tiny, **text)
    Path("bag.py").unlink()

    shrunk = {'budget = "1m"': 'budget = "1s"', "trials = 2": "trials = 1", **TINY_SHAPE}
    printed = follow("docs/ideas.md", shrunk, with_ray=True)
    rows = local_rows(call, "--study near")
    assert [set(row["scores"]) for row in rows] == [{"rte", "stsb"}] * 2
    assert [row["model"] for row in rows if "plug-in 'alibi.py'" in " ".join(row["departures"])] == ["near/alibi"]
    assert "about the recipes" in printed["compare --study near"]
    call("queue add study for-a-colleague/study.toml --dry-run")
    assert bench.predict("near/alibi", "rte", [("kalo mise.", "runa.")])[0].label in ("entailment", "not_entailment")
    metrics = bench.trials(bag)[0].metrics
    assert metrics["mlm_loss"] < metrics["unigram_loss"]
    assert all(len(file.read_text().splitlines()) < 60 for file in EXAMPLES.glob("*.py"))
