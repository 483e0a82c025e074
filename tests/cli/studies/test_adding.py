"""A study's file becomes jobs once, and a mistake in it becomes none."""

import json

import pytest

from sb.scheduler.api import Bench
from support import EXAMPLES, stock_model


def titles(jobs):
    return [(job.model, job.task) for job in jobs]


def test_adding_again_adds_only_what_is_new(study, call, store):
    assert "Nothing was queued" in call(f"queue add study {study()} --dry-run").err
    assert not store.jobs()
    call(f"queue add study {study()}")
    first = store.jobs()
    assert titles(first) == [
        (f"places/{name}", task) for name in ("absolute", "rotary") for task in (None, "rte", "stsb")
    ]
    assert [job.spec.settings["rotary"] for job in first if not job.task] == [False, True]
    assert first[3].spec.settings["hidden"] == 32  # its own `set` is laid over the shared one
    assert "has all 6 jobs of places already" in call(f"queue add study {study()}").err
    assert store.jobs() == first
    call(f"queue add study {study(finetune={'task': 'rte,stsb,sst2', 'trials': 2})}")
    assert titles(store.jobs()[6:]) == [("places/absolute", "sst2"), ("places/rotary", "sst2")]
    assert {job.trials for job in store.jobs() if job.task} == {2}


def test_an_edited_variant_takes_the_name_and_an_undone_edit_takes_it_back(study, call, store):
    bench = Bench()
    bench.study(study())
    edited = {"absolute": {}, "rotary": {"set": {"rotary": True}, "budget": "1s"}}
    assert "`sb queue cancel 4 5 6`" in call(f"queue add study {study(variants=edited)}").err
    assert [job.id for job in bench.jobs("places")] == [1, 2, 3, 7, 8, 9]
    assert [store.job(n).model for n in (4, 5, 7)] == ["places/rotary-old4", "places/rotary-old4", "places/rotary"]
    assert [job.id for job in bench.study(study())] == [1, 2, 3, 4, 5, 6]
    assert [store.job(n).model for n in (5, 8)] == ["places/rotary", "places/rotary-old7"]


def test_lists_make_grids_and_seeds_repeat_a_pretraining(study, tokenizer, tmp_path):
    stock_model("bert").save_pretrained(tmp_path / "theirs")
    tokenizer.stock.save_pretrained(tmp_path / "theirs")
    variants = {"ours": {"seeds": 2, "set": {"lr": [1e-3, 2e-3]}}, "theirs": {"model": "theirs"}}
    jobs = Bench().study(study(variants=variants, finetune={"task": "rte", "set": {"epochs": [1, 2]}}))
    names = [f"places/ours,lr={lr}{seed}" for lr in (0.001, 0.002) for seed in ("", "-seed1")]
    assert [(job.model, job.spec.seed) for job in jobs if not job.task] == list(zip(names, (0, 1, 0, 1), strict=True))
    searches = [(job.model, job.spec.settings["epochs"]) for job in jobs if job.task]
    assert sorted(searches) == sorted((name, n) for name in (*names, str(tmp_path / "theirs")) for n in (1, 2))
    assert [row.options["epochs"] for row in Bench().best(study="places")] == [1, 2] * 3


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"variant": {}}, "Unknown key 'variant'. Did you mean 'variants'"),
        ({"pretrain": {"model": ["a/final", "b/final"]}, "variants": {}}, "two of the models end in the same name"),
        ({"name": "a/b"}, "name: a name is printable"),
        ({"pretrain": {"budgett": "1h"}}, "pretrain.budgett: Unknown option 'budgett'. Did you mean 'budget'"),
        ({"pretrain": {"lr": 1}}, "pretrain.lr: It is a setting: write set = {lr = ...}"),
        ({"finetune": {"trials": "many"}}, "finetune.trials: --trials takes a whole number"),
        ({"finetune": {"task": "rtee"}}, "finetune: Unknown task 'rtee'"),
        ({"variants": {"a": {}, "b": {"set": {"rotery": True}}}}, "variants.b.set.rotery: Unknown setting"),
        ({"variants": {"a": {}, "b": {"set": {"heads": 5}}}}, "variants.b: hidden=32 does not divide"),
        ({"variants": {"a": {}, "b": {"corpus": "none.txt"}}}, "variants.b: --corpus: none.txt does not exist"),
        ({"variants": {"a": {}, "b": 3}}, "variants.b: it must be a table"),
        ({"variants": {"a": {"set": {"lr": []}}}}, "variants.a.set.lr: its list is empty"),
        (
            {"variants": {"a": {}, "b": {"finetune": {"set": {"teacher_weight": 1}}}}},
            "variants.b: teacher_weight needs",
        ),
        ({"variants": {"a": {"set": {"ffn": [*range(8, 40)], "layers": [*range(1, 9)]}}}}, "limit of 200 variants"),
    ],
)
def test_a_mistake_is_reported_with_its_key_and_queues_nothing(tables, message, study, call, store):
    assert message in " ".join(call(f"queue add study {study(**tables)}", 2).err.split())
    assert not store.jobs()


def test_the_papers_table_is_five_pretrainings_and_forty_searches(call):
    jobs = json.loads(call(f"queue add study {EXAMPLES / 'table1.toml'} --dry-run").out)
    assert [job["spec"]["settings"]["steps"] for job in jobs if job["kind"] == "pretrain"] == [
        10**6,
        *[1_450_000] * 3,
        10**6,
    ]
    assert [job["trials"] for job in jobs if job["kind"] == "finetune"] == [10] * 40


def test_a_value_that_becomes_a_grid_keeps_its_jobs_and_a_cancelled_study_goes_on(study, call, store):
    bench = Bench()
    bench.study(study(variants={"a": {"set": {"lr": 1e-3}}}))
    call("queue cancel 1 2 3")
    jobs = bench.study(study(variants={"a": {"set": {"lr": [1e-3, 2e-3]}}}))
    assert [(job.id, job.model, job.state) for job in store.jobs()[::3]] == [
        (1, "places/a,lr=0.001", "queued"),
        (4, "places/a,lr=0.002", "queued"),
    ]
    assert len(jobs) == len(store.jobs("queued")) == 6


def test_a_preset_that_stands_alone_is_never_another_variants_pretraining(call, store, tmp_path):
    text = (
        "[variants.short]\nmodel = 'electra'\nsteps = 9\n[variants.paper]\nmodel = 'electra'\n[finetune]\ntask = 'rte'"
    )
    (tmp_path / "s.toml").write_text(text)
    for _ in range(2):
        assert "cancel" not in call(f"queue add study {tmp_path / 's.toml'}").err
    assert [(job.model, job.spec.settings.get("steps")) for job in store.jobs()] == [
        ("s/short", 9),
        ("s/short", None),
        ("s/paper", 1_000_000),
        ("s/paper", None),
    ]


def test_variants_that_differ_in_finetuning_share_a_pretraining_which_a_new_name_keeps(study, call, store):
    variants = {"plain": {}, "long": {"finetune": {"set": {"epochs": 2}}}}
    assert [job.task for job in Bench().study(study(variants=variants))] == [None, "rte", "stsb", "rte", "stsb"]
    call("queue rename 1 other")
    Bench().study(study(variants={"base": {}, "long": variants["long"]}))
    assert [job.model for job in store.jobs()] == ["places/base"] * 5


def test_two_tables_cannot_list_different_values_of_one_setting(call, tmp_path):
    tables = (
        f"[[finetune]]\nmodel = 'bert'\ntask = '{task}'\nset.epochs = [1, {n}]\n"
        for n, task in ((2, "rte"), (3, "qnli"))
    )
    (tmp_path / "s.toml").write_text("".join(tables))
    assert "different values of epochs" in call(f"queue add study {tmp_path / 's.toml'}", 2).err
