"""A corpus on the Hub, streamed by the real clients from a local server."""

import datasets
import numpy as np
import pandas
import pytest

from corpora import numbered, prepared, stream
from local_hub import local_hub
from sb.search_spaces.errors import InputError, Outage
from sb.trainers import hub
from sb.trainers.data.corpus.sources import corpus_sources

pytestmark = pytest.mark.usefixtures("small_scale")
FILES = {"a": range(1000, 3000), "b": range(3000, 4000)}


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr("sb.trainers.data.corpus.sources.SOURCES", 4)
    with local_hub(monkeypatch, tmp_path) as server:
        server.repositories["some/text"] = {
            f"train-{name}.parquet": pandas.DataFrame({"text": numbered(numbers)}).to_parquet(
                row_group_size=250, compression=None
            )
            for name, numbers in FILES.items()
        }
        yield server


def test_it_is_sampled_all_over_stores_no_text_and_then_needs_no_hub(server, counting, tmp_path, monkeypatch):
    tokens = stream(prepared("some/text", counting, tmp_path / "cache", 0))
    found = np.unique(tokens)[2:] - 6
    assert len(found) < 2000
    assert np.histogram(found, 4, (1000, 4000))[0] == pytest.approx([len(found) / 4] * 4, rel=0.05)
    assert not list(tmp_path.rglob("*.parquet")) + list(tmp_path.rglob("*.arrow"))
    server.failure = lambda _: 503
    assert stream(prepared("some/text", counting, tmp_path / "cache", 0)) == tokens
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    server.requests.clear()
    assert stream(prepared("some/text", counting, tmp_path / "cache", 0)) == tokens
    assert not server.requests


@pytest.mark.parametrize("status", [429, 503])
def test_one_failure_of_each_request_changes_nothing(status, server, counting, tmp_path):
    seen = set()
    server.failure = lambda request: None if request in seen else seen.add(request) or status
    assert np.bincount(stream(prepared("some/text", counting, tmp_path)))[1006:].tolist() == [32] * 3000


def test_an_outage_part_way_loses_no_work(server, counting, tokenized, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "STREAMING_READ_MAX_RETRIES", 2)
    server.failure = lambda _: 503 if len(tokenized) >= 5 else None
    with pytest.raises(Outage, match="some/text"):
        prepared("some/text", counting, tmp_path)
    server.failure = lambda _: None
    resumed, count = stream(prepared("some/text", counting, tmp_path)), len(tokenized)
    assert resumed == stream(prepared("some/text", counting, tmp_path / "fresh"))
    assert len(tokenized) == 2 * count


def test_it_cannot_be_its_own_evaluation_corpus():
    with pytest.raises(InputError, match="evaluation corpus too"):
        corpus_sources("some/text", "some/text")
