BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-05 21:52:11.465099+00:00');
CREATE TABLE control (
    paused_until real not null default 0,
    runner_pid integer,
    runner_waits text
);
INSERT INTO "control" VALUES(0.0,NULL,NULL);
CREATE TABLE events (
    id integer primary key,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    job integer not null references jobs (id),
    trial integer,
    kind text not null,
    detail text not null
);
INSERT INTO "events" VALUES(1,'2027-01-05T21:52:11.494Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-05T21:52:11.536Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(3,'2027-01-05T21:52:11.564Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(4,'2027-01-05T21:52:14.445Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "bf16", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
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
INSERT INTO "jobs" VALUES(1,'pretrain','bert',NULL,'{"settings": {"lr": 0.0005, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "auto", "execution": "auto", "steps": 16, "objective": "mlm", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.8, "random_token_rate": 0.1, "single_segment_rate": 0.1, "short_input_rate": 0.05, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "name": "bert", "preset": "bert", "start": null, "corpus": "HOME/texts", "eval_corpus": null, "tokenizer": "HOME/jobs/1/tokenizer", "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "mlm"}',1,0,1,NULL,NULL,'running','{"files": "06987f7ae4498ee3f09d7462", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [1, 8, 8, 8, 80], "steps": 16, "corpus": "21ce688e7eac6dd75492e602"}',NULL);
INSERT INTO "jobs" VALUES(2,'finetune','bert','rte','{"settings": {"lr": 5e-05, "batch_size": 32, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "auto", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}, "batch_size": {"values": [16, 32]}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "rte", "title": "RTE", "texts": [["sentence1", "premise", "text1", "text_a"], ["sentence2", "hypothesis", "text2", "text_b"]], "labels": ["entailment", "not_entailment"], "metrics": ["accuracy"], "label_columns": ["label", "labels"], "top_score": 1.0, "offset": 0.0, "rows": [2490, 277], "first_epochs": 10, "symmetric": false, "bare_columns": [], "tokens": 65, "own": false}, "suite": {"name": "glue", "titles": {"cola": "CoLA", "sst2": "SST", "mrpc": "MRPC", "stsb": "STS", "qqp": "QQP", "mnli": "MNLI", "qnli": "QNLI", "rte": "RTE"}}, "data": "HOME/RTE", "mnli_job": null, "repeats": null}',1,0,2,1,NULL,'queued','{}',NULL);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid;
INSERT INTO "losses" VALUES(1,0,12,2,4.3878614902496338);
INSERT INTO "losses" VALUES(1,0,25,4,4.3775159120559692);
INSERT INTO "losses" VALUES(1,0,37,6,4.3789726098378496);
INSERT INTO "losses" VALUES(1,0,50,8,4.3759594559669495);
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
INSERT INTO "reports" VALUES(1,0,1,2,4.3942432403564453,'{"mlm_loss": 4.394243240356445, "unigram_loss": 4.403385227048562, "train_loss": 4.387861490249634}','running');
INSERT INTO "reports" VALUES(1,0,2,4,NULL,'{"train_loss": 4.367170333862305}','running');
INSERT INTO "reports" VALUES(1,0,3,6,NULL,'{"train_loss": 4.381886005401611}','running');
INSERT INTO "reports" VALUES(1,0,4,8,4.3906316757202148,'{"mlm_loss": 4.390631675720215, "unigram_loss": 4.403385227048562, "train_loss": 4.366919994354248}','running');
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
INSERT INTO "trials" VALUES(1,0,'running','{}',1884611877,NULL,'{}',NULL,3.4900263640001867,0.42738004199918578,'{"phase": "evaluating", "done": 9, "total": 9, "step": 8, "steps": 16, "loss": 4.3759594559669495, "steps_per_second": 16.60361743393467}');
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
