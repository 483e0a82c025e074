"""Paths as users type them, and as others may see them."""

import os
from pathlib import Path


def user_path(text: str | Path) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111  # pathlib's raises on the `~name` of no user


def public_name(name: str) -> str:
    """For text that gets published: a local path's last part, or any other name whole."""
    return Path(name).name if name.startswith("/") else name


def predictions_file(job_folder: Path, seed: int) -> Path:
    """A trial's dev predictions and labels. They outlive its folder, and so its weights."""
    return job_folder / "predictions" / f"{seed}.npz"
