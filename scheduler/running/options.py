"""How a run goes about its work. None of it belongs to a job."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    parallel: int | None = None  # trials on each device; None for as many as gain something
    device: str = "auto"
    checkpoint_seconds: float = 60
    hang_seconds: float = 600
    watch: bool = False
