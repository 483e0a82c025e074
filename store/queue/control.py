"""What the user and the runner tell each other about the queue as a whole."""

import math
import time
from dataclasses import dataclass

from sb.store.database import Store


@dataclass(frozen=True)
class Control:
    paused_until: float  # seconds since the epoch; infinite for a pause with no end
    runner_pid: int | None  # this and the next mean something only while the runner's lock is held
    runner_waits: str | None

    @property
    def pause(self) -> str | None:
        """The pause in words, while there is one."""
        if self.paused_until <= time.time():
            return None
        if math.isinf(self.paused_until):
            return "paused until `sb resume`"
        return f"paused until {time.strftime('%Y-%m-%d %H:%M', time.localtime(self.paused_until))} or `sb resume`"


def control(store: Store) -> Control:
    return Control(*store.db.execute("select paused_until, runner_pid, runner_waits from control").fetchall()[0])


def pause_for(store: Store, seconds: float) -> None:
    """Replaces any earlier pause. Zero ends it."""
    with store.transaction():
        store.db.execute("update control set paused_until = ?", [seconds and time.time() + seconds])


def note_runner(store: Store, pid: int, waits: str | None = None) -> None:
    with store.transaction():
        store.db.execute("update control set runner_pid = ?, runner_waits = ?", [pid, waits])
