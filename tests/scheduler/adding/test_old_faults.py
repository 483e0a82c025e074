"""Jobs that 0.1.0 queued, with a fault of its own in their settings or in how it read their model."""

import json
from dataclasses import replace

import pytest

from sb.scheduler.api import Bench
from sb.scheduler.running.in_process import run_in_process
from sb.search_spaces.facts import Facts
from sb.search_spaces.footnotes.errata import errata, pretraining_errata
from sb.trainers.data import tokenizer

CASED = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


@pytest.mark.parametrize(("letters", "has_note"), [(CASED, True), (CASED[:26], False)])
def test_only_a_cased_vocabulary_gets_a_note(letters, has_note, model, finetune):
    (job,) = finetune(model(letters=letters))
    assert not errata(job.spec)
    assert ("lower-cased" in str(errata(replace(job.spec, release="0.1.0")))) == has_note


def test_a_search_that_began_lower_cased_goes_on_cased(model, store, tmp_path, monkeypatch):
    rows = [f"{word} {'a' * (1 + n)} .,{word}" for n in range(20) for word in ("Xy", "Zw")]
    (tmp_path / "t.csv").write_text("\n".join(["text,label", *rows]))
    folder, options = model(letters=CASED), {"data": tmp_path / "t.csv", "label_column": "label", "trials": 1}
    (new,) = Bench(tmp_path / "other").finetune(folder, "t", settings={"epochs": 4, "batch_size": 8}, **options)
    job = store.add_job(replace(new.spec, release="0.1.0"), 1, 0)
    with monkeypatch.context() as patch:
        patch.setattr(tokenizer, "is_cased_unawares", lambda folder: False)
        for _ in run_in_process(store, checkpoint_seconds=0):
            if (trials := store.trials(job.id)) and (trials[0].progress or {}).get("step", 0) >= 3:
                break
    seen, before = store.last_event(), store.job(job.id)
    assert before.state != "done"
    list(run_in_process(store))
    after = store.job(job.id)
    assert (after.state, after.error, after.facts.tokenizer) == ("done", None, before.facts.tokenizer)
    assert after.facts.cased_tokenizer == tokenizer.Tokenizer(folder, 128).fingerprint
    assert [event.detail["step"] >= 3 for event in store.events(seen) if event.kind == "attempt"] == [True]
    notes = json.dumps(Bench().best()[0].departures)
    assert "lower-cased" in notes
    assert "changed midway" in notes


def test_a_searched_mask_rate_that_was_annealed_gets_a_note(pretraining, tmp_path):
    (tmp_path / "space.toml").write_text("mask_rate = [0.1, 0.3]")
    spec = pretraining("bert", recipe="fast", space=str(tmp_path / "space.toml"), trials=2)
    old = replace(spec, release="0.1.0", settings=spec.settings | {"final_mask_rate": 0.2})
    assert pretraining_errata(old, Facts()) == [
        "queued by sb 0.1.0, which moved a searched mask_rate to 0.2 by the last step"
    ]
    assert not pretraining_errata(replace(old, release=spec.release), Facts())
    assert not pretraining_errata(replace(old, space={}), Facts())
