"""Whole trials without Ray: a resume changes nothing."""

import subprocess
import sys

import pytest
from safetensors.torch import load_file

from sb.search_spaces.presets import PRESETS
from sb.trainers import checkpoint
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.jobs.trial import TrialRunner
from support import MODERN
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


def test_trainers_imports_without_the_libraries_that_a_bare_gpu_machine_lacks():
    absent = ["ray", "optuna", "sqlite_utils", "datasets", "pyarrow", "sklearn", "scipy", "platformdirs", "pandas"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import sb.trainers.jobs.trial"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_trial_with_every_switch_resumes_exactly(pretraining, tmp_path):
    more = ("optimizer=muon", "masking=span", "final_mask_rate=0.4", "batch_ramp=0.5", "decay_fraction=0.2")
    spec = pretraining("electra", "steps=20", "disentangled_embeddings=true", *MODERN, *more)
    expected = reports(spec, tmp_path / "whole")
    found, resumed = broken_run(spec, tmp_path / "broken", kill=False)
    assert len(set(resumed)) > 4
    assert found == expected
    assert len({(tmp_path / run / "weights/model.safetensors").read_bytes() for run in ("whole", "broken")}) == 1
