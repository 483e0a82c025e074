"""Plug-ins, when a job is queued."""

from pathlib import Path

import pytest

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import SEARCHES
from sb.search_spaces.tasks import TASKS
from support import COUNTING, PLAIN
from trial_runs import reports


def test_a_presets_name_has_one_meaning(pretraining, write_plugin):
    pretraining("bert", "steps=1", name="Taken")
    with pytest.raises(InputError, match="Job 1 is already named"):
        pretraining("taken", plugins=write_plugin("preset('taken', 'bert')"))
    pretraining("mine", name="first", plugins=write_plugin("preset('mine', 'bert')"))
    with pytest.raises(InputError, match="add its --plugin file"):
        pretraining("mine", "steps=1")
    with pytest.raises(InputError, match="name of another preset"):
        pretraining("bert", name="mine")


def test_a_finetuning_takes_its_pretrainings_copy_and_search(pretraining, write_plugin, store, language, tmp_path):
    files = write_plugin(PLAIN + COUNTING + 'preset("mine", base="ELECTRA", objective="counting", attention="plain")')
    parent = pretraining("Mine", "steps=2", plugins=files)
    options = {"data": str(language / "glue"), "settings": ["seq_len=32", "epochs=1"]}
    [job] = add_finetune(store, FinetuneRequest(model="mine", plugins=files, **options), [TASKS["rte"]])
    assert (parent.name, job.spec.plugins, job.spec.space["lr"]) == (
        "mine",
        parent.plugins,
        SEARCHES["rtd"].space["lr"],
    )
    reports(parent, tmp_path / "first")
    assert reports(job.spec, tmp_path / "second", start=tmp_path / "first/weights")[-1].score > 0
    assert pretraining("mine", "steps=2", plugins=files).name == "mine"
    assert pretraining("mine", "steps=2", plugins=write_plugin(Path(files[0]).read_text() + "\n1")).name == "mine-2"
    with pytest.raises(InputError, match=r"not pretrained with idea\.py as it is now"):
        add_finetune(store, FinetuneRequest(model="job:1", plugins=files, **options), [TASKS["rte"]])
    assert add_finetune(store, FinetuneRequest(model="electra", **options), [TASKS["rte"]])[0].spec.plugins == ()


@pytest.mark.parametrize(
    ("body", "assignments", "message"),
    [
        ("def broken(:", [], "failed at line 3: SyntaxError"),
        ("\nimport nowhere", [], "line 4: ModuleNotFoundError"),
        ("exit(3)", [], "SystemExit"),
        ("", [], "registers no attention, objective or preset"),
        (PLAIN, [], "uses nothing of idea.py. Choose --set attention=plain"),
        (PLAIN, ["attention=plane"], "Did you mean 'plain'"),
        (PLAIN + PLAIN, [], "'plain' is taken"),
        (PLAIN.replace('("plain")', ""), [], "give a name"),
        (PLAIN.replace("attention(", "objective(", 1), [], "subclass of MaskedTokens"),
        ("preset('bert', 'bert')", [], "one of the paper's"),
        ("preset('mine', 'bert', layer=2)", [], "line 3: Unknown setting 'layer'. Did you mean 'layers'"),
    ],
)
def test_a_bad_plugin_is_refused_with_its_cause(body, assignments, message, write_plugin, store):
    with pytest.raises(InputError, match=message):
        add_pretrain(store, PretrainRequest(model="bert", plugins=write_plugin(body), settings=assignments))
    assert not store.jobs()
