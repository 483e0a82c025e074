"""Which part of the teacher's residual stream the student's holds, and the embeddings that start it."""

import torch
from torch import Tensor, nn

from sb.trainers.messages import SHRINKING, Progress, Working
from sb.trainers.models.encoder import Embeddings, Encoder
from sb.trainers.models.packing import Packed
from sb.trainers.models.teaching.fitting import covariance, fit_linear, fit_norm, principal

_OUTLIERS = 1 / 8  # of the student's dimensions


def stream_basis(teacher: Encoder, batch: Packed, layers: int, width: int) -> Working[Tensor]:
    """[width, the teacher's width]: the directions of most energy, over the first `layers`.

    A norm scales each dimension by itself, which no mixture of dimensions can follow. So those that the norms treat
    most unlike the rest are kept as they are.
    """
    x, stream, places = teacher.enter(batch)
    moments, oddity = x.new_zeros(x.shape[1], x.shape[1]), x.new_zeros(x.shape[1])
    for index, layer in enumerate(teacher.stack[:layers]):
        yield Progress(SHRINKING, index, 2 * layers)
        x, stream = layer(x, stream, next(places))
        own = stream.T @ stream
        moments += own / own.trace()
        for norm in (layer.mix_norm, layer.down_norm):
            oddity += (norm.weight / norm.weight.median() - 1).square() * own.diagonal() / own.trace()
    eye = torch.eye(len(moments), device=x.device)
    if width == len(moments):
        return eye
    kept, others = oddity.argsort(descending=True).tensor_split([round(_OUTLIERS * width)])
    mixed = principal(moments[others][:, others], width - len(kept))
    return torch.cat([eye[kept], _mixture(len(mixed)).to(x.device) @ mixed @ eye[others]])


def fit_embeddings(ours: Embeddings, theirs: Embeddings, batch: Packed, basis: Tensor) -> None:
    inputs, onward = (batch["ids"], batch["types"], batch["positions"]), _onward(theirs)
    target, tables, absent = theirs(*inputs) @ basis.T, {}, 0.0
    for name, rows in zip(("words", "types", "positions"), inputs, strict=True):
        if (table := getattr(theirs, name)) is not None:
            tables[name] = table.weight[_first_row(theirs, name) :] @ onward.T, rows
            if getattr(ours, name) is None:  # the words carry its mean
                absent += tables.pop(name)[0][rows].mean(0)
    tables["words"][0].add_(absent)
    summed = torch.stack([table[rows] for table, rows in tables.values()]).sum(0)
    is_projected = isinstance(ours.project, nn.Linear)
    reduction = _leading(summed, tables["words"][0], ours.shape.embedding) if is_projected else basis
    for name in ("words", "types", "positions"):
        if (own := getattr(ours, name)) is not None:
            rows = own.weight[_first_row(ours, name) :].zero_()
            if name in tables:  # its last row stands in for any that it lacks
                table = tables[name][0]
                rows.copy_(table[torch.arange(len(rows), device=rows.device).clamp(max=len(table) - 1)] @ reduction.T)
    x = ours.summed(*inputs)
    if not isinstance(ours.project, nn.Linear):
        fit_norm(ours.norm, x, target)
    elif ours.project_first:
        fit_norm(ours.norm, fit_linear(ours.project, x, summed @ basis.T), target)
    else:
        fit_linear(ours.project, ours.norm(x), target)


def _first_row(embeddings: Embeddings, table: str) -> int:
    return embeddings.shape.first_position * (table == "positions")


def _onward(theirs: Embeddings) -> Tensor:
    """The linear part of the way from the tables to the stream. A norm takes out the mean, and scales."""
    gains = theirs.norm.weight / theirs.norm.weight.abs().mean()
    norm = torch.diag(gains) - gains[:, None] / len(gains)
    if not isinstance(theirs.project, nn.Linear):
        return norm
    return norm @ theirs.project.weight if theirs.project_first else theirs.project.weight @ norm


def _leading(text: Tensor, words: Tensor, width: int) -> Tensor:
    """[width, the teacher's width]: what varies most, both in running text and over the whole vocabulary."""
    moments = [covariance(rows) for rows in (text, words)]
    directions = principal(moments[0] / moments[0].trace() + moments[1] / moments[1].trace(), width)
    return _mixture(width)[:, : len(directions)].to(text.device) @ directions


def _mixture(size: int) -> Tensor:
    """A rotation that spreads principal directions evenly, since Adam and dropout suit dimensions of like size.

    It turns the last and least of them into the mean of all, which a norm takes out.
    """
    columns = torch.randn(size, size, generator=torch.Generator().manual_seed(0))
    columns[:, 0] = 1
    rotation: Tensor = torch.linalg.qr(columns).Q
    return rotation.flip(1)
