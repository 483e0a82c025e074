"""What the workspace holds that no job needs."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from sb.search_spaces.notation.paths import predictions_file
from sb.store.database import Store
from sb.store.lineage import awaited
from sb.store.records import Job
from sb.store.states import OPEN

_CACHES = {
    "corpus": "tokenized corpora",
    "tasks": "tokenized tasks",
    "weights": "shared weights",
    "compiled": "compiled models",
}


@dataclass(frozen=True)
class Garbage:
    path: Path
    what: str
    bytes: int


def tidy(store: Store, job: Job, in_use: Collection[int] = ()) -> None:
    """Of the trials that have ended, keep only the winner's files, and those that a worker is still writing."""
    for path, _ in _leftovers(store, job, in_use):
        _remove(path)
    if not in_use and not store.db["jobs"].count_where("id = ?", [job.id]):  # it was removed under its worker
        remove_orphans(store)


def tidy_all(store: Store) -> None:
    """For a moment at which no trial has a worker. A kill may have come between a trial's end and its tidying."""
    for job in store.jobs():
        tidy(store, job)
    remove_orphans(store)


def remove_orphans(store: Store) -> None:
    """The folders of removed jobs. Nothing reads them, so half of one does no harm, and two processes may be at it."""
    for folder in _orphans(store):
        if folder.is_symlink():
            folder.unlink(missing_ok=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def disk_bytes(path: Path) -> int:
    return sum(map(_size, (path, *path.rglob("*"))))


def collect(store: Store, dry_run: bool = False) -> list[Garbage]:
    """Also removes what could still save time: cancelled jobs' checkpoints, and the caches once no job is left."""
    workspace, found = store.workspace, list[Garbage]()

    def drop(path: Path, what: str) -> None:
        if path.parent.resolve() == path.parent and not path.is_symlink():  # a link may lead out of the workspace
            found.append(Garbage(path, what, disk_bytes(path)))
            if not dry_run:
                _remove(path)

    found += [Garbage(folder, f"files of removed job {folder.name}", disk_bytes(folder)) for folder in _orphans(store)]
    if not dry_run:
        remove_orphans(store)
    for job in store.jobs():
        for path, what in _leftovers(store, job):
            drop(path, what)
    with store.transaction():  # no retry comes between the look and the removal
        needed = {awaited(store, job) for job in store.jobs(*OPEN)}
        for job in store.jobs("cancelled"):
            for trial in store.trials(job.id, "running") if job.id not in needed else ():
                for path in _state_files(store, job, trial.number):
                    drop(path, f"checkpoint of cancelled job {job.id}")
    with suppress(Timeout), ExitStack() as stack:
        stack.enter_context(workspace.lock("driver").acquire(timeout=0))  # a run that starts now waits for it
        if not any(store.ended_trials(job.id) < job.trials for job in store.jobs(*OPEN, "failed")):
            for name, what in _CACHES.items():
                for path in (_trash(workspace.cache / name), workspace.cache / name):
                    if path.exists():
                        drop(path, what)
    return found


def clear_trials(store: Store, job: Job) -> None:
    """Remove every trial's files, so that the unfinished ones start again."""
    _remove(_trash(store.workspace.trials(job.id)))
    _remove(store.workspace.trials(job.id))


def _orphans(store: Store) -> list[Path]:
    """A number that this database never gave out is left alone: the database may be an older copy."""
    folders = {int(folder.name): folder for folder in store.workspace.jobs.glob("[1-9]*") if folder.name.isdecimal()}
    with store.transaction(write=False):
        [(last,)] = store.db.execute("select last_job from control").fetchall()
        known = {number for (number,) in store.db.execute("select id from jobs").fetchall()}
    return [folder for number, folder in sorted(folders.items()) if number <= last and number not in known]


def _leftovers(store: Store, job: Job, in_use: Collection[int] = ()) -> Iterator[tuple[Path, str]]:
    workspace = store.workspace
    folders = sorted(workspace.trials(job.id).glob("*"))
    if not folders:
        return
    with store.transaction(write=False):  # one view, in which a trial that has lost has lost for good
        winner = store.winner(job)
        numbers = {int(folder.name) for folder in folders if folder.name.isdecimal()}.difference(in_use)
        trials = [trial for number in numbers for trial in store.trials(job.id, number=number)]
    ended = {str(trial.number): trial for trial in trials if trial.state != "running"}
    for folder in folders:
        if folder.name.endswith(".trash"):
            yield folder, f"leftovers of job {job.id}"
        elif trial := ended.get(folder.name):
            # A lone trial's milestones may be in use even though it failed later.
            if job.trials == 1 or (winner and winner.number == trial.number):
                yield from ((path, f"leftovers of job {job.id}") for path in _state_files(store, job, trial.number))
                continue
            # Whether a loser wrote predictions depends on which trials had ended when it started.
            predictions = predictions_file(workspace.job(job.id), trial.seed)
            written = [] if job.repeats else [predictions, *predictions.parent.glob(f".{predictions.name}*")]
            own = [path for path in written if path.exists()]
            yield from ((path, f"trial {trial.number} of job {job.id}, which did not win") for path in (*own, folder))


def _state_files(store: Store, job: Job, number: int) -> list[Path]:
    """A trial's checkpoints, and the drafts of a writer that was killed."""
    folder = store.workspace.trial(job.id, number)
    return sorted({path for pattern in ("*checkpoint*", ".*", "milestones/.*") for path in folder.glob(pattern)})


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # the driver tidies too
        return 0 if path.is_dir() else path.lstat().st_size
    return 0


def _trash(path: Path) -> Path:
    return path if path.name.endswith(".trash") else path.with_name(f".{path.name}.trash")


def _remove(path: Path) -> None:
    """A folder loses its name first, so that half of one is never taken for the whole."""
    with suppress(FileNotFoundError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            shutil.rmtree(path.rename(_trash(path)), ignore_errors=True)
