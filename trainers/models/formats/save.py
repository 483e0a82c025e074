"""Writes models as folders: the paper's shapes as plain transformers loads them, and others in their own form."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn

from sb.search_spaces.tasks import Task
from sb.trainers.files import PRETRAINING_FILE, atomic
from sb.trainers.models.classifier import Classifier, FastClassifier
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.formats.native import Native
from sb.trainers.models.formats.translate import State, config_of, mlm_head_names, to_transformers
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
    shape, pooler = model.encoder.shape, start and start.pooler
    has_head = isinstance(model, MaskedTokens) and model.decoder_positions is None
    if not (pooler or has_head):
        shape = _without_pooler(shape)
    state, beside, config = to_transformers(model.encoder.state_dict(), shape), State(), config_of(shape)
    if start:
        config["hidden_dropout_prob"] = start.shape.dropout
        config["attention_probs_dropout_prob"] = start.shape.attention_dropout
    if pooler:  # DeBERTa's lies outside its base model
        (beside if shape.family == "deberta" else state).update(
            linear("pooler.dense", pooler["weight"], pooler["bias"])
        )
    elif shape.family == "roberta":  # RobertaModel asks for one, though no task head reads it
        state |= linear("pooler.dense", torch.eye(shape.hidden))
    if has_head:
        ours = model.state_dict()
        beside |= {theirs: ours[key].clone() for key, theirs in mlm_head_names(shape).items()}
    if beside:
        state = {f"{shape.family}.{name}": tensor for name, tensor in state.items()} | beside
    write_model(folder, config, "ForMaskedLM" if has_head else "Model", state)


def save_classifier(model: Classifier, task: Task, tokenizer: Any, folder: Path) -> None:
    names = task.labels or ("score",)
    labels = {
        "id2label": dict(enumerate(names)),
        "label2id": {name: index for index, name in enumerate(names)},
        "problem_type": "single_label_classification" if task.labels else "regression",
    }
    if task.own and len(task.labels) == 2:
        labels["positive_label"] = task.labels[task.positive]  # the class whose F1 was measured
    with atomic(folder, over_folder=True) as draft:
        if isinstance(model, FastClassifier):
            _write_fast(model, labels, draft)
        else:
            stock: Any = model.model
            stock.config.update(labels)
            stock.save_pretrained(draft)
        tokenizer.save_pretrained(draft)


def _write_fast(model: FastClassifier, labels: dict[str, Any], folder: Path) -> None:
    shape = model.encoder.shape if model.pooler else _without_pooler(model.encoder.shape)
    encoder = model.encoder.state_dict()
    head = {key: tensor for key, tensor in model.state_dict().items() if not key.startswith("encoder.")}
    if shape.has_switches:
        Native(shape, encoder, head, labels).write(folder)
        return
    state = {f"{shape.family}.{name}": tensor for name, tensor in to_transformers(encoder, shape).items()}
    identity = {"pooler_hidden_act": "linear"} if shape.family == "deberta" and not model.pooler else {}
    config = config_of(shape) | labels | identity
    write_model(folder, config, "ForSequenceClassification", state | two_layer_head(head, encoder, shape))


def _without_pooler(shape: Shape) -> Shape:
    """BERT's classes insist on a pooler. ELECTRA's are the same encoder with none."""
    return replace(shape, family="electra") if shape.family == "bert" else shape


def two_layer_head(head: State, encoder: State, shape: Shape) -> State:
    """The head as the two layers of transformers' class, with the same logits."""
    first, second = {
        "bert": ("bert.pooler.dense", "classifier"),
        "deberta": ("pooler.dense", "classifier"),
    }.get(shape.family, ("classifier.dense", "classifier.out_proj"))
    weight, bias = head["out.weight"], head["out.bias"]
    if "pooler.weight" in head:
        return linear(first, head["pooler.weight"], head["pooler.bias"]) | linear(second, weight, bias)
    if shape.family == "deberta":
        return linear(first, torch.eye(shape.hidden)) | linear(second, weight, bias)
    # ELECTRA's head has a GELU between the two. Rows [W; -W] and then [I, -I] undo it: gelu(x) - gelu(-x) = x.
    spare, eye = shape.hidden - 2 * len(weight), torch.eye(len(weight))
    if spare < 0:  # Too many classes for that. Past 10, gelu(x) = x, and the last norm bounds how low x can be.
        norm = f"layers.{shape.layers - 1}.down_norm"
        shift = 10 + shape.hidden**0.5 * encoder[f"{norm}.weight"].abs() + encoder[f"{norm}.bias"].abs()
        return linear(first, torch.eye(shape.hidden), shift) | linear(second, weight, bias - weight @ shift)
    rows = nn.functional.pad(torch.cat([weight, -weight]), (0, 0, 0, spare))
    return linear(first, rows) | linear(second, nn.functional.pad(torch.cat([eye, -eye], 1), (0, spare)), bias)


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
