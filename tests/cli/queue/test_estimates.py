"""Every job that is queued comes with its estimate."""

import json

import pytest

from sb.scheduler.adding import estimates
from sb.scheduler.machine.capacity import Capacity
from sb.search_spaces.cost import Size
from sb.search_spaces.facts import Facts

PRETRAIN = "queue add pretrain --model bert"


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(estimates, "measure", lambda *_: Capacity(slots=2, cores=2))


def seconds(call, command):
    return json.loads(call(f"{command} --dry-run").out)[-1]["estimate"]["seconds"]


def test_a_very_long_job_is_called_so(call):
    assert "very long" in call(PRETRAIN).err
    output = call(f"{PRETRAIN} --budget 6h")
    assert ("Roughly 6h 00m" in output.err, "very long" in output.err, "Roughly" in output.out) == (True, False, False)


@pytest.mark.parametrize(("device", "is_used"), [("cpu", True), ("Some GPU", False)])
def test_a_finished_trial_on_this_device_sets_the_speed(device, is_used, call, store):
    call(f"{PRETRAIN} --steps 1000")
    guess, job = seconds(call, f"{PRETRAIN} --steps 1000 --seed 1"), store.job(1)
    store.record_start(1, 2, device)
    store.record_facts(1, Facts(size=Size.of_settings(job.spec.trial({}), 30_522), steps=1000))
    store.set_progress(trial := store.add_trial(1, 0, {}, 0), None, 77)
    store.end_trial(trial, "done", 2.0)
    assert seconds(call, f"{PRETRAIN} --steps 1000 --seed 1") == pytest.approx(77 if is_used else guess)


def test_trials_that_run_at_once_share_the_time(call):
    search = "queue add finetune --model bert --task rte --set epochs=3 --no-prune --trials"
    assert seconds(call, f"{search} 8") == pytest.approx(4 * seconds(call, f"{search} 2"))
    assert seconds(call, f"{search} 2") < 2 * seconds(call, f"{search} 1")
