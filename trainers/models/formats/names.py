"""What transformers calls the sizes and weights of each family. Needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sb.trainers.models.head import CHOICE, SEQUENCE, SPANS, TOKENS


@dataclass(frozen=True, kw_only=True)
class Names:
    prefix: str  # of the encoder's weights in a class with a head
    config: Mapping[str, str]  # for fields of `Shape`
    implied: Mapping[str, Any] = field(default_factory=dict)  # fields of `Shape` that its configuration has no key for
    required: Mapping[str, Any]  # with any other value, transformers computes something else
    embeddings: Mapping[str, str]
    layer: Mapping[str, str]  # `{n}` is the layer's number. Modules under one name are one matrix there
    mlm_head: tuple[str, str, str]  # the dense layer, the norm and the bias
    heads: Mapping[str, tuple[str, ...]]  # for each class of transformers: any dense layer, any norm, the last layer
    pooler: tuple[str, ...] = ()  # the dense layer and any norm that a checkpoint may bring for its classifier
    has_idle_pooler: bool = False  # its bare encoder class has one, which its classifier does not read

    def held_as(self, form: str) -> str:
        """The class that holds a head of this form. Without one for choices, each option is scored as a sequence."""
        return form if form in self.heads else SEQUENCE


def _layer(stack: str, **modules: str) -> dict[str, str]:
    return {ours: f"{stack}.{{n}}.{theirs}" for ours, theirs in modules.items()}


def _without(table: Mapping[str, str], *keys: str) -> dict[str, str]:
    return {key: value for key, value in table.items() if key not in keys}


_BERT = Names(
    prefix="bert",
    config={
        "vocab": "vocab_size",
        "hidden": "hidden_size",
        "layers": "num_hidden_layers",
        "heads": "num_attention_heads",
        "ffn": "intermediate_size",
        "types": "type_vocab_size",
        "eps": "layer_norm_eps",
        "positions": "max_position_embeddings",
        "dropout": "hidden_dropout_prob",
        "attention_dropout": "attention_probs_dropout_prob",
    },
    required={"hidden_act": "gelu"},
    embeddings={
        "words": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "types": "embeddings.token_type_embeddings",
        "norm": "embeddings.LayerNorm",
        "project": "embeddings_project",
    },
    layer=_layer(
        "encoder.layer",
        q="attention.self.query",
        k="attention.self.key",
        v="attention.self.value",
        mix="attention.output.dense",
        mix_norm="attention.output.LayerNorm",
        up="intermediate.dense",
        down="output.dense",
        down_norm="output.LayerNorm",
    ),
    mlm_head=("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.bias"),
    heads={
        SEQUENCE: ("bert.pooler.dense", "classifier"),
        CHOICE: ("bert.pooler.dense", "classifier"),
        TOKENS: ("classifier",),
        SPANS: ("qa_outputs",),
    },
    pooler=("bert.pooler.dense",),
)
_TWO_LAYERS = {**_BERT.heads, SEQUENCE: ("classifier.dense", "classifier.out_proj")}
_ELECTRA = replace(
    _BERT,
    prefix="electra",
    config={**_BERT.config, "embedding": "embedding_size"},
    mlm_head=("generator_predictions.dense", "generator_predictions.LayerNorm", "generator_lm_head.bias"),
    heads=_TWO_LAYERS | {CHOICE: ("sequence_summary.summary", "classifier")},
    pooler=(),
)
_ROBERTA = replace(
    _BERT,
    prefix="roberta",
    mlm_head=("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
    heads=_TWO_LAYERS | {CHOICE: ("roberta.pooler.dense", "classifier")},
    pooler=(),
    has_idle_pooler=True,
)
_MPNET = replace(
    _ROBERTA,
    prefix="mpnet",
    config=_without(_BERT.config, "types"),
    implied={"types": 0},
    required={**_BERT.required, "relative_attention_num_buckets": 32, "pad_token_id": 1},
    embeddings={**_BERT.embeddings, "distance_scores": "encoder.relative_attention_bias"},
    layer={
        **_BERT.layer,
        **_layer("encoder.layer", **{part: f"attention.attn.{part}" for part in "qkv"}),
        **_layer("encoder.layer", mix="attention.attn.o", mix_norm="attention.LayerNorm"),
    },
    heads=_TWO_LAYERS | {CHOICE: ("mpnet.pooler.dense", "classifier")},
)
_DISTILBERT = Names(
    prefix="distilbert",
    config={
        "vocab": "vocab_size",
        "hidden": "dim",
        "layers": "n_layers",
        "heads": "n_heads",
        "ffn": "hidden_dim",
        "positions": "max_position_embeddings",
        "dropout": "dropout",
        "attention_dropout": "attention_dropout",
        "head_dropout": "seq_classif_dropout",
    },
    implied={"types": 0, "eps": 1e-12},
    required={"activation": "gelu", "sinusoidal_pos_embds": False},
    embeddings=_BERT.embeddings,
    layer=_layer(
        "transformer.layer",
        **{part: f"attention.{part}_lin" for part in "qkv"},
        mix="attention.out_lin",
        mix_norm="sa_layer_norm",
        up="ffn.lin1",
        down="ffn.lin2",
        down_norm="output_layer_norm",
    ),
    mlm_head=("vocab_transform", "vocab_layer_norm", "vocab_projector.bias"),
    heads={**_BERT.heads, **dict.fromkeys((SEQUENCE, CHOICE), ("pre_classifier", "classifier"))},
    pooler=("pre_classifier",),
)
_DEBERTA_V2 = replace(
    _BERT,
    prefix="deberta",
    config=_ELECTRA.config,
    required={**_BERT.required, "relative_attention": True, "share_att_key": True, "norm_rel_ebd": "layer_norm"},
    embeddings={
        **_BERT.embeddings,
        "project": "embeddings.embed_proj",
        "distances": "encoder.rel_embeddings",
        "distance_norm": "encoder.LayerNorm",
    },
    layer={**_BERT.layer, **{part: f"{_BERT.layer[part]}_proj" for part in "qkv"}},
    heads={**_BERT.heads, **dict.fromkeys((SEQUENCE, CHOICE), ("pooler.dense", "classifier"))},
    pooler=("pooler.dense",),
)
_DEBERTA = replace(
    _DEBERTA_V2,
    required={**_BERT.required, "relative_attention": True},
    layer={
        **_BERT.layer,
        **_layer("encoder.layer", **dict.fromkeys("qkv", "attention.self.in_proj")),
        **_layer("encoder.layer", q_bias="attention.self.q_bias", v_bias="attention.self.v_bias"),
        **_layer("encoder.layer", position_key="attention.self.pos_proj", position_query="attention.self.pos_q_proj"),
    },
    heads={form: names for form, names in _DEBERTA_V2.heads.items() if form != CHOICE},  # it has no such class
)
_MODERNBERT = Names(
    prefix="model",
    config={
        **_without(_BERT.config, "types", "positions"),
        "eps": "norm_eps",
        "farthest": "max_position_embeddings",
        "biases": "norm_bias",
        "dropout": "mlp_dropout",
        "attention_dropout": "attention_dropout",
        "head_dropout": "classifier_dropout",
    },
    implied={"types": 0, "positions": 0, "rotary": True, "pre_norm": True, "gated_ffn": True},
    required={"hidden_activation": "gelu", "classifier_activation": "gelu", "decoder_bias": True},
    embeddings={"words": "embeddings.tok_embeddings", "norm": "embeddings.norm"},
    layer={
        **_layer("layers", **dict.fromkeys("qkv", "attn.Wqkv"), mix="attn.Wo", mix_norm="mlp_norm"),
        **_layer("layers", up="mlp.Wi", gate="mlp.Wi", down="mlp.Wo"),
        "down_norm": "layers.{above}.attn_norm",  # the top layer's is `final_norm`
    },
    mlm_head=("head.dense", "head.norm", "decoder.bias"),
    heads=dict.fromkeys(_BERT.heads, ("head.dense", "head.norm", "classifier")),
    pooler=("head.dense", "head.norm"),
)
NAMES = {
    "bert": _BERT,
    "electra": _ELECTRA,
    "distilbert": _DISTILBERT,
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), _ROBERTA),
    "mpnet": _MPNET,
    "deberta": _DEBERTA,
    "deberta-v2": _DEBERTA_V2,
    "modernbert": _MODERNBERT,
}
