"""Fits a student's attention to the heads of its teacher that matter most."""

import torch
from torch import Tensor

from sb.trainers.models.parts.attention import Attention, Places
from sb.trainers.models.teaching.fitting import covariance, next_best, principal, regress

_ROUNDS = 6  # of scaling each distance's share of the attention towards the teacher's


def fit_heads(ours: Attention, x: Tensor, qkv: Tensor, context: Tensor, mix: Tensor, heads: int, turn: int) -> Tensor:
    """Returns the teacher's heads that were kept. `qkv`, `context` and `heads` are the teacher's, and `mix` takes its
    context to the student's stream. `turn` counts the layers that have chosen among these heads before.
    """
    contexts, mixes = context.unflatten(1, (heads, -1)), mix.unflatten(1, (heads, -1))
    added = [(mixes[:, n] @ covariance(contexts[:, n]) * mixes[:, n]).sum() for n in range(heads)]
    kept = next_best(torch.stack(added), ours.shape.heads, turn).sort().values
    size, parts = ours.shape.hidden // ours.shape.heads, qkv.unflatten(1, (3, heads, -1))
    room = size - bool(ours.shape.relative)  # the last dimension is for the distances
    targets = []
    for head in kept.tolist():
        (q, k, v), read = parts[:, :, head].unbind(1), mixes[:, head]
        q, k = _narrowed(q, k, room)
        if v.shape[1] > size:
            v = v @ principal(covariance(contexts[:, head] @ read.T), size).matmul(read).T
        targets.append([q, k, v])
    weight, bias = ours.qkv.weight.view(3, ours.shape.heads, size, -1), [ours.q_bias, ours.k_bias, ours.v_bias]
    weight[0, : len(kept)] = 0  # so that the random keys of any spare dimensions score nothing
    for part, columns in enumerate(zip(*targets, strict=True)):
        found, shift = regress(x, torch.cat(columns, 1))
        width = columns[0].shape[1]
        weight[part, : len(kept), :width] = found.unflatten(0, (-1, width))
        if (own := bias[part]) is not None:  # a bias on the keys changes no attention, unless they are turned
            own.view(-1, size)[: len(kept), :width] = shift.view(-1, width)
    return kept


def _narrowed(q: Tensor, k: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Queries and keys of at most `size` dimensions, with the nearest scores."""
    if q.shape[1] <= size:
        return q, k
    eye = 1e-6 * torch.eye(q.shape[1], device=q.device)
    left, right = (
        torch.linalg.cholesky((moments + eye * moments.trace()).double())
        for moments in (q.T @ q / len(q), covariance(k))
    )
    u, values, vh = torch.linalg.svd(left.T @ right)
    roots = values[:size].sqrt()
    return q @ (right @ vh[:size].T / roots).float(), k @ (left @ u[:, :size] / roots).float()


def rescale(ours: Attention, factor: float) -> None:
    """Multiplies its scores."""
    ours.qkv.weight[: 2 * ours.shape.hidden] *= factor**0.5
    for bias in (ours.q_bias, ours.k_bias):
        if bias is not None:
            bias.mul_(factor**0.5)


def fit_distances(ours: Attention, x: Tensor, places: Places, taught: list[Tensor], table: Tensor) -> None:
    """A disentangled student's tokens do not know their positions, so each head gets a score for each distance.

    `taught` has the teacher's attention for each group, [heads, rows, length, length]. `table` is the distances'.
    """
    shape, heads = ours.shape, len(taught[0])
    size, span = shape.hidden // shape.heads, shape.relative
    for tensor in (ours.position_key.weight, *ours.position_query.parameters()):
        tensor.zero_()
    ours.qkv.weight.view(3, shape.heads, size, -1)[:2, :, -1] = 0
    plain = places._replace(tables=())
    own = [weights[:heads] for weights in ours.weights(x, plain)]
    real = [(padding[0, :, 0] == 0)[:, :, None] for padding in places.layout.padding]
    steps = [torch.arange(weights.shape[-1], device=x.device) for weights in own]
    rows = [(step[:, None] - step + span).clamp(0, 2 * span - 1) for step in steps]

    def shares(groups: list[Tensor]) -> Tensor:
        total = x.new_zeros(heads, 2 * span)
        for weights, mask, row in zip(groups, real, rows, strict=True):
            total.index_add_(1, row.flatten(), (weights * mask).sum(1).flatten(1))
        return (total @ table).add(0.1)  # by each distance's own columns, which are broad where distances are far

    wanted, scores = shares(taught), x.new_zeros(heads, table.shape[1])
    for _ in range(_ROUNDS):
        factors = (scores @ table.T).exp()
        scaled = [weights * factors[:, None, row] for weights, row in zip(own, rows, strict=True)]
        scores += (wanted / shares([weights / weights.sum(3, keepdim=True) for weights in scaled])).log()
    gain = 2 / ours.scale**0.5
    ours.q_bias.view(-1, size)[:, -1] = gain
    ours.position_key.weight.view(shape.heads, size, -1)[:heads, -1] = scores / (gain * ours.scale)


def distance_table(span: int, width: int) -> Tensor:
    """[2 × span, width]: each distance's row marks its bucket. Near distances have one each."""
    distances = torch.arange(-span, span)
    half = min(width // 2 - 1, 24)
    buckets = (distances.abs().log1p() / torch.tensor(span).log1p() * half).round().minimum(distances.abs())
    return torch.nn.functional.one_hot((distances.sign() * buckets).long() + half, width).float()
