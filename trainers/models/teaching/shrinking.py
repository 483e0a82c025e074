"""Gives a student its first weights in closed form.

Going up the layers, each matrix is fitted from the student's own inputs to what the teacher computes there, so that
each layer makes up for the errors of those below it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.data.sequences import Sequences
from sb.trainers.messages import SHRINKING, Progress, Working
from sb.trainers.models.encoder import Layer
from sb.trainers.models.packing import pack
from sb.trainers.models.parts.attention import Places
from sb.trainers.models.teaching.fitting import fit_linear, fit_norm, next_best
from sb.trainers.models.teaching.heads import distance_table, fit_distances, fit_heads, rescale
from sb.trainers.models.teaching.stream import fit_embeddings, stream_basis
from sb.trainers.models.teaching.student import Comparison, Student

# What goes into and what comes out of each part of a teacher's layer.
_Seen = dict[nn.Module, tuple[Tensor, Tensor]]


@torch.no_grad()
def shrink(student: Student, inputs: Sequences) -> Working[None]:
    """The student is on its teacher's device."""
    ours, (theirs,), sources = student.eval().encoder, student.teacher, student.sources
    batch, depth = pack(inputs, static=False).to(ours.device), sources[-1] + 1
    basis = yield from stream_basis(theirs, batch, depth, ours.shape.hidden)
    fit_embeddings(ours.embeddings, theirs.embeddings, batch, basis)
    if (distances := ours.embeddings.distances) is not None:
        distances.weight.copy_(distance_table(ours.shape.relative, ours.shape.hidden))
    (x, stream, own_places), (taught, their_stream, their_places) = ours.enter(batch), theirs.enter(batch)
    for index, teacher in enumerate(theirs.stack[:depth]):
        yield Progress(SHRINKING, depth + index, 2 * depth)
        before, places = taught, next(their_places)
        with _recorded(teacher) as seen:
            taught, their_stream = teacher(taught, their_stream, places)
        for turn, number in enumerate(n for n, source in enumerate(sources) if source == index):
            layer, own = ours.stack[number], next(own_places)
            qkv, mix = teacher.attention.project(before), basis @ teacher.mix.weight
            kept = fit_heads(layer.attention, x, qkv, seen[teacher.mix][0], mix, theirs.shape.heads, turn)
            rescale(layer.attention, teacher.attention.scale / layer.attention.scale)
            if distances is not None:
                weights = [group[kept] for group in teacher.attention.weights(before, places)]
                fit_distances(layer.attention, x, own, weights, distances.weight)
                own = next(ours.enter(batch, passes=[layer])[2])  # with its new tables
            x, stream = _fit_rest(layer, teacher, seen, basis, x, stream, own, turn)
            if (key := str(number)) in student.comparisons:
                cast(Comparison, student.comparisons[key]).fit(x, taught)


@contextmanager
def _recorded(layer: Layer) -> Iterator[_Seen]:
    seen = _Seen()
    hooks = [
        part.register_forward_hook(lambda part, inputs, output: seen.__setitem__(part, (inputs[0], output)))
        for part in layer.children()
    ]
    yield seen
    for hook in hooks:
        hook.remove()


def _fit_rest(
    ours: Layer, theirs: Layer, seen: _Seen, basis: Tensor, x: Tensor, stream: Tensor, places: Places, turn: int
) -> tuple[Tensor, Tensor]:
    """All that follows the attention. Returns what the layer now would.

    After the first `turn` at a teacher's layer, both blocks add what is still missing from that layer's output.
    """

    def fit_block(linear: nn.Linear, inputs: Tensor, norm: nn.LayerNorm, taught: nn.Module) -> tuple[Tensor, Tensor]:
        total, normalised = (tensor @ basis.T for tensor in seen[theirs.down_norm if turn else taught])
        total = normalised if turn and not ours.pre_norm else total
        total = stream + fit_linear(linear, inputs, total - stream)
        output = fit_norm(norm, total, normalised)
        return output, total if ours.pre_norm else output

    x, stream = fit_block(ours.mix, ours.attention(x, places), ours.mix_norm, theirs.mix_norm)
    added = seen[theirs.down][0].var(0) * (basis @ theirs.down.weight).square().sum(0)
    units = next_best(added, ours.up.out_features, turn)
    inner = functional.gelu(fit_linear(ours.up, x, seen[theirs.up][1][:, units]))
    if ours.gate is not None and theirs.gate is not None:
        inner = inner * fit_linear(ours.gate, x, seen[theirs.gate][1][:, units])
    elif ours.gate is not None:
        inner = inner * fit_linear(ours.gate, x, torch.ones_like(inner))
    return fit_block(ours.down, inner, ours.down_norm, theirs.down_norm)
