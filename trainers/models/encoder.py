"""The encoder of every family, on one flat matrix of tokens."""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.models.packing import Packed
from sb.trainers.models.parts.attention import Attention, Places, position_tables
from sb.trainers.models.parts.dropout import Mask, draw, dropout, masked
from sb.trainers.models.parts.layout import MASKED, Grouped, Layout, Padded
from sb.trainers.models.parts.positions import log_buckets, rotary_turns, signed_buckets
from sb.trainers.models.parts.regions import region
from sb.trainers.models.parts.tables import ShiftedTable
from sb.trainers.models.shape import Shape


class Embeddings(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.project_first, buckets = shape.traits.projects_first, shape.traits.distance_scores
        self.words = nn.Embedding(shape.vocab, shape.embedding)
        self.positions = nn.Embedding(shape.positions, shape.embedding) if shape.positions else None
        self.types = nn.Embedding(shape.types, shape.embedding) if shape.types else None
        self.distances = nn.Embedding(2 * shape.relative, shape.hidden) if shape.relative else None
        self.distance_norm = nn.LayerNorm(shape.hidden, shape.eps) if shape.traits.shares_projections else None
        self.distance_scores = nn.Embedding(buckets, shape.heads) if buckets else None
        self.norm = nn.LayerNorm(shape.hidden if self.project_first else shape.embedding, shape.eps, bias=shape.biases)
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
        span, rows = self.shape.relative, torch.arange(-length, length + 1, device=self.words.weight.device)
        if self.shape.farthest:
            rows = log_buckets(rows, span, self.shape.farthest)
        embedded: Tensor = self.distances((span + rows).clamp(0, 2 * span - 1))
        return embedded if self.distance_norm is None else self.distance_norm(embedded)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.pre_norm, self.drops_inner, bias = shape.pre_norm, shape.traits.is_modern, shape.biases
        mix_rate = shape.attention_dropout if shape.traits.is_modern else shape.dropout * shape.traits.drops_mix
        self.rates = mix_rate, shape.dropout
        self.attention = Attention(shape)
        self.mix = nn.Linear(shape.hidden, shape.hidden, bias)
        self.mix_norm = nn.LayerNorm(shape.hidden, shape.eps, bias=bias)
        self.up = nn.Linear(shape.hidden, shape.inner, bias)
        self.gate = nn.Linear(shape.hidden, shape.inner, bias) if shape.gated_ffn else None
        self.down = nn.Linear(shape.inner, shape.hidden, bias)
        self.down_norm = nn.LayerNorm(shape.hidden, shape.eps, bias=bias)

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
        sizes = stream.shape, (len(stream), self.up.out_features) if self.drops_inner else stream.shape
        masks = [draw(size, rate * self.training, x.device) for size, rate in zip(sizes, self.rates, strict=True)]
        outputs = self._feed(stream, context, *masks)
        return outputs[0], outputs[-1]

    @region
    def _feed(self, stream: Tensor, context: Tensor, first: Mask | None, second: Mask | None) -> tuple[Tensor, ...]:
        stream = masked(self.mix(context), first, stream)
        x = self.mix_norm(stream).to(context.dtype)
        inner = functional.gelu(self.up(x))
        if self.gate is not None:
            inner = inner * self.gate(x)
        if self.drops_inner:
            inner, second = masked(inner, second), None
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
        attentions = [layer.attention for layer in passes or self.stack]
        local = {self.stack[index].attention for index in shape.local}
        seen = {is_local: self._view(batch, layout, is_local) for is_local in {item in local for item in attentions}}
        distances = self.embeddings.distances_within(layout.longest)
        tables = [()] * len(attentions) if distances is None else position_tables(attentions, distances)
        stream = x.float() if shape.pre_norm else x  # it grows, and half precision would round the layers' sums away
        return (
            x,
            stream,
            (seen[item in local]._replace(tables=own) for item, own in zip(attentions, tables, strict=True)),
        )

    def _view(self, batch: Packed, layout: Layout, is_local: bool) -> Places:
        """What all local layers, or all others, know alike."""
        shape, scores, turns = self.shape, self.embeddings.distance_scores, None
        is_windowed = is_local and layout.longest > shape.window + 1
        if scores is not None or is_windowed:
            steps = torch.arange(layout.longest, device=self.device)
            distances = steps[:, None] - steps
            if scores is None:
                layout = layout.plus(MASKED * (distances.abs() > shape.window)[None])
            else:
                layout = layout.plus(
                    scores(signed_buckets(distances, scores.num_embeddings)).permute(2, 0, 1).contiguous()
                )
        if shape.rotary:
            turns = rotary_turns(batch["positions"], shape.hidden // shape.heads, shape.rotary_bases[is_local])
        return Places(layout, (), turns)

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
