"""What the commands print at 80 columns. `SB_UPDATE_SNAPSHOTS=1` writes the files in snapshots/ anew."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from rich.cells import cell_len
from rich.console import Console

from made_up import MadeUpWorker
from sb.cli.main import app
from sb.cli.progress.monitor import Monitor, panel
from sb.cli.results.terminal import show_leaderboard
from sb.scheduler.adding import estimates
from sb.scheduler.api import Bench
from sb.scheduler.machine import checkup
from sb.scheduler.machine.capacity import Capacity
from sb.scheduler.running.in_process import run_in_process
from sb.scheduler.running.runner import Outcome
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import GLUE, Suite
from sb.store.queue.summaries import summarise
from sb.store.results.leaderboard import Row, beside_paper, spread_of, with_averages
from sb.store.studies import Variant, record_study

SNAPSHOTS = Path(__file__).with_name("snapshots")
HUB_NAMES = [
    *(f"sentence-transformers/paraphrase-multilingual-MiniLM-L{layers}-v2" for layers in (3, 6, 12)),
    *(f"microsoft/BiomedNLP-BiomedBERT-{size}-uncased-abstract-fulltext" for size in ("base", "large")),
    *(f"google/electra-{size}-discriminator" for size in ("small", "base")),
    "answerdotai/ModernBERT-base",
]
OWN_NAME = "positions-and-norms/rotary-with-pre-norm-and-a-gated-ffn"


@pytest.fixture
def screen(call, monkeypatch, tmp_path):
    """Runs commands, checks that they fit 80 columns, and gives their output without paths or the clock."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(estimates, "measure", lambda *_: Capacity(slots=2, cores=2))
    monkeypatch.chdir(tmp_path)

    def run(*commands):
        shown = []
        for command in commands:
            words, _, code = command.partition(" # exits ")
            output = call(words, int(code or 0))
            shown.append(f"$ sb {command}\n{fitting(output.out + output.err)}")
        text = re.sub(
            rf"(?s)Workspace\s+{re.escape(str(tmp_path))}\S*\s+no\s+runner",
            "Workspace HOME: no runner",
            "\n".join(shown),
        )
        return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "2027-01-01 00:00:00", text)

    return run


def fitting(text):
    """Only a single word, such as a path, may be too long: breaking it would keep it from being copied."""
    assert [line for line in text.splitlines() if cell_len(line) > 80 and len(line.split()) > 1] == []
    return text


def check(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("SB_UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.fixture
def hundred(store, screen):
    """A pretraining, nine models on ten tasks, and nine seed repeats: done, failed, begun and waiting."""
    bench = Bench()
    bench.pretrain("electra", name=OWN_NAME, steps=8)
    specs = [job.spec for job in bench.finetune(OWN_NAME, "all", trials=3)]
    for name in ("customer_support_ticket_priority", "news_topics"):
        specs.append(replace(specs[-1], task=replace(specs[-1].task, name=name)))
        store.add_job(specs[-1], 3, 0)
    for name in HUB_NAMES:
        for spec in specs:
            store.add_job(replace(spec, model=Weights(name, revision="c" * 40)), 10, 0)
    for number, spec in enumerate(specs[:9], 2):
        store.add_job(replace(spec, repeats=number, prune=False), 5, 0)
    for (job, trial), _ in run_in_process(store, new_worker=lambda: MadeUpWorker(lambda n, _, tick: 50 + n + tick / 3)):
        if (job, trial) == (4, 1):
            break
    for job in range(12, 22):
        store.move_job(job, "running")
        store.move_job(job, "failed", f"Could not get the model {HUB_NAMES[0]!r} from the Hugging Face Hub (404).")
    record_study(store, "wide", [Variant("a", {}, [store.job(job) for job in (1, 2, 4, 10, 12, 22, 42, 100)])])


def test_looking_at_a_hundred_jobs(hundred, screen):
    check("status", screen("status", "status --study wide"))
    check("queue-list", screen("queue list"))
    check("history", screen("trials", "logs 2", "logs 12", "wait 1 2 12 13 # exits 1"))
    screen("show 1", "show 4", "show 42")


def test_changing_a_hundred_jobs(hundred, screen):
    commands = (
        *("queue cancel 22 23 24 42", "queue retry 22 42", "queue extend 42 43 --trials 1000", "queue move 42 first"),
        *("queue remove 1 --yes # exits 2", "queue remove 10 42 52 100 --yes", f"queue rename 1 {OWN_NAME}-v2"),
        *("queue cancel --study wide", "pause", "resume", "gc --dry-run"),
    )
    check("changes", screen(*commands))


def test_leaderboards_of_ten_tasks(screen, capsys):
    suite = Suite("wide", GLUE.titles | {name: name for name in ("customer_support_ticket_priority", "news_topics")})

    def row(name, first, suite):
        scores = {task: first - 9.75 * n for n, task in enumerate(suite.titles)}
        cells = {
            "metrics": dict.fromkeys(scores, "accuracy"),
            "trials": {task: {"started": 5, "done": 5} for task in scores},
        }
        cells |= {"spread": dict.fromkeys(scores, spread_of([1, 2.5])), "test_scores": scores if suite != GLUE else {}}
        notes = [f"{name} was pretrained elsewhere, not by the paper's recipe", "rte: 3 trials, not 5 to 10"]
        return with_averages(
            Row(name, "local", "mean", suite, scores, None, departures=notes, weights=Weights(name), **cells)
        )

    rows = [row(name, 80 + n, own) for own in (GLUE, suite) for n, name in enumerate(HUB_NAMES[1:4])]
    show_leaderboard(beside_paper(rows))
    check("best", fitting(capsys.readouterr().out))


def test_what_a_run_shows(hundred, store, capsys, monkeypatch):
    [_, trial] = store.trials(4)
    store.set_progress(
        trial, {"phase": "training", "step": 1250, "steps": 3750, "loss": 0.6, "steps_per_second": 12.5}, 1
    )
    console, monitor = Console(width=80, color_system=None), Monitor(store)
    with store.workspace.lock("runner"):
        console.print(panel(*summarise(store, "running")))
        monkeypatch.delenv("COLUMNS")
        terminal, monitor.line_at = fitting(capsys.readouterr().out), -100
        store.add_report(trial, 8, 3750, 61.25, {}, "provisional"), store.add_event(4, 0, "notice", text="Fold 1 of 5.")
        monitor.poll(Outcome())
    check("run", f"# A terminal\n{re.sub(' +\n', '\n', terminal)}\n# A log\n{capsys.readouterr().err}")


def test_the_commands_that_use_a_trained_model(screen, store, pretraining, language, monkeypatch):
    """Their figures differ from machine to machine, so the snapshot has only the words."""
    pretraining("bert", name=OWN_NAME, steps=8)
    Path("glue").symlink_to(language / "glue"), Path("corpus.txt").symlink_to(language / "corpus.txt")
    screen(f"queue add finetune --model {OWN_NAME} --task mnli --data glue --trials 1 --set seq_len=32 --set epochs=1")
    list(run_in_process(store))
    model, data = f"{OWN_NAME} --task mnli", "glue/MNLI/dev_matched.tsv"
    screen(f"errors {model}", "show 2", "queue rerun 2")
    commands = (
        *(f"eval {model} --data {data}", f"predict {model} --input {data} --out predictions.tsv"),
        *(f"export {OWN_NAME} --out encoder", "tokenizer train --corpus corpus.txt --vocab-size 400 --out words"),
        *("report --out report.html", "run --device cpu"),
    )
    check("models", re.sub(r" +(\d+\.\d\d\b|\d+(?= tokens))", " N", screen(*commands)))


def test_the_doctors_findings(screen, monkeypatch):
    """Made up, since the real ones describe this machine."""
    findings = [
        checkup.Finding("versions", True, ", ".join(f"{name} 10.12.3+cu126" for name in ("torch", "tokenizers") * 3)),
        checkup.Finding("disk", False, f"0.4 GB free in /mnt/{OWN_NAME}/workspace, which is too little to pretrain"),
    ]
    monkeypatch.setattr(checkup, "checkup", lambda *_: findings)
    check("doctor", screen("doctor # exits 1"))


def test_help_pages_fit_and_break_no_word(screen):
    def pages(command, path):
        yield path, command
        for name, child in getattr(command, "commands", {}).items():
            yield from pages(child, f"{path} {name}")

    for path, command in pages(typer.main.get_command(app), ""):
        page = screen(f"{path} --help")
        texts = [command.help, *(getattr(parameter, "help", None) for parameter in command.params)]
        assert [word for text in texts for word in (text or "").split() if word not in page] == [], path
        assert not re.search(r"(?m)^  [a-z]+  .*\.\.\.$", page), f"a summary is cut short:\n{page}"
