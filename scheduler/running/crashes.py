"""A trial whose process dies is tried again, but not for ever. The count follows from the events alone."""

from pathlib import Path

from sb.store.database import Store

MAX_CRASHES = 3  # of one trial, with no checkpoint or report gained between them
_LOG_BYTES, _LOG_LINES = 8192, 40


def note_crash(store: Store, job: int, cause: str, advice: str, log: str | None) -> None:
    with store.transaction():
        if store.job(job).state != "running" or not (live := store.trials(job, "running")):
            return
        trial, step = live[0], 0
        places: list[list[int]] = []
        for event in store.events(job=job):
            if event.kind == "failed":  # a retry starts the count again
                places.clear()
            elif event.trial == trial.number and event.kind == "attempt":
                step = event.detail["step"]
            elif event.trial == trial.number and event.kind == "crash":
                places.append(event.detail["place"])
        place = [step, store.last_tick(trial)]
        store.add_event(job, trial.number, "crash", cause=cause, place=place, log=log)
        if places.count(place) + 1 >= MAX_CRASHES:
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
