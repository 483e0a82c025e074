"""Workspaces as releases stored them. Never regenerate one: add a folder when a format changes."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import transformers

from sb.scheduler.api import Bench
from sb.scheduler.results.export import export
from sb.scheduler.running.in_process import run_in_process
from sb.store.database import Store
from sb.store.workspace import Workspace
from support import restored


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_workspace_opens_whole_and_goes_on(release, tmp_path):
    """It has a finished pretraining by the fast recipe, and a search that was stopped inside its second trial."""
    home = restored(release, tmp_path)
    with closing(sqlite3.connect(home / "sb.db")) as database:
        [(first,)] = database.execute("select score from trials where job = 2 and state = 'done'")
    store = Store(Workspace(home))
    seen = store.last_event()
    list(run_in_process(store))
    assert [event.detail["step"] for event in store.events(seen) if event.kind == "attempt"] == [3]
    assert [job.state for job in store.jobs()] == ["done", "done"]
    [row] = Bench(home).best()
    assert row.scores["rte"] == max(first, store.trials(2)[1].score)
    assert "the fast recipe" in row.departures
    export(store, "bert", "rte", tmp_path / "out")
    assert transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "out").config.hidden_size == 8


@pytest.mark.parametrize("removed", ["texts", "cache"])
def test_a_pretraining_that_was_left_halfway_finishes_and_its_row_says_so(removed, tmp_path):
    """It needs either its tokenized text or its files."""
    home = restored("0.1.0-pretraining", tmp_path)
    shutil.rmtree(home / removed)
    store = Store(Workspace(home))
    seen = store.last_event()
    list(run_in_process(store))
    assert [event.detail["step"] for event in store.events(seen, 1) if event.kind == "attempt"] == [8]
    assert [job.state for job in store.jobs()] == ["done", "done"]
    [row] = Bench(home).best()
    assert any("began under sb 0.1.0" in note for note in row.departures)


def test_a_search_that_ran_through_transformers_class_goes_on_there(tmp_path):
    """Of a DistilBERT, stopped inside its second trial. The fast encoder has other names for its weights."""
    store = Store(Workspace(home := restored("0.1.0-distilbert", tmp_path)))
    seen = store.last_event()
    list(run_in_process(store))
    [step] = [event.detail["step"] for event in store.events(seen) if event.kind == "attempt"]
    bench = Bench(home)
    [row] = bench.best()
    assert (step > 0, store.job(1).state) == (True, "done")
    assert bench.errors(home / "model", "rte")["score"] == bench.eval(row.model, "rte", home / "RTE/dev.tsv")["score"]
    assert bench.errors(home / "model", "rte")["score"] == row.scores["rte"]


def test_a_study_of_students_with_test_scores_opens_and_its_taught_search_goes_on(tmp_path):
    store = Store(Workspace(home := restored("0.2.0-study", tmp_path)))
    bench, seen = Bench(home), store.last_event()
    assert [job.id for job in bench.jobs("depth")] == [1, 2, 3, 4, 5, 6]
    list(run_in_process(store))
    assert [(event.job, event.detail["step"] > 0) for event in store.events(seen) if event.kind == "attempt"] == [
        (7, True)
    ]
    first, second = bench.best(study="depth", stat="mean")
    assert second.differences["test"].difference == pytest.approx(second.test_avg - first.test_avg)
    [row] = bench.best("depth/two")
    assert bench.eval("depth/two", "names", home / "names/test.conll")["score"] == pytest.approx(row.test_avg)
    assert bench.errors("depth/two", "names")["score"] == row.avg
