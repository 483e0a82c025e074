"""CUDA graphs. A small model's step is a thousand short kernels, and launching them takes longer than running them."""

import gc
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from sb.trainers.models.packing import Packed

# cuBLAS keeps a work space for each stream, so streams are reused. A graph frees its stream's when it ends, so two
# live sets of graphs (a pretraining's and its probe's) must not share one.
_idle_streams: list[Any] = []


@dataclass
class _Slot:
    inputs: Packed | None
    replay: Callable[[], None] | None = None


class Graphs:
    """Runs functions that return nothing and keep their results in tensors that outlive them.

    The first call in a shape runs for real, and is the warm-up. The second records without running, and then replays.
    So no call changes the training state twice, and no graph depends on another's scratch memory, which they share.
    """

    _generators = 0  # how often the random generators' state has been replaced

    def __init__(self, device: torch.device) -> None:
        self.device, self.slots = device, dict[object, _Slot]()
        self.pool, self.generators = torch.cuda.graph_pool_handle(), Graphs._generators
        self.stream = _idle_streams.pop() if _idle_streams else torch.cuda.Stream()
        weakref.finalize(self, _idle_streams.append, self.stream)

    def run(self, function: Callable[..., None], batch: Packed | None = None) -> None:
        if self.generators != Graphs._generators:  # its graphs draw from a state that no seed reaches any more
            self.pool, self.generators = torch.cuda.graph_pool_handle(), Graphs._generators
            for stale in self.slots.values():
                stale.replay = None
        key = function.__name__, batch and batch.shapes
        if (slot := self.slots.get(key)) is None:
            slot = self.slots[key] = _Slot(batch and batch.to(self.device, copy=True))
            self._warm_up(function, slot)
            return
        if batch and slot.inputs:
            for name, tensor in batch.tensors.items():
                # From pinned memory the host does not wait, and so prepares the next batch during this step.
                slot.inputs[name].copy_(tensor.pin_memory() if tensor.is_cpu else tensor, non_blocking=True)
        slot.replay = slot.replay or self._record(function, slot)
        slot.replay()

    def _record(self, function: Callable[..., None], slot: _Slot) -> Callable[[], None]:
        graph = torch.cuda.CUDAGraph()
        gc.disable()  # an old graph or kernel that is freed meanwhile would spoil the recording
        try:
            # A recording that fails restores neither the stream nor, in torch 2.11, the random generator.
            with torch.cuda.stream(self.stream), torch.cuda.graph(graph, self.pool, self.stream, "thread_local"):
                function(*filter(None, [slot.inputs]))
        except Exception:
            for generator in torch.cuda.default_generators:
                generator.graphsafe_set_state(generator.clone_state())
            Graphs._generators += 1
            raise
        finally:
            gc.enable()
        return graph.replay

    def _warm_up(self, function: Callable[..., None], slot: _Slot) -> None:
        """On the stream that will record, so that its libraries have their work spaces."""
        self.stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self.stream):
                function(*filter(None, [slot.inputs]))
        finally:
            torch.cuda.current_stream().wait_stream(self.stream)
