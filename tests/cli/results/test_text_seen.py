"""The tokens that a pretraining has seen, and its passes over the corpus."""

import csv
import json

import pytest

from sb.scheduler.running.in_process import run_in_process
from sb.trainers.data.corpus.corpus import Corpus
from support import TINY, sets


def test_they_agree_with_the_batches_that_were_trained_on(call, store, monkeypatch):
    batches, original = [], Corpus.batch

    def batch(corpus, *arguments):
        batches.append((inputs := original(corpus, *arguments), len(corpus)))
        return inputs

    monkeypatch.setattr(Corpus, "batch", batch)
    options = " ".join(sets(*TINY, "batch_ramp=0.5"))
    call(f"queue add pretrain --model bert --corpus corpus.txt --tokenizer tokenizer --steps 80 {options}")
    call("queue add finetune --model bert --task rte --data glue --trials 1 --set epochs=1 --set seq_len=32")
    list(run_in_process(store))
    shown = json.loads(call("show 1 --format json").out)
    assert shown["tokens_seen"] == pytest.approx(sum(len(inputs.ids) for inputs, _ in batches), rel=0.03)
    assert shown["passes"] == sum(len(inputs) for inputs, _ in batches) / batches[0][1]
    tokens = f"{shown['tokens_seen']:,}"
    assert f"has seen {tokens} tokens" in call("show 1").out
    assert tokens in call("best --details --format md").out
    row = next(row for row in csv.DictReader(call("best --details --format csv").out.splitlines()) if row["passes"])
    assert (int(row["tokens_seen"]), float(row["passes"])) == (shown["tokens_seen"], shown["passes"])
