"""A model's name never silently comes to mean other weights."""

import pytest

PRETRAIN, FINETUNE = "queue add pretrain --model bert", "queue add finetune --model bert --task rte"
FIRST, CANCEL = f"{PRETRAIN} --steps 100", "queue cancel 1"


@pytest.mark.parametrize(
    "history",
    [
        [FIRST, CANCEL],
        [FIRST, f"{PRETRAIN} --name random --steps 0", CANCEL],
        [FIRST, CANCEL, f"{PRETRAIN} --name random --steps 0"],
        [FIRST, f"{PRETRAIN} --steps 0", CANCEL],
    ],
)
def test_a_preset_whose_job_was_cancelled_says_so(history, call, store):
    for command in history:
        call(command)
    assert "was cancelled" in call(FINETUNE, code=2).err
    assert not any(job.task for job in store.jobs())


@pytest.mark.parametrize(
    ("history", "meant"),
    [
        ([FIRST, CANCEL, f"{PRETRAIN} --steps 50"], 2),
        ([FIRST, f"{PRETRAIN} --steps 50", "queue cancel 2"], 1),
        ([FIRST, CANCEL, "queue retry 1"], 1),
    ],
)
def test_a_preset_means_its_one_job_or_the_one_queued_in_its_place(history, meant, call, store):
    for command in (*history, FINETUNE):
        call(command)
    assert store.jobs()[-1].needs == meant
