"""Duplicates, seed repeats and probes, as they enter the queue."""

import json
import shutil
import subprocess

import pytest

from support import SB, stock_model
from trial_runs import assignment

PRETRAIN, FINETUNE = "queue add pretrain --model bert", "queue add finetune --model bert --task rte"


@pytest.mark.parametrize(
    ("first", "second", "added"),
    [
        (PRETRAIN, f"{PRETRAIN} --priority 3 --set lr=5e-4", 0),
        (f"{PRETRAIN} --name a", f"{PRETRAIN} --name a", 0),
        (f"{PRETRAIN} --name a", PRETRAIN, 0),
        (PRETRAIN, f"{PRETRAIN} --name a", 1),
        (PRETRAIN, f"{PRETRAIN} --seed 1", 1),
        (f"{PRETRAIN} --eval-at 10%", f"{PRETRAIN} --eval-at 10%", 0),
        (FINETUNE, "queue add finetune --model job:1 --task RTE --trials 4", 0),
        (f"{FINETUNE} --data glue", f"{FINETUNE} --data ./glue/RTE/", 0),
        (FINETUNE, f"{FINETUNE},cola", 1),
        (FINETUNE, f"{FINETUNE} --seeds 3", 1),
        (f"{FINETUNE} --seeds 3", f"{FINETUNE} --seeds 3", 0),
        (FINETUNE, f"{FINETUNE} --set epochs=3", 1),
    ],
)
def test_the_same_job_is_added_once(first, second, added, call, store):
    call(first)
    before = len(store.jobs())
    output = call(second)
    assert len(store.jobs()) - before == output.out.count("Queued") == added
    assert added or "Not added again" in output.err or "is raised to priority 3" in output.out


def test_a_job_is_new_once_cancelled_or_when_its_files_have_changed(call, store, language, tokenizer, tmp_path):
    data, model = shutil.copytree(language / "glue" / "RTE", tmp_path / "RTE"), tmp_path / "model"
    stock_model("bert").save_pretrained(model)
    tokenizer.stock.save_pretrained(model)

    def adds():
        from sb.trainers.jobs.finetuning import FinetuneJob

        added = "Queued" in call(f"queue add finetune --model {model} --task rte --data {data}").out
        job, place = store.jobs()[-1], assignment(store.jobs()[-1].spec, tmp_path)
        store.record_facts(job.id, FinetuneJob(job.spec, place).facts)
        return added

    assert [adds(), adds()] == [True, False]
    (data / "dev.tsv").write_bytes((data / "train.tsv").read_bytes())
    assert [adds(), adds()] == [True, False]
    stock_model("electra").save_pretrained(model)
    assert [adds(), adds()] == [True, False]
    call("queue cancel 3")
    assert adds()


def test_the_same_job_added_many_times_at_once_is_queued_once(store):
    adds = [subprocess.Popen([*SB, *FINETUNE.split()], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert sorted(add.communicate()[0].count("Queued") for add in adds) == [0, 0, 2]
    assert [add.returncode for add in adds] == [0] * 3
    assert [job.task for job in store.jobs()] == [None, "rte"]


def test_probes_are_bound_to_milestones_that_are_kept(call, store):
    call(f"{PRETRAIN} --steps 200 --milestones 50% --eval-at 10%,30 --eval-task rte --eval-set epochs=1 --data glue")
    pretraining, *probes = store.jobs()
    assert pretraining.spec.milestone_steps(200) == {20, 30, 100}
    assert [(job.model, job.needs, job.trials, job.spec.settings["epochs"]) for job in probes] == [
        ("bert@20", 1, 1, 1),
        ("bert@30", 1, 1, 1),
    ]


def test_asking_for_more_trials_extends_a_search_until_its_winner_is_in_use(call, store):
    call(f"{FINETUNE} --trials 2 --seeds 2")
    assert json.loads(call(f"{FINETUNE} --trials 5 --dry-run").out)[0]["trials"] == 3
    assert call(f"{FINETUNE} --trials 5 --seeds 3").out.count("is extended") == 2
    assert [job.trials for job in store.jobs()] == [1, 5, 3]
    store.add_trial(3, 0, {}, 0)
    call(f"{FINETUNE} --trials 6")
    assert [job.trials for job in store.jobs()] == [1, 5, 3, 6]


def test_a_pretraining_is_new_once_a_file_that_it_read_has_changed(call, store, language, tmp_path):
    from sb.trainers.jobs.pretraining import PretrainJob

    tokenizer = shutil.copytree(language / "tokenizer", tmp_path / "tokenizer")
    data = shutil.copytree(language / "glue" / "SST-2", tmp_path / "SST-2")
    corpus, held_out = tmp_path / "corpus.txt", tmp_path / "held_out.txt"
    corpus.write_text("Some text.\n"), held_out.write_text("Other text.\n")
    files = f"--corpus {corpus} --eval-corpus {held_out} --tokenizer {tokenizer} --data {data}"

    def start(job):
        """The facts that contradict those of its first start."""
        place = assignment(job.spec, tmp_path / str(job.id), facts=job.facts)
        return store.record_facts(job.id, PretrainJob(job.spec, place).facts)

    def adds():
        added = "Queued" in call(f"queue add pretrain --model electra --trials 2 {files}").out
        assert not start(store.jobs()[-1])
        return added

    assert [adds(), adds()] == [True, False]
    for path, more in {corpus: "More.", held_out: "More.", tokenizer / "tokenizer.json": "\n"}.items():
        path.write_text(path.read_text() + more)
        assert adds()
    assert not start(store.job(1))  # it can still be resumed
    (data / "dev.tsv").write_bytes((data / "train.tsv").read_bytes())
    assert [adds(), adds()] == [True, False]
