"""Reads and changes jobs and trials. Each change is one transaction, and leaves an event."""

import json
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlite_utils import Database

from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.settings import Value
from sb.search_spaces.specs import FinetuneSpec, Spec
from sb.search_spaces.tasks import TEST
from sb.store import schema, states
from sb.store.journal import journal_mode
from sb.store.records import WAITING, Event, Job, Standing, Trial
from sb.store.workspace import Workspace

StoreError = sqlite3.Error
_JOBS = """select id, kind, model, task, spec, trials, priority, place, needs, repeats, state, facts, error,
    threads, device, not_before from jobs"""


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, full = workspace, False
        try:
            workspace.root.mkdir(parents=True, exist_ok=True)
            if not os.access(workspace.root, os.W_OK):  # SQLite needs a file beside the database even to read it
                raise InputError(f"The workspace {workspace.root} is read-only. Make it writable, or use a copy.")
            # A new database would number its jobs from 1 again, and take the old jobs' files for theirs.
            if workspace.jobs.exists() and not (workspace.database.exists() and workspace.database.stat().st_size):
                raise InputError(
                    f"{workspace.jobs} exists, but {workspace.database} is missing or empty. "
                    "Restore it, or name another workspace with --home."
                )
            full = workspace.spend_reserve()
            self.db = Database(sqlite3.connect(workspace.database, timeout=60), execute_plugins=False)
            self._migrate()
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot open the workspace {workspace.root}: {'the disk is full' if full else error}."
            ) from error
        self.db.execute("pragma foreign_keys = on")
        self.db.execute("pragma synchronous = full")  # a checkpoint must never outlive the reports before it

    def _migrate(self) -> None:
        applied = {migration.name for migration in schema.migrations.applied(self.db)}
        if applied - schema.NAMES:
            raise InputError(f"The workspace {self.workspace.root} is from a newer sb. Upgrade sb to open it.")
        journal = journal_mode(self.workspace.root)
        if applied != schema.NAMES:
            with self.workspace.lock("migration"):
                self.db.execute(f"pragma journal_mode = {journal}").fetchall()
                with self.transaction():
                    schema.migrate(self.db)
        elif journal != "wal":  # and never back: a disk that is local here may be shared with other machines
            self.db.execute(f"pragma journal_mode = {journal}").fetchall()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """A writer takes its lock first: one that read before it wrote would fail at once, where this one waits."""
        if self.db.conn.in_transaction:
            yield
            return
        with self.db.conn:
            self.db.conn.execute("begin immediate" if write else "begin")
            yield

    def check(self) -> None:
        """Read every page, so that nothing is written into a damaged file."""
        if (verdict := self.db.execute("pragma quick_check(1)").fetchone()[0]) != "ok":
            raise InputError(f"{self.workspace.database} is damaged ({verdict.splitlines()[-1]}). Restore a copy.")

    # Jobs

    def add_job(self, spec: Spec, trials: int, priority: int) -> Job:
        row = {"kind": spec.kind, "model": spec.name, "spec": spec.to_json(), "needs": spec.needs, "state": "queued"}
        if isinstance(spec, FinetuneSpec):
            row |= {"task": spec.task.name, "repeats": spec.repeats}
        with self.transaction():
            place = self.db.execute("select coalesce(max(place), 0) + 1 from jobs").fetchone()[0]
            # A number is never used twice, or a new job might find the files of one that was removed.
            sql = "update control set last_job = max(last_job, (select coalesce(max(id), 0) from jobs)) + 1"
            [(number,)] = self.db.execute(f"{sql} returning last_job").fetchall()
            job = self._insert("jobs", id=number, **row, trials=trials, priority=priority, place=place)
            self.add_event(job, None, "queued")
            return self.job(job)

    def job(self, job: int) -> Job:
        for row in self.db.execute(f"{_JOBS} where id = ?", [str(job)]).fetchall():
            return Job(*row)
        raise InputError(f"There is no job {job}. `sb queue list` shows the jobs.")

    def jobs(self, *in_states: str) -> list[Job]:
        where = f"where state in ({', '.join('?' * len(in_states))})" if in_states else ""
        return [Job(*row) for row in self.db.execute(f"{_JOBS} {where} order by id", in_states)]

    def move_job(self, job: int, state: str, error: str | None = None, log: str | None = None) -> None:
        with self.transaction():
            before = self.job(job).state
            if not self._move("jobs", {"id": job}, state, error=error, not_before=0):
                raise InputError(f"Job {job} is {before}, so it cannot become {state}.")
            self.add_event(job, None, state, error=error, log=log)

    def interrupt_jobs(self) -> None:
        """Note that nothing runs now. Only the holder of the runner's lock can know that."""
        with self.transaction():
            for job in self.jobs("running"):
                self.move_job(job.id, "interrupted")

    def record_start(self, job: int, threads: int, device: str) -> None:
        """Each is written once. A later start on another device leaves an event."""
        sql = "update jobs set threads = coalesce(threads, ?), device = coalesce(device, ?) where id = ?"
        with self.transaction():
            self.db.execute(sql, [threads, device, job])
            moves = "select json_extract(detail, '$.device') from events where job = ? and kind = 'moved' order by id"
            *_, (last,) = self.db.execute(moves, [job]).fetchall() or [(self.job(job).device,)]
            if device != last:
                self.add_event(job, None, "moved", device=device)

    def forget_start(self, job: int, notice: str) -> None:
        """For a job that has no report, and whose trials have no files."""
        with self.transaction():
            self.db.execute("update jobs set facts = '{}', threads = null, device = null where id = ?", [job])
            self.db.execute("update trials set seconds = 0, step_seconds = 0, progress = null where job = ?", [job])
            self.db.execute("delete from losses where job = ?", [job])
            self.add_event(job, 0, "notice", text=notice)

    def record_facts(self, job: int, facts: Facts) -> list[str]:
        """Write each fact once. Return the keys of any that differ from what is written, and then write nothing."""
        with self.transaction():
            known = self.job(job).facts
            changed = known.contradicted_by(facts)
            if not changed:
                self.db.execute("update jobs set facts = ? where id = ?", [json.dumps((known | facts).known()), job])
            return changed

    # Trials

    def add_trial(self, job: int, number: int, params: Mapping[str, Value], seed: int) -> Trial:
        with self.transaction():
            self._insert("trials", job=job, number=number, state="running", params=json.dumps(params), seed=seed)
            return self.trials(job, number=number)[0]

    def trials(self, job: int, state: str | None = None, number: int | None = None) -> list[Trial]:
        wanted = {"job": job, "state": state, "number": number}
        given = {name: value for name, value in wanted.items() if value is not None}
        sql = f"select * from trials where {' and '.join(f'{name} = :{name}' for name in given)} order by number"
        return list(map(Trial.of, self.db.query(sql, given)))

    def standings(self, job: int) -> list[Standing]:
        """Of the trials that have not ended, in their order."""
        sql, found = "select tick, score, decision from reports where job = ? and trial = ? order by tick", []
        for trial in self.trials(job, "running"):
            reports = self.db.execute(sql, [job, trial.number]).fetchall()
            settled = max((tick for tick, _, decision in reports if decision != "provisional"), default=0)
            found.append(Standing(trial, settled, [(tick, score) for tick, score, _ in reports if tick > settled]))
        return found

    def started_trials(self, job: int) -> int:
        return int(self.db["trials"].count_where("job = ?", [job]))

    def ended_trials(self, job: int) -> int:
        return int(self.db["trials"].count_where("job = ? and state != 'running'", [job]))

    def is_live(self, trial: Trial) -> bool:
        sql = "select 1 from trials where job = ? and number = ? and state = 'running'"
        return bool(self.db.execute(sql, [trial.job, trial.number]).fetchall())

    def winner(self, job: Job, before: float = math.inf) -> Trial | None:
        """The best trial that ran to its end, of those with a number under `before`; of equals, the first."""
        sql = "select * from trials where job = ? and state = 'done' and number < ? order by ? * score desc, number"
        return next(map(Trial.of, list(self.db.query(f"{sql} limit 1", [job.id, before, job.sign]))), None)

    def end_trial(
        self,
        trial: Trial,
        state: str,
        score: float | None = None,
        metrics: Mapping[str, float] | None = None,
        error: str | None = None,
        **detail: object,
    ) -> None:
        values = {"score": score, "metrics": json.dumps(metrics or {}), "error": error, "progress": None}
        with self.transaction():
            if not self._move("trials", {"job": trial.job, "number": trial.number}, state, **values):
                raise InputError(f"Trial {trial.number} of job {trial.job} cannot become {state}.")
            self.add_event(trial.job, trial.number, state, score=score, error=error, **detail)

    def add_report(
        self, trial: Trial, tick: int, step: int, score: float | None, metrics: Mapping[str, float], decision: str
    ) -> None:
        """Store a report with the decision on it, which is `provisional` or the trial's state from then on.

        The test set's metrics are kept apart, where nothing that chooses among trials reads.
        """
        test = {name.removeprefix(TEST): value for name, value in metrics.items() if name.startswith(TEST)}
        metrics = {name: value for name, value in metrics.items() if not name.startswith(TEST)}
        row = {"tick": tick, "step": step, "score": score, "metrics": json.dumps(metrics), "decision": "provisional"}
        row["test"] = json.dumps(test) if test else None
        with self.transaction():
            self._insert("reports", job=trial.job, trial=trial.number, **row)
            if decision != "provisional":
                self.decide(trial, tick, decision)

    def decide(self, trial: Trial, tick: int, decision: str) -> None:
        """Settle a provisional report. If the trial ends there, all that it has done since is dropped."""
        key, own = [trial.job, trial.number], "where job = ? and trial = ?"
        with self.transaction():
            sql = f"update reports set decision = ? {own} and tick = ? and decision = 'provisional'"
            [(step, score, metrics)] = self.db.execute(f"{sql} returning step, score, metrics", [decision, *key, tick])
            if decision == "running":
                return
            reported = self.db.execute(f"delete from reports {own} and tick > ? returning step", [*key, tick])
            reached = max(step, (trial.progress or {}).get("step", 0), *(later for (later,) in reported))
            self.db.execute(f"delete from losses {own} and step > ?", [*key, step])
            dropped = trial.seconds * (1 - step / reached) if reached > step else None
            self.end_trial(trial, decision, score, json.loads(metrics), dropped_seconds=dropped)
            # Which losers have met the test set depends on when they ran, and their scores would only tempt.
            if decision == "done" and not (job := self.job(trial.job)).repeats and (winner := self.winner(job)):
                sql = "update reports set test = null where job = ? and trial != ? and decision = 'done'"
                self.db.execute(f"{sql} and test is not null", [job.id, winner.number])

    def test_metrics(self, job: int) -> dict[int, dict[str, float]]:
        """By trial: of a search's winner, or of each seed repeat."""
        sql = "select trial, test from reports where job = ? and decision = 'done' and test is not null order by trial"
        return {trial: json.loads(test) for trial, test in self.db.execute(sql, [job]).fetchall()}

    def note_failure(self, trial: Trial, error: str) -> None:
        """The trial ends as failed once its reports are settled, unless one of them prunes it."""
        with self.transaction():
            self.db.execute(
                "update trials set error = ? where job = ? and number = ?", [error, trial.job, trial.number]
            )

    def last_tick(self, trial: Trial) -> int:
        sql = "select coalesce(max(tick), 0) from reports where job = ? and trial = ?"
        return int(self.db.execute(sql, [trial.job, trial.number]).fetchone()[0])

    def scores(self, job: int) -> list[tuple[int, int, float]]:
        """(trial, tick, score) of the job's settled reports."""
        sql = """select trial, tick, score from reports where job = ? and score is not null
            and decision != 'provisional' order by trial, tick"""
        return self.db.execute(sql, [job]).fetchall()

    def set_progress(
        self, trial: Trial, progress: Mapping[str, Any] | None, seconds: float, in_steps: float = 0
    ) -> None:
        """Add to the trial's time and replace its progress, without waiting for the disk: no result depends on it."""
        sql = """update trials set progress = coalesce(?, progress), seconds = seconds + ?,
            step_seconds = step_seconds + ? where job = ? and number = ?"""
        if self.db.journal_mode == "wal":  # with any other, a power cut could then damage the file
            self.db.execute("pragma synchronous = normal")
        with self.transaction():
            values = [progress and json.dumps(progress), seconds, in_steps, trial.job, trial.number]
            exists = self.db.execute(sql, values).rowcount  # its job may just have been removed
            if exists and progress and progress.get("loss") is not None:
                point = [100 * progress["step"] // progress["steps"], progress["step"], progress["loss"]]
                self.db.execute("replace into losses values (?, ?, ?, ?, ?)", [trial.job, trial.number, *point])
        self.db.execute("pragma synchronous = full")

    def note_waiting(self, trial: Trial | None = None) -> None:
        """That the trial has no worker, or that none has."""
        where, key = ("and job = ? and number = ?", [trial.job, trial.number]) if trial else ("", [])
        sql = "update trials set progress = json_set(coalesce(progress, '{}'), '$.phase', ?) where state = 'running'"
        with self.transaction():
            self.db.execute(f"{sql} {where}", [WAITING, *key])

    def losses(self, trial: Trial) -> list[tuple[int, float]]:
        """(step, training loss), at most one for each hundredth of the trial."""
        sql = "select step, loss from losses where job = ? and trial = ? order by percent"
        return self.db.execute(sql, [trial.job, trial.number]).fetchall()

    # Events

    def add_event(self, job: int, trial: int | None, kind: str, **detail: object) -> None:
        text = json.dumps({key: value for key, value in detail.items() if value is not None})
        with self.transaction():
            self._insert("events", id=self.last_event() + 1, job=job, trial=trial, kind=kind, detail=text)

    def events(self, after: int = 0, job: int | None = None) -> list[Event]:
        where, values = ("", [after]) if job is None else ("and job = ?", [after, job])
        return [
            Event.of(row) for row in self.db.query(f"select * from events where id > ? {where} order by id", values)
        ]

    def news(self, after: int, job: int | None = None) -> list[tuple[Event, Job]]:
        """Events with their jobs, in one view: a job may be removed at any time."""
        with self.transaction(write=False):
            events = self.events(after, job)
            jobs = {number: self.job(number) for number in {event.job for event in events}}
        return [(event, jobs[event.job]) for event in events]

    def last_event(self) -> int:
        """Those of removed jobs count, so that whoever follows the events by number misses none."""
        sql = "select max(last_event, (select coalesce(max(id), 0) from events)) from control"
        return int(self.db.execute(sql).fetchall()[0][0])

    # Only names written in this file reach the SQL text below; values are bound.

    def _insert(self, table: str, **row: object) -> int:
        sql = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
        return int(self.db.execute(sql, list(row.values())).lastrowid or 0)

    def _move(self, table: str, key: dict[str, int], state: str, **values: object) -> bool:
        allowed, values = states.sources(table, state), {"state": state, **values}
        sql = (
            f"update {table} set {', '.join(f'{name} = ?' for name in values)} "
            f"where {' and '.join(f'{name} = ?' for name in key)} and state in ({', '.join('?' * len(allowed))})"
        )
        return self.db.execute(sql, [*values.values(), *key.values(), *allowed]).rowcount == 1
