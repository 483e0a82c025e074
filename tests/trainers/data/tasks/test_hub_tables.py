"""Labelled data sets from the Hub."""

import datasets
import pytest
from own_tables import FRAME, LABELS, TEXTS, examples

from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.task_sources import requested_sources
from sb.search_spaces.errors import InputError
from sb.store.workspace import Workspace
from sb.trainers.data.tasks.hub_tables import save_hub_tables


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_hub_data_set_is_copied_once_for_each_revision(suffix, tmp_path, monkeypatch):
    """`datasets` reads a folder of the Hub's layout under the same name as it would the Hub's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    with pytest.raises(InputError, match=r"(?s)someone/reviews.*a labelled file"):
        requested_sources(
            Workspace(tmp_path), FinetuneRequest("m", task="mine", data="someone/reviews", label_column="Mood")
        )
    (tmp_path / "someone/reviews/data").mkdir(parents=True)
    for split, rows in {"train": FRAME[:30], "validation_matched": FRAME[30:], "test": FRAME[:4]}.items():
        getattr(rows, f"to_{suffix}")(f"someone/reviews/data/{split}-00000-of-00001.{suffix}", index=False)
    folders = []
    for revision in "aab":
        monkeypatch.setattr("sb.trainers.hub.dataset_revision", lambda name, revision=revision: revision * 40)
        folders.append(save_hub_tables("someone/reviews", None, tmp_path / "copies"))
    assert folders[0] == folders[1] != folders[2]
    expected = list(zip(TEXTS, LABELS, strict=True))
    assert examples(folders[0]) == {"train": expected[4:30], "dev": expected[30:]}
