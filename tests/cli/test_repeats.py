"""A repeated option means all of its values, or is an error."""

import pytest
import typer

from sb.cli.main import app


def single_options(command, path=""):
    for option in command.params:
        if option.opts[0].startswith("--") and not option.multiple and not option.is_flag:
            yield path, option.opts[0]
    for name, child in getattr(command, "commands", {}).items():
        yield from single_options(child, f"{path} {name}")


def test_every_option_that_takes_one_value_refuses_two(call):
    found = list(single_options(typer.main.get_command(app)))
    assert (" queue add finetune", "--data") in found
    for path, flag in found:
        assert f"{flag} is given 2 times" in call(f"{path} {flag} 1 {flag}=2", code=2).err


@pytest.mark.parametrize(
    ("command", "titles"),
    [
        ("pretrain --model bert --model electra", ["pretraining bert", "pretraining electra"]),
        ("finetune --model bert --task rte --task cola", ["pretraining bert", "bert on rte", "bert on cola"]),
        (
            "finetune --model bert --model electra --task rte",
            ["pretraining bert", "bert on rte", "pretraining electra", "electra on rte"],
        ),
    ],
)
def test_models_and_tasks_add_up(command, titles, call, store):
    call(f"queue add {command}")
    assert [job.title for job in store.jobs()] == titles


def test_one_bad_model_queues_none(call, store):
    call("queue add finetune --model bert --model job:7 --task rte", code=2)
    assert not store.jobs()
