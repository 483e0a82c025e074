"""Finetuning, against plain PyTorch and transformers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from sklearn.metrics import accuracy_score

from sb.trainers.finetune import Finetune
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.kinds.examples.splits import read_task
from sb.trainers.loop import Loop
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.formats.translate import to_transformers
from support import padded
from trial_runs import notices_and_reports, reports


def test_training_follows_plain_pytorch_on_transformers_model(finetuning, language, tokenizer, tmp_path):
    spec = finetuning("bert", "mnli", "dropout=0", "lr=1e-3", "layer_decay=1", "epochs=2", "micro_batch_size=20")
    data = TaskLoader(tokenizer, tmp_path).load(spec.task, spec.data)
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


def test_weights_are_kept_only_if_they_win(finetuning, tmp_path):
    spec = finetuning("bert", "rte", "epochs=1")
    score = reports(spec, tmp_path / "first")[-1].score
    for name, best, kept in (("tie", score, False), ("win", score - 1, True)):
        reports(spec, tmp_path / name, best=best)
        assert (tmp_path / name / "weights").exists() == kept


def test_constant_predictions_are_flagged(finetuning, tmp_path):
    notices, messages = notices_and_reports(finetuning("bert", "rte", "epochs=1", "lr=1"), tmp_path)
    assert notices == ["It predicts the same for every dev example."]
    assert messages[-1].metrics["constant_predictions"] == 1
