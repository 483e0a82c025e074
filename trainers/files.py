"""Writes that survive a power cut: whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import user_path

# Beside a pretrained encoder: the heads and the generator, which only further pretraining needs.
PRETRAINING_FILE = "pretraining.safetensors"


def empty_target(out: Path) -> Path:
    """A folder that a user named for output. It must hold nothing, since `atomic` replaces it."""
    out = user_path(out).resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder. Choose another --out.")
    if out == Path.cwd():
        raise InputError("--out cannot be the folder that you are in. Name a new one.")
    return out


@contextmanager
def atomic(path: Path, over_folder: bool = False) -> Iterator[Path]:
    """Yield a place to write a file or a folder. It becomes `path` only once it is on the disk.

    A file that `path` held stays until then. A folder with anything in it is replaced only with `over_folder`. The
    draft's name is fixed, so a killed writer's is reused and not left behind; writers of one path must hold a lock.
    """
    draft = path.with_name(f".{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(draft)
    try:
        yield draft
        for item in (*draft.rglob("*"), draft):
            _sync(item)
        if over_folder:
            _remove(path)
        draft.replace(path)
        _sync(path.parent)
    finally:
        _remove(draft)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
