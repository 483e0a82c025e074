"""The loss over the whole vocabulary, and samples from it. Its logits are the largest tensor of a step."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sb.trainers.models.parts.regions import region

SPARE = -100  # the target of a row that only rounds the count up
_BLOCK = 64  # words. Tensor cores need aligned rows, and sampling first picks a block
_IMPOSSIBLE = -30_000.0  # the logit of the words that fill the last block
_CACHED = 400_000  # fp32 probabilities, which then stay in a CPU's cache from the softmax to the gradient


def guess(x: Tensor, words: Tensor, bias: Tensor, targets: Tensor, draws: Tensor | None) -> tuple[Tensor, Tensor]:
    """The summed cross-entropy of `x @ words.T + bias`, and with `draws` a sampled word for each row."""
    spare = -len(bias) % _BLOCK
    words = functional.pad(words.to(x.dtype), (0, 0, 0, spare))
    loss, samples = _Guess.apply(x, words, functional.pad(bias, (0, spare), value=_IMPOSSIBLE), targets, draws)
    return loss, samples.clamp(max=len(bias) - 1)


class _Guess(torch.autograd.Function):
    """The logits' gradient is worked out with the loss, so no probabilities in fp32 are kept for the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, words: Tensor, bias: Tensor, targets: Tensor, draws: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        logits, size, results = x @ words.T, max(1, _CACHED // len(words)) if x.is_cpu else len(x), []
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            results.append(_score(logits[rows], bias.detach(), targets[rows], None if draws is None else draws[rows]))
        ctx.save_for_backward(x, words, logits)
        return torch.stack([loss for loss, _ in results]).sum(), torch.cat([samples for _, samples in results])

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        x, words, errors = ctx.saved_tensors
        scaled = (x.float() * grad).to(x.dtype)
        by_word = (errors.new_ones(8, len(x)) @ errors)[0]  # a product sums faster than `sum`, and also in fp32
        return (errors @ words).float() * grad, errors.T @ scaled, by_word.float() * grad, None, None


@region
def _score(logits: Tensor, bias: Tensor, targets: Tensor, draws: Tensor | None) -> tuple[Tensor, Tensor]:
    """Overwrites the logits with their gradient."""
    log_probabilities = logits.to(torch.float32, copy=True).add_(bias).log_softmax(-1)
    real, columns = (targets != SPARE)[:, None], targets.clamp(min=0)[:, None]
    loss = -(log_probabilities.gather(1, columns) * real).sum()
    probabilities = log_probabilities.exp_()
    samples = torch.zeros_like(targets) if draws is None else sample(probabilities, draws)
    right = probabilities.gather(1, columns)
    logits.copy_(probabilities.mul_(real))
    logits.scatter_(1, columns, ((right - 1) * real).to(logits.dtype))
    return loss, samples


def sample(probabilities: Tensor, draws: Tensor) -> Tensor:
    """One word for each row, by inverting its distribution at a uniform draw: first a block, then a word in it.

    That takes one random number a row where Gumbel noise takes one a word. It must be fp32: in half precision the
    rare words get no draws at all.
    """
    blocks = probabilities.unflatten(1, (-1, _BLOCK))
    block, draws = _invert(blocks.sum(2), draws[:, None])
    word, _ = _invert(blocks.gather(1, block[:, :, None].expand(-1, 1, _BLOCK))[:, 0], draws)
    return (block * _BLOCK + word)[:, 0]


def _invert(weights: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
    """The column of each row that its draw falls in, and how far into that column, from 0 to below 1."""
    totals = weights.cumsum(1)
    point = draws * totals[:, -1:]
    column = (totals <= point).sum(1, keepdim=True).clamp(max=weights.shape[1] - 1)
    return column, (1 - (totals.gather(1, column) - point) / weights.gather(1, column)).clamp(0, 1 - 2**-23)
