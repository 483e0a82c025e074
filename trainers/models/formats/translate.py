"""The fast encoder's shapes and weights in transformers' terms, both ways."""

from typing import Any

import torch
from torch import Tensor

from sb.search_spaces.settings import FAMILIES
from sb.trainers.models.shape import DROPOUT, Shape

State = dict[str, Tensor]

_CONFIG = {
    "vocab": "vocab_size",
    "hidden": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "ffn": "intermediate_size",
    "types": "type_vocab_size",
    "eps": "layer_norm_eps",
}
_LAYER = {
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
    "attention.position_key": "attention.self.pos_proj",
    "attention.position_query": "attention.self.pos_q_proj",
}
_EMBEDDINGS = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "types": "embeddings.token_type_embeddings",
    "norm": "embeddings.LayerNorm",
    "distances": "encoder.rel_embeddings",
}
_PARTS = {"q": "query", "k": "key", "v": "value"}
# The dense layer, the norm and the bias of each family's masked-token head.
_BERT_HEAD = ("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.bias")
_MLM_HEADS = {
    "bert": _BERT_HEAD,
    "deberta": _BERT_HEAD,
    "roberta": ("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
    "electra": ("generator_predictions.dense", "generator_predictions.LayerNorm", "generator_lm_head.bias"),
}


def shape_of(config: Any) -> Shape | None:
    """The shape of a transformers configuration, or None if the fast encoder would compute something else."""
    family = config.model_type
    if family not in FAMILIES or config.hidden_act != "gelu":
        return None
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", "absolute") != "absolute":
        return None
    positions, relative = config.max_position_embeddings, 0
    if family == "deberta":
        both_terms = config.relative_attention and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        if not both_terms or getattr(config, "talking_head", False):
            return None
        relative = config.max_relative_positions if config.max_relative_positions > 0 else positions
        positions = positions if config.position_biased_input else 0
    projects = family in ("electra", "deberta")
    return Shape(
        family=family,
        embedding=getattr(config, "embedding_size", config.hidden_size) if projects else config.hidden_size,
        positions=positions,
        relative=relative,
        pad_id=config.pad_token_id or 0,
        dropout=config.hidden_dropout_prob,
        attention_dropout=config.attention_probs_dropout_prob,
        **{ours: getattr(config, theirs) for ours, theirs in _CONFIG.items()},
    )


def sizes_of(shape: Shape) -> dict[str, Any]:
    return {theirs: getattr(shape, ours) for ours, theirs in _CONFIG.items()} | {"embedding_size": shape.embedding}


def config_of(shape: Shape) -> dict[str, Any]:
    """Arguments for `AutoConfig.for_model`. Dropout is the usual one, whatever the training used."""
    config = {
        "model_type": shape.family,
        "max_position_embeddings": shape.positions or shape.relative,
        "pad_token_id": shape.pad_id,
        "hidden_dropout_prob": DROPOUT,
        "attention_probs_dropout_prob": DROPOUT,
        **sizes_of(shape),
    }
    if shape.family not in ("electra", "deberta"):
        del config["embedding_size"]
    if shape.family == "deberta":
        config |= {
            "relative_attention": True,
            "max_relative_positions": shape.relative,
            "pos_att_type": ["c2p", "p2c"],
            "position_biased_input": bool(shape.positions),
        }
    return config


def _names(key: str, shape: Shape) -> list[str]:
    """The tensors of transformers that make up ours: one, or three for a fused projection."""
    if key.startswith("embeddings."):
        _, module, kind = key.split(".")
        projection = "embeddings.embed_proj" if shape.family == "deberta" else "embeddings_project"
        return [f"{_EMBEDDINGS.get(module, projection)}.{kind}"]
    _, index, rest = key.split(".", 2)
    module, kind = rest.rsplit(".", 1)
    if module in _LAYER:
        names = [f"{_LAYER[module]}.{kind}"]
    elif shape.family == "deberta":
        names = [f"attention.self.{'in_proj.weight' if kind == 'weight' else kind}"]
    elif kind == "weight":
        names = [f"attention.self.{part}.weight" for part in _PARTS.values()]
    else:
        names = [f"attention.self.{_PARTS[kind[0]]}.bias"]
    return [f"encoder.layer.{index}.{name}" for name in names]


def mlm_head_names(shape: Shape) -> dict[str, str]:
    """For each tensor of the masked-token head, its name in the family's `ForMaskedLM` class."""
    dense, norm, bias = _MLM_HEADS[shape.family]
    modules = {"dense": dense, "norm": norm}
    return {f"{a}.{kind}": f"{b}.{kind}" for a, b in modules.items() for kind in ("weight", "bias")} | {"bias": bias}


def _regroup(name: str, tensor: Tensor, outer: int, inner: int) -> Tensor:
    """DeBERTa orders its fused projection by (head, part), and the fast encoder by (part, head)."""
    return tensor.unflatten(0, (outer, inner, -1)).transpose(0, 1).flatten(0, 2) if "in_proj" in name else tensor


def to_transformers(state: State, shape: Shape) -> State:
    theirs = {}
    for key, tensor in state.items():
        names = _names(key, shape)
        for name, part in zip(names, tensor.chunk(len(names)), strict=True):
            theirs[name] = _regroup(name, part, 3, shape.heads).clone()
    return theirs


def from_transformers(theirs: State, keys: list[str], shape: Shape) -> State:
    return {
        key: torch.cat([_regroup(name, theirs[name], shape.heads, 3) for name in _names(key, shape)]) for key in keys
    }
