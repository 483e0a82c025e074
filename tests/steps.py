"""Takes training steps, with a stand-in for CUDA graphs if need be."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sb.trainers.device import Hardware
from sb.trainers.loop import Loop

SWITCHES = dict.fromkeys(("rotary", "pre_norm", "gated_ffn", "disentangled_embeddings"), True) | {"optimizer": "muon"}


def trained(workload, steps=10, notices=0):
    loop = Loop(workload)
    losses = torch.stack([loop.train_step() for _ in range(steps)])
    assert len(workload.notices) == notices, workload.notices
    return losses, dict(workload.model.named_parameters())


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
