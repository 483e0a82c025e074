"""The loss of a finetuning: against the labels, and against a teacher's logits if there are any."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from sb.trainers.models.head import Head, LabelledBatch
from sb.trainers.models.packing import extended, rounded
from sb.trainers.models.vocabulary import SPARE

_ABSENT = -1e4  # the logit of a rival that a group does not have


def loss_arrays(batch: LabelledBatch, rows: int | None = None) -> dict[str, NDArray[Any]]:
    """What `TaskLoss` reads. `rows` is the number of rows of logits, where spare ones round it up."""
    arrays = {"targets": batch.targets, "whole": np.array(batch.whole, np.float32)}
    if batch.rivals is not None:  # in a few widths, as the tokens are
        spare = 0 if rows is None else rounded(batch.inputs.lengths.max(), 32) - batch.rivals.shape[1]
        arrays["rivals"] = np.pad(batch.rivals, ((0, 0), (0, spare)), constant_values=-1)
    elif rows is not None:
        arrays["targets"] = extended(batch.targets, rows, SPARE)
    if batch.taught is not None:
        arrays["taught"] = np.pad(batch.taught, ((0, 0 if rows is None else rows - len(batch.taught)), (0, 0)))
    return arrays


class TaskLoss(nn.Module):
    class_weights: Tensor | None

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head, self.teacher_weight, self.temperature = head, 0.0, 1.0
        self.register_buffer("class_weights", None, persistent=False)

    def forward(self, logits: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
        logits, targets = _among_rivals(logits, batch), batch["targets"]
        loss = self._summed(logits, targets.float() if self.head.is_regression or targets.ndim > 1 else targets.long())
        if "taught" in batch:  # Hinton et al. (2015). The factor keeps the gradient's size at any temperature
            taught = _among_rivals(batch["taught"], batch) / self.temperature
            soft = self.temperature**2 * self._summed(logits / self.temperature, self._softened(taught, targets))
            loss = torch.lerp(loss, soft, self.teacher_weight)
        return loss / batch["whole"]

    def _summed(self, logits: Tensor, targets: Tensor) -> Tensor:
        weights = self.class_weights
        if self.head.is_regression:
            return functional.mse_loss(logits[:, 0], targets, reduction="sum")
        if self.head.is_multilabel:
            return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum", pos_weight=weights)
        return functional.cross_entropy(logits, targets, weights, reduction="sum")

    def _softened(self, taught: Tensor, targets: Tensor) -> Tensor:
        if self.head.is_regression:
            return taught[:, 0]
        return taught.sigmoid() if self.head.is_multilabel else taught.softmax(1) * (targets != SPARE)[:, None]


def _among_rivals(logits: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """[groups × outputs, rivals], if rows compete."""
    if "rivals" not in batch:
        return logits
    return functional.pad(logits, (0, 0, 0, 1), value=_ABSENT)[batch["rivals"]].mT.flatten(0, 1)
