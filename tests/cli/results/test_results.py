"""What the commands and the Python API make of one real run."""

import csv
import io
import json
import re
import shutil
import statistics
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from sb.scheduler.search.new_trial import new_trial
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import predictions_file
from sb.store.database import Store
from sb.store.workspace import Workspace

NAME = "<b>a_b&[red]=1"


def rte_jobs(bench):
    return [job for job in bench.jobs() if (job.model, job.task) == (NAME, "rte")]


def glue_row(bench, stat="best"):
    return next(row for row in bench.best(NAME, stat) if row.suite.name == "glue")


def test_seeds_repeat_the_winner_and_only_they_make_the_median(bench, store):
    search, repeats = rte_jobs(bench)
    trials, again, winner = bench.trials(search), bench.trials(repeats), store.winner(search)
    assert [(trial.params, trial.state) for trial in again] == [(winner.params, "done")] * 3
    assert len({trial.seed for trial in (*trials, *again)}) == 9
    scores = [trial.score for trial in again]
    best, median = glue_row(bench), glue_row(bench, "median")
    assert (best.scores["rte"], best.trials["rte"]["started"]) == (winner.score, 6)
    assert median.scores == {"rte": statistics.median(scores)}
    assert median.spread["rte"] == {"sd": statistics.stdev(scores), "min": min(scores), "max": max(scores)}
    assert median.hyperparameters["rte"].items() >= winner.params.items()
    assert not list(store.workspace.job(repeats.id).rglob("*.safetensors"))
    for trial in again:
        saved = np.load(predictions_file(store.workspace.job(repeats.id), trial.seed))
        assert 100 * np.mean(saved["predictions"] == saved["labels"]) == pytest.approx(trial.score)


def test_repeats_refuse_other_data_than_their_searchs(bench, finished, tmp_path):
    store = Store(Workspace(shutil.copytree(finished / "home", tmp_path / "copy")))
    search, repeats = rte_jobs(bench)
    job = store.add_job(repeats.spec, 2, 0)
    new_trial(store, job)
    assert store.record_facts(job.id, search.facts | Facts(data="changed")) == ["data"]


def test_probes_go_before_later_jobs_and_take_their_share_of_the_hours(bench, store):
    started = dict.fromkeys(store.job(event.job) for event in store.events() if event.kind == "running")
    # So short a pretraining can end before the queue is looked at again. test_faults.py shows one giving way.
    models = [job.model for job in started if job.model.startswith(NAME)]
    assert models[:4] == [NAME, f"{NAME}@10", f"{NAME}@20", NAME]
    early, late, whole = (bench.best(name)[0].pretraining_hours for name in (f"{NAME}@25%", f"{NAME}@20", NAME))
    assert whole == pytest.approx(bench.trials(1)[0].seconds / 3600)
    assert (early, late) == pytest.approx((whole / 4, whole / 2))


@pytest.mark.parametrize("stat", ["best", "median"])
def test_every_format_has_the_same_names_and_numbers(stat, bench, call):
    def printed(form):
        return call(f"best --stat {stat} --details --format {form}").out

    rows = json.loads(printed("json"))
    row = next(row for row in rows if (row["model"], row["suite"]) == (NAME, "glue"))
    cell = f"{row['scores']['rte']:.2f}"

    table = printed("table")
    assert max(map(len, table.splitlines())) <= 80
    assert re.search(rf"^\[\d\] {re.escape(NAME)}$", table, re.M)
    assert re.search(rf"\[\d\] .* {cell} +- {stat}$", table, re.M)

    page = ElementTree.fromstring(f"<p>{MarkdownIt('commonmark').enable('table').render(printed('md'))}</p>")
    lines = [[(item.text or item[0].text).strip() for item in line] for line in page.find("table").iter("tr")]
    assert lines[0] == ["Rank", "Model", "CoLA", "SST", "MRPC", "STS", "QQP", "MNLI", "QNLI", "RTE", "AVG"]
    ranks = [[item.text.strip() for item in line[:2]] for line in page.iter("tr")]
    assert ranks[ranks.index(["1", "ELECTRA-DeBERTa"]) + 1] == ["2", "ELECTRA"]
    assert next(line for line in lines if line[1] == NAME)[9].startswith(cell)
    assert "shorter pretraining: 40 of 1,450,000 steps" in "".join(page.itertext())

    latex = printed("latex")
    assert re.search(re.escape(r"\textless{}b\textgreater{}a\_b\&{[}red{]}=1") + f".*{cell}", latex)

    records = list(csv.DictReader(io.StringIO(printed("csv"))))
    assert [record["model"].removeprefix("'") for record in records] == [row["model"] for row in rows]
    assert not any(cell.startswith("=") for record in records for cell in record.values())
    assert float(records[rows.index(row)]["rte"]) == row["scores"]["rte"]


def test_parameters_are_those_of_the_exported_encoder(bench, call, tmp_path):
    import transformers

    call(f"export '{NAME}' --out {tmp_path / 'out'}")
    assert glue_row(bench).parameters == transformers.AutoModel.from_pretrained(tmp_path / "out").num_parameters()


def test_a_suite_has_its_own_row_and_average(bench):
    (row,) = (row for row in bench.best(NAME) if row.suite.name == "mine")
    assert row.metrics == {"topic": "macro_f1", "price": "spearman"}
    assert row.avg == statistics.fmean(row.scores.values()) > 70


def test_compare_gives_a_verdict_only_on_seed_repeats(bench, call):
    glue, mine = bench.compare(NAME, "=other")
    assert (list(glue.tasks), glue.avg.seeds) == (["rte"], None)
    assert glue.avg.verdict in ("unclear", "unproven")
    assert (mine.avg.seeds, mine.avg.verdict) == ((3, 3), "a")
    for item in (*glue.tasks.values(), *mine.tasks.values(), mine.avg):
        assert item.difference == pytest.approx(item.a - item.b)  # from the predictions, and from the stored scores
        assert item.low <= item.difference <= item.high
    back = bench.compare("=other", NAME)[1].avg
    assert (back.low, back.high, back.verdict) == (pytest.approx(-mine.avg.high), pytest.approx(-mine.avg.low), "b")
    output = call(f"compare '{NAME}' =other").out
    assert all(words in output for words in (f"A: {NAME}", "A is better by", "--seeds 5", "not in the average"))
    assert max(map(len, output.splitlines())) <= 80
    by_job = json.loads(call(f"compare job:{rte_jobs(bench)[0].id} =other --format json").out)
    assert [item["avg"]["low"] for item in by_job] == [glue.avg.low]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare =other =other", "the same model"),
        ("compare =other =otter", "Did you mean '=other'"),
        ("compare =other job:1@10", "no task that both"),
        ("predict =other --task rte", "--input FILE"),
        ("predict =other --task cola --input corpus.txt", "no such finished model for cola"),
        ("predict =other --task rte --input topic/dev.tsv", "no column is named"),
        ("predict =other --task topic --input topic/dev.tsv --out topic/train.tsv", "must be a new file"),
        ("predict =other --glue --out new", "RTE.tsv: no test file"),
        (f"predict '{NAME}' --glue --data topic --out new", "is one task's folder"),
        ("compare job:99999999999999999999 =other", "99999999999999999999"),
        ("report --out corpus.txt", "is not a report"),
        ("export --out new", "Name the model"),
        ("export --format optuna --task cola --out new", "No such job"),
    ],
)
def test_bad_input_is_refused(command, message, bench, call):
    assert message in call(command, code=2).err


def test_a_dry_run_estimates_from_the_trials_that_have_finished(bench, call, finished):
    search, _ = rte_jobs(bench)
    fixed = "--set seq_len=32 --set epochs=2 --set batch_size=16"
    command = f"queue add finetune --model job:1 --task rte --data {finished / 'glue'} {fixed} --no-prune --dry-run"
    output = call(f"{command} --trials 4")
    estimate = json.loads(output.out)[0]["estimate"]
    source = int(re.search(r"job (\d+)", estimate["basis"])[1])
    assert (bench.jobs()[source - 1].task, estimate["basis"] in output.err) == (search.task, True)
    mean = statistics.fmean(trial.seconds for trial in bench.trials(source) if trial.state == "done")
    assert any(estimate["seconds"] == pytest.approx(4 * mean / at_once) for at_once in (1, 2, 3, 4))
    weights = max(path.stat().st_size for path in (finished / "home" / "jobs" / str(search.id)).rglob("model.*"))
    assert 4 * weights < estimate["disk_bytes"] < 16 * weights


def test_the_api_refuses_as_the_commands_do_and_adds_a_job_once(bench, finished):
    before = bench.jobs()
    (job,) = bench.finetune(
        "=other",
        "RTE",
        data=finished / "glue",
        trials=1,
        settings={"seq_len": 32, "epochs": 2, "batch_size": 16, "precision": "fp32"},
    )
    assert (job.id, bench.jobs()) == (before[-1].id, before)
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        bench.finetune("=other", "rte", settings={"epoch": 1})
    for gap in (None, float("nan")):  # as pandas gives an empty cell
        with pytest.raises(InputError, match="a text is"):
            bench.predict("=other", "topic", ["A text.", gap])
