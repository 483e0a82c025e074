"""A setting that would have no effect is refused, whether it is set or searched."""

import pytest

from sb.scheduler.api import Bench, InputError


@pytest.mark.parametrize(
    ("idle", "effective", "settings"),
    [
        ({"model": "bert"}, {"model": "electra"}, {"generator_size": 0.5}),
        ({"model": "roberta"}, {"model": "electra"}, {"discriminator_weight": 5}),
        ({"model": "electra"}, {"model": "electra", "trials": 2}, {"probe_steps": 5}),
        ({"model": "roberta"}, {"model": "bert"}, {"short_input_rate": 0.5}),
        ({"model": "deberta"}, {"model": "bert"}, {"single_segment_rate": 0.5}),
        ({"model": "bert", "task": "rte"}, {"model": "bert", "task": "rte,mrpc"}, {"both_orders": True}),
        ({"model": "bert", "task": "mnli"}, {"model": "bert", "task": "rte,mnli"}, {"from_mnli": True}),
        ({"model": "bert", "task": "rte"}, {"model": "bert"}, {"micro_batch_size": 32}),
    ],
)
def test_a_setting_is_taken_only_where_it_has_an_effect(idle, effective, settings, store):
    def queue(options):
        return (Bench().finetune if "task" in options else Bench().pretrain)(settings=settings, **options)

    with pytest.raises(InputError, match=f"{next(iter(settings))} needs"):
        queue(idle)
    assert not store.jobs()
    assert settings.items() <= queue(effective)[-1].spec.settings.items()


def test_a_searched_setting_must_have_an_effect_too(tmp_path):
    (space := tmp_path / "space.toml").write_text("warmup_fraction = [0.1, 0.2]")
    with pytest.raises(InputError, match="warmup_fraction needs warmup_steps unset"):
        Bench().finetune("bert", "rte", space=space, settings={"warmup_steps": 5})


def test_a_switch_that_is_off_asks_for_nothing():
    assert Bench().finetune("bert", "rte", settings={"both_orders": False})


def test_the_fast_recipe_keeps_a_searched_mask_rate_constant(tmp_path):
    (space := tmp_path / "space.toml").write_text("mask_rate = [0.3, 0.5]")
    [job] = Bench().pretrain("bert", recipe="fast", space=space, trials=2, steps=10)
    trial = job.spec.trial({"mask_rate": 0.5})
    assert trial.mask_rate_at(0) == trial.mask_rate_at(10) == 0.5


def test_a_share_of_warm_up_that_the_cap_swallows_is_refused():
    assert Bench().pretrain("bert", settings={"warmup_fraction": 0.001})
    assert Bench().pretrain("bert", budget="1h", settings={"warmup_fraction": 0.05})
    with pytest.raises(InputError, match="Set warmup_steps"):
        Bench().pretrain("bert", settings={"warmup_fraction": 0.05})
