"""What the commands print, and what they refuse."""

import json
import re
import subprocess
import sys

import pytest

from support import sb, sb_json, stock_model


def listed(call):
    return json.loads(call("queue list --format json").out)


PRETRAIN, FINETUNE = "queue add pretrain --model bert", "queue add finetune --model bert --task rte"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("queue add finetune --model electra_debreta --task rte", "Unknown model.*Did you mean 'electra_deberta'"),
        ("queue add finetune --model someone/nothing --task rte", "someone/nothing.*give --model a folder"),
        ("queue add finetune --model ./tokenizr --task rte", "Unknown model.*Did you mean 'tokenizer'"),
        ("queue add finetune --model glue --task rte", "not a model.*config.json"),
        ("queue add finetune --model bert@7 --task rte", "no pretraining job of bert"),
        ("queue add finetune --model job:4 --task rte", "There is no job 4"),
        ("queue add finetune --model bert --task rte,mrcp", "Unknown task 'mrcp'. Did you mean 'mrpc'"),
        ("queue add finetune --model bert --task wnli", "Unknown task"),
        ("queue add finetune --model bert --task rte,cola --data glue", "no folder for cola"),
        (f"{FINETUNE} --data glu", "does not exist. Did you mean 'glue'"),
        (f"{FINETUNE} --data corpus.txt", "takes a folder"),
        (f"{FINETUNE} --set epoch=1", "Did you mean 'epochs'"),
        (f"{FINETUNE} --set learning_rate=1", "Did you mean 'lr'"),
        (f"{FINETUNE} --set layers=2", "setting of pretraining"),
        (f"{FINETUNE} --set lr", "KEY=VALUE"),
        (f"{FINETUNE} --set lr=nan", "lr must be a number"),
        (f"{FINETUNE} --set batch_size=0", "nearest valid value is 1"),
        (f"{FINETUNE} --set epochs=2.7", "nearest valid value is 3"),
        (f"{FINETUNE} --set precision=bf15", "Did you mean 'bf16'"),
        (f"{FINETUNE} --set from_mnli=true", "needs an MNLI job"),
        (f"{FINETUNE} --trials 0", "--trials must be from 1"),
        (f"{FINETUNE} --space none.toml", "does not exist"),
        (f"{PRETRAIN} --set heads=5", "Try heads=4"),
        (f"{PRETRAIN} --steps -1", "nearest valid value is 0"),
        (f"{PRETRAIN} --steps 5 --budget 1h", "not both"),
        (f"{PRETRAIN} --budget soon", "such as 6h"),
        (f"{PRETRAIN} --steps 5 --milestones 9", "past the last step"),
        (f"{PRETRAIN} --corpus corpus.tx", "Did you mean 'corpus.txt'"),
        (f"{PRETRAIN} --corpus glue", "no column is named 'text'"),
        (f"{PRETRAIN} --corpus someone/nothing", "someone/nothing.*--corpus PATH"),
        (f"{PRETRAIN} --tokenizer glue", "holds no vocabulary"),
        (f"{PRETRAIN} --name a@b", "no '@'"),
        (f"{PRETRAIN} --name electra", "another preset"),
        (f"{PRETRAIN} --data glue", "Text goes in --corpus"),
        (f"{PRETRAIN} --corpus ~nobody9/text", "does not exist"),
        ("queue cancel 99999999999999999999999", "no job 9"),
        ("trials 99999999999999999999999", "no job"),
        ("best --model nothing", "nothing"),
        ("export bert --out new", "bert"),
        ("tokenizer train --corpus corpus.txt --out glue", "not an empty folder"),
        ("status --home corpus.txt", "Cannot open the workspace"),
    ],
)
def test_bad_input_is_refused_and_queues_nothing(command, message, call):
    assert re.search(message, call(command, code=2).err, re.S)
    assert listed(call) == []


def test_a_preset_with_no_pretraining_queues_the_papers_and_says_so(call):
    output = call("queue add finetune --model ELECTRA-DeBERTa --task all")
    for words in ("1,000,000 steps on OpenWebText", "38 GB", "--budget 6h", "sb queue cancel 1 2 3"):
        assert words in output.err
    jobs = listed(call)
    assert [job["task"] for job in jobs] == [None, "cola", "sst2", "mrpc", "stsb", "qqp", "mnli", "qnli", "rte"]
    assert (
        jobs[8].items()
        >= {"id": 9, "kind": "finetune", "model": "electra_deberta", "state": "queued", "needs": 1}.items()
    )
    call("queue cancel 1")
    assert "blocked" in call("run", code=1).err
    call("queue retry 1")
    assert "Jobs 2-9: waits for job 1" in call("status").out


def test_a_preset_with_several_pretrainings_asks_for_a_name(call):
    call(PRETRAIN)
    call(FINETUNE)
    call(f"{PRETRAIN} --steps 100")
    assert "Name one of them: job:1, bert-2." in call(FINETUNE, code=2).err
    assert "It keeps: 25, 50, 75." in call("queue add finetune --model bert-2@30 --task rte", code=2).err
    call("queue add finetune --model job:1 --task cola")
    call("queue add finetune --model bert-2@50% --task cola")
    assert [(job["model"], job["needs"]) for job in listed(call) if job["task"]] == [
        ("bert", 1),
        ("bert", 1),
        ("bert-2@50", 3),
    ]


@pytest.mark.parametrize(
    ("preset", "pretraining", "first", "lr"),
    [
        ("bert", ("mlm", "pair", 1_450_000, "google-bert/bert-base-uncased"), (5e-5, 1.0, True), [1e-5, 5e-5]),
        ("roberta", ("mlm", "contiguous", 1_450_000, "FacebookAI/roberta-base"), (5e-5, 1.0, True), [1e-5, 5e-5]),
        ("deberta", ("mlm", "contiguous", 1_450_000, "microsoft/deberta-base"), (5e-5, 1.0, True), [1e-5, 5e-5]),
        ("electra", ("rtd", "pair", 1_000_000, "google-bert/bert-base-uncased"), (3e-4, 0.8, False), [1e-4, 3e-4]),
        ("electra_deberta", ("rtd", "pair", 10**6, "google-bert/bert-base-uncased"), (3e-4, 0.8, False), [1e-4, 3e-4]),
    ],
)
def test_a_dry_run_shows_the_papers_recipe_and_queues_nothing(preset, pretraining, first, lr, call):
    jobs = json.loads(call(f"queue add finetune --model {preset} --task rte,qqp --dry-run").out)
    pretrain, rte, qqp = (job["spec"] for job in jobs)
    assert (*map(pretrain["settings"].get, ("objective", "input_form", "steps")), pretrain["tokenizer"]) == pretraining
    assert list(map(pretrain["settings"].get, ("lr", "batch_size", "seq_len"))) == [5e-4, 128, 128]
    assert tuple(map(rte["settings"].get, ("lr", "layer_decay", "bias_correction"))) == first
    assert (rte["settings"]["epochs"], qqp["settings"]["epochs"], rte["settings"]["batch_size"]) == (10, 3, 32)
    assert [rte["space"]["lr"][end] for end in ("low", "high")] == lr
    assert rte["space"].get("layer_decay") == ({"values": [0.9, 0.8, 0.7]} if "electra" in preset else None)
    assert [job["trials"] for job in jobs] == [1, 10, 10]
    assert listed(call) == []


def test_an_outside_model_is_checked_when_queued(call, tokenizer, tmp_path):
    stock_model("bert", max_position_embeddings=64).save_pretrained(tmp_path / "model")
    command = f"queue add finetune --model {tmp_path / 'model'} --task rte"
    assert "holds no vocabulary" in call(command, code=2).err
    tokenizer.stock.save_pretrained(tmp_path / "model")
    assert "--set seq_len=64" in call(command, code=2).err
    call(f"{command} --set seq_len=64")


def test_a_continued_job_keeps_its_parents_corpus_and_shape(call, language):
    call(f"{PRETRAIN} --name first --corpus corpus.txt --set layers=3")
    command = "queue add pretrain --model first --steps 9"
    assert "first has its own" in call(f"{command} --set layers=4", code=2).err
    spec = json.loads(call(f"{command} --dry-run").out)[0]["spec"]
    assert (spec["corpus"], spec["settings"]["layers"]) == (str(language / "corpus.txt"), 3)


def test_a_pretraining_whose_every_trial_failed_is_not_offered_again(call, store):
    call(FINETUNE)
    store.move_job(1, "running")
    store.end_trial(store.add_trial(1, 0, {}, 0), "failed", error="the loss was nan")
    store.move_job(1, "failed")
    assert "`sb queue cancel 2`" in call("status").out
    assert "Queue a new job" in call("queue retry 1", code=2).err
    assert "has no weights" in call("queue add finetune --model job:1 --task rte", code=2).err


def test_the_papers_rows(call):
    assert call("best").out == (
        "Model            CoLA   SST  MRPC   STS   QQP  MNLI  QNLI   RTE   AVG Stat\n"
        "From the paper:\n"
        "BERT            45.00 90.14 86.27 84.46 88.59 79.58 87.22 65.70 78.37 best\n"
        "RoBERTa         44.72 89.45 85.30 84.02 89.84 79.51 87.39 66.42 78.33 best\n"
        "DeBERTa         47.82 90.36 88.49 84.62 88.31 78.11 86.67 67.87 79.03 best\n"
        "ELECTRA         56.80 88.30 87.40 86.80 88.30 78.90 87.90 68.50 80.36 median\n"
        "ELECTRA-DeBERTa 57.50 90.40 88.22 86.74 90.44 81.78 88.10 69.09 81.53 best\n"
        "BERT-Base           -     -     -     -     -     -     -     - 82.20 median\n"
    )
    row = json.loads(call("best --format json").out)[3]
    assert row.keys() >= {"model", "source", "stat", "scores", "avg", "trials", "departures"}
    assert (row["source"], row["stat"], row["scores"]["stsb"]) == ("paper", "median", 86.8)


def test_commands_that_do_not_train_stay_light(language):
    commands = [
        f"{PRETRAIN} --corpus {language}/corpus.txt --tokenizer {language}/tokenizer",
        f"{FINETUNE} --data {language}/glue",
        *("queue list", "status", "trials", "best --model bert", "--help"),
    ]
    code = (
        "import sys; from sb.cli.main import app\n"
        f"for command in {commands}: app(command.split(), standalone_mode=False)\n"
        "print('imported:', {'torch', 'ray', 'optuna', 'transformers'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.endswith("imported: set()\n")


def test_the_demo_beats_chance_offline_in_a_workspace_of_its_own(tmp_path):
    output = sb(tmp_path / "mine", "demo", "--keep", tmp_path / "demo").stdout
    assert "not GLUE's" in output
    assert "CoLA" not in output
    (row,) = sb_json(tmp_path / "demo", "best")
    assert row["scores"]["topic"] > 70
    assert row["scores"]["coastal"] > 50
    assert not (tmp_path / "mine").exists()
