"""Whole trials without Ray: resuming, learning and the edges of the schedule."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sklearn.metrics import accuracy_score

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.tasks import TASKS
from sb.trainers import checkpoint
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.tasks.task_data import load_task
from sb.trainers.data.tasks.task_files import read_task
from sb.trainers.finetune import Finetune
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.loop import Loop
from sb.trainers.messages import Attempt, Diverged, Notice, Progress
from sb.trainers.metrics import task_metrics
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.formats.translate import to_transformers
from support import padded
from trial_runs import assignment, broken_run, reports


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("kind", ["electra_deberta", "deberta", "fp16", "finetune", "stock"])
def test_a_broken_trial_equals_an_unbroken_one(kind, kill, pretraining, finetuning, tmp_path):
    if kind in PRESETS:
        spec = pretraining(kind, "steps=20", "micro_batch_size=5")
    else:
        precision = "fp16" if kind == "fp16" else "auto"
        spec = finetuning(
            "distilbert" if kind == "stock" else "bert", "stsb", "epochs=2", "batch_size=10", f"precision={precision}"
        )
    expected = reports(spec, tmp_path / "whole")
    found, resumed = broken_run(spec, tmp_path / "broken", kill)
    assert len(set(resumed)) > 4
    assert found == expected
    assert [report.step for report in found] == [3, 5, 8, 10, 13, 15, 18, 20]
    files = sorted(path.relative_to(tmp_path / "whole") for path in (tmp_path / "whole").glob("[wm]*/**/*.safetensors"))
    assert len(files) == (8 if kind in PRESETS else 1)
    for file in files:
        assert (tmp_path / "broken" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()
    assert reports(spec, tmp_path / "other", seed=8) != expected


def test_training_follows_plain_pytorch_on_transformers_model(finetuning, language, tokenizer, tmp_path):
    spec = finetuning("bert", "mnli", "dropout=0", "lr=1e-3", "layer_decay=1", "epochs=2", "micro_batch_size=20")
    data = load_task(spec.task, spec.data, tokenizer, tmp_path)
    ours = Finetune(load_weights(tmp_path / "bert", tokenizer), data, replace(spec.trial({}), precision="fp32"), 0)
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "bert", num_labels=3).eval()
    theirs.classifier.load_state_dict(ours.model.out.state_dict())
    groups = [
        {"params": [p for p in theirs.parameters() if (p.ndim > 1) == decay], "weight_decay": 0.01 * decay}
        for decay in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, eps=1e-6)
    scheduler = transformers.get_linear_schedule_with_warmup(optimizer, 1, 6)
    loop, seen = Loop(ours), []
    for step in range(ours.steps):
        parts = list(ours.micro_batches(step))
        seen += [tuple(part.inputs[row : row + 1].ids) for part in parts for row in range(len(part.inputs))]
        logits = torch.cat([theirs(**padded(part.inputs)).logits for part in parts])
        loss = torch.nn.functional.cross_entropy(
            logits, torch.tensor(np.concatenate([part.targets for part in parts])).long()
        )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        optimizer.step(), scheduler.step(), optimizer.zero_grad()
        torch.testing.assert_close(loop.train_step(), loss)
    assert len(ours.model.encoder.embeddings.words.weight) < 200
    ours.model.widen_words()
    unused = ours.model.encoder.embeddings.words.weight[-1]
    torch.testing.assert_close(unused, theirs.get_input_embeddings().weight[-1], atol=0, rtol=1e-6)  # it has decayed
    found = to_transformers(ours.model.encoder.state_dict(), ours.model.encoder.shape)
    torch.testing.assert_close(found, {key: theirs.bert.state_dict()[key] for key in found}, atol=3e-5, rtol=0)
    assert len(set(seen[:96])) == 96  # each epoch has every example once, in an order of its own
    assert set(seen[:96]) == set(seen[96:])
    assert seen[:96] != seen[96:]


def test_the_score_is_what_the_kept_model_gets_in_transformers(finetuning, language, tmp_path):
    spec = finetuning("deberta-projected", "mnli", "lr=3e-3", "epochs=10")
    last = reports(spec, tmp_path)[-1]
    classify = transformers.pipeline("text-classification", tmp_path / "weights", device="cpu")
    for split, key in (("dev", "accuracy"), ("mismatched", "accuracy_mismatched")):
        examples = read_task(spec.task, language / "glue" / "MNLI")[split]
        found = classify([{"text": a, "text_pair": b} for a, b in examples.texts])
        expected = accuracy_score(
            [spec.task.labels[int(label)] for label in examples.labels], [item["label"] for item in found]
        )
        assert last.metrics[key] == pytest.approx(100 * expected, abs=1.1)  # a near tie may fall otherwise in bf16
    assert last.score == last.metrics["accuracy"] > 60


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_learns_more_than_word_frequencies(preset, pretraining, tmp_path):
    spec = pretraining(
        preset,
        "steps=500",
        "seq_len=16",
        "lr=2.5e-3",
        "batch_size=32",
        "dropout=0",
        "discriminator_weight=1",
        "generator_size=1",
        "bias_correction=true",
        milestones="none",
    )
    metrics = reports(spec, tmp_path)[-1].metrics
    assert metrics["mlm_loss"] < metrics["unigram_loss"] - 0.2


def test_weights_are_kept_only_if_they_win(finetuning, tmp_path):
    spec = finetuning("bert", "rte", "epochs=1")
    score = reports(spec, tmp_path / "first")[-1].score
    for name, best, kept in (("tie", score, False), ("win", score - 1, True)):
        reports(spec, tmp_path / name, best=best)
        assert (tmp_path / name / "weights").exists() == kept


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_a_schedule_shorter_than_its_ticks_reports_them_all(steps, pretraining, tmp_path):
    found = reports(pretraining("bert", f"steps={steps}"), tmp_path)
    assert [report.tick for report in found] == list(range(1, 9))
    assert found[-1].step == steps
    assert (tmp_path / "weights" / "model.safetensors").exists()


def test_a_late_resume_replays_nothing(pretraining, tmp_path, monkeypatch):
    spec, steps = pretraining("electra", "steps=1000000"), []
    next(
        item
        for item in TrialRunner().run(assignment(spec, tmp_path, checkpoint_seconds=0))
        if getattr(item, "loss", None)
    )
    tensors = {key: value.clone() for key, value in load_file(tmp_path / "checkpoint").items()}
    checkpoint.save(tmp_path / "checkpoint", tensors, {"step": 900_000, "micro_batch_size": None})
    batch = Corpus.batch
    monkeypatch.setattr(
        Corpus, "batch", lambda self, seed, step, *more: steps.append(step) or batch(self, seed, step, *more)
    )
    first = next(
        item for item in TrialRunner().run(assignment(spec, tmp_path, reported=7)) if getattr(item, "loss", None)
    )
    assert (first.done, steps) == (900_001, [900_000])


def test_a_budget_is_calibrated_once(pretraining, tmp_path):
    spec = pretraining("bert", budget="1s")
    first = next(item for item in TrialRunner().run(assignment(spec, tmp_path)) if isinstance(item, Facts))
    assert 1 <= first.steps < 10_000
    messages = list(TrialRunner().run(assignment(spec, tmp_path, facts=first | Facts(steps=5))))
    assert messages[-1].step == 5
    assert not {"timing steps", "tokenizing"} & {item.phase for item in messages if isinstance(item, Progress)}


def test_a_probe_ranks_rtd_trials_without_changing_them(pretraining, language, tmp_path):
    probed = reports(
        pretraining("electra", "steps=8", "probe_steps=3", trials=2, data=str(language / "glue")), tmp_path / "a"
    )
    plain = reports(pretraining("electra", "steps=8"), tmp_path / "b")
    assert probed[-1].score == probed[-1].metrics["probe_score"]
    assert probed[-1].metrics["mlm_loss"] == plain[-1].score


def test_both_orders_doubles_only_symmetric_training_sets(language, tokenizer, tmp_path):
    sizes = {
        name: [
            len(split.labels)
            for split in load_task(
                TASKS[name], str(language / "glue" / folder), tokenizer, tmp_path, True
            ).splits.values()
        ]
        for name, folder in (("stsb", "STS-B"), ("rte", "RTE"))
    }
    assert sizes == {"stsb": [192, 96], "rte": [96, 96]}


def test_a_model_that_is_not_finite_ends_its_trial(finetuning, tmp_path):
    spec = finetuning("bert", "rte", "epochs=1")
    state = {key: value.clone() for key, value in load_file(tmp_path / "bert" / "model.safetensors").items()}
    state["pooler.dense.bias"][0] = torch.nan
    save_file(state, tmp_path / "bert" / "model.safetensors")
    with pytest.raises(Diverged):
        reports(spec, tmp_path)


def notices_and_reports(spec, folder, **changes):
    messages = list(TrialRunner().run(assignment(spec, folder, **changes)))
    return [item.text for item in messages if isinstance(item, Notice)], messages


def flip(at):
    return lambda data: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda _: b"", flip(-5000), flip(40), flip(700)])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage, both, finetuning, tmp_path):
    spec, path = finetuning("bert", "rte", "epochs=1"), tmp_path / "checkpoint"
    expected = reports(spec, tmp_path, checkpoint_seconds=0)
    for file in (path, checkpoint.previous(path))[: 1 + both]:
        file.write_bytes(damage(file.read_bytes()))
    notices, messages = notices_and_reports(spec, tmp_path, reported=7)
    assert sum("is damaged" in text for text in notices) == 1 + both
    assert [item.step for item in messages if isinstance(item, Attempt)] == [0 if both else 2]
    assert messages[-1] == expected[-1]


def test_a_newer_checkpoint_is_refused_and_kept(finetuning, tmp_path):
    save_file({}, tmp_path / "checkpoint", {"sb": json.dumps({"format": 99})})
    with pytest.raises(InputError, match="Upgrade sb"):
        reports(finetuning("bert", "rte", "epochs=1"), tmp_path)
    assert (tmp_path / "checkpoint").exists()


@pytest.mark.parametrize("when", ["training", "evaluating", "always"])
def test_out_of_memory_splits_the_batch_and_keeps_the_update(when, finetuning, tmp_path, monkeypatch):
    spec = finetuning("bert", "stsb", "epochs=2", "dropout=0", "precision=fp32")
    expected, forward, passes = reports(spec, tmp_path / "roomy"), Encoder.forward, count()

    def short_of_memory(self, batch, firsts):
        rows = batch["firsts"]
        # While training, the failure comes after a part of the batch has added its gradients.
        tight = next(passes) == 2 or len(rows) > 16 if when == "training" else not self.training and len(rows) > 8
        if when == "always" or (tight and self.training == (when == "training")):
            raise torch.OutOfMemoryError
        return forward(self, batch, firsts=firsts)

    monkeypatch.setattr(Encoder, "forward", short_of_memory)
    if when == "always":
        with pytest.raises(torch.OutOfMemoryError):
            reports(spec, tmp_path)
        return
    notices, messages = notices_and_reports(spec, tmp_path, checkpoint_seconds=0)
    assert [text.split()[-1] for text in notices] == (["16.", "8."] if when == "training" else [])
    assert messages[-1].metrics == pytest.approx(expected[-1].metrics, rel=1e-3)
    assert notices_and_reports(spec, tmp_path, reported=7)[0] == []  # the checkpoint remembers


def test_constant_predictions_are_flagged(finetuning, tmp_path):
    notices, messages = notices_and_reports(finetuning("bert", "rte", "epochs=1", "lr=1"), tmp_path)
    assert notices == ["It predicts the same for every dev example."]
    assert messages[-1].metrics["constant_predictions"] == 1


def test_metrics_on_worked_examples():
    labels, outputs = np.array([1, 1, 1, 0, 0.0]), np.eye(2)[[1, 1, 0, 0, 1]]
    assert task_metrics(TASKS["mrpc"], outputs, labels) == pytest.approx({"accuracy": 60, "f1": 200 / 3})
    assert task_metrics(TASKS["cola"], outputs, labels)["matthews"] == pytest.approx(100 / 6)
    scores = np.array([0, 1, 2, 3.0])
    assert task_metrics(TASKS["stsb"], np.array([[0], [1], [9], [4.0]]), scores)["spearman"] == pytest.approx(80)
    assert task_metrics(TASKS["stsb"], np.ones((4, 1)), scores) == {"spearman": 0, "pearson": 0}


def test_trainers_imports_without_the_libraries_that_a_bare_gpu_machine_lacks():
    absent = ["ray", "optuna", "sqlite_utils", "datasets", "pyarrow", "sklearn", "scipy", "platformdirs", "pandas"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import sb.trainers.jobs.trial"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
