"""Writes models as folders: as plain transformers loads them, or in sb's own form if their shape has switches."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn

from sb.trainers.files import PRETRAINING_FILE, atomic
from sb.trainers.models.classifier import Classifier, FastClassifier
from sb.trainers.models.formats.configs import config_of
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.formats.native import Native
from sb.trainers.models.formats.translate import State, head_names, mlm_head_names, pooler_names, to_transformers
from sb.trainers.models.objectives import MaskedTokens, Pretrainer
from sb.trainers.models.shape import Shape


def save_pretrained(model: Pretrainer, tokenizer: Any, folder: Path, start: FastWeights | None = None) -> None:
    """`start` is what it was pretrained further from, whose pooler and dropout rates pretraining does not change."""
    # Shared tensors are named once, and the encoder's come first.
    named = (*model.named_parameters(), *model.named_buffers())
    rest = {name: tensor.detach().contiguous() for name, tensor in named if not name.startswith("encoder.")}
    with atomic(folder, over_folder=True) as draft:
        if model.encoder.shape.has_switches:
            Native(model.encoder.shape, model.encoder.state_dict(), {}, {}).write(draft)
        else:
            _write_pretrained(model, start, draft)
        save_file(rest, draft / PRETRAINING_FILE)
        tokenizer.save_pretrained(draft)


def _write_pretrained(model: Pretrainer, start: FastWeights | None, folder: Path) -> None:
    """With its masked-token head, if that reads this encoder's output: not under RTD or DeBERTa's mask decoder."""
    shape, pooler = model.encoder.shape.with_dropout_of(start.shape if start else None), start and start.pooler
    has_head = isinstance(model, MaskedTokens) and model.decoder_positions is None
    if not (pooler or has_head):
        shape = _without_pooler(shape)
    prefix, state = f"{NAMES[shape.family].prefix}.", prefixed(model.encoder.state_dict(), shape)
    if pooler:
        state |= _renamed(pooler, pooler_names(shape))
    elif NAMES[shape.family].has_idle_pooler:  # or its class would report that as missing
        state |= linear(f"{prefix}pooler.dense", torch.eye(shape.hidden))
    if has_head:
        state |= _renamed(model.state_dict(), mlm_head_names(shape))
    if all(name.startswith(prefix) for name in state):
        state = {name.removeprefix(prefix): tensor for name, tensor in state.items()}
    write_model(folder, config_of(shape), "ForMaskedLM" if has_head else "Model", state)


def save_classifier(
    model: Classifier, labels: dict[str, Any], tokenizer: Any, folder: Path, start: Shape | None = None
) -> None:
    """`labels` go into the configuration. `start` is the shape that it was finetuned from, with its dropout rates."""
    with atomic(folder, over_folder=True) as draft:
        if isinstance(model, FastClassifier):
            _write_fast(model, labels, draft, start)
        else:
            stock: Any = model.model
            stock.config.update(labels)
            stock.save_pretrained(draft)
        tokenizer.save_pretrained(draft)


def _write_fast(model: FastClassifier, labels: dict[str, Any], folder: Path, start: Shape | None) -> None:
    shape, form = model.encoder.shape.with_dropout_of(start), model.head.form
    if not (model.pooler or model.head.reads_tokens):
        shape = _without_pooler(shape)
    encoder = model.encoder.state_dict()
    head = {key: tensor for key, tensor in model.state_dict().items() if not key.startswith("encoder.")}
    if shape.has_switches:
        Native(shape, encoder, head, labels, form).write(folder)
        return
    form = NAMES[shape.family].held_as(form)
    identity = {"pooler_hidden_act": "linear"} if shape.family == "deberta" and not model.pooler else {}
    state = prefixed(encoder, shape) | their_head(head, encoder, shape, form)
    write_model(folder, config_of(shape) | labels | identity, f"For{form}", state)


def prefixed(encoder: State, shape: Shape) -> State:
    """As a class with a head has the encoder's weights."""
    return {f"{NAMES[shape.family].prefix}.{name}": tensor for name, tensor in to_transformers(encoder, shape).items()}


def _renamed(state: State, names: dict[str, str]) -> State:
    return {theirs: state[ours].clone() for ours, theirs in names.items() if ours in state}


def _without_pooler(shape: Shape) -> Shape:
    """BERT's classes insist on a pooler. ELECTRA's are the same encoder with none."""
    return replace(shape, family="electra") if shape.family == "bert" else shape


def their_head(head: State, encoder: State, shape: Shape, form: str) -> State:
    """The head as transformers' class has it, with the same logits."""
    names = head_names(shape, form)
    if "pooler.weight" in names and "pooler.weight" not in head:
        head = _in_two_layers(head["out.weight"], head["out.bias"], encoder, shape)
    return _renamed(head, names)


def _in_two_layers(weight: Tensor, bias: Tensor, encoder: State, shape: Shape) -> State:
    if shape.family == "deberta":
        return linear("pooler", torch.eye(shape.hidden)) | linear("out", weight, bias)
    # ELECTRA's head has a GELU between the two. Rows [W; -W] and then [I, -I] undo it: gelu(x) - gelu(-x) = x.
    spare, eye = shape.hidden - 2 * len(weight), torch.eye(len(weight))
    if spare < 0:  # Too many classes for that. Past 10, gelu(x) = x, and the last norm bounds how low x can be.
        norm = f"layers.{shape.layers - 1}.down_norm"
        shift = 10 + shape.hidden**0.5 * encoder[f"{norm}.weight"].abs() + encoder[f"{norm}.bias"].abs()
        return linear("pooler", torch.eye(shape.hidden), shift) | linear("out", weight, bias - weight @ shift)
    rows = nn.functional.pad(torch.cat([weight, -weight]), (0, 0, 0, spare))
    return linear("pooler", rows) | linear("out", nn.functional.pad(torch.cat([eye, -eye], 1), (0, spare)), bias)


def linear(name: str, weight: Tensor, bias: Tensor | None = None) -> State:
    return {
        f"{name}.weight": weight.clone(),
        f"{name}.bias": torch.zeros(len(weight)) if bias is None else bias.clone(),
    }


def write_model(folder: Path, values: dict[str, Any], kind: str, state: State) -> None:
    config = transformers.AutoConfig.for_model(**values)
    config.architectures = [type(config).__name__.removesuffix("Config") + kind]
    config.save_pretrained(folder)
    save_file(state, folder / "model.safetensors", {"format": "pt"})
