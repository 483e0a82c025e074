"""What `--recipe` and `--teacher` change in a preset's pretraining."""

from sb.search_spaces.errors import unknown
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import Range, Space

RATES: dict[str, Space] = {"paper": {"lr": Range(1e-4, 2e-3, log=True)}, "fast": {"lr": Range(3e-4, 8e-3, log=True)}}

# docs/recipe.md has the experiments.
_FAST: dict[str, Value] = {
    "optimizer": "muon",
    "lr": 1e-3,
    "decay_fraction": 0.4,
    "bias_correction": True,
    "dropout": 0.0,
    "mask_rate": 0.4,
    "final_mask_rate": 0.2,
}

# For a student, whatever its preset. docs/teachers.md has the experiments.
TEACHING: dict[str, Value] = {
    "objective": "teacher",
    "mask_decoder": False,
    "lr": 4e-4,
    "batch_size": 16,
    "warmup_fraction": 0.05,
    "decay_fraction": 0.6,
    "adam_beta2": 0.98,
    "bias_correction": True,
    "dropout": 0.0,
    "teacher_reuse": 2,
    # Inputs like a task's: mostly short, and often a pair with words in common.
    "input_form": "pair",
    "single_segment_rate": 0.25,
    "short_input_rate": 0.9,
    "echo_rate": 0.35,
}


def rates_around(rate: float) -> Space:
    return {"lr": Range(rate / 4, rate * 4, log=True)}


def read_recipe(text: str) -> str:
    if (name := text.strip().lower()) not in RATES:
        raise unknown("recipe", text, RATES)
    return name


def fast_settings(architecture: Value, objective: str) -> dict[str, Value]:
    """DeBERTa's own positions are relative already."""
    positions = {"local_start": True} | ({} if architecture == "deberta" else {"rotary": True})
    return _FAST | positions | ({"discriminator_weight": 2.0} if objective == "rtd" else {})
