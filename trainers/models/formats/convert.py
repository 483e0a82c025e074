"""Exports a shape with switches as the class of transformers that computes the same: RoFormer or ModernBERT."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from sb.search_spaces.errors import InputError
from sb.search_spaces.settings import MAX_POSITIONS
from sb.trainers.hub import read_config
from sb.trainers.models.formats.native import Native
from sb.trainers.models.formats.save import linear, two_layer_head, write_model
from sb.trainers.models.formats.translate import State, config_of, sizes_of, to_transformers
from sb.trainers.models.positions import ROTARY_BASE, rotary_turns
from sb.trainers.models.shape import DROPOUT, Shape


def convert(source: Path, target: Path) -> None:
    if name := read_config(source)["shape"]["attention"]:
        raise InputError(f"No transformers class can hold this model: its attention, {name!r}, is a plug-in's code.")
    model = Native.read(source, {})
    if reason := _obstacle(model.shape):
        raise InputError(f"No transformers class can hold this model: {reason}.")
    config, prefix, encoder, head = _modernbert(model) if model.shape.pre_norm else _roformer(model)
    if model.head:
        state = {f"{prefix}.{key}": tensor for key, tensor in encoder.items()} | head
        write_model(target, config | model.labels, "ForSequenceClassification", state)
    else:
        write_model(target, config, "Model", encoder)
    skipped = shutil.ignore_patterns("config.json", "*.safetensors")
    shutil.copytree(source, target, ignore=skipped, dirs_exist_ok=True)  # the tokenizer


def _obstacle(shape: Shape) -> str | None:
    if shape.relative:
        return "DeBERTa, the one with disentangled positions, has no pre-norm and no gated FFN"
    if (shape.pre_norm or shape.gated_ffn) and not (shape.rotary and shape.pre_norm and shape.gated_ffn):
        return "only ModernBERT has this pre-norm and gated FFN, and it needs rotary, pre_norm and gated_ffn together"
    if shape.pre_norm and shape.embedding != shape.hidden:
        return f"ModernBERT does not project its embeddings, so it needs embedding={shape.hidden}"
    if shape.pre_norm and shape.types:
        return "ModernBERT has no segment embeddings, so it needs input_form=contiguous"
    return None


def _roformer(model: Native) -> tuple[dict[str, Any], str, State, State]:
    """It is ELECTRA under another name, with a fixed table of sines and cosines."""
    shape = model.shape
    config = config_of(replace(shape, positions=MAX_POSITIONS)) | {"model_type": "roformer"}
    turns = rotary_turns(torch.arange(MAX_POSITIONS), shape.hidden // shape.heads)[:, 0, 0]
    table = {"encoder.embed_positions.weight": torch.cat([turns.imag, turns.real], dim=1)}
    head = two_layer_head(model.head, model.encoder, shape) if model.head else {}
    return config, "roformer", to_transformers(model.encoder, shape) | table, head


def _modernbert(model: Native) -> tuple[dict[str, Any], str, State, State]:
    shape, ours = model.shape, model.encoder
    config = sizes_of(shape) | {
        "model_type": "modernbert",
        "intermediate_size": shape.inner,
        "max_position_embeddings": MAX_POSITIONS,
        "norm_eps": shape.eps,
        "layer_types": ["full_attention"] * shape.layers,
        "rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": float(ROTARY_BASE)}},
        "classifier_activation": "linear",
        "pad_token_id": shape.pad_id,
        **{f"{role}_token_id": None for role in ("bos", "eos", "cls", "sep")},
        **{f"{part}_bias": True for part in ("norm", "attention", "mlp", "classifier")},
        **{f"{part}_dropout": DROPOUT for part in ("embedding", "attention", "mlp", "classifier")},
    }
    for key in ("embedding_size", "type_vocab_size", "layer_norm_eps"):
        del config[key]
    # RoFormer turns neighbours, and ModernBERT turns the two halves of a head against each other.
    order = torch.arange(3 * shape.hidden).view(3, shape.heads, -1, 2)
    order = torch.cat([order[:2].mT.flatten(), order[2].flatten()])
    theirs = {"embeddings.tok_embeddings.weight": ours["embeddings.words.weight"]}
    sources = {"embeddings.norm": ["embeddings.norm"]}
    for index in range(shape.layers):
        at = f"layers.{index}"
        bias = torch.cat([ours[f"{at}.attention.{part}_bias"] for part in "qkv"])
        theirs |= linear(f"{at}.attn.Wqkv", ours[f"{at}.attention.qkv.weight"][order], bias[order])
        following = f"layers.{index + 1}.attn_norm" if index + 1 < shape.layers else "final_norm"
        sources |= {
            f"{at}.attn.Wo": [f"{at}.mix"],
            f"{at}.mlp_norm": [f"{at}.mix_norm"],
            f"{at}.mlp.Wi": [f"{at}.up", f"{at}.gate"],
            f"{at}.mlp.Wo": [f"{at}.down"],
            following: [f"{at}.down_norm"],
        }
    for name, parts in sources.items():
        theirs |= linear(name, *(torch.cat([ours[f"{part}.{kind}"] for part in parts]) for kind in ("weight", "bias")))
    head = {}
    if model.head:  # Its head has a norm of its own. The dense layer undoes the last norm's scale, and that redoes it.
        scale, shift = theirs["final_norm.weight"], theirs["final_norm.bias"]
        head = linear("head.dense", torch.diag(1 / scale), -shift / scale) | linear("head.norm", scale, shift)
        head |= linear("classifier", model.head["out.weight"], model.head["out.bias"])
    return config, "model", theirs, head
