"""Workspaces as releases stored them. Never regenerate one: add a folder when a format changes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import transformers

from sb.scheduler.api import Bench
from sb.scheduler.results.export import export
from sb.scheduler.running.in_process import run_in_process
from sb.store.database import Store
from sb.store.workspace import Workspace


@pytest.mark.parametrize("release", sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def test_a_released_workspace_opens_whole_and_goes_on(release, tmp_path):
    """It has a finished pretraining by the fast recipe, and a search that was stopped inside its second trial."""
    home = shutil.copytree(release, tmp_path / "home")
    with closing(sqlite3.connect(home / "sb.db")) as database:
        database.executescript((home / "sb.sql").read_text().replace("HOME", str(home)))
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
