"""Paths as users type them, and as others may see them."""

import os
from pathlib import Path


def user_path(text: str | Path) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111  # pathlib's raises on the `~name` of no user


def public_name(name: str) -> str:
    """For text that gets published: a local path's last part, or any other name whole."""
    return Path(name).name if name.startswith("/") else name


def errors_file(weights: Path) -> Path:
    """Where the finetuned model in this folder fails on the dev set."""
    return weights.with_name("errors.json")


def predictions_file(job_folder: Path, seed: int) -> Path:
    """A trial's predictions and the labels, of the dev set and any test set. They outlive its weights."""
    return job_folder / "predictions" / f"{seed}.npz"
