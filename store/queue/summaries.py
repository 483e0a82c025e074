"""How far each job is, and what it waits for."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sb.store.database import Store
from sb.store.lineage import awaited, is_spent
from sb.store.queue.control import Control, control
from sb.store.queue.postponing import postponement
from sb.store.queue.schedule import in_order
from sb.store.records import WAITING, Job, Standing, Trial
from sb.store.states import OPEN
from sb.store.studies import study_jobs


@dataclass
class Tally:
    """A job's trials in sum."""

    counts: Counter[str] = field(default_factory=Counter)
    ended_seconds: float = 0
    lowest: float | None = None  # of the trials that are done
    highest: float | None = None

    @property
    def started(self) -> int:
        return self.counts.total()

    @property
    def ended(self) -> int:
        return self.started - self.counts["running"]

    def best(self, job: Job) -> float | None:
        return self.highest if job.sign > 0 else self.lowest


def tallies(store: Store, job: int | None = None) -> defaultdict[int, Tally]:
    where, values = ("", []) if job is None else ("where job = ?", [job])
    sql = f"select job, state, count(*), sum(seconds), min(score), max(score) from trials {where} group by job, state"
    found: defaultdict[int, Tally] = defaultdict(Tally)
    for owner, state, count, seconds, lowest, highest in store.db.execute(sql, values).fetchall():
        tally = found[owner]
        tally.counts[state] = count
        tally.ended_seconds += 0 if state == "running" else seconds
        if state == "done":
            tally.lowest, tally.highest = lowest, highest
    return found


@dataclass(frozen=True)
class Summary:
    job: Job
    state: str  # the job's, except that it runs only while a runner lives
    tally: Tally
    unfinished: list[Standing]
    reason: str | None  # why it failed, or what it waits for
    position: int | None  # in the queue, from 1

    @property
    def live(self) -> Trial | None:
        """The first trial that has not ended."""
        return self.unfinished[0].trial if self.unfinished else None

    @property
    def seconds_left(self) -> float | None:
        """Live trials at their last speed, and the others at the mean of those that have ended, as many at once."""
        if self.position is None:
            return None
        tally, working = self.tally, [item.trial.progress or {} for item in self.unfinished if item.has_work]
        timed = [progress for progress in working if progress.get("steps_per_second")]
        if not timed and not tally.ended:
            return None
        each = tally.ended_seconds / tally.ended if tally.ended else timed[0]["steps"] / timed[0]["steps_per_second"]
        left = [(progress["steps"] - progress["step"]) / progress["steps_per_second"] for progress in timed]
        work = sum(left) + each * (self.job.trials - tally.started + len(working) - len(timed))
        return float(max([work / self.at_once, *left]))

    @property
    def at_once(self) -> int:
        """The number of its trials that have a worker, or one if none has."""
        phases = [(item.trial.progress or {}).get("phase", WAITING) for item in self.unfinished if item.has_work]
        return max(1, sum(phase != WAITING for phase in phases))


def summarise(store: Store, *in_states: str, study: str | None = None) -> list[Summary]:
    alive = store.workspace.has_runner()
    with store.transaction(write=False):
        jobs, hold, summaries = store.jobs(*in_states), _hold(control(store), alive), []
        if study is not None:
            members = {job.id for job in study_jobs(store, study)}
            jobs = [job for job in jobs if job.id in members]
        positions = {job.id: index for index, job in enumerate(in_order(store), 1)}
        found = {job.id: tallies(store, job.id)[job.id] for job in jobs} if in_states else tallies(store)
        for job in jobs:
            state, reason = "interrupted" if job.state == "running" and not alive else job.state, job.error
            if state in OPEN and state != "running":
                reason = _need(store, job) or (alive and postponement(job)) or hold
            unfinished = store.standings(job.id) if found[job.id].counts["running"] else []
            summaries.append(Summary(job, state, found[job.id], unfinished, reason, positions.get(job.id)))
        return summaries


def _hold(switches: Control, alive: bool) -> str:
    """Why a job that is ready does not run."""
    return switches.pause or ((switches.runner_waits or "waits for its turn") if alive else "waits for `sb run`")


def _need(store: Store, job: Job) -> str | None:
    if (number := awaited(store, job)) is None:
        return None
    parent = store.job(number)
    if parent.state in OPEN:
        return f"waits for job {parent.id} ({parent.title})"
    way_out = (
        f"`sb queue cancel {job.id}` drops this one"
        if is_spent(store, parent)
        else f"`sb queue retry {parent.id}` frees it"
    )
    return f"blocked: job {parent.id} ({parent.title}) is {parent.state}; {way_out}"
