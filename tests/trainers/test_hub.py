"""Downloads by the real client, from a local server that fails."""

import pytest

from local_hub import REVISION, local_hub
from sb.search_spaces.errors import InputError, Outage
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import TASKS
from sb.trainers import hub

MODEL = {"config.json": b"{}", "vocab.txt": b"a", "pytorch_model.bin": b"weights"}
GLUE = {"rte/train-0.parquet": b"train", "rte/validation-0.parquet": b"dev"}


def whole_model():
    """As a job does: its configuration when it is queued, and the rest when it runs."""
    revision = hub.fetch_config("some/model").name
    return (hub.model_folder(Weights("some/model", revision=revision)) / "pytorch_model.bin").read_bytes()


DOWNLOADS = {
    "model": (whole_model, b"weights"),
    "tokenizer": (lambda: (hub.tokenizer_folder("some/model") / "vocab.txt").read_bytes(), b"a"),
    "glue": (lambda: (hub.task_folder(TASKS["rte"]) / "validation-0.parquet").read_bytes(), b"dev"),
    "corpus": (lambda: hub.corpus_revision("nyu-mll/glue"), REVISION),
}


@pytest.fixture
def server(monkeypatch, tmp_path):
    with local_hub(monkeypatch, tmp_path) as server:
        server.repositories |= {"some/model": MODEL, "nyu-mll/glue": GLUE}
        yield server


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("name", DOWNLOADS)
def test_one_failure_of_any_request_changes_nothing(name, status, server, monkeypatch, tmp_path):
    download, expected = DOWNLOADS[name]
    assert download() == expected
    for number, request in enumerate(dict.fromkeys(server.requests)):
        for cache in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
            monkeypatch.setattr(hub.constants, cache, str(tmp_path / str(number)))
        failures = {request: status}
        server.failure = lambda request, failures=failures: failures.pop(request, None)
        assert download() == expected


@pytest.mark.parametrize(
    ("status", "kind"), [(500, Outage), (429, Outage), *((n, InputError) for n in (401, 403, 404))]
)
@pytest.mark.parametrize("name", DOWNLOADS)
def test_only_a_failure_that_may_pass_is_an_outage(name, status, kind, server):
    server.failure = lambda _: status
    with pytest.raises(InputError, match="Could not get") as raised:
        DOWNLOADS[name][0]()
    assert raised.type is kind


@pytest.mark.parametrize("name", DOWNLOADS)
def test_no_connection_is_an_outage_but_offline_mode_is_not(name, server, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(Outage):
        DOWNLOADS[name][0]()
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError) as raised:
        DOWNLOADS[name][0]()
    assert raised.type is InputError


def test_a_model_of_which_only_the_configuration_is_cached_meets_an_outage(server):
    hub.fetch_config("some/model")
    server.failure = lambda _: 503
    with pytest.raises(Outage):
        whole_model()


def test_a_model_with_no_weights_is_no_outage(server):
    server.repositories["some/model"] = {"config.json": b"{}"}
    with pytest.raises(InputError, match="no file like model") as raised:
        whole_model()
    assert raised.type is InputError


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("name", DOWNLOADS)
def test_what_is_cached_needs_no_hub(name, offline, server, monkeypatch):
    download, expected = DOWNLOADS[name]
    download()
    server.failure = lambda _: 503
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", offline)
    assert download() == expected
