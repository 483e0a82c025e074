"""What `--recipe` changes in a preset's pretraining. docs/measurements.md has the experiments behind it."""

from collections.abc import Mapping

from sb.search_spaces.errors import unknown
from sb.search_spaces.settings import Value
from sb.search_spaces.spaces import Range, Space

RATES: dict[str, Space] = {"paper": {"lr": Range(1e-4, 2e-3, log=True)}, "fast": {"lr": Range(3e-4, 1e-2, log=True)}}

_FAST: dict[str, Value] = {"optimizer": "muon", "dropout": 0.0}


def read_recipe(text: str) -> str:
    if (name := text.strip().lower()) not in RATES:
        raise unknown("recipe", text, RATES)
    return name


def fast_settings(model: Mapping[str, Value], objective: str) -> dict[str, Value]:
    fast = dict(_FAST)
    if model.get("architecture") != "deberta":  # whose own positions are relative already
        fast["rotary"] = True
    return fast
