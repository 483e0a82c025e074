"""The dimensions of an encoder."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from torch import nn

from sb.search_spaces.settings import MAX_POSITIONS, Pretraining
from sb.trainers.models.families import FAMILIES, Family

DROPOUT = 0.1
ROTARY_BASE = 10_000.0


class OwnAttention(NamedTuple):
    """A plug-in's."""

    name: str
    module: type[nn.Module]


@dataclass(frozen=True, kw_only=True)
class Shape:
    family: str  # the model type of transformers whose layout it has, such as bert or deberta
    vocab: int
    embedding: int
    hidden: int
    layers: int
    heads: int
    ffn: int
    types: int
    positions: int  # rows of the absolute table; 0 for none
    relative: int  # distances each way in the relative table; 0 for none
    eps: float
    pad_id: int
    rotary: bool = False
    pre_norm: bool = False
    gated_ffn: bool = False
    attention: OwnAttention | None = None
    dropout: float = DROPOUT
    attention_dropout: float = DROPOUT
    # Only checkpoints from elsewhere, and their students, differ in these.
    head_dropout: float | None = None  # before a classifier's last layer, where that has a rate of its own
    biases: bool = True
    farthest: int = 0  # the distance in DeBERTa-v3's last bucket, or the longest input that ModernBERT is meant for
    local: tuple[int, ...] = ()  # the layers whose tokens see only `window` others each way
    window: int = 64
    rotary_bases: tuple[float, float] = (ROTARY_BASE, ROTARY_BASE)  # of the other layers, and of the local ones
    mean_pooling: bool = False  # a classifier reads the mean of all tokens, and not the first

    @property
    def traits(self) -> Family:
        return FAMILIES[self.family]

    @property
    def first_position(self) -> int:
        return self.pad_id + 1 if self.traits.counts_from_padding else 0

    @property
    def has_switches(self) -> bool:
        is_switched = (self.rotary or self.pre_norm or self.gated_ffn) and not self.traits.is_modern
        return is_switched or self.attention is not None

    @property
    def inner(self) -> int:
        """The FFN's width. A gate adds a third matrix and more biases; tensor cores want multiples of 8."""
        narrow = self.ffn * (2 * self.hidden + 1) // (3 * self.hidden + 2)
        return (narrow // 8 * 8 or narrow or 1) if self.gated_ffn and not self.traits.is_modern else self.ffn

    @classmethod
    def of(
        cls, settings: Pretraining, vocab: int, pad_id: int, with_types: bool, attention: OwnAttention | None = None
    ) -> "Shape":
        """`with_types` says that the tokenizer marks second segments, which an export must then accept."""
        family, pairs = settings.architecture, int(settings.input_form == "pair")
        positions, relative, types, eps = {
            "electra": (MAX_POSITIONS, 0, 2, 1e-12),
            "roberta": (MAX_POSITIONS + pad_id + 1, 0, 1 + with_types, 1e-5),
            "deberta": (0, settings.seq_len, 2 * pairs, 1e-7),
        }[family]
        if settings.rotary:  # RoBERTa's own position numbers and head go with its table
            family, positions = "electra", 0
            if settings.pre_norm and settings.gated_ffn and not pairs:  # ModernBERT, which has no segments
                types = 0
        return cls(
            family=family,
            vocab=vocab,
            embedding=settings.embedding or settings.hidden,
            hidden=settings.hidden,
            layers=settings.layers,
            heads=settings.heads,
            ffn=settings.ffn,
            types=types,
            positions=positions,
            relative=relative,
            eps=eps,
            pad_id=pad_id,
            rotary=settings.rotary,
            pre_norm=settings.pre_norm,
            gated_ffn=settings.gated_ffn,
            attention=attention,
        )

    def with_dropout(self, rate: float | None) -> "Shape":
        if rate is None:
            return self
        return replace(
            self, dropout=rate, attention_dropout=rate, head_dropout=None if self.head_dropout is None else rate
        )

    def with_dropout_of(self, other: "Shape | None") -> "Shape":
        """To save a model with the rates of the one that it came from, or the usual, whatever its training used."""
        if other is None:
            return self.with_dropout(DROPOUT)
        return replace(
            self, dropout=other.dropout, attention_dropout=other.attention_dropout, head_dropout=other.head_dropout
        )

    def narrowed(self, share: float) -> "Shape":
        """An RTD generator's shape: a share of the width, heads and FFN, at full depth."""
        heads = max(1, round(self.heads * share))
        step = 2 if self.rotary else 1  # rotary positions turn pairs
        hidden = heads * max(2, step * round(self.hidden * share / heads / step))
        return replace(self, hidden=hidden, heads=heads, ffn=max(1, round(self.ffn * share)))
