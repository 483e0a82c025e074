"""What the workers of a machine make or hold once between them."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors.torch import load_file, save_file
from torch import Tensor

from sb.trainers.files import atomic
from sb.trainers.messages import Progress, Working


def made_once(path: Path, make: Callable[[Path], Working[None]], phase: str) -> Working[None]:
    """The first worker to come writes the file, and the others wait. One that is interrupted begins again."""
    while not path.exists():
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0.5):
                if not path.exists():
                    with atomic(path) as draft:
                        yield from make(draft)
        except Timeout:
            yield Progress(phase, 0, 0)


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
