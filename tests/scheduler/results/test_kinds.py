"""Every kind from its files to dev and test scores; folds, samples and teachers. All through `Bench`."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from sklearn.utils.class_weight import compute_class_weight
from torch.nn.functional import cross_entropy

from own_kinds import KINDS, write_lines, write_task
from sb.scheduler.api import Bench, InputError
from sb.scheduler.results.export import export
from sb.scheduler.running.in_process import run_in_process
from sb.trainers import winner
from sb.trainers.jobs.finetuning import FinetuneJob
from sb.trainers.messages import finish
from support import NEWER_FAMILIES, stock_model
from trial_runs import assignment, broken_run, reports

QUICK = {"seq_len": 32, "lr": 3e-3, "epochs": 4, "batch_size": 16, "layer_decay": 1}


@pytest.fixture
def model(tokenizer, tmp_path):
    stock_model("bert", num_hidden_layers=1).save_pretrained(tmp_path / "model")
    tokenizer.stock.save_pretrained(tmp_path / "model")
    return str(tmp_path / "model")


def run(store):
    for _ in run_in_process(store):
        pass
    assert {job.state for job in store.jobs()} == {"done"}, [job.error for job in store.jobs()]


def classes(folder, flipped=False):
    """Whether a text has a certain word. Few have."""
    write_task("multilabel", folder)
    for path in folder.iterdir():
        records = map(json.loads, path.read_text().splitlines())
        flips = flipped and path.stem == "test"
        write_lines(path, [{"text": r["text"], "label": ("place" in r["labels"]) != flips} for r in records])
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_learned_tested_compared_and_exported(kind, model, store, tmp_path):
    folder, bench = write_task(kind, tmp_path / kind), Bench()
    search, _ = bench.finetune(model, "mine", data=folder, trials=1, seeds=2, settings=QUICK | {"epochs": 8})
    [weak] = bench.finetune(
        shutil.copytree(model, tmp_path / "weak"),
        "mine",
        data=folder,
        trials=1,
        settings=QUICK | {"epochs": 1, "lr": 1e-7},
    )
    run(store)
    [row], [mean] = bench.best(model), bench.best(model, "mean")
    assert search.spec.task.kind == kind
    assert min(row.scores["mine"], row.test_scores["mine"], mean.test_scores["mine"]) > 80
    for split, scores in (("dev", row.scores), ("test", row.test_scores)):
        assert bench.eval(model, "mine", next(folder.glob(f"{split}*")))["score"] == pytest.approx(scores["mine"])
    errors = bench.errors(model, "mine")
    assert errors["baseline"]["score"] < errors["score"] == row.scores["mine"]
    [found] = bench.compare(model, weak.model)
    assert (found.avg.split, found.avg.a) == ("test", row.test_scores["mine"])
    assert 0 < found.avg.low < found.avg.difference == pytest.approx(found.avg.a - found.avg.b)

    export(store, model, "mine", tmp_path / "out")
    if kind == "multilabel":
        texts = [json.loads(line)["text"] for line in (folder / "test.jsonl").read_text().splitlines()]
        said = transformers.pipeline("text-classification", tmp_path / "out", top_k=None)(texts)
        expected = [sorted(item["label"] for item in labels if item["score"] > 0.5) for labels in said]
        assert [prediction.label for prediction in bench.predict(model, "mine", texts)] == expected
    if kind == "tokens":
        words = [line.split()[0] for line in (folder / "test.conll").read_text().splitlines() if line][:14]
        said = transformers.pipeline("token-classification", tmp_path / "out", ignore_labels=[])(" ".join(words))
        starts = [len(" ".join([*words[:n], ""])) for n in range(len(words))]
        expected = [next(item["entity"] for item in said if item["end"] > start) for start in starts]
        assert [found.label for found in bench.predict(model, "mine", [words, []])] == [expected, []]
        assert bench.predict(model, "mine", [""]) == [([], [])]


def test_the_test_labels_change_no_choice(model, store, tmp_path):
    bench, settings = Bench(), {"seq_len": 32, "epochs": 1, "fit_threshold": True}
    jobs = [
        bench.finetune(
            model,
            "mine",
            data=classes(tmp_path / str(flipped), flipped),
            trials=8,
            metric="accuracy",
            settings=settings,
        )[0]
        for flipped in (False, True)
    ]
    run(store)
    tables = [[(t.state, t.params, t.score, t.metrics) for t in bench.trials(job)] for job in jobs]
    assert tables[0] == tables[1]
    files = [
        (store.workspace.weights(job.id, store.winner(job).number) / "model.safetensors").read_bytes() for job in jobs
    ]
    assert files[0] == files[1]
    assert sum(row.test_scores["mine"] for row in bench.best()) == pytest.approx(100)
    assert [list(store.test_metrics(job.id)) for job in jobs] == [[store.winner(job).number] for job in jobs]


def test_folds_score_every_row_by_a_model_that_never_saw_it(model, store, tmp_path):
    """Labels that can only be learned by heart."""
    words = sorted(transformers.AutoTokenizer.from_pretrained(model).get_vocab())
    rows = [
        {"text": word, "label": n % 2} for n, word in enumerate([w for w in words if w.isalpha() and w.isascii()][:60])
    ]
    bench, data = Bench(), write_lines(tmp_path / "rows.jsonl", rows)
    [job] = bench.finetune(model, "mine", data=data, trials=1, folds=3, settings=QUICK | {"epochs": 25, "lr": 1e-2})
    run(store)
    [row] = bench.best()
    assert row.scores["mine"] < 70 < 90 < bench.eval(model, "mine", data)["score"]
    assert bench.errors(model, "mine")["examples"] == 60
    assert any("3-fold cross-validation" in note for note in row.departures)
    assert not list(store.workspace.job(job.id).rglob("*checkpoint*"))


@pytest.mark.parametrize("kill", [False, True])
def test_an_interruption_changes_neither_folds_nor_a_threshold(kill, model, store, tmp_path):
    data = write_task("multilabel", tmp_path / "task", {"train": 40, "test": 8})
    [job] = Bench().finetune(model, "mine", data=data, trials=1, folds=2, settings=QUICK | {"epochs": 3})
    assert broken_run(job.spec, tmp_path / "broken", kill)[0] == reports(job.spec, tmp_path / "whole")


def test_class_weights_are_scikit_learns_and_a_sample_has_its_own_row(model, store, tmp_path):
    bench, data = Bench(), classes(tmp_path / "task")
    for rows in (100, 101):
        settings = QUICK | {"epochs": 2, "class_weight": "balanced", "train_rows": rows, "dropout": 0}
        [job] = bench.finetune(model, "mine", data=data, trials=1, settings=settings)
    run(store)
    assert len(bench.best()) == 2
    trial = assignment(job.spec, tmp_path)
    workload = finish(FinetuneJob(job.spec, trial).workload(trial))
    [batch], labels = workload.micro_batches(0), workload.train.targets
    losses = cross_entropy(workload.model.logits(batch.inputs), torch.tensor(batch.targets).long(), reduction="none")
    weights = compute_class_weight("balanced", classes=np.array([0, 1]), y=labels)[batch.targets.astype(int)]
    assert (len(labels), len(set(weights))) == (101, 2)
    assert workload.model(batch).item() == pytest.approx((losses.detach().numpy() * weights).mean(), rel=1e-4)


@pytest.mark.parametrize("kind", ["tokens", "multilabel", "choice"])
def test_a_teachers_logits_alone_teach_the_task(kind, model, store, tmp_path, monkeypatch):
    bench, options = Bench(), {"task": "mine", "data": write_task(kind, tmp_path / "task")}
    [teacher] = bench.finetune(model, trials=1, settings=QUICK | {"epochs": 8}, **options)
    settings = QUICK | {"epochs": 8, "teacher_weight": 1, "teacher_temperature": 1}
    [student] = bench.finetune(
        model, trials=2, prune=False, teacher=f"job:{teacher.id}", priority=1, settings=settings, **options
    )
    passes, logits = [], winner.Winner.logits
    monkeypatch.setattr(winner.Winner, "logits", lambda *args: passes.append(1) or logits(*args))
    run(store)
    assert len(passes) == 1
    assert store.winner(student).score > 0.7 * store.winner(teacher).score > 50
    assert [any("taught by" in note for note in row.departures) for row in bench.best()] == [False, True]


def test_a_teacher_must_have_had_the_same_examples(model, store, tmp_path):
    bench, data = Bench(), classes(tmp_path / "task")
    [teacher] = bench.finetune(model, "mine", data=data / "dev.jsonl")
    for options, message in (({"task": "mine"}, "other examples of mine"), ({"task": "other"}, "one search on other")):
        with pytest.raises(InputError, match=message):
            bench.finetune(model, data=data, teacher=f"job:{teacher.id}", **options)


def test_a_finetuned_model_teaches_a_pretraining(model, store, language, tmp_path):
    bench = Bench()
    [teacher] = bench.finetune(model, "mine", data=classes(tmp_path / "task"), trials=1, settings=QUICK)
    shape = {"layers": 2, "hidden": 16, "ffn": 32, "embedding": 16, "seq_len": 32}
    bench.pretrain("electra", teacher=f"job:{teacher.id}", corpus=language / "corpus.txt", steps=2, settings=shape)
    bench.finetune("electra", "mine", data=tmp_path / "task", trials=1, settings=QUICK)
    run(store)
    assert "its teacher: finetuned on mine" in bench.best("electra")[0].departures


@pytest.mark.parametrize("folds", [(3, 0), (0, 3)])
def test_folds_never_score_rows_that_the_first_weights_were_trained_on(folds, model, tmp_path):
    bench, data = Bench(), classes(tmp_path / "task")
    [first] = bench.finetune(model, "mine", data=data, folds=folds[0])
    with pytest.raises(InputError, match="trains on rows of mine"):
        bench.finetune(f"job:{first.id}", "mine", data=data, folds=folds[1])


@pytest.mark.parametrize("name", NEWER_FAMILIES)
def test_each_family_teaches_a_student_that_exports_and_is_pretrained_further(
    name, tokenizer, store, language, tmp_path
):
    stock_model(name).save_pretrained(teacher := tmp_path / "teacher")
    tokenizer.stock.save_pretrained(teacher)
    bench, text = Bench(), {"corpus": language / "corpus.txt", "steps": 2, "milestones": "none"}
    bench.pretrain("roberta", teacher=teacher, settings={"layers": 2, "hidden": 16, "ffn": 32, "seq_len": 32}, **text)
    bench.pretrain(teacher, name="further", settings={"seq_len": 32, "batch_size": 4}, **text)
    run(store)
    found = []
    for model in ("roberta", "further"):
        export(store, model, None, tmp_path / model)
        loaded, info = transformers.AutoModel.from_pretrained(tmp_path / model, output_loading_info=True)
        assert not info["missing_keys"]
        found.append(loaded.config.model_type)
    assert found == ["modernbert" if name == "modernbert" else "roberta", stock_model(name).config.model_type]
