"""The state of a trial in one safetensors file, which runs no code when it is loaded. The one before is kept too."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from sb.search_spaces.errors import InputError
from sb.trainers.files import atomic

FORMAT = 1


def previous(path: Path) -> Path:
    return path.with_name(f"previous-{path.name}")


def save(path: Path, tensors: dict[str, Tensor], values: dict[str, Any]) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    header = {"format": FORMAT, "values": values, "checksum": _checksum(tensors, values)}
    with atomic(path) as draft:
        save_file(tensors, draft, {"sb": json.dumps(header)})
        if path.exists():
            path.replace(previous(path))


def restore(path: Path, tensors: dict[str, Tensor], tell: Callable[[str], None]) -> dict[str, Any] | None:
    """Fill `tensors` in place from the newest sound checkpoint, and return the values saved with them."""
    for candidate, fallback in ((path, "the one before, if there is one"), (previous(path), "its start")):
        if not candidate.exists():
            continue
        if (found := read(candidate)) is None:
            tell(f"{candidate.name} is damaged, so the trial goes on from {fallback}. Its result will be the same.")
            candidate.unlink()  # or the next save would keep it in place of a sound one
            continue
        for name, tensor in tensors.items():
            tensor.copy_(found[0][name])
        return found[1]
    return None


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
    """None if it is damaged."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["sb"])
            if header["format"] > FORMAT:
                raise InputError(f"{path} has checkpoint format {header['format']}. Upgrade sb to go on from it.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return (tensors, header["values"]) if header["checksum"] == _checksum(tensors, header["values"]) else None
    except (SafetensorError, ValueError, KeyError):
        return None


def _checksum(tensors: dict[str, Tensor], values: dict[str, Any]) -> int:
    total = zlib.crc32(json.dumps(values, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        content = tensor.flatten().view(torch.uint8).numpy()  # numpy has no bf16
        total = zlib.crc32(content.data, zlib.crc32(f"{name}{tensor.dtype}{list(tensor.shape)}".encode(), total))
    return total
