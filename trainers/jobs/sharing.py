"""Lets the workers of a machine hold one copy of a model's first weights between them."""

import hashlib
from pathlib import Path

from filelock import FileLock
from safetensors.torch import load_file, save_file
from torch import Tensor

from sb.trainers.files import atomic


def mapped(tensors: dict[str, Tensor], folder: Path) -> dict[str, Tensor]:
    """Equal tensors that are mapped from a file in `folder`. A user's own file might be overwritten during a search."""
    tensors, digest = {name: tensor.contiguous() for name, tensor in tensors.items()}, hashlib.sha256()
    for name, tensor in tensors.items():
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        digest.update(tensor.numpy().data)
    path = folder / f"{digest.hexdigest()[:24]}.safetensors"
    with FileLock(folder / "lock"):
        if not path.exists():
            with atomic(path) as draft:
                save_file(tensors, draft)
    return load_file(path)
