"""Opens a checkpoint, Hugging Face's or sb's own, and makes fresh classifiers from it."""

from collections.abc import Container, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from sb.search_spaces.errors import InputError
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import PRETRAINING_FILE
from sb.trainers.hub import is_native, read_config
from sb.trainers.models.classifier import Classifier, FastClassifier, StockClassifier
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.configs import shape_of
from sb.trainers.models.formats.headers import longest_input, typed_config
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.formats.native import Native
from sb.trainers.models.formats.translate import State, from_transformers, mlm_head_names, pooler_names
from sb.trainers.models.head import SEQUENCE, Head
from sb.trainers.models.objectives import Objective
from sb.trainers.models.shape import OwnAttention, Shape

Attentions = Mapping[str, OwnAttention | None]


@dataclass(frozen=True)
class FastWeights:
    """Weights for the fast encoder."""

    shape: Shape
    state: State
    pooler: State | None = None  # a trained one, by its names in a classifier

    def encoder(self, dropout: float | None = None) -> Encoder:
        encoder = _empty_encoder(self.shape.with_dropout(dropout))
        encoder.load_state_dict({key: tensor.clone() for key, tensor in self.state.items()}, assign=True)
        return encoder

    def classifier(self, head: Head, dropout: float | None) -> Classifier:
        """With a new head from torch's current seed."""
        traits = self.shape.traits
        has_pooler = traits.is_modern or (not head.reads_tokens and (bool(self.pooler) or traits.needs_pooler))
        model = FastClassifier(self.encoder(dropout), head, has_pooler)
        model.load_state_dict(self.pooler or {}, strict=False)
        return model


@dataclass(frozen=True)
class StockWeights:
    """Weights of an encoder that only transformers can run."""

    config: Any
    state: State
    tokenizer: Tokenizer

    def classifier(self, head: Head, dropout: float | None) -> Classifier:
        config = deepcopy(self.config)
        config.num_labels, config.problem_type = head.outputs, None
        vars(config).pop("positive_label", None)  # an earlier task's
        for key, value in config.to_dict().items():
            if dropout is not None and "dropout" in key and isinstance(value, float):
                setattr(config, key, dropout)
        try:
            model = _auto_class(head.form).from_config(config, dtype=torch.float32)
        except ValueError as error:
            raise InputError(f"transformers has no {head.form} class for a {config.model_type} model.") from error
        model.load_state_dict(self.state, strict=False)  # `load_weights` has checked what is absent
        return _stock_classifier(model, head, self.tokenizer)


def _auto_class(form: str) -> Any:
    return getattr(transformers, f"AutoModelFor{form}")


def _stock_classifier(model: Any, head: Head, tokenizer: Tokenizer) -> StockClassifier:
    stock = tokenizer.stock
    return StockClassifier(model, head, stock.pad_token_id or 0, stock.padding_side == "left", tokenizer.with_types)


def _native(folder: Path, attentions: Attentions | None) -> Native | None:
    return Native.read(folder, attentions or {}) if is_native(folder) else None


def load_classifier(folder: Path, head: Head, tokenizer: Tokenizer, attentions: Attentions) -> Classifier:
    """A finetuned model with its head."""
    if (native := _native(folder, attentions)) is None:
        return _stock_classifier(_open(_auto_class(head.form), folder)[0], head, tokenizer)
    model = FastWeights(native.shape, native.encoder).classifier(head, None)
    model.load_state_dict(native.head, strict=False)
    return model


def load_weights(
    folder: Path, tokenizer: Tokenizer, attentions: Attentions | None = None, families: Container[str] = NAMES
) -> FastWeights | StockWeights:
    """A model of any but these `families` runs through transformers."""
    if native := _native(folder, attentions):
        _check_length(folder, native.shape.positions - native.shape.first_position, tokenizer)
        return FastWeights(native.shape, native.encoder)
    model, absent = _open(_auto_class(SEQUENCE), folder)
    prefix, config = f"{model.base_model_prefix}.", model.config
    # A pooler and a head are the task's to train. Anything else that is absent would be silently random.
    if lost := sorted(key for key in absent if key.startswith(prefix) and "pooler" not in key):
        raise InputError(f"{folder} lacks {len(lost)} of the encoder's weights, such as {lost[0]}.")
    if len(tokenizer) > config.vocab_size:
        raise InputError(f"{folder} has a tokenizer of {len(tokenizer):,} tokens for {config.vocab_size:,} embeddings.")
    marks_segments = tokenizer.with_types and any(tokenizer.backend.encode("a", "b").type_ids)
    if marks_segments and getattr(config, "type_vocab_size", 0) == 1:
        raise InputError(f"{folder} has a tokenizer that marks two segments, and a model that knows one.")
    shape = shape_of(config) if config.model_type in families else None
    _check_length(folder, longest_input(config.to_dict()), tokenizer)
    # All that the folder gave, but for a last layer, whose rows are another task's labels.
    trained = {
        key: tensor.clone()  # they are mapped from the file, which may be overwritten during a search
        for key, tensor in model.state_dict().items()
        if key not in absent and (key.startswith(prefix) or len(tensor) not in (1, config.num_labels))
    }
    if shape is None:
        return StockWeights(config, trained, tokenizer)
    pooler = {ours: trained[theirs] for ours, theirs in pooler_names(shape).items() if theirs in trained}
    if getattr(config, "pooler_hidden_act", "gelu") != "gelu":  # the identity that stands in for none in an export
        pooler = {}
    trained = {key.removeprefix(prefix): tensor for key, tensor in trained.items()}
    return FastWeights(shape, from_transformers(trained, shape), pooler)


def _check_length(folder: Path, longest: int, tokenizer: Tokenizer) -> None:
    if 0 < longest < tokenizer.seq_len:
        raise InputError(f"{folder} has {longest} positions. Queue the job with --set seq_len={longest}.")


def continue_from(model: Objective, weights: FastWeights, folder: Path) -> set[str]:
    """Give `model` the encoder in `folder`, and as much of its heads and generator as was saved there.

    Returns the names of the tensors that it got besides the encoder's.
    """
    if (folder / PRETRAINING_FILE).exists():
        saved = load_file(folder / PRETRAINING_FILE)
    else:
        theirs, absent = _open(transformers.AutoModelForMaskedLM, folder)
        names = mlm_head_names(weights.shape)
        state = theirs.state_dict()
        saved = {a: state[b] for a, b in names.items() if b in state and b not in absent}
    # A generator that has tables of its own, and had none before, starts from the encoder's.
    tables = [f"embeddings.{name}.weight" for name in ("words", "positions", "types")]
    tables += [] if weights.shape.traits.projects_first else ["embeddings.norm.weight", "embeddings.norm.bias"]
    saved = {f"predictor.encoder.{key}": weights.state[key] for key in tables if key in weights.state} | saved
    shapes = {key: tensor.shape for key, tensor in model.state_dict().items()}
    saved = {key: tensor for key, tensor in saved.items() if shapes.get(key) == tensor.shape}
    model.load_state_dict(saved, strict=False)
    model.encoder.load_state_dict(weights.state)
    return set(saved)


def _empty_encoder(shape: Shape) -> Encoder:
    with torch.device("cpu" if shape.attention else "meta"):  # a plug-in may make tensors that are never saved
        return Encoder(shape)


def _open(auto_class: Any, folder: Path) -> tuple[Any, set[str]]:
    """The model, and the names of the weights that did not come from the folder."""
    # Its report would call a new head missing, and callers judge what is absent themselves.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        is_typed = "model_type" in read_config(folder)
        model, info = auto_class.from_pretrained(
            folder,
            config=None if is_typed else transformers.AutoConfig.for_model(**typed_config(folder)),
            dtype=torch.float32,
            trust_remote_code=False,
            local_files_only=True,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except Exception as error:  # each file format has errors of its own
        raise InputError(f"Cannot load the model in {folder}: {str(error).strip().splitlines()[0]}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    return model, set(info["missing_keys"]) | {key for key, *_ in info["mismatched_keys"]}
