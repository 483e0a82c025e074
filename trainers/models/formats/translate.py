"""The fast encoder's weights under transformers' names, both ways."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.shape import Shape

State = dict[str, Tensor]


def _names(key: str, shape: Shape) -> tuple[str, ...]:
    """The tensors of transformers that ours is in: one, or three for a fused projection."""
    names = NAMES[shape.family]
    if key.startswith("embeddings."):
        _, module, kind = key.split(".")
        return (f"{names.embeddings[module]}.{kind}",)
    _, index, *_, module, kind = key.split(".")
    if module == "attention":  # q_bias, k_bias or v_bias
        found = [names.layer.get(kind) or f"{names.layer[kind[0]]}.bias"]
    else:
        found = [f"{names.layer[part]}.{kind}" for part in ("qkv" if module == "qkv" else [module])]
    found = [name.format(n=index, above=int(index) + 1) for name in dict.fromkeys(found)]
    return tuple(name.replace(f"layers.{shape.layers}.attn_norm", "final_norm") for name in found)


def _matches(shape: Shape) -> dict[tuple[str, ...], list[str]]:
    """From tensors of transformers to those of ours that, end to end, hold the same rows."""
    with torch.device("meta"):
        keys = Encoder(replace(shape, attention=None)).state_dict()
    found = defaultdict(list)
    for key in keys:
        found[_names(key, shape)].append(key)
    return found


def _order(name: str, shape: Shape) -> Tensor | None:
    """Which of our rows each of theirs is. Ours go by (part, head), and rotary positions turn neighbours."""
    rows = torch.arange(3 * shape.hidden).view(3, shape.heads, -1)
    if "in_proj" in name:  # DeBERTa's go by (head, part)
        return rows.transpose(0, 1).flatten()
    if "Wqkv" in name:  # ModernBERT turns the two halves of a head against each other
        return torch.cat([rows[:2].unflatten(2, (-1, 2)).mT.flatten(), rows[2].flatten()])
    return None


def to_transformers(state: State, shape: Shape) -> State:
    theirs = State()
    for names, keys in _matches(shape).items():
        rows, order = torch.cat([state[key] for key in keys]), _order(names[0], shape)
        parts = (rows if order is None else rows[order]).chunk(len(names))
        theirs |= {name: part.clone() if len(names) > 1 else part for name, part in zip(names, parts, strict=True)}
    return theirs


def from_transformers(theirs: State, shape: Shape) -> State:
    ours = State()
    for names, keys in _matches(shape).items():
        rows, order = torch.cat([theirs[name] for name in names]), _order(names[0], shape)
        parts = (rows if order is None else rows[order.argsort()]).chunk(len(keys))
        ours |= {key: part.clone() if len(keys) > 1 else part for key, part in zip(keys, parts, strict=True)}
    return ours


def paired(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """From the names of these modules' tensors to those of their counterparts, as far as there are any."""
    return {f"{a}.{kind}": f"{b}.{kind}" for a, b in zip(ours, theirs, strict=False) for kind in ("weight", "bias")}


def mlm_head_names(shape: Shape) -> dict[str, str]:
    """For each tensor that the masked-token head may have, its name in the family's `ForMaskedLM` class."""
    *modules, bias = NAMES[shape.family].mlm_head
    return paired(("dense", "norm"), modules) | {"bias": bias}


def pooler_names(shape: Shape) -> dict[str, str]:
    return paired(("pooler", "pooler_norm"), NAMES[shape.family].pooler)


def head_names(shape: Shape, form: str) -> dict[str, str]:
    """For each tensor that a classifier's head may have, its name in transformers' class of that form."""
    *first, last = NAMES[shape.family].heads[form]
    return paired(("pooler", "pooler_norm"), first) | paired(["out"], [last])
