"""The least-squares fits that shrinking is made of. Each takes matrices with a row for each token."""

import torch
from torch import Tensor, nn

RIDGE = 0.04  # of the inputs' mean variance. With less, the errors on tasks' texts were larger


def covariance(x: Tensor, y: Tensor | None = None) -> Tensor:
    centred = x - x.mean(0)
    return centred.T @ (centred if y is None else y - y.mean(0)) / len(x)


def _damped(moments: Tensor) -> Tensor:
    ridge = RIDGE * moments.diagonal().mean() + 1e-12
    return moments + ridge * torch.eye(len(moments), device=moments.device)


def regress(x: Tensor, y: Tensor, with_bias: bool = True) -> tuple[Tensor, Tensor]:
    """The weight and bias of the ridge regression from `x` to `y`."""
    own, cross = (covariance(x), covariance(x, y)) if with_bias else (x.T @ x / len(x), x.T @ y / len(x))
    weight = torch.linalg.solve(_damped(own.double()), cross.double()).float()
    return weight.T, y.mean(0) - x.mean(0) @ weight


def fit_linear(linear: nn.Linear, x: Tensor, y: Tensor) -> Tensor:
    """Fits it, and returns its output. If it has more outputs than `y`, the others keep their random weights."""
    weight, bias = regress(x, y, linear.bias is not None)
    linear.weight[: len(weight)] = weight
    if linear.bias is not None:
        linear.bias[: len(bias)] = bias
    output: Tensor = linear(x)
    return output


def fit_norm(norm: nn.LayerNorm, x: Tensor, y: Tensor) -> Tensor:
    """Fits its scale and shift, and returns its output."""
    plain = nn.functional.layer_norm(x, norm.normalized_shape, eps=norm.eps)
    centred = plain - plain.mean(0)
    norm.weight.copy_((centred * y).mean(0) / (centred.square().mean(0) + 1e-8))
    norm.bias.copy_(y.mean(0) - norm.weight * plain.mean(0))
    return plain * norm.weight + norm.bias


def principal(moments: Tensor, count: int) -> Tensor:
    """The leading eigenvectors, as rows."""
    vectors: Tensor = torch.linalg.eigh(moments.double()).eigenvectors
    return vectors.T.flip(0)[:count].float()


def next_best(gains: Tensor, count: int, turn: int) -> Tensor:
    """The indices of the `count` largest after those of earlier turns. Once all are taken, it begins again."""
    return gains.argsort(descending=True, stable=True).roll(-turn * count)[:count]
