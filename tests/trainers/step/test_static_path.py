"""The GPU's path, as far as a CPU can show it: static shapes, compiled regions, and graphs that are replayed."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.corpus.windows import Corpus, Windows
from sb.trainers.data.tasks.task_data import Examples, TaskData
from sb.trainers.device import Hardware
from sb.trainers.finetune import Finetune
from sb.trainers.loop import Loop
from sb.trainers.messages import finish
from sb.trainers.models import dropout, regions
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from sb.trainers.pretrain import Pretrain
from sb.trainers.step.stepper import choose_execution
from support import TINY, VOCAB, random_inputs

SWITCHES = dict.fromkeys(("rotary", "pre_norm", "gated_ffn", "disentangled_embeddings"), True) | {"optimizer": "muon"}


@pytest.fixture(scope="module")
def workload(language, tokenizer, tmp_path_factory):
    shards = ShardCache(tmp_path_factory.mktemp("cache"), tokenizer)
    paths = [shards.path(shard) for shard in finish(shards.prepare(corpus_sources(str(language / "corpus.txt")), 1))]
    rng = np.random.default_rng(0)
    train = Examples(random_inputs(rng.integers(2, 90, 61)), rng.integers(0, 2, 61).astype(float))

    def make(kind, execution, **changes):
        shared = {"execution": execution, "precision": "fp32", "warmup_steps": 1, "lr": 1e-3} | changes
        settings = Pretraining.of(PRESETS.get(kind, PRESETS["electra_deberta"]).settings, Pretraining.parse(TINY))
        settings = Pretraining.of(vars(settings), {"steps": 10}, shared if kind in PRESETS else {})
        torch.manual_seed(0)
        model = build_objective(Shape.of(settings, VOCAB, 0, True), settings)
        if kind in PRESETS:
            windows = Windows(paths, tokenizer, settings.input_form == "pair")
            return Pretrain(model, Corpus.of(windows, None), settings, 0)
        weights = FastWeights(model.encoder.shape, model.encoder.state_dict())
        finetuning = Finetuning.of({"batch_size": 8, "layer_decay": 0.8}, shared)
        return Finetune(weights, TaskData(TASKS["rte"], {"train": train}, Facts()), finetuning, 0)

    return make


def trained(workload, steps=10, notices=0):
    loop = Loop(workload)
    losses = torch.stack([loop.train_step() for _ in range(steps)])
    assert len(workload.notices) == notices, workload.notices
    return losses, dict(workload.model.named_parameters())


@given(st.lists(st.integers(1, 140), min_size=1, max_size=20), st.booleans())
def test_packing_gives_each_token_one_slot_and_ties_the_spare_ones_together(lengths, static):
    inputs = random_inputs(lengths)
    batch, count = pack(inputs, static), sum(lengths)
    assert batch["slot_tokens"][batch["token_slots"][:count]].tolist() == list(range(count))
    assert batch["real_slots"].sum() == batch["real_tokens"].sum() == count
    assert not batch["real_slots"][batch["token_slots"][count:]].any()
    assert not batch["real_tokens"][batch["slot_tokens"][~batch["real_slots"]]].any()
    assert sum(rows * length for rows, length in batch.groups) == len(batch["slot_tokens"])


def test_a_batch_size_has_at_most_sixteen_static_shapes():
    rng = np.random.default_rng(0)
    assert len({pack(random_inputs(rng.integers(top // 2, top, 32) + 1), True).shapes for top in range(1, 129)}) <= 16


@pytest.mark.parametrize("kind", ["finetune", *PRESETS])
def test_static_shapes_train_as_plain_ones_do(kind, workload):
    found, expected = (trained(workload(kind, execution, dropout=0)) for execution in ("static", "plain"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.fixture
def counter(monkeypatch):
    """Traces forward and backward as the real compiler does, and generates no code. A graph break is an error."""
    torch.compiler.reset()
    monkeypatch.setattr(regions, "BACKEND", counter := CompileCounterWithBackend("aot_eager"))
    return counter


def test_one_compilation_serves_every_rate_and_batch_size(workload, counter):
    torch.testing.assert_close(trained(workload("finetune", "compiled")), trained(workload("finetune", "static")))
    assert counter.frame_count == 2
    trained(workload("finetune", "compiled", lr=3e-5, layer_decay=0.5, batch_size=16, dropout=0.3, epochs=10))
    assert counter.frame_count == 2


@pytest.mark.parametrize("changes", [{}, SWITCHES])
def test_compiled_pretraining_equals_the_static_one(changes, workload, counter):
    found, expected = (trained(workload("electra", execution, **changes)) for execution in ("compiled", "static"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert counter.frame_count == 5  # the vocabulary, and two regions at each of two widths


def test_training_goes_on_when_the_compiler_fails(workload, monkeypatch):
    def broken(*_):
        raise OSError("no compiler is installed")

    monkeypatch.setattr(regions, "BACKEND", broken)
    found = trained(failing := workload("finetune", "compiled"), notices=1)
    assert "without compiled steps" in failing.notices[0]
    torch.testing.assert_close(found, trained(workload("finetune", "static")), atol=0, rtol=0)


def test_only_long_trials_on_a_gpu_compile(workload):
    model, gpu = workload("finetune", "auto").model, Hardware(torch.device("cuda"), "bf16")
    assert [choose_execution("auto", model, steps, gpu) for steps in (300, 10**6)] == ["static", "compiled"]
    assert choose_execution("auto", model, 10**6, Hardware(torch.device("cpu"), "bf16")) == "plain"
    assert choose_execution("compiled", torch.nn.Linear(1, 1), 10**6, gpu) == "plain"


class Recording(TorchDispatchMode):
    """A CUDA graph's rules on the CPU: recording changes nothing, a replay runs the same kernels on the same memory
    with no Python between them, and the host may neither read a value nor send one."""

    FORBIDDEN = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "is_nonzero", "equal")
    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.before = [], []

    def __torch_dispatch__(self, function, _, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert function.overloadpacket.__name__ not in self.FORBIDDEN, function
        if function._schema.is_mutable:
            self.before += [(t, t.clone()) for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        result = function(*args, **kwargs)
        if not function.is_view and function.namespace != "profiler":
            # Aliases, since autograd copies a gradient that something else still holds.
            outputs = [t if t is None else t.detach() for t in tree_leaves(result)]
            self.calls.append((function, args, kwargs, outputs))
        return result

    @contextmanager
    def record(self, *_, **__):
        try:
            with torch.random.fork_rng(), self:
                yield
        finally:
            for tensor, value in reversed(self.before):
                if 0 not in tensor.stride():
                    tensor.data.copy_(value)

    @torch.no_grad()
    def replay(self):
        Recording.replays += 1
        for function, args, kwargs, outputs in self.calls:
            for old, new in zip(outputs, tree_leaves(function(*args, **kwargs)), strict=True):
                if old is not None:
                    old.copy_(new)


def use_graphs(monkeypatch):
    def stream():
        return SimpleNamespace(wait_stream=lambda _: None)

    stand_ins = {"CUDAGraph": Recording, "graph": Recording.record, "stream": nullcontext, "graph_pool_handle": object}
    for name, stand_in in (stand_ins | {"Stream": stream, "current_stream": stream}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    monkeypatch.setattr(Hardware, "has_graphs", True)
    monkeypatch.setattr(Recording, "replays", 0)


def test_live_loops_never_share_a_stream_and_an_ended_one_hands_its_own_on(workload, monkeypatch):
    use_graphs(monkeypatch)
    outer, probe = (Loop(workload("finetune", "static")) for _ in range(2))
    stream = probe.stepper.graphs.stream
    assert stream is not outer.stepper.graphs.stream
    del probe
    assert Loop(workload("finetune", "static")).stepper.graphs.stream is stream


def test_training_goes_on_when_recording_fails(workload, monkeypatch):
    use_graphs(monkeypatch)
    monkeypatch.setattr(Recording, "FORBIDDEN", ("_fused_adamw_",))
    found = trained(failing := workload("finetune", "static", dropout=0), notices=1)
    assert "without static steps" in failing.notices[0]
    torch.testing.assert_close(found, trained(workload("finetune", "plain", dropout=0)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("finetune", {"precision": "fp16"}),
        ("finetune", {"micro_batch_size": 3}),
        ("electra_deberta", {"precision": "bf16"}),
        ("deberta", {"micro_batch_size": 4}),
        ("roberta", {}),
        ("electra", SWITCHES | {"precision": "fp16"}),
    ],
)
def test_replayed_graphs_equal_plain_calls_bit_for_bit(kind, changes, workload, monkeypatch):
    monkeypatch.setattr(dropout, "_is_cpu", lambda _: False)
    expected = trained(workload(kind, "static", **changes))
    use_graphs(monkeypatch)
    torch.testing.assert_close(trained(workload(kind, "static", **changes)), expected, atol=0, rtol=0)
    assert Recording.replays >= 13  # nine updates, and the shapes that recur
