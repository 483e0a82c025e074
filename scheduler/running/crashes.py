"""A trial whose process dies is tried again, but not for ever. The count follows from the events alone."""

from pathlib import Path

from sb.store.database import Store
from sb.store.records import Trial

MAX_CRASHES = 3  # of one trial, with no checkpoint or report gained between them
_LOG_BYTES, _LOG_LINES = 8192, 40


def note_crash(store: Store, trial: Trial, cause: str, advice: str | None, log: str | None) -> None:
    """With no `advice` it does not count against the job: other workers may have taken the memory."""
    job = trial.job
    with store.transaction():
        if not store.is_live(trial) or store.job(job).state != "running":
            return
        step, places = 0, list[list[int] | None]()
        for event in store.events(job=job):
            if event.kind == "failed" and event.trial is None:  # a retry starts the count again
                places.clear()
            elif event.trial == trial.number and event.kind == "attempt":
                step = event.detail["step"]
            elif event.trial == trial.number and event.kind == "crash":
                places.append(event.detail.get("place"))
        place = [step, store.last_tick(trial)] if advice else None
        store.add_event(job, trial.number, "crash", cause=cause, place=place, log=log)
        if place and places.count(place) + 1 >= MAX_CRASHES:
            error = f"Trial {trial.number} {cause}, and got no further in {MAX_CRASHES} attempts. {advice}"
            store.move_job(job, "failed", f"{error} `sb logs {job}` has its output.")


def size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0


def tail(log: Path, since: int) -> str | None:
    """The last lines that were written after the log had `since` bytes."""
    if size(log) <= since:
        return None
    with log.open("rb") as file:
        file.seek(max(since, size(log) - _LOG_BYTES))
        return "\n".join(file.read().decode(errors="replace").splitlines()[-_LOG_LINES:])
