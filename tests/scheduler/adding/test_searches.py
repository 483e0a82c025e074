"""One task after another."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from sb.scheduler.adding.estimates import Estimator
from sb.scheduler.api import Bench, InputError
from sb.scheduler.running.in_process import run_in_process
from support import stock_model


@pytest.fixture
def finetune(language, pretraining):
    pretraining("bert", "steps=0")

    def add(model, task, seeds=0, **settings):
        settings |= {"epochs": 1, "seq_len": 32}
        return Bench().finetune(model, task, data=language / "glue", trials=1, seeds=seeds, settings=settings)

    return add


def test_a_search_starts_from_the_winner_of_another_and_gets_a_row_of_its_own(finetune, store):
    finetune("bert", "mnli", lr=1e-2), finetune("job:2", "stsb", lr=1e-2)
    finetune("job:3", "rte", seeds=2, lr=1e-9), finetune("bert", "rte", lr=1e-9)
    list(run_in_process(store))
    first, second, third, plain = (
        load_file(store.workspace.weights(job, 0) / "model.safetensors")["electra.encoder.layer.0.output.dense.weight"]
        for job in (2, 3, 4, 6)
    )
    assert [torch.allclose(third, other, atol=1e-6) for other in (second, first, plain)] == [True, False, False]
    rows = {tuple(sorted(row.jobs.values())): row for row in Bench().best("bert")}
    assert rows.keys() == {(2, 6), (3,), (4,)}
    assert "finetuned first on mnli (job 2), and then on stsb (job 3)" in rows[4,].departures
    assert rows[4,].repeats == {"rte": 5}


def test_a_start_that_has_no_weights_or_is_named_twice_is_refused(finetune, store):
    finetune("bert", "mnli", seeds=2)
    with pytest.raises(InputError, match="Its search is job:2"):
        finetune("job:3", "rte")
    with pytest.raises(InputError, match="Give one of them"):
        finetune("job:2", "rte", from_mnli=True)
    store.move_job(2, "cancelled")
    with pytest.raises(InputError, match="was cancelled"):
        finetune("job:2", "rte")


def test_a_winner_outlives_the_folder_that_it_came_from(finetune, store, tokenizer, tmp_path):
    stock_model("bert").save_pretrained(tmp_path / "model")
    tokenizer.stock.save_pretrained(tmp_path / "model")
    finetune(tmp_path / "model", "mnli")
    list(run_in_process(store))
    shutil.rmtree(tmp_path / "model")
    jobs = finetune("job:2", "rte")
    assert Estimator(store, jobs, {}).estimate(jobs[0]).seconds > 0
    list(run_in_process(store))
    assert store.job(3).state == "done"
