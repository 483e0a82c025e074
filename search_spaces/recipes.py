"""What `--recipe` changes in a preset's pretraining. docs/recipe.md has the experiments behind it."""

from sb.search_spaces.errors import unknown
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import Range, Space

RATES: dict[str, Space] = {"paper": {"lr": Range(1e-4, 2e-3, log=True)}, "fast": {"lr": Range(3e-4, 8e-3, log=True)}}

_FAST: dict[str, Value] = {
    "optimizer": "muon",
    "lr": 1e-3,
    "decay_fraction": 0.4,
    "bias_correction": True,
    "dropout": 0.0,
    "mask_rate": 0.4,
    "final_mask_rate": 0.2,
}


def read_recipe(text: str) -> str:
    if (name := text.strip().lower()) not in RATES:
        raise unknown("recipe", text, RATES)
    return name


def fast_settings(architecture: Value, objective: str) -> dict[str, Value]:
    """DeBERTa's own positions are relative already."""
    positions = {"local_start": True} | ({} if architecture == "deberta" else {"rotary": True})
    return _FAST | positions | ({"discriminator_weight": 2.0} if objective == "rtd" else {})
