"""The device and the precision to train with."""

import ctypes
import os
import platform
import re
import shutil
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import torch

from sb.search_spaces.errors import InputError

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @classmethod
    def find(cls, precision: str = "auto") -> "Hardware":
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if device.type == "cpu":
            prepare_cpu()
        return cls(device, native_precision(device) if precision == "auto" else precision)

    def check(self) -> None:
        """Refuse a GPU that is older than every kernel of this torch build."""
        if self.device.type != "cuda":
            return
        major, minor = torch.cuda.get_device_capability(self.device)
        built = [int(number) for name in torch.cuda.get_arch_list() for number in re.findall(r"^sm_(\d+)", name)]
        if built and 10 * major + minor < min(built):
            raise InputError(
                f"torch {torch.__version__} has no kernels for this GPU (compute capability {major}.{minor}). "
                "Install a build that has; for a V100, PyTorch's CUDA 12.6 build."
            )

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        # Its cache of converted weights would outlive a CUDA graph's recording.
        return torch.autocast(self.device.type, self.dtype, self.precision != "fp32", cache_enabled=False)

    @property
    def has_graphs(self) -> bool:
        return self.device.type == "cuda"

    @property
    def compiling_obstacle(self) -> str | None:
        """Why `torch.compile` cannot serve this GPU. Finding that out by trying would take minutes."""
        if torch.cuda.get_device_capability(self.device) < (8, 0):
            return "Triton needs compute capability 8.0"
        if not find_spec("triton"):
            return "Triton is not installed"
        if not any(map(shutil.which, [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"])):
            return "Triton needs a C compiler"
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            return "Triton needs Python's headers"
        return None

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name() if self.device.type == "cuda" else "cpu"

    def seed(self, seed: int) -> None:
        # Not `torch.manual_seed`: it formats a stack trace for each back end that has not started, at every step.
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def side_by_side(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Run independent jobs. While a graph records they get branches of it, since each fills little of a GPU."""
        if self.device.type != "cuda" or not torch.cuda.is_current_stream_capturing():
            for job in jobs:
                job()
            return
        trunk, branches = torch.cuda.current_stream(), _branches()[: len(jobs)]
        for branch in branches:
            branch.wait_stream(trunk)
        for job, branch in zip(jobs, cycle(branches)):
            with torch.cuda.stream(branch):
                job()
        for branch in branches:
            trunk.wait_stream(branch)

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()

    def describe(self) -> dict[str, Any]:
        return {
            "device": self.name,
            "precision": self.precision,
            "threads": torch.get_num_threads(),
            "versions": {
                "python": platform.python_version(),
                **{name: version(name) for name in ("torch", "transformers", "tokenizers", "numpy")},
            },
        }


@cache
def _branches() -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream() for _ in range(15)]


@cache
def prepare_cpu() -> None:
    """Keep freed memory from step to step. Faulting its pages in again costs more than many of the operations."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(-4, 0)  # M_MMAP_MAX: large blocks come from the heap too
        mallopt(-1, 2**31 - 1)  # M_TRIM_THRESHOLD: which does not shrink


def is_out_of_memory(error: Exception) -> bool:
    """Partly by its words, since the CPU's allocator and CUDA's libraries raise no class of their own."""
    words = ("out of memory", "DefaultCPUAllocator", "_ALLOC_FAILED", "_ALLOCATION_FAILED", "std::bad_alloc")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(word in str(error) for word in words)


def native_precision(device: torch.device) -> str:
    """The narrowest type that the hardware multiplies natively. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
