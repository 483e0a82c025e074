"""Which GPU a run uses and how full it is, asked of NVML, which takes none of its memory."""

import os
import re
from dataclasses import dataclass
from typing import Any

import pynvml

from sb.search_spaces.errors import InputError

_ROOM = 2 << 30  # bytes: CUDA's context, a small model and a few sequences
_NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)


class BrokenDriver(InputError):
    """NVIDIA's driver is there but fails, as it does after an upgrade."""


@dataclass(frozen=True)
class Gpu:
    entry: str  # as CUDA_VISIBLE_DEVICES names it
    handle: Any

    @property
    def name(self) -> str:
        return str(pynvml.nvmlDeviceGetName(self.handle))

    def crowding(self, ran_out: bool = False) -> str | None:
        """Why a job should wait, if it should. Ask while none of the run's own processes is on the GPU."""
        try:
            memory = pynvml.nvmlDeviceGetMemoryInfo(self.handle)
        except pynvml.NVMLError:  # it cannot tell where the GPU shares the host's memory
            return None
        if memory.free >= (memory.total / 2 if ran_out else min(_ROOM, memory.total / 4)):
            return None
        return f"waits for the GPU: other processes hold {memory.used / 2**30:.0f} of {memory.total / 2**30:.0f} GiB"


def find_gpu(device: str, to_train: bool = False) -> Gpu | None:
    """What `--device` means here. As in torch, `cuda:1` is the second of CUDA_VISIBLE_DEVICES.

    With `to_train`, a broken driver is refused: taken for no GPU, it would put days of work on the CPU.
    """
    if not (match := re.fullmatch(r"auto|cpu|cuda|gpu|(?:cuda:|gpu:)?(\d{1,4})", device.strip().lower())):
        raise InputError(f"--device takes auto, cpu, cuda or cuda:N, not {device!r}.")
    if match[0] == "cpu":
        return None
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden = listed is not None and listed.strip() in ("", "-1")
    try:
        pynvml.nvmlInit()
        handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError as error:
        if to_train and not hidden and error.value not in _NO_DRIVER:
            advice = "A reboot often mends that, and `--device cpu` does without it."
            raise BrokenDriver(f"The GPU's driver does not answer: {error}. {advice}") from None
        handles = []
    listed = listed or ",".join(map(str, range(len(handles))))
    entries = re.findall(r"[^,\s]+", listed) if handles and not hidden else []
    index = int(match[1] or 0)
    if index < len(entries):
        return Gpu(entries[index], _handle(entries[index], handles))
    if match[0] == "auto":
        return None
    raise InputError(f"--device {device}: {len(entries)} of this machine's {len(handles)} GPUs are visible.")


def _handle(entry: str, handles: list[Any]) -> Any:
    for index, handle in enumerate(handles):
        if entry == str(index) or pynvml.nvmlDeviceGetUUID(handle).startswith(entry):
            return handle
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(entry)  # a MIG instance
    except pynvml.NVMLError:
        raise InputError(f"CUDA_VISIBLE_DEVICES names {entry!r}, which is none of this machine's GPUs.") from None


def cuda_environment(gpu: Gpu | None) -> dict[str, str]:
    """Shows a process that GPU alone. CUDA's own numbering can differ from NVML's, which is nvidia-smi's."""
    order = os.environ.get("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    return {"CUDA_VISIBLE_DEVICES": gpu.entry if gpu else "", "CUDA_DEVICE_ORDER": order}
