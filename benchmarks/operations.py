"""Counts the operations that a pretraining step would send to a GPU, and the bytes that they would read and write.

python benchmarks/operations.py

It runs on tensors without data, so any machine can take it. The count is of the step before any compiling.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import cells
import torch
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from sb.search_spaces.presets import PRESETS
from sb.trainers.device import Hardware
from sb.trainers.models.objectives import build_objective
from sb.trainers.step.optimizer import Optimizer
from sb.trainers.step.stepper import Stepper

_NO_KERNEL = ("empty", "_unsafe_view", "detach", "lift_fresh")
_NOT_READ = ("copy_", "bernoulli_", "new_zeros", "new_ones", "zeros_like", "gather", "scatter_")


class Count(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls, self.bytes = Counter(), Counter()

    def __torch_dispatch__(self, function, _, args=(), kwargs=None):
        result, name = function(*args, **(kwargs or {})), function.overloadpacket.__name__
        if function.namespace == "aten" and not function.is_view and not any(word in name for word in _NO_KERNEL):
            # All but a tensor that is only overwritten, gives its shape, or has a few items picked out.
            read = args[1:] if name in _NOT_READ else args
            tensors = tree_leaves((read, kwargs, () if name == "scatter_" else result))
            self.calls[name] += 1
            self.bytes[name] += sum(_bytes(item) for item in tensors if isinstance(item, torch.Tensor))
        return result


def _bytes(tensor: torch.Tensor) -> int:
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())  # a broadcast one is read once


def fused_attention(q, k, v, bias, rate, scale):
    """The kernel that a GPU would choose."""
    bias = bias.expand(*q.shape[:3], -1)
    return torch.ops.aten._scaled_dot_product_efficient_attention(q, k, v, bias, True, rate, scale=scale)[0]


def norm_in_fp32(x, *rest):
    """As a GPU's autocast has it."""
    return torch.layer_norm(x.float(), *rest[:4])


def count(preset: str, optimizer: str, scratch: Path) -> Count:
    workload = cells.Cell("pretrain", preset, cells.Text(None, scratch), 128).workload()
    settings, hardware = replace(workload.settings, optimizer=optimizer), Hardware(torch.device("cpu"), "bf16")
    batches = list(workload.micro_batches(0))
    with (
        FakeTensorMode(allow_non_fake_inputs=True),
        patch.object(FakeTensor, "is_cpu", False),
        patch("sb.trainers.models.parts.dropout._is_cpu", return_value=False),
        patch("torch.nn.functional.scaled_dot_product_attention", fused_attention),
        patch("torch.nn.functional.layer_norm", norm_in_fp32),
    ):
        model = build_objective(workload.model.encoder.shape, settings)
        stepper = Stepper(Optimizer(model, settings, settings.steps, hardware, {}), "static")
        stepper.graphs = SimpleNamespace(run=lambda function, *batch: function(*batch))
        with Count() as found:
            stepper.step(batches, 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=list(PRESETS), choices=list(PRESETS))
    parser.add_argument("--optimizer", default="adamw", choices=("adamw", "muon"))
    parser.add_argument("--details", action="store_true", help="list the operations that move the most")
    args = parser.parse_args()
    print("| Preset | Operations | GB moved |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for preset in args.presets:
            found = count(preset, args.optimizer, Path(scratch))
            print(f"| `{preset}` | {found.calls.total():,} | {found.bytes.total() / 1e9:.1f} |")
            for name, moved in found.bytes.most_common(25 * args.details):
                print(f"| {name} | {found.calls[name]:,} | {moved / 1e9:.1f} |")


if __name__ == "__main__":
    main()
