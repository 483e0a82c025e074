"""Checkpoints that cannot be used."""

import json

import pytest
from safetensors.torch import save_file

from sb.search_spaces.errors import InputError
from sb.trainers import checkpoint
from sb.trainers.messages import Attempt
from trial_runs import notices_and_reports, reports


def flip(at):
    return lambda data: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda _: b"", flip(-5000), flip(40), flip(700)])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage, both, finetuning, tmp_path):
    spec, path = finetuning("bert", "rte", "epochs=1"), tmp_path / "checkpoint"
    expected = reports(spec, tmp_path, checkpoint_seconds=0)
    for file in (path, checkpoint.previous(path))[: 1 + both]:
        file.write_bytes(damage(file.read_bytes()))
    notices, messages = notices_and_reports(spec, tmp_path, reported=7)
    assert sum("is damaged" in text for text in notices) == 1 + both
    assert [item.step for item in messages if isinstance(item, Attempt)] == [0 if both else 2]
    assert messages[-1] == expected[-1]


def test_a_newer_checkpoint_is_refused_and_kept(finetuning, tmp_path):
    save_file({}, tmp_path / "checkpoint", {"sb": json.dumps({"format": 99})})
    with pytest.raises(InputError, match="Upgrade sb"):
        reports(finetuning("bert", "rte", "epochs=1"), tmp_path)
    assert (tmp_path / "checkpoint").exists()
