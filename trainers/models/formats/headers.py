"""What a checkpoint's configuration and file headers say of it. Needs no torch, so that queueing stays quick."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sb.search_spaces.settings import MAX_POSITIONS
from sb.trainers.hub import read_config

_ROBERTA_LIKE = ("roberta", "xlm-roberta", "camembert", "mpnet")  # they number positions from past the padding token
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


def typed_config(folder: Path) -> dict[str, Any]:
    """Configurations from before transformers had several models name no type, and are BERT's."""
    return {"model_type": "bert"} | read_config(folder)


def longest_input(config: Mapping[str, Any]) -> int:
    """In tokens."""
    positions = config.get("max_position_embeddings") or 0
    if positions <= 0 or not config.get("position_biased_input", True):
        return MAX_POSITIONS
    if config["model_type"] in _ROBERTA_LIKE:
        positions -= (config.get("pad_token_id", 1) or 0) + 1
    return int(min(positions, MAX_POSITIONS))


def is_plainly_whole(folder: Path) -> bool:
    """Whether the headers show a usual BERT, RoBERTa or ELECTRA with all its weights. If not, only a load can tell."""
    config, found = typed_config(folder), {}
    family = config["model_type"]
    is_usual = config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    if family not in ("bert", "roberta", "electra") or config.get("is_decoder") or not is_usual:
        return False
    try:
        with safe_open(folder / "model.safetensors", "numpy") as file:
            for key in file.keys():  # noqa: SIM118  # it is no dict
                module, _, kind = key.removeprefix(f"{family}.").rpartition(".")
                found[f"{module}.{_OLD_NAMES.get(kind, kind)}"] = file.get_slice(key).get_shape()
        return all(found.get(name) == shape for name, shape in _tensors(config))
    except (OSError, SafetensorError, KeyError, TypeError):
        return False


def _tensors(config: Mapping[str, Any]) -> Iterator[tuple[str, list[int]]]:
    hidden, ffn = config["hidden_size"], config["intermediate_size"]
    width = config["embedding_size"] if config["model_type"] == "electra" else hidden
    rows = {"word": "vocab_size", "position": "max_position_embeddings", "token_type": "type_vocab_size"}
    yield from ((f"embeddings.{table}_embeddings.weight", [config[key], width]) for table, key in rows.items())
    modules = {"embeddings.LayerNorm": [width]} | ({} if width == hidden else {"embeddings_project": [hidden, width]})
    layer = {f"attention.{name}": [hidden, hidden] for name in ("self.query", "self.key", "self.value", "output.dense")}
    layer |= {"intermediate.dense": [ffn, hidden], "output.dense": [hidden, ffn]}
    layer |= {"attention.output.LayerNorm": [hidden], "output.LayerNorm": [hidden]}
    for index in range(config["num_hidden_layers"]):
        modules |= {f"encoder.layer.{index}.{name}": shape for name, shape in layer.items()}
    for name, shape in modules.items():
        yield from ((f"{name}.weight", shape), (f"{name}.bias", shape[:1]))
