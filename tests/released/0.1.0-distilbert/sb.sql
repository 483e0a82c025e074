BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-08 11:26:47.092460+00:00');
CREATE TABLE control (
    paused_until real not null default 0,
    runner_pid integer,
    runner_waits text
);
INSERT INTO "control" VALUES(0.0,15386,NULL);
CREATE TABLE events (
    id integer primary key,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    job integer not null references jobs (id),
    trial integer,
    kind text not null,
    detail text not null
);
INSERT INTO "events" VALUES(1,'2027-01-08T11:26:47.100Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-08T11:26:55.397Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(3,'2027-01-08T11:26:58.709Z',1,0,'attempt','{"step": 0, "params": {"lr": 0.0003, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(4,'2027-01-08T11:27:02.565Z',1,0,'notice','{"text": "It predicts the same for every dev example."}');
INSERT INTO "events" VALUES(5,'2027-01-08T11:27:02.570Z',1,0,'done','{"score": 50.0}');
INSERT INTO "events" VALUES(6,'2027-01-08T11:27:02.600Z',1,1,'attempt','{"step": 0, "params": {"lr": 1.3384524712946869e-05, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(7,'2027-01-08T11:27:02.950Z',1,NULL,'interrupted','{}');
CREATE TABLE jobs (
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
INSERT INTO "jobs" VALUES(1,'finetune','HOME/model','rte','{"settings": {"lr": 0.0003, "batch_size": 2, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 40, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 0.0005, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": false, "plugins": [], "model": {"name": "HOME/model", "job": null, "milestone": null, "revision": null}, "task": {"name": "rte", "title": "RTE", "texts": [["sentence1", "premise", "text1", "text_a"], ["sentence2", "hypothesis", "text2", "text_b"]], "labels": ["entailment", "not_entailment"], "metrics": ["accuracy"], "label_columns": ["label", "labels"], "top_score": 1.0, "offset": 0.0, "rows": [2490, 277], "first_epochs": 10, "symmetric": false, "bare_columns": [], "tokens": 65, "own": false}, "suite": {"name": "glue", "titles": {"cola": "CoLA", "sst2": "SST", "mrpc": "MRPC", "stsb": "STS", "qqp": "QQP", "mnli": "MNLI", "qnli": "QNLI", "rte": "RTE"}}, "data": "HOME/RTE", "mnli_job": null, "repeats": null}',2,0,1,NULL,NULL,'interrupted','{"data": "f20655c32e8ac10bc32d3a5f", "rows": [16, 16], "weights": "b6dd541b9dbc7db1c8721e33", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 1248, "size": [1, 8, 8, 8, 80]}',NULL);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid;
INSERT INTO "losses" VALUES(1,0,12,40,0.69313141107559206);
INSERT INTO "losses" VALUES(1,0,25,80,0.69344763159751888);
INSERT INTO "losses" VALUES(1,0,37,120,0.69304495453834536);
INSERT INTO "losses" VALUES(1,0,50,160,0.69316661953926084);
INSERT INTO "losses" VALUES(1,0,62,200,0.69339860677719112);
INSERT INTO "losses" VALUES(1,0,75,240,0.69315122365951543);
INSERT INTO "losses" VALUES(1,0,87,280,0.69298905730247495);
INSERT INTO "losses" VALUES(1,0,100,320,0.69324019551277161);
INSERT INTO "losses" VALUES(1,1,0,1,0.69315320253372192);
INSERT INTO "losses" VALUES(1,1,6,20,0.69312654137611385);
CREATE TABLE reports (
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
INSERT INTO "reports" VALUES(1,0,1,40,50.0,'{"accuracy": 50.0, "train_loss": 0.693184745311737}','running');
INSERT INTO "reports" VALUES(1,0,2,80,NULL,'{"train_loss": 0.6932368993759155}','running');
INSERT INTO "reports" VALUES(1,0,3,120,NULL,'{"train_loss": 0.6931784346699714}','running');
INSERT INTO "reports" VALUES(1,0,4,160,50.0,'{"accuracy": 50.0, "train_loss": 0.6931905463337898}','running');
INSERT INTO "reports" VALUES(1,0,5,200,NULL,'{"train_loss": 0.6931783244013786}','running');
INSERT INTO "reports" VALUES(1,0,6,240,NULL,'{"train_loss": 0.6932302743196488}','running');
INSERT INTO "reports" VALUES(1,0,7,280,NULL,'{"train_loss": 0.6930887520313262}','running');
INSERT INTO "reports" VALUES(1,0,8,320,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.693107770383358}','done');
CREATE TABLE trials (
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
INSERT INTO "trials" VALUES(1,0,'done','{"lr": 0.0003, "layer_decay": 1.0}',1884611877,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.693107770383358}',NULL,6.8631199429996741,1.389852441997391,NULL);
INSERT INTO "trials" VALUES(1,1,'running','{"lr": 1.3384524712946869e-05, "layer_decay": 1.0}',1830134009,NULL,'{}',NULL,0.1875351089997821,0.083906234000551194,'{"phase": "training", "done": 20, "total": 320, "step": 20, "steps": 320, "loss": 0.6931265413761138, "steps_per_second": 105.50624545324067}');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE UNIQUE INDEX pretraining_names on jobs (model) where kind = 'pretrain';
CREATE INDEX job_places on jobs (place);
CREATE INDEX job_states on jobs (state);
CREATE TRIGGER specs_never_change before update of spec on jobs
begin select raise(abort, 'a spec never changes'); end;
CREATE UNIQUE INDEX one_live_trial on trials (job) where state = 'running';
CREATE INDEX trial_summaries on trials (job, state, score, seconds);
CREATE TRIGGER ended_trials_never_change before update on trials when old.state != 'running'
begin select raise(abort, 'a trial that has ended never changes'); end;
CREATE INDEX job_events on events (job, trial);
CREATE VIEW trial_results as 
        select
            model, task, job, number, repeats, trials.state, score, seconds, seed,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.lr') as lr,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.batch_size') as batch_size,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.epochs') as epochs,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.layer_decay') as layer_decay,
            params, metrics
        from trials join jobs on jobs.id = trials.job;
CREATE VIEW winners as 
        select model, task, job, number, score, params from (
            select *, row_number() over (
                partition by job
                order by iif(task is null and json_extract(spec, '$.probe') is null, score, -score), number
            ) as standing
            from trials join jobs on jobs.id = trials.job
            where trials.state = 'done' and repeats is null
        ) where standing = 1;
CREATE VIEW curves as 
        select model, task, job, trial, step, item.key as metric, item.value as value
        from reports join jobs on jobs.id = reports.job, json_each(reports.metrics) as item;
CREATE VIEW job_costs as 
        select
            id as job, kind, model, task, jobs.state, count(number) as trials,
            count(iif(trials.state = 'pruned', 1, null)) as pruned,
            total(seconds) / 3600 as device_hours
        from jobs left join trials on jobs.id = trials.job group by id;
COMMIT;
