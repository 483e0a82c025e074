"""What a job takes from the model that it starts from: its default settings and its search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sb.scheduler.naming import references
from sb.search_spaces.cost import Size
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS, SEARCHES, Search, preset_name, search_by_size
from sb.search_spaces.settings import FAMILIES, Training, Value
from sb.search_spaces.specs import Plugin, PretrainSpec, Weights
from sb.store.database import Store
from sb.trainers import hub

_CONFIG_KEYS = {"layers": "num_hidden_layers", "hidden": "hidden_size", "heads": "num_attention_heads"}


def pretraining_start(
    store: Store, model: str, fixed: Mapping[str, Value]
) -> tuple[str | None, Weights | None, dict[str, Value]]:
    """The preset, the weights to go on from, and the default settings."""
    if preset := preset_name(model):
        return preset, None, PRESETS[preset].settings
    start = references.own_weights(store, model)
    if start and start.job and isinstance(parent := (job := store.job(start.job)).spec, PretrainSpec):
        references.check_alive(store, start)
        winner = store.winner(job)
        preset, defaults = parent.preset, {**parent.settings, **(winner.params if winner else {}), "warmup_steps": None}
    else:
        start, folder = references.outside_weights(store, model)
        config = _config(start, folder, fixed)
        family = config.get("model_type")
        if family not in FAMILIES:
            raise InputError(f"sb pretrains BERT, RoBERTa, ELECTRA and DeBERTa v1. {start.name} is a {family} model.")
        defaults = {ours: config[theirs] for ours, theirs in _CONFIG_KEYS.items() if theirs in config}
        defaults |= {
            "ffn": config.get("intermediate_size"),
            "embedding": config.get("embedding_size"),
            "architecture": "electra" if family == "bert" else family,
            "input_form": "pair" if config.get("type_vocab_size", 2) > 1 else "contiguous",
        }
    return preset, start, defaults


def finetuning_search(store: Store, weights: Weights, config_folder: Path | None, fixed: Mapping[str, Value]) -> Search:
    if weights.job and isinstance(spec := store.job(weights.job).spec, PretrainSpec):
        return SEARCHES[spec.base_objective] if spec.preset else search_by_size(spec.trial({}).hidden)
    assert config_folder
    config = _config(weights, config_folder, fixed)
    return search_by_size(Size.of_config(config).hidden)


def _config(weights: Weights, folder: Path, fixed: Mapping[str, Value]) -> dict[str, Any]:
    config = hub.read_config(folder)
    if config.get("is_encoder_decoder"):
        raise InputError(f"{weights.name} is an encoder-decoder model, and sb trains encoders.")
    positions = config.get("max_position_embeddings") or 0
    if positions and config.get("model_type") == "roberta":  # it numbers them from past its padding token
        positions -= (config.get("pad_token_id", 1) or 0) + 1
    if config.get("position_biased_input", True) and 0 < positions < int(fixed.get("seq_len") or Training.seq_len):
        raise InputError(f"{weights.name} has {positions} positions. Add --set seq_len={positions}.")
    return config


def weights_facts(weights: Weights | None) -> Facts:
    """Only a folder can change under its name: a Hub model has a revision, and a job's weights are written once."""
    is_folder = weights and weights.job is None and weights.revision is None
    return Facts(weights=hub.weights_fingerprint(Path(weights.name)) if weights and is_folder else None)


def inherited_plugins(store: Store, weights: Weights | None) -> tuple[Plugin, ...]:
    return store.job(weights.job).spec.plugins if weights and weights.job else ()
