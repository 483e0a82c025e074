"""The database's migrations. Append to them; never edit one that has been released."""

from sqlite_utils import Database, Migrations

from sb.store.repairs import whole_number
from sb.store.views import VIEWS

migrations = Migrations("sb")

_FIRST = """
create table jobs (
    id integer primary key,
    kind text not null check (kind in ('pretrain', 'finetune')),
    model text not null,
    task text check ((task is null) = (kind = 'pretrain')),
    spec text not null,
    trials integer not null check (trials > 0),
    priority integer not null,
    place integer not null,
    needs integer references jobs (id),
    repeats integer references jobs (id),
    state text not null check (state in ('queued', 'running', 'interrupted', 'done', 'failed', 'cancelled')),
    facts text not null default '{}',
    error text
);

create unique index pretraining_names on jobs (model) where kind = 'pretrain';

create index job_places on jobs (place);

create index job_states on jobs (state);

create trigger specs_never_change before update of spec on jobs
begin select raise(abort, 'a spec never changes'); end;

create table trials (
    job integer not null references jobs (id),
    number integer not null,
    state text not null check (state in ('running', 'done', 'pruned', 'failed')),
    params text not null,
    seed integer not null,
    score real check (score is not null or state != 'done'),
    metrics text not null default '{}',
    error text,
    seconds real not null default 0,
    step_seconds real not null default 0,
    progress text,
    primary key (job, number)
);

create unique index one_live_trial on trials (job) where state = 'running';

create index trial_summaries on trials (job, state, score, seconds);

create trigger ended_trials_never_change before update on trials when old.state != 'running'
begin select raise(abort, 'a trial that has ended never changes'); end;

create table reports (
    job integer not null,
    trial integer not null,
    tick integer not null,
    step integer not null,
    score real,
    metrics text not null,
    decision text not null check (decision in ('running', 'done', 'pruned')),
    primary key (job, trial, tick),
    foreign key (job, trial) references trials (job, number)
);

create table events (
    id integer primary key,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    job integer not null references jobs (id),
    trial integer,
    kind text not null,
    detail text not null
);

create index job_events on events (job, trial);

create table losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid;

create table control (
    paused_until real not null default 0,
    runner_pid integer,
    runner_waits text
);

insert into control default values;
"""


_SECOND = """
drop index one_live_trial;

alter table jobs add column threads integer check (threads > 0);

alter table jobs add column device text;

alter table jobs add column not_before real not null default 0;

update jobs set
    priority = whole_number(priority),
    trials = max(1, whole_number(trials)),
    threads = (
        select json_extract(detail, '$.threads') from events where job = jobs.id and kind = 'attempt' order by id desc
    ),
    device = (
        select json_extract(detail, '$.device') from events where job = jobs.id and kind = 'attempt' order by id
    );
"""
_THIRD = """
alter table reports add column test text;

alter table control add column last_job integer not null default 0;

alter table control add column last_event integer not null default 0;

update control set last_job = (select coalesce(max(id), 0) from jobs);

drop trigger specs_never_change;

create trigger specs_never_change before update of spec on jobs
when json_remove(new.spec, '$.name', '$.model.name', '$.start.name', '$.teacher.name')
    != json_remove(old.spec, '$.name', '$.model.name', '$.start.name', '$.teacher.name')
begin select raise(abort, 'a spec never changes, but for the names in it'); end;

create table variants (
    study text not null,
    name text not null,
    place integer not null,
    options text not null,
    primary key (study, name)
) strict;

create table variant_jobs (
    study text not null,
    variant text not null,
    job integer not null references jobs (id) on delete cascade,
    primary key (study, variant, job),
    foreign key (study, variant) references variants (study, name) on delete cascade
) strict;

create index job_variants on variant_jobs (job);
"""
_TABLES = ("jobs", "trials", "reports", "events", "losses", "control")


def _execute(db: Database, script: str) -> None:
    for statement in script.split("\n\n"):  # not `executescript`, which would commit
        db.execute(statement)


@migrations(name="001_jobs_trials_reports_events")
def first(db: Database) -> None:
    _execute(db, _FIRST)


@migrations(name="002_strict_tables_and_several_live_trials")
def second(db: Database) -> None:
    """SQLite cannot make a table strict or change a check, so each is made anew from its own definition."""
    db.conn.create_function("whole_number", 1, whole_number)
    _execute(db, _SECOND)
    for table in _TABLES:
        sql = "select sql from sqlite_master where tbl_name = ? and sql is not null order by type != 'table'"
        definition, *attached = [text for (text,) in db.execute(sql, [table]).fetchall()]
        definition = definition.replace("(decision in (", "(decision in ('provisional', ")
        db.execute(f"create temp table old as select * from {table}")
        db.execute(f"drop table {table}")
        db.execute(definition + (", strict" if definition.endswith("rowid") else " strict"))
        db.execute(f"insert into {table} select * from temp.old")
        for statement in ("drop table temp.old", *attached):
            db.execute(statement)


@migrations(name="003_test_scores_studies_and_renaming")
def third(db: Database) -> None:
    _execute(db, _THIRD)


def migrate(db: Database) -> None:
    """Views hold no data, so they are made anew. To change one, append a migration, even an empty one."""
    for name in VIEWS:
        db.execute(f"drop view if exists {name}")
    migrations.apply(db)
    for name, sql in VIEWS.items():
        db.execute(f"create view {name} as {sql}")


NAMES = {migration.name for migration in migrations.pending(Database(memory=True))}
