"""Each head's loss against transformers' own, in both layouts, and a teacher's share of it."""

import numpy as np
import pytest
import torch
import transformers
from torch.nn import functional

from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.models.formats.finetuned import fast_classifier
from sb.trainers.models.head import CHOICE, SPANS, TOKENS, Head
from sb.trainers.models.losses import TaskLoss
from support import padded, random_inputs, stock_model

INPUTS = random_inputs([7, 7, 7, 7])  # transformers lets an answer's softmax see the padding
TAGS = np.full((4, 7), -100)
TAGS[:, [1, 4]] = np.arange(8).reshape(4, 2) % 3
FLAGS, ENDS = np.eye(4, 3, dtype=np.uint8), np.array([[0, 0], [2, 3], [4, 6], [1, 1]])
CASES = {
    Head(3, TOKENS): (Encoded(INPUTS, TAGS[TAGS >= 0], None, np.full(4, 2), np.tile([1, 4], 4)), {"labels": TAGS}),
    Head(2, SPANS): (
        Encoded(INPUTS, ENDS, None, INPUTS.lengths, INPUTS.positions, True),
        {"start_positions": ENDS[:, 0], "end_positions": ENDS[:, 1]},
    ),
    Head(1, CHOICE): (
        Encoded(INPUTS, np.array([1, 0]), np.array([2, 2]), are_rivals=True),
        {"labels": np.array([1, 0])},
    ),
    Head(3, is_multilabel=True): (Encoded(INPUTS, FLAGS), {"labels": FLAGS.astype(np.float32)}),
}


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("head", CASES, ids=lambda head: head.form)
def test_the_parts_of_a_batch_add_up_to_transformers_loss(head, static, tmp_path):
    (encoded, labels), items = CASES[head], np.arange(len(CASES[head][0]))
    theirs = stock_model("bert", getattr(transformers, f"AutoModelFor{head.form}"), num_labels=head.outputs)
    theirs.save_pretrained(tmp_path)
    inputs = {key: value.view(2, 2, 7) if head.form == CHOICE else value for key, value in padded(INPUTS).items()}
    expected = theirs(**inputs, **{key: torch.tensor(value) for key, value in labels.items()}).loss
    ours = fast_classifier(tmp_path, head).eval()
    found = sum(ours(ours.pack(encoded.batch(part, items), static)) for part in (items[:1], items[1:]))
    torch.testing.assert_close(found, expected * (3 if head.is_multilabel else 1))  # a sum over the labels


def test_a_teachers_share_has_the_gradient_of_hintons_loss():
    logits, taught = torch.randn(2, 5, 3, generator=torch.manual_seed(0))
    loss, targets = TaskLoss(Head(3)), torch.tensor([0, 1, 2, 1, 0])
    loss.teacher_weight, loss.temperature = 0.7, 3.0
    found = loss(logits.requires_grad_(), {"targets": targets, "taught": taught, "whole": torch.tensor(5.0)})
    soft = functional.kl_div((logits / 3).log_softmax(1), (taught / 3).softmax(1), reduction="batchmean")
    expected = 0.3 * functional.cross_entropy(logits, targets) + 0.7 * 9 * soft
    torch.testing.assert_close(*(torch.autograd.grad(value, logits) for value in (found, expected)))
