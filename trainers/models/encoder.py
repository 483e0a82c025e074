"""The encoder of BERT, RoBERTa, ELECTRA and DeBERTa, on one flat matrix of tokens."""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.models.attention import Attention, Places, position_tables
from sb.trainers.models.dropout import Mask, draw, dropout, masked
from sb.trainers.models.layout import Grouped, Padded
from sb.trainers.models.packing import Packed
from sb.trainers.models.positions import rotary_turns
from sb.trainers.models.regions import region
from sb.trainers.models.shape import Shape
from sb.trainers.models.tables import ShiftedTable


class Embeddings(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        # DeBERTa projects and then normalises; ELECTRA normalises and then projects.
        self.project_first = shape.family == "deberta"
        self.words = nn.Embedding(shape.vocab, shape.embedding)
        self.positions = nn.Embedding(shape.positions, shape.embedding) if shape.positions else None
        self.types = nn.Embedding(shape.types, shape.embedding) if shape.types else None
        self.distances = nn.Embedding(2 * shape.relative, shape.hidden) if shape.relative else None
        self.norm = nn.LayerNorm(shape.hidden if self.project_first else shape.embedding, shape.eps)
        self.project: nn.Module = nn.Identity()
        if shape.embedding != shape.hidden:
            self.project = nn.Linear(shape.embedding, shape.hidden, bias=not self.project_first)

    def share(self, other: "Embeddings") -> None:
        """Use all of `other` that does not depend on the hidden size."""
        self.words, self.positions, self.types = other.words, other.positions, other.types
        if not self.project_first:
            self.norm = other.norm

    def follow(self, other: "Embeddings") -> None:
        """Use the tables of `other`, with shifts that take all of this side's gradient."""
        for name in ("words", "positions", "types"):
            if (table := getattr(other, name)) is not None:
                setattr(self, name, ShiftedTable(table))

    def summed(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        x: Tensor = self.words(ids)
        if self.positions is not None:
            x = x + self.positions(positions + self.shape.first_position)
        if self.types is not None:
            x = x + self.types(types)
        return x

    def forward(self, ids: Tensor, types: Tensor, positions: Tensor) -> Tensor:
        x, rate = self.summed(ids, types, positions), self.shape.dropout if self.training else 0
        if self.project_first:
            x = dropout(self.norm(self.project(x).float()), rate)
        else:
            x = self.project(dropout(self.norm(x), rate))
        # From here on activations stay in the products' precision, which halves what the other operations move.
        kind = x.device.type
        return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x

    def distances_within(self, length: int) -> Tensor | None:
        if self.distances is None:
            return None
        span = self.shape.relative
        rows = torch.arange(span - length, span + length + 1, device=self.words.weight.device)
        embedded: Tensor = self.distances(rows.clamp(0, 2 * span - 1))
        return embedded


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.rate, self.pre_norm = shape.dropout, shape.pre_norm
        self.attention = Attention(shape)
        self.mix = nn.Linear(shape.hidden, shape.hidden)
        self.mix_norm = nn.LayerNorm(shape.hidden, shape.eps)
        self.up = nn.Linear(shape.hidden, shape.inner)
        self.gate = nn.Linear(shape.hidden, shape.inner) if shape.gated_ffn else None
        self.down = nn.Linear(shape.inner, shape.hidden)
        self.down_norm = nn.LayerNorm(shape.hidden, shape.eps)

    def product_parameters(self) -> list[nn.Parameter]:
        """Those that only enter matrix products."""
        linears = [item for item in (*self.children(), *self.attention.children()) if type(item) is nn.Linear]
        return [p for module in (self.attention, *linears) for p in module.parameters(recurse=False)]

    def forward(
        self,
        x: Tensor,
        stream: Tensor,
        places: Places,
        queries: Tensor | None = None,
        rows: Tensor | None = None,
        firsts: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The normalised output, and the residual stream. Under post-norm they are one and the same."""
        context = self.attention(x, places, queries, firsts)
        if rows is not None:
            stream, context = stream.index_select(0, rows), context if firsts else context.index_select(0, rows)
        rate = self.rate if self.training else 0
        outputs = self._feed(stream, context, draw(stream.shape, rate, x.device), draw(stream.shape, rate, x.device))
        return outputs[0], outputs[-1]

    @region
    def _feed(self, stream: Tensor, context: Tensor, first: Mask | None, second: Mask | None) -> tuple[Tensor, ...]:
        stream = masked(self.mix(context), first, stream)
        x = self.mix_norm(stream).to(context.dtype)
        inner = functional.gelu(self.up(x))
        if self.gate is not None:
            inner = inner * self.gate(x)
        stream = masked(self.down(inner), second, stream if self.pre_norm else x)
        x = self.down_norm(stream).to(context.dtype)
        return (x, stream) if self.pre_norm else (x,)


class Encoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = Embeddings(shape)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))

    @property
    def device(self) -> torch.device:
        return self.embeddings.words.weight.device

    @property
    def stack(self) -> list[Layer]:
        return cast(list[Layer], list(self.layers))

    def enter(
        self, batch: Packed, ids: Tensor | None = None, passes: Sequence[Layer] | None = None
    ) -> tuple[Tensor, Tensor, Iterator[Places]]:
        """The first layer's input, the residual stream, and the places for each of `passes`: by default, all layers."""
        x = self.embeddings(batch["ids"] if ids is None else ids, batch["types"], batch["positions"])
        shape, layout = self.shape, (Padded if batch.static else Grouped)(batch, self.shape.heads, x.dtype)
        turns = rotary_turns(batch["positions"], shape.hidden // shape.heads) if shape.rotary else None
        attentions = [layer.attention for layer in passes or self.stack]
        distances = self.embeddings.distances_within(layout.longest)
        tables = [()] * len(attentions) if distances is None else position_tables(attentions, distances)
        stream = x.float() if shape.pre_norm else x  # it grows, and half precision would round the layers' sums away
        return x, stream, (Places(layout, own, turns) for own in tables)

    def states(self, batch: Packed, depths: Sequence[int]) -> list[Tensor]:
        """The outputs of the layers with these indices. No layer above them runs."""
        layers, found = self.stack[: max(depths) + 1], []
        x, stream, places = self.enter(batch, passes=layers)
        for layer in layers:
            x, stream = layer(x, stream, next(places))
            found.append(x)
        return [found[depth] for depth in depths]

    def forward(
        self,
        batch: Packed,
        rows: Tensor | None = None,
        ids: Tensor | None = None,
        decoder_positions: nn.Embedding | None = None,
        firsts: bool = False,
    ) -> Tensor:
        """The last layer's output for all tokens, or for `rows` alone, which spares most of that layer.

        With `firsts` the rows are each sequence's first token, which spares its attention too. `ids` stand in for
        those of `batch`. With `decoder_positions` the last layer runs as DeBERTa's enhanced mask decoder: twice over
        the same keys and values, with absolute positions added to the first queries.
        """
        shape, queries, (*lower, last) = self.shape, None, self.stack
        x, stream, places = self.enter(batch, ids, [*lower, *[last] * (1 if decoder_positions is None else 2)])
        for layer in lower:
            x, stream = layer(x, stream, next(places))
        if decoder_positions is not None:
            absolute = decoder_positions(batch["positions"]).to(x.dtype)
            queries = x + absolute
            queries, stream = last(x, stream + absolute if shape.pre_norm else queries, next(places), queries)
        output: Tensor = last(x, stream, next(places), queries, batch["firsts"] if firsts else rows, firsts)[0]
        return output
