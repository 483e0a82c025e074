"""Where everything lives. Folders are named by numbers, so nothing that a user types can lead outside."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from sb.search_spaces.notation.paths import user_path

_RESERVE = 4 << 20  # bytes


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, home: Path | None = None) -> Workspace:
        return cls(user_path(home or os.environ.get("SB_HOME") or platformdirs.user_data_dir("sb")).resolve())

    @property
    def database(self) -> Path:
        return self.root / "sb.db"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def log(self) -> Path:
        return self.root / "run.log"

    def lock(self, name: str) -> FileLock:
        """A lock that the system frees when its holder dies, however it dies."""
        return FileLock(self.root / f"{name}.lock")

    def is_held(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def has_runner(self) -> bool:
        return self.is_held("runner")

    def keep_reserve(self) -> None:
        """On a disk with no room SQLite cannot even read, so no failure could be stored and `sb gc` not start."""
        if not (self.root / "reserve").exists() and shutil.disk_usage(self.root).free > 4 * _RESERVE:
            (self.root / "reserve").write_bytes(os.urandom(_RESERVE))  # zeros might be compressed away

    def spend_reserve(self) -> bool:
        """Only if the disk is full. Returns whether it was."""
        if full := shutil.disk_usage(self.root).free < _RESERVE / 4:
            (self.root / "reserve").unlink(missing_ok=True)
        return full

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    def job(self, job: int) -> Path:
        return self.jobs / str(job)

    def job_log(self, job: int) -> Path:
        return self.job(job) / "worker.log"

    def trials(self, job: int) -> Path:
        return self.job(job) / "trials"

    def trial(self, job: int, number: int) -> Path:
        return self.trials(job) / str(number)

    def checkpoint(self, job: int, number: int) -> Path:
        return self.trial(job, number) / "checkpoint.safetensors"

    def weights(self, job: int, number: int) -> Path:
        return self.trial(job, number) / "weights"

    def milestones(self, job: int, number: int) -> Path:
        return self.trial(job, number) / "milestones"
