"""A shape as a configuration of transformers, and back."""

from typing import Any

from sb.trainers.models.families import FAMILIES
from sb.trainers.models.formats.names import NAMES
from sb.trainers.models.shape import Shape

_MODERN_BIASES = ("attention_bias", "mlp_bias", "classifier_bias")
_LAYER_TYPES = ("full_attention", "sliding_attention")


def shape_of(config: Any) -> Shape | None:
    """None if the fast encoder would compute something else."""
    family = config.model_type
    if family not in NAMES or any(getattr(config, key, None) != value for key, value in NAMES[family].required.items()):
        return None
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", "absolute") != "absolute":
        return None
    fields: dict[str, Any] = {ours: getattr(config, theirs, None) for ours, theirs in NAMES[family].config.items()}
    fields |= {"embedding": fields.get("embedding") or fields["hidden"], "relative": 0, **NAMES[family].implied}
    more: dict[str, Any] | None = {}
    if FAMILIES[family].architecture == "deberta":
        more = _deberta_fields(config)
    elif FAMILIES[family].is_modern:
        more = _modern_fields(config)
    return None if more is None else Shape(family=family, pad_id=config.pad_token_id or 0, **fields | more)


def _deberta_fields(config: Any) -> dict[str, Any] | None:
    size = config.hidden_size // config.num_attention_heads
    has_more = getattr(config, "talking_head", False) or getattr(config, "conv_kernel_size", 0) > 0
    if has_more or sorted(config.pos_att_type or ()) != ["c2p", "p2c"]:
        return None
    if getattr(config, "attention_head_size", size) != size:
        return None
    farthest = config.max_relative_positions if config.max_relative_positions > 0 else config.max_position_embeddings
    buckets = getattr(config, "position_buckets", 0) if FAMILIES[config.model_type].shares_projections else 0
    return {
        "positions": config.max_position_embeddings if config.position_biased_input else 0,
        **({"relative": buckets, "farthest": farthest} if buckets > 0 else {"relative": farthest}),
    }


def _modern_fields(config: Any) -> dict[str, Any] | None:
    turns = [config.rope_parameters[kind] for kind in _LAYER_TYPES]
    are_biases_alike = all(getattr(config, key) == config.norm_bias for key in _MODERN_BIASES)
    if not are_biases_alike or config.embedding_dropout != config.mlp_dropout:
        return None
    if any(item["rope_type"] != "default" for item in turns):
        return None
    return {
        "local": tuple(index for index, kind in enumerate(config.layer_types) if kind == _LAYER_TYPES[1]),
        "window": config.local_attention // 2,
        "rotary_bases": tuple(float(item["rope_theta"]) for item in turns),
        "mean_pooling": config.classifier_pooling == "mean",
    }


def config_of(shape: Shape) -> dict[str, Any]:
    """Arguments for `AutoConfig.for_model`."""
    names = NAMES[shape.family]
    config = {theirs: getattr(shape, ours) for ours, theirs in names.config.items()}
    config |= {"model_type": shape.family, "pad_token_id": shape.pad_id, **names.required}
    if shape.relative:
        config |= {
            "max_position_embeddings": shape.positions or shape.farthest or shape.relative,
            "max_relative_positions": shape.farthest or shape.relative,
            "pos_att_type": ["c2p", "p2c"],
            "position_biased_input": bool(shape.positions),
            **({"position_buckets": shape.relative} if shape.farthest else {}),
        }
    if shape.traits.is_modern:
        config |= dict.fromkeys(_MODERN_BIASES, shape.biases) | {
            "embedding_dropout": shape.dropout,
            "layer_types": [_LAYER_TYPES[index in shape.local] for index in range(shape.layers)],
            "local_attention": 2 * shape.window,
            "rope_parameters": {
                kind: {"rope_type": "default", "rope_theta": base}
                for kind, base in zip(_LAYER_TYPES, shape.rotary_bases, strict=True)
            },
            "classifier_pooling": "mean" if shape.mean_pooling else "cls",
            **{f"{role}_token_id": None for role in ("bos", "eos", "cls", "sep")},  # the tokenizer has them
        }
    return config
