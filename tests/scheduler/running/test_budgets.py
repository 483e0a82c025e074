import pytest

from made_up import send, start
from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import Weights
from sb.store.results.training_notes import pretraining_notes
from sb.trainers.messages import Report


@pytest.mark.parametrize(
    ("length", "device", "progress", "steps"),
    [
        ({"budget": "6h"}, "Tesla V100", False, None),
        ({"budget": "6h"}, "Tesla V100", True, 80),
        ({"budget": "6h"}, "cpu", False, 80),
        ({"settings": ["steps=80"]}, "Tesla V100", False, 80),
    ],
)
def test_a_budget_is_timed_again_on_another_device_until_it_has_made_progress(length, device, progress, steps, store):
    add_pretrain(store, PretrainRequest(model="bert", **length))
    dispatcher = start(store)
    checkpoint = dispatcher.next_order().assignment.checkpoint
    checkpoint.parent.mkdir(parents=True), checkpoint.touch()
    send(dispatcher, Facts(steps=80))
    if progress:
        send(dispatcher, Report(1, 10, 5.0, {}))
    dispatcher = start(store, device=device)
    assert (dispatcher.next_order().assignment.facts.steps, checkpoint.exists()) == (steps, bool(steps))
    assert send(dispatcher, Facts(steps=8000)) == (steps is None)
    assert store.job(1).device == ("cpu" if steps else device)
    store.set_progress(store.trials(1)[0], None, 720)
    moved = "a budget of 6 h that was timed on cpu, but took 0.2 h after a move to Tesla V100"
    assert (moved in pretraining_notes(store, Weights("bert", 1))) == progress


def test_a_budget_that_does_not_run_on_the_other_device_loses_nothing(store):
    add_pretrain(store, PretrainRequest(model="bert", budget="6h"))
    dispatcher = start(store, device="Tesla V100")
    send(dispatcher, Facts(steps=80), dispatcher.next_order().key)
    add_pretrain(store, PretrainRequest(model="electra", priority=1))
    assert (start(store).next_order().job, store.job(1).facts.steps) == (2, 80)
