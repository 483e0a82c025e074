"""The cores that a run may use, and the processes that it started."""

import os
from contextlib import suppress

import psutil


def usable_cores() -> int:
    import joblib

    return int(joblib.cpu_count(only_physical_cores=True))  # honours affinity and container limits


def kill_family(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        head = psutil.Process(pid)
        for process in [*head.children(recursive=True), head]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def kill_session(leader: int) -> None:
    """All but its leader. That reaches Ray's workers, which have their own process groups, and its orphans."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != leader and os.getsid(process.pid) == leader:
                process.kill()
