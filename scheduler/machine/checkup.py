"""What `sb doctor` looks at."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import pynvml

from sb.scheduler.machine.gpu import BrokenDriver, Gpu, cuda_environment, find_gpu
from sb.search_spaces.errors import InputError
from sb.search_spaces.presets import PRESETS
from sb.store.database import Store, StoreError
from sb.store.workspace import Workspace

_LEAST_DISK = 2e9  # bytes: a few checkpoints and a model


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def checkup(workspace: Workspace, device: str) -> list[Finding]:
    try:
        gpu = find_gpu(device, to_train=True)
    except BrokenDriver as error:
        return [
            Finding("device", False, str(error)),
            *(item for item in checkup(workspace, "cpu") if item.check != "device"),
        ]
    os.environ.update(cuda_environment(gpu))  # as a worker has it
    from sb.trainers.selftest import try_device, try_precision, try_steps, versions

    checks: dict[str, Callable[[], str]] = {
        "versions": lambda: (
            f"sb {version('smallbench-nlp')}, {versions()}"
            + (f"; driver {pynvml.nvmlSystemGetDriverVersion()}" if gpu else "")
        ),
        "device": lambda: try_device(gpu.name if gpu else None) + _crowding(workspace, gpu),
        "precision": try_precision,
        **{
            f"{preset}, {execution}": partial(try_steps, preset, execution)
            for execution in (("static", "compiled") if gpu else ())
            for preset in PRESETS
        },
        "disk": lambda: _disk(workspace),
        "database": lambda: _database(workspace),
    }
    findings = []
    for name, check in checks.items():
        try:
            findings.append(Finding(name, True, check()))
        except (InputError, OSError, RuntimeError, StoreError) as error:
            findings.append(Finding(name, False, str(error).partition("\n")[0]))
    return findings


def _crowding(workspace: Workspace, gpu: Gpu | None) -> str:
    waits = gpu and not (workspace.root.is_dir() and workspace.has_runner()) and gpu.crowding()
    return f"; a job now {waits}" if waits else ""


def _disk(workspace: Workspace) -> str:
    free = shutil.disk_usage(next(path for path in (workspace.root, *workspace.root.parents) if path.exists())).free
    text = f"{free / 1e9:.1f} GB free for {workspace.root}"
    if free < _LEAST_DISK:
        raise InputError(f"Only {text}. `sb gc` may free some.")
    return text


def _database(workspace: Workspace) -> str:
    store = Store(workspace)
    store.check()
    return f"{workspace.database} is sound. Jobs: {len(store.jobs())}"
