"""Halts a process just before or just after a commit or a rename, for crashes.py to kill it there.

With this folder on PYTHONPATH, Python loads it into every process of a run. `sb` itself knows nothing of it.
"""

import json
import os
import random
import re
import signal
import sqlite3
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

FOLDER = Path(os.environ["SB_CRASH_FOLDER"])
_WRITE = re.compile(r"(?:insert into|replace into|update) (\w+)(?: set (state|facts))?")


def _point(name: str) -> None:
    """plan.json gives each point's chance, or is absent while points are only being counted."""
    if not (FOLDER / "plan.json").exists():
        with (FOLDER / "points").open("a") as points:
            print(name, file=points)
        return
    plan = json.loads((FOLDER / "plan.json").read_text())
    _point.calls += 1
    if random.Random(f"{plan['seed']} {_point.calls}").random() < plan["chances"].get(
        name, plan["chances"].get("other", 0)
    ):
        with suppress(FileExistsError):  # another process is halted already
            (FOLDER / "halted").symlink_to(f"{os.getpid()} {name}")
            os.kill(os.getpid(), signal.SIGSTOP)


_point.calls = 0


@contextmanager
def _either_side(name: str | None):
    if name:
        _point(f"before {name}")
    yield
    if name:
        _point(f"after {name}")


class _Connection(sqlite3.Connection):
    def __enter__(self):
        self.written = set()
        self.set_trace_callback(lambda sql: self.written.update(map(".".join, _WRITE.findall(sql))))
        return super().__enter__()

    def __exit__(self, *error):
        tables = sorted({name.rstrip(".") for name in self.written})
        with _either_side(f"the commit of {', '.join(tables)}" if tables else None):
            return super().__exit__(*error)


def _rename(rename, source, target, **options):
    inside = re.search(r"/home-\d+/(.*)", str(target))
    name = inside and re.sub(r"[0-9a-f]{16,}|\d+", "N", inside[1])
    with _either_side(name and f"the rename to {name}"):
        return rename(source, target, **options)


sqlite3.connect = partial(sqlite3.connect, factory=_Connection)
os.rename, os.replace = partial(_rename, os.rename), partial(_rename, os.replace)
