import sqlite3
import subprocess
from itertools import product

import pytest

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import spec_from_json
from sb.search_spaces.tasks import TASKS
from sb.store.database import Store
from sb.store.queue.schedule import next_jobs
from sb.store.queue.summaries import summarise
from sb.store.states import CHANGES, sources
from support import SB


@pytest.fixture
def job(store):
    return add_pretrain(store, PretrainRequest(model="electra", trials=2))


def test_specs_round_trip_and_never_change(store, job):
    finetune = add_finetune(store, FinetuneRequest(model="electra"), [TASKS["cola"]])[0]
    assert (job.spec.probe, finetune.spec.task) == (TASKS["sst2"], TASKS["cola"])
    for spec in (job.spec, finetune.spec):
        assert spec_from_json(spec.kind, spec.to_json()) == spec
    with pytest.raises(sqlite3.IntegrityError, match="never changes"):
        store.db.execute("update jobs set spec = '{}'")


def test_only_the_listed_state_changes_happen(store, job):
    for before, after in product(CHANGES["jobs"], repeat=2):
        store.db.execute("update jobs set state = ?", [before])
        events = store.last_event()
        if after in CHANGES["jobs"][before]:
            store.move_job(job.id, after)
            assert (store.job(job.id).state, [event.kind for event in store.events(events)]) == (after, [after])
        else:
            with pytest.raises(InputError, match=f"is {before}"):
                store.move_job(job.id, after)
            assert (store.job(job.id).state, store.events(events)) == (before, [])


def test_work_ends_only_while_it_runs_and_runs_only_from_the_queue():
    assert [sources("jobs", state) for state in ("done", "failed", "interrupted")] == [["running"]] * 3
    assert sources("jobs", "running") == ["queued", "interrupted"]
    assert "done" not in sources("jobs", "cancelled")
    assert [source for source, targets in CHANGES["trials"].items() if targets] == ["running"]


def test_the_schema_holds_the_rules_of_trials(store, job):
    trial = store.add_trial(job.id, 0, {}, 1)
    with pytest.raises(sqlite3.IntegrityError):
        store.add_trial(job.id, 0, {}, 1)
    with pytest.raises(sqlite3.IntegrityError):
        store.add_report(trial, 8, 80, float("nan"), {}, "done")
    assert store.last_tick(trial) == 0  # the report went with the decision on it
    store.add_report(trial, 2, 20, 1.0, {}, "running")
    with pytest.raises(sqlite3.IntegrityError):
        store.add_report(trial, 2, 20, 1.0, {}, "running")
    store.add_report(trial, 8, 80, 2.0, {}, "done")
    with pytest.raises(sqlite3.IntegrityError, match="never changes"):
        store.db.execute("update trials set score = 99")
    assert store.winner(job).score == 2


def test_facts_are_written_once(store, job):
    assert store.record_facts(job.id, Facts(data="a", rows=(1, 2))) == []
    assert store.record_facts(job.id, Facts(data="b", rows=(1, 2), steps=3)) == ["data"]
    assert store.job(job.id).facts == Facts(data="a", rows=(1, 2))


def test_a_job_waits_for_what_it_needs_and_lends_it_its_priority(store, job):
    other = add_pretrain(store, PretrainRequest(model="bert"))
    assert next_jobs(store)[0].id == job.id
    add_finetune(store, FinetuneRequest(model="bert", priority=5), [TASKS["rte"]])
    assert next_jobs(store)[0].id == other.id
    assert summarise(store)[2].reason == "waits for job 2 (pretraining bert)"
    store.move_job(other.id, "cancelled")
    assert next_jobs(store)[0].id == job.id
    assert summarise(store)[2].reason.startswith("blocked: job 2 (pretraining bert) is cancelled")


def test_a_running_job_with_no_runner_is_interrupted(store, job):
    store.move_job(job.id, "running")
    with store.workspace.lock("runner"):
        assert summarise(store)[0].state == "running"
    assert summarise(store)[0].state == "interrupted"


def test_a_newer_workspace_is_refused(store):
    store.db.execute("insert into _sqlite_migrations (migration_set, name) values ('sb', '999_future')")
    with pytest.raises(InputError, match="newer sb"):
        Store(store.workspace)


def test_a_damaged_database_is_left_alone(store):
    store.db.close()
    store.workspace.database.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="Cannot open the workspace"):
        Store(store.workspace)
    assert store.workspace.database.read_bytes() == b"not a database" * 100


def test_first_commands_at_once_share_one_pretraining(tmp_path):
    command = [*SB, "queue", "add", "finetune", "--model", "bert", "--task"]
    processes = [
        subprocess.Popen([*command, task], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for task in TASKS
    ]
    assert [process.wait() for process in processes] == [0] * 8
    with sqlite3.connect(tmp_path / "home" / "sb.db") as connection:
        assert connection.execute("select kind, count(*) from jobs group by 1").fetchall() == [
            ("finetune", 8),
            ("pretrain", 1),
        ]
