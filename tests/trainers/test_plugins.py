"""Plug-ins, from the file to a trial. tests/cli/test_guide.py takes the examples through a real run."""

import math
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import PRESETS, SEARCHES
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import Plugin
from sb.search_spaces.tasks import TASKS
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.convert import convert
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from sb.trainers.plugin import load
from support import ROOT, TINY, VOCAB, random_inputs
from trial_runs import broken_run, reports

EXAMPLES = ROOT / "docs" / "examples"
HEAD = "import torch\nfrom sb.trainers.plugin import *\n"
PLAIN = """
@attention("plain")
class Plain(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.one = torch.ones(())

    def forward(self, q, k, v, bias):
        context = self.one * torch.nn.functional.scaled_dot_product_attention(q, k, v, bias.clone())
        bias[..., 0] -= 5  # which must not reach the next layer
        return context
"""
HALVED = """
@objective("halved")
class Halved(MaskedTokens):
    def __init__(self, shape, settings):
        super().__init__(shape, settings)
        self.head = torch.nn.Linear(4, 4)
        torch.nn.init.zeros_(self.head.weight)

    def token_loss(self, x, batch):
        return super().token_loss(x, batch) / 2
"""
COUNTING = """
@objective("counting")
class Counting(ReplacedTokens):
    def __init__(self, shape, settings):
        super().__init__(shape, settings)
        self.register_buffer("seen", torch.zeros(()))
        self.register_buffer("awkward", torch.rand(2, 3).bfloat16().T)

    def loss(self, batch):
        return super().loss(batch) * self.seen.add_(1).sqrt()
"""


@pytest.fixture
def write(tmp_path):
    def file(body):
        (tmp_path / "idea.py").write_text(HEAD + body)
        return [str(tmp_path / "idea.py")]

    return file


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("preset", ["bert", "deberta"])
def test_an_attention_gets_what_torchs_own_takes(preset, static):
    settings = Pretraining.of(PRESETS[preset].settings, Pretraining.parse(TINY))
    attention = load([Plugin("idea.py", HEAD + PLAIN)]).attentions["plain"]
    usual, plugged = (Encoder(Shape.of(settings, VOCAB, 0, True, item)).eval() for item in (None, attention))
    plugged.load_state_dict(usual.state_dict())
    batch = pack(random_inputs([3, 30, 7, 100, 120, 5, 6, 110], types=usual.shape.types), static)
    torch.testing.assert_close(plugged(batch)[:381], usual(batch)[:381], atol=1e-4, rtol=1e-4)


def test_plugins_resume_exactly_with_their_buffers_and_ignore_later_edits(pretraining, write, tokenizer, tmp_path):
    files = [*write(COUNTING), str(EXAMPLES / "alibi.py")]
    spec = pretraining("electra", "steps=20", "objective=counting", "attention=alibi", plugins=files)
    expected = reports(spec, tmp_path / "whole")
    write("raise SystemExit")
    assert broken_run(spec, tmp_path / "broken", kill=False)[0] == expected
    state = load_weights(tmp_path / "whole/weights", tokenizer, load(spec.plugins).attentions).state
    assert 0 < (state["layers.0.attention.plugin.log_slopes"] - torch.tensor([0, -1])).abs().min() < 0.1
    with pytest.raises(InputError, match="needs the plug-in attention 'alibi'"):
        load_weights(tmp_path / "whole/weights", tokenizer)
    with pytest.raises(InputError, match="'alibi', is a plug-in's code"):
        convert(tmp_path / "whole/weights", tmp_path / "out")


def test_an_attention_that_returns_another_layout_is_refused(pretraining, write):
    with pytest.raises(InputError, match="in the shape of v"):
        pretraining("bert", "attention=plain", "steps=1", plugins=write(PLAIN.replace("n context", "n context.mT")))


def test_an_objective_keeps_its_first_weights_and_cannot_change_the_held_out_loss(
    pretraining, write, tokenizer, tmp_path
):
    spec = pretraining("bert", "steps=0", "objective=halved", plugins=write(HALVED))
    metrics = reports(spec, tmp_path)[-1].metrics
    assert metrics["mlm_loss"] == pytest.approx(math.log(len(tokenizer)), abs=0.2)
    assert not load_file(tmp_path / "weights/pretraining.safetensors")["head.weight"].any()


def test_a_presets_name_has_one_meaning(pretraining, write):
    pretraining("bert", "steps=1", name="Taken")
    with pytest.raises(InputError, match="Job 1 is already named"):
        pretraining("taken", plugins=write("preset('taken', 'bert')"))
    pretraining("mine", name="first", plugins=write("preset('mine', 'bert')"))
    with pytest.raises(InputError, match="add its --plugin file"):
        pretraining("mine", "steps=1")
    with pytest.raises(InputError, match="name of another preset"):
        pretraining("bert", name="mine")


def test_a_finetuning_takes_its_pretrainings_copy_and_search(pretraining, write, store, language, tmp_path):
    files = write(PLAIN + COUNTING + 'preset("mine", base="ELECTRA", objective="counting", attention="plain")')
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
    assert pretraining("mine", "steps=2", plugins=write(Path(files[0]).read_text() + "\n1")).name == "mine-2"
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
def test_a_bad_plugin_is_refused_with_its_cause(body, assignments, message, write, store):
    with pytest.raises(InputError, match=message):
        add_pretrain(store, PretrainRequest(model="bert", plugins=write(body), settings=assignments))
    assert not store.jobs()
