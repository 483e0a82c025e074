from types import SimpleNamespace

import pynvml
import pytest

from sb.scheduler.machine.gpu import cuda_environment


@pytest.fixture
def cards(monkeypatch):
    """A stand-in for NVIDIA's driver, with three GPUs."""
    cards = [
        SimpleNamespace(uuid=f"GPU-{name}", total=16 << 30, used=0, mode=0, processes=[], lost=False)
        for name in ("aa11", "bb22", "cc33")
    ]

    def unknown(uuid):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)

    def memory(card):
        if card.lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return SimpleNamespace(**vars(card), free=card.total - card.used)

    fakes = {
        "nvmlDeviceGetComputeMode": lambda card: card.mode,
        "nvmlDeviceGetComputeRunningProcesses": lambda card: card.processes,
        "nvmlInit": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: "580.65",
        "nvmlDeviceGetCount": cards.__len__,
        "nvmlDeviceGetHandleByIndex": cards.__getitem__,
        "nvmlDeviceGetHandleByUUID": unknown,
        "nvmlDeviceGetUUID": lambda card: card.uuid,
        "nvmlDeviceGetName": lambda card: "Tesla V100",
        "nvmlDeviceGetMemoryInfo": memory,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(pynvml, name, fake)
    for name in cuda_environment(None):
        monkeypatch.setenv(name, "")  # so that it is put back afterwards
        monkeypatch.delenv(name)
    return cards
