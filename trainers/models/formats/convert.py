"""Exports a shape with switches as the class of transformers that computes the same: RoFormer or ModernBERT."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from sb.search_spaces.errors import InputError
from sb.search_spaces.settings import MAX_POSITIONS
from sb.trainers.hub import read_config
from sb.trainers.models.formats.configs import config_of
from sb.trainers.models.formats.native import Native
from sb.trainers.models.formats.save import linear, their_head, write_model
from sb.trainers.models.formats.translate import State, to_transformers
from sb.trainers.models.head import CHOICE, SEQUENCE
from sb.trainers.models.parts.positions import rotary_turns
from sb.trainers.models.shape import DROPOUT, ROTARY_BASE, Shape


def convert(source: Path, target: Path) -> None:
    if name := read_config(source)["shape"]["attention"]:
        raise InputError(f"No transformers class can hold this model: its attention, {name!r}, is a plug-in's code.")
    model = Native.read(source, {})
    if reason := _obstacle(model.shape):
        raise InputError(f"No transformers class can hold this model: {reason}.")
    if model.form == CHOICE and not model.shape.pre_norm:  # RoFormer's class for it has no layer of ours
        model = replace(model, form=SEQUENCE)
    config, prefix, encoder, head = _modernbert(model) if model.shape.pre_norm else _roformer(model)
    if model.head:
        state = {f"{prefix}.{key}": tensor for key, tensor in encoder.items()} | head
        write_model(target, config | model.labels, f"For{model.form}", state)
    else:
        write_model(target, config, "Model", encoder)
    skipped = shutil.ignore_patterns("config.json", "*.safetensors")
    shutil.copytree(source, target, ignore=skipped, dirs_exist_ok=True)  # the tokenizer


def _obstacle(shape: Shape) -> str | None:
    if shape.relative:
        return "DeBERTa, the one with disentangled positions, has no pre-norm and no gated FFN"
    if (shape.pre_norm or shape.gated_ffn) and not (shape.rotary and shape.pre_norm and shape.gated_ffn):
        return "only ModernBERT has this pre-norm and gated FFN, and it needs rotary, pre_norm and gated_ffn together"
    if not shape.pre_norm and (shape.local or shape.rotary_bases[0] != ROTARY_BASE):
        return "only ModernBERT has its teacher's positions, and that needs pre_norm and gated_ffn"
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
    head = their_head(model.head, model.encoder, shape, model.form) if model.head else {}
    return config, "roformer", to_transformers(model.encoder, shape) | table, head


def _modernbert(model: Native) -> tuple[dict[str, Any], str, State, State]:
    ours = model.shape
    shape = replace(ours, family="modernbert", ffn=ours.inner, farthest=MAX_POSITIONS, head_dropout=DROPOUT)
    config, encoder, head = config_of(shape), to_transformers(model.encoder, shape), State()
    if model.head:  # Its head has a norm of its own. The dense layer undoes the last norm's scale, and that redoes it.
        scale, shift = encoder["final_norm.weight"], encoder["final_norm.bias"]
        head = linear("pooler", torch.diag(1 / scale), -shift / scale) | linear("pooler_norm", scale, shift)
        head = their_head(head | model.head, model.encoder, shape, model.form)
        config["classifier_activation"] = "linear"
    return config, "model", encoder, head
