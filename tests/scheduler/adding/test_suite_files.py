"""A suite's file becomes tasks."""

import pytest
from own_tables import table

from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.task_sources import requested_sources
from sb.search_spaces.errors import InputError
from sb.store.workspace import Workspace


def suite(tmp_path, text, names=None):
    (tmp_path / "suite").mkdir(exist_ok=True)
    table(tmp_path / "suite", "ab" * 10)
    (tmp_path / "suite" / "mine.toml").write_text("\ufeff" + text)
    request = FinetuneRequest("m", task=names, suite=tmp_path / "suite" / "mine.toml")
    sources = requested_sources(Workspace(tmp_path), request)
    return sources, sources[0].suite


OWN = "[tasks.mood]\ndata = 'data.csv'\ntext-column = 'review_text'\nLabel = 'mood'\n"


def test_a_suite_mixes_own_tasks_with_glues(tmp_path):
    sources, group = suite(tmp_path, f"{OWN}metric = 'F1'\ntitle = 'Mood'\n[tasks.SST-2]\n")
    assert (group.name, group.titles) == ("mine", {"mood": "Mood", "sst2": "SST"})
    assert [(source.task.metrics[0], source.data) for source in sources] == [
        ("f1", str(tmp_path / "suite" / "data.csv")),
        ("accuracy", None),
    ]
    sources, same = suite(tmp_path, f"{OWN}[tasks.sst2]\n", "SST-2")
    assert ([source.task.name for source in sources], same.key) == (["sst2"], group.key)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "tables such as"),
        ("name = mine", "TOML"),
        (f"name = 'GLUE'\n{OWN}", "not all or glue"),
        (f"{OWN}metrc = 'f1'", "Did you mean 'metric'"),
        (f"{OWN}title = 3", "text in quotes"),
        (f"{OWN}[tasks.Mood]", "the same name"),
        ("[tasks.sst]\n[tasks.sst2]", "twice"),
        ("[tasks.other]", "other needs data"),
        (OWN.replace("data.csv", "dat.csv"), "Did you mean 'data.csv'"),
    ],
)
def test_a_wrong_suite_names_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        suite(tmp_path, text)
