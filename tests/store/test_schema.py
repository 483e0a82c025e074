import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from sb.store.database import Store
from sb.store.workspace import Workspace
from support import ROOT


@pytest.fixture
def released(tmp_path):
    """The database of 0.1.0, in WAL mode as it left it."""
    with closing(sqlite3.connect(tmp_path / "sb.db", isolation_level=None)) as database:
        database.executescript((ROOT / "tests/released/0.1.0/sb.sql").read_text())
        database.execute("pragma journal_mode = wal").fetchall()
        yield database


def test_every_row_index_and_rule_survives_the_change_to_strict_tables(released, tmp_path):
    tables = ("jobs", "trials", "reports", "events", "losses", "control")
    attached = (
        "select name from sqlite_master where type in ('index', 'trigger') and name != 'one_live_trial' order by 1"
    )
    before, names = (
        [released.execute(f"select * from {name}").fetchall() for name in tables],
        released.execute(attached).fetchall(),
    )
    store = Store(Workspace(tmp_path))
    for name, rows in zip(tables, before, strict=True):
        assert [row[: len(rows[0])] for row in store.db.execute(f"select * from {name}")] == rows
        assert store.db[name].strict
    assert set(store.db.execute(attached).fetchall()) > set(names)
    assert store.db.execute("pragma foreign_key_check").fetchall() == []
    [threads] = {event.detail["threads"] for event in store.events(job=2) if event.kind == "attempt"}
    assert (store.job(2).threads, store.job(2).device, store.job(2).spec.lag) == (threads, "cpu", 1)
    with pytest.raises(sqlite3.IntegrityError, match="cannot store BLOB"):
        store.db.execute("update jobs set priority = ?", [np.int64(1)])


@pytest.mark.parametrize(
    ("column", "stored", "meant"),
    [
        *[("priority", kind(-3), -3) for kind in (np.int64, np.int32, np.int8, np.float32, np.float64)],
        ("priority", np.True_, 1),
        ("priority", 0.5, 1),
        ("trials", np.int64(7), 7),
        ("trials", 2.5, 3),
    ],
)
def test_a_number_of_the_wrong_type_is_repaired(column, stored, meant, released, tmp_path):
    released.execute(f"update jobs set {column} = ? where id = 2", [stored])
    assert getattr(Store(Workspace(tmp_path)).job(2), column) == meant


@pytest.mark.parametrize(("kind", "mode"), [("nfs4", "delete"), ("fuse.sshfs", "delete"), ("ext4", "wal")])
def test_wal_is_used_only_on_a_local_disk(kind, mode, released, tmp_path, monkeypatch):
    released.close()
    Store(Workspace(moved := tmp_path / "moved")).db.close()
    mounts = [("/", "ext4"), (str(tmp_path.parent), "autofs"), (str(tmp_path.parent), kind), (f"{tmp_path}x", "nfs")]
    monkeypatch.setattr(
        "psutil.disk_partitions", lambda all: [SimpleNamespace(mountpoint=at, fstype=name) for at, name in mounts]
    )
    for home, jobs in ((tmp_path, 2), (tmp_path / "new", 0), (moved, 0)):
        store = Store(Workspace(home))
        assert (store.db.journal_mode, len(store.jobs()), (home / "sb.db-shm").exists()) == (mode, jobs, mode == "wal")
