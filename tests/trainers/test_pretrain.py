"""What a pretraining learns, and how it is scored."""

import pytest

from sb.search_spaces.presets import PRESETS
from trial_runs import reports


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_learns_more_than_word_frequencies(preset, pretraining, tmp_path):
    spec = pretraining(
        preset,
        "steps=500",  # at 340, rounding decides whether deberta has left the plateau
        "seq_len=16",
        "lr=2.5e-3",
        "batch_size=32",
        "dropout=0",
        *["discriminator_weight=1", "generator_size=1"] * preset.startswith("electra"),
        "bias_correction=true",
        milestones="none",
    )
    metrics = reports(spec, tmp_path)[-1].metrics
    assert metrics["mlm_loss"] < metrics["unigram_loss"] - 0.2


def test_a_probe_ranks_rtd_trials_without_changing_them(pretraining, language, tmp_path):
    probed = reports(
        pretraining("electra", "steps=8", "probe_steps=3", trials=2, data=str(language / "glue")), tmp_path / "a"
    )
    plain = reports(pretraining("electra", "steps=8"), tmp_path / "b")
    assert probed[-1].score == probed[-1].metrics["probe_score"]
    assert probed[-1].metrics["mlm_loss"] == plain[-1].score


def test_the_held_out_masking_ignores_the_trainings(pretraining, tmp_path):
    other = ("masking=span", "mask_rate=0.5", "final_mask_rate=0.3", "mask_token_rate=0.1")
    specs = pretraining("bert", "steps=0"), pretraining("bert", "steps=0", *other)
    assert reports(specs[0], tmp_path / "a") == reports(specs[1], tmp_path / "b")
