"""What a checkpoint's configuration and file headers say of it. Needs no torch, so that queueing stays quick."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sb.search_spaces.settings import MAX_POSITIONS
from sb.trainers.hub import read_config
from sb.trainers.models.families import FAMILIES
from sb.trainers.models.formats.names import NAMES

_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


def typed_config(folder: Path) -> dict[str, Any]:
    """Configurations from before transformers had several models name no type, and are BERT's."""
    return {"model_type": "bert"} | read_config(folder)


def longest_input(config: Mapping[str, Any]) -> int:
    """In tokens."""
    positions = config.get("max_position_embeddings") or 0
    if positions <= 0 or not config.get("position_biased_input", True):
        return MAX_POSITIONS
    if (family := FAMILIES.get(config["model_type"])) and family.counts_from_padding:
        positions -= (config.get("pad_token_id", 1) or 0) + 1
    return int(min(positions, MAX_POSITIONS))


def sizes(config: Mapping[str, Any]) -> dict[str, Any]:
    """What the configuration of one of the families states, by the fields of `Shape`."""
    names = NAMES[config["model_type"]]
    return {ours: config[theirs] for ours, theirs in names.config.items() if theirs in config} | dict(names.implied)


def is_plainly_whole(folder: Path) -> bool:
    """Whether the headers show a usual encoder with absolute positions and all its weights.

    If not, only a load can tell.
    """
    config, found = typed_config(folder), {}
    family, names = FAMILIES.get(config["model_type"]), NAMES.get(config["model_type"])
    if family is None or names is None or family.architecture == "deberta" or family.is_modern:
        return False
    is_usual = all(config.get(key) == value for key, value in names.required.items())
    if config.get("is_decoder") or config.get("position_embedding_type", "absolute") != "absolute" or not is_usual:
        return False
    try:
        with safe_open(folder / "model.safetensors", "numpy") as file:
            for key in file.keys():  # noqa: SIM118  # it is no dict
                module, _, kind = key.removeprefix(f"{names.prefix}.").rpartition(".")
                found[f"{module}.{_OLD_NAMES.get(kind, kind)}"] = file.get_slice(key).get_shape()
        return all(found.get(name) == shape for name, shape in _tensors(config))
    except (OSError, SafetensorError, KeyError, TypeError):
        return False


def _tensors(config: Mapping[str, Any]) -> Iterator[tuple[str, list[int]]]:
    names, size, buckets = NAMES[config["model_type"]], sizes(config), FAMILIES[config["model_type"]].distance_scores
    hidden, ffn, width = size["hidden"], size["ffn"], size["embedding" if "embedding" in names.config else "hidden"]
    tables = {"words": size["vocab"], "positions": size["positions"], "types": size["types"]}
    yield from ((f"{names.embeddings[table]}.weight", [rows, width]) for table, rows in tables.items() if rows)
    if buckets:
        yield f"{names.embeddings['distance_scores']}.weight", [buckets, size["heads"]]
    modules = {names.embeddings["norm"]: [width]}
    modules |= {} if width == hidden else {names.embeddings["project"]: [hidden, width]}
    layer = {name: [hidden, hidden] for name in ("q", "k", "v", "mix")}
    layer |= {"up": [ffn, hidden], "down": [hidden, ffn], "mix_norm": [hidden], "down_norm": [hidden]}
    for index in range(size["layers"]):
        modules |= {names.layer[name].format(n=index): shape for name, shape in layer.items()}
    for name, shape in modules.items():
        yield from ((f"{name}.weight", shape), (f"{name}.bias", shape[:1]))
