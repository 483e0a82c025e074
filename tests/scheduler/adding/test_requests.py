"""One declaration of each option serves the command, `Bench` and plain data."""

import inspect
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.api import Bench, InputError
from sb.search_spaces.suites import read_suite


def test_plain_data_has_the_commands_keys():
    data = {"model": "a", "task": "rte, cola", "no-prune": True, "set": {"LR": 1e-3}, "seeds": "3", "plugin": "p.py"}
    assert FinetuneRequest.from_data(data) == FinetuneRequest(
        ["a"], ["rte", "cola"], prune=False, settings={"lr": 1e-3}, seeds=3, plugins=[Path("p.py")]
    )
    request = PretrainRequest.from_data({"model": "bert", "budget": "2h", "eval_at": [10, "50.0%"]})
    assert (request.budget, request.eval_at, request.trials) == (timedelta(hours=2), ("10", "50%"), 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"model": "a", "trails": 3}, "Did you mean 'trials'"),
        ({"model": "a", "set": {}, "settings": {}}, "--set is given twice"),
        ({"task": "rte"}, "--model is required"),
    ],
)
def test_plain_data_with_wrong_keys_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        FinetuneRequest.from_data(data)


def test_numpys_values_are_stored_as_pythons(store):
    numbers = {"priority": np.int64(1), "seed": np.uint8(2), "trials": np.int32(3), "prune": np.False_}
    Bench().finetune("bert", np.array(["rte"]), settings={"epochs": np.int64(4)}, **numbers)
    job = store.job(2)
    values = [job.priority, job.spec.seed, job.trials, job.spec.settings["epochs"], job.spec.prune]
    assert repr(values) == "[1, 2, 3, 4, False]"


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("finetune", {"trials": 2.5}, "--trials takes a whole number"),
        ("finetune", {"trials": True}, "--trials takes a whole number"),
        ("finetune", {"seed": "one"}, "--seed takes a whole number"),
        ("finetune", {"prune": "no"}, "true or false"),
        ("finetune", {"data": 3}, "--data takes text"),
        ("finetune", {"data": ""}, "--data is empty"),
        ("finetune", {"settings": {"lr": [1e-3]}}, "lr must be a number"),
        ("finetune", {"setings": {}}, "Did you mean 'settings'"),
        ("pretrain", {"budget": 6}, "--budget takes a time"),
        ("pretrain", {"name": 7}, "--name takes text"),
        ("pretrain", {"steps": 5, "settings": {"steps": 6}}, "steps is set twice"),
    ],
)
def test_bench_refuses_what_the_commands_would(method, options, message, store):
    with pytest.raises(InputError, match=message):
        getattr(Bench(), method)("bert", **options)
    assert not store.jobs()


def test_help_shows_benchs_arguments_and_their_defaults():
    assert str(inspect.signature(Bench().finetune)).startswith("(model, task=(), *, ")
    assert inspect.signature(Bench.finetune).parameters["trials"].default == 10


@pytest.mark.parametrize("columns", ["'label, text'", "['label', 'text']"])
def test_a_suites_file_names_columns_and_the_positive_class(columns, tmp_path):
    (tmp_path / "s.toml").write_text(f"[tasks.t]\ncolumns = {columns}\npositive = 'spam'")
    _, [task] = read_suite(tmp_path / "s.toml")
    assert (task.columns, task.positive) == (("label", "text"), "spam")
