"""A step in half precision, with its working copies of the weights."""

import pytest
import torch

from sb.trainers.loop import Loop


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", ["finetune", "electra_deberta"])
def test_working_copies_give_autocasts_gradients_at_every_step(kind, tied, workload):
    made = workload(kind, "plain", precision="bf16", dropout=0, lr=0.05, micro_batch_size=5)
    if tied:
        made.model.encoder.layers[1].up.weight = made.model.encoder.layers[0].up.weight
    loop = Loop(made)
    for step in range(4):
        made.model.zero_grad()
        for batch in made.micro_batches(step):
            with made.hardware.autocast():
                loss = made.model(batch)
            loss.backward()
        loop.stepper.backward(made.micro_batches(step))
        for name, parameter in made.model.named_parameters():
            torch.testing.assert_close(loop.optimizer.gradients[parameter], parameter.grad, msg=name)
        loop.stepper.update(step)


def test_an_update_that_fails_halfway_is_not_repeated(workload, monkeypatch):
    loop, adam, calls = Loop(workload("finetune", "plain")), torch._fused_adamw_, []

    def short_of_memory(*args, **options):
        calls.append(adam(*args, **options))
        if len(calls) == 2:
            raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "_fused_adamw_", short_of_memory)
    with pytest.raises(torch.OutOfMemoryError):
        loop.train_step()
