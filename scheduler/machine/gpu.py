"""Which GPU a run uses and how full it is, asked of NVML, which takes none of its memory."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pynvml

from sb.search_spaces.errors import InputError

_ROOM = 2 << 30  # bytes: CUDA's context, a small model and a few sequences
_NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
_CANNOT_TELL = (pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_NO_PERMISSION, pynvml.NVML_ERROR_INVALID_ARGUMENT)
_PCI = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY = "0x10de", "0x03"  # a PCI vendor, and the start of a GPU's class
_ONE = r"(?:cuda:|gpu:)?\d{1,4}"


class BrokenDriver(InputError):
    """NVIDIA's driver fails or is missing, as after an upgrade of it or of the kernel."""


@dataclass(frozen=True)
class Gpu:
    entry: str  # as CUDA_VISIBLE_DEVICES names it
    handle: Any

    @property
    def name(self) -> str:
        return str(pynvml.nvmlDeviceGetName(self.handle))

    @property
    def exclusive(self) -> bool:
        """Whether it takes only one process at a time."""
        with suppress(pynvml.NVMLError):
            return bool(pynvml.nvmlDeviceGetComputeMode(self.handle) == pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS)
        return False

    def fault(self) -> str | None:
        """Why no process can use it, if none can."""
        try:
            if pynvml.nvmlDeviceGetComputeMode(self.handle) == pynvml.NVML_COMPUTEMODE_PROHIBITED:
                return "waits for the GPU: its compute mode is `prohibited`"
            pynvml.nvmlDeviceGetMemoryInfo(self.handle)
        except pynvml.NVMLError as error:
            if error.value not in _CANNOT_TELL:
                return f"waits for the GPU, which does not answer ({error}); a reboot often mends that"
        return None

    def crowding(self, ran_out: bool = False) -> str | None:
        """Why a job should wait, if it should. Ask while none of the run's own processes is on the GPU."""
        if fault := self.fault():
            return fault
        try:
            if self.exclusive and pynvml.nvmlDeviceGetComputeRunningProcesses(self.handle):
                return "waits for the GPU: another process holds it in exclusive mode"
            memory = pynvml.nvmlDeviceGetMemoryInfo(self.handle)
        except pynvml.NVMLError:  # it cannot tell where the GPU shares the host's memory
            return None
        if memory.free >= (memory.total / 2 if ran_out else min(_ROOM, memory.total / 4)):
            return None
        return f"waits for the GPU: other processes hold {memory.used / 2**30:.0f} of {memory.total / 2**30:.0f} GiB"


def first_fault(gpus: Iterable[Gpu]) -> str | None:
    return next(filter(None, map(Gpu.fault, gpus)), None)


def find_gpu(device: str, to_train: bool = False) -> Gpu | None:
    """The first of them."""
    return next(iter(find_gpus(device, to_train)), None)


def find_gpus(device: str, to_train: bool = False) -> list[Gpu]:
    """What `--device` means here. As in torch, `cuda:1` is the second of CUDA_VISIBLE_DEVICES.

    With `to_train`, a broken driver is refused: taken for no GPU, it would put days of work on the CPU.
    """
    words = "".join(device.lower().split())
    if not re.fullmatch(f"auto|cpu|cuda|gpu|all|{_ONE}(?:,{_ONE})*", words):
        raise InputError(f"--device takes auto, cpu, cuda, all, cuda:N or a list of those with commas, not {device!r}.")
    if words == "cpu":
        return []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden = listed is not None and listed.strip() in ("", "-1")
    try:
        pynvml.nvmlInit()
        handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError as error:
        if to_train and not hidden and (error.value not in _NO_DRIVER or _has_nvidia_card()):
            advice = "Reboot, or install the driver for this kernel. `sb run --device cpu` does without it."
            raise BrokenDriver(f"This machine has an NVIDIA GPU, but its driver fails: {error}. {advice}") from None
        handles = []
    listed = listed or ",".join(map(str, range(len(handles))))
    entries = re.findall(r"[^,\s]+", listed) if handles and not hidden else []
    named = range(len(entries)) if words == "all" else sorted(set(map(int, re.findall(r"\d+", words))))
    if max(indices := named or [0]) < len(entries):
        return [Gpu(entries[index], _handle(entries[index], handles)) for index in indices]
    if words == "auto":
        return []
    raise InputError(f"--device {device}: {len(entries)} of this machine's {len(handles)} GPUs are visible.")


def _has_nvidia_card() -> bool:
    """The kernel lists it whether or not it has a driver."""
    return any(
        vendor.read_text().strip() == _NVIDIA and vendor.with_name("class").read_text().startswith(_DISPLAY)
        for vendor in _PCI.glob("*/vendor")
    )


def _handle(entry: str, handles: list[Any]) -> Any:
    for index, handle in enumerate(handles):
        if entry == str(index) or pynvml.nvmlDeviceGetUUID(handle).startswith(entry):
            return handle
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(entry)  # a MIG instance
    except pynvml.NVMLError:
        raise InputError(f"CUDA_VISIBLE_DEVICES names {entry!r}, which is none of this machine's GPUs.") from None


def cuda_environment(*gpus: Gpu | None) -> dict[str, str]:
    """Shows a process those GPUs alone. CUDA's own numbering can differ from NVML's, which is nvidia-smi's."""
    order = os.environ.get("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    return {"CUDA_VISIBLE_DEVICES": ",".join(gpu.entry for gpu in gpus if gpu), "CUDA_DEVICE_ORDER": order}
