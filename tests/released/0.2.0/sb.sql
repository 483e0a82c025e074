BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-05 22:18:41.469259+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'sb','002_strict_tables_and_several_live_trials','2027-01-05 22:18:41.476746+00:00');
CREATE TABLE control (
    paused_until real not null default 0,
    runner_pid integer,
    runner_waits text
) strict;
INSERT INTO "control" VALUES(0.0,NULL,NULL);
CREATE TABLE events (
    id integer primary key,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    job integer not null references jobs (id),
    trial integer,
    kind text not null,
    detail text not null
) strict;
INSERT INTO "events" VALUES(1,'2027-01-05T22:18:41.513Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-05T22:18:41.547Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(3,'2027-01-05T22:18:44.884Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(4,'2027-01-05T22:18:45.890Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(5,'2027-01-05T22:18:46.284Z',1,0,'done','{"score": 4.371455192565918}');
INSERT INTO "events" VALUES(6,'2027-01-05T22:18:46.284Z',1,NULL,'done','{}');
INSERT INTO "events" VALUES(7,'2027-01-05T22:18:46.296Z',2,NULL,'running','{}');
INSERT INTO "events" VALUES(8,'2027-01-05T22:18:48.209Z',2,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(9,'2027-01-05T22:18:49.192Z',2,0,'notice','{"text": "It predicts the same for every dev example."}');
INSERT INTO "events" VALUES(10,'2027-01-05T22:18:49.197Z',2,0,'done','{"score": 50.0}');
INSERT INTO "events" VALUES(11,'2027-01-05T22:18:49.250Z',2,1,'attempt','{"step": 0, "params": {"lr": 1.1274193371936364e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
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
, threads integer check (threads > 0), device text, not_before real not null default 0) strict;
INSERT INTO "jobs" VALUES(1,'pretrain','bert',NULL,'{"settings": {"lr": 0.001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 0.4, "optimizer": "muon", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "mlm", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": true, "pre_norm": false, "gated_ffn": false, "local_start": true, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.4, "final_mask_rate": 0.2, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.8, "random_token_rate": 0.1, "single_segment_rate": 0.1, "short_input_rate": 0.05, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "name": "bert", "preset": "bert", "start": null, "corpus": "HOME/corpus.txt", "eval_corpus": null, "tokenizer": "HOME/tokens", "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "fast", "own_preset": null, "base_objective": "mlm"}',1,0,1,NULL,NULL,'done','{"tokenizer": "68d484b94ada6e1d6a85a486", "size": [1, 8, 8, 8, 80], "files": "9f5a4f96ab0970571434395c", "steps": 8, "sample": "e302a551c3f2927dcefaaab9", "input_tokens": 15.0, "corpus_inputs": 99}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(2,'finetune','bert','rte','{"settings": {"lr": 5e-05, "batch_size": 2, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": false, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "rte", "title": "RTE", "texts": [["sentence1", "premise", "text1", "text_a"], ["sentence2", "hypothesis", "text2", "text_b"]], "labels": ["entailment", "not_entailment"], "metrics": ["accuracy"], "label_columns": ["label", "labels"], "top_score": 1.0, "offset": 0.0, "rows": [2490, 277], "first_epochs": 10, "symmetric": false, "bare_columns": [], "tokens": 65, "own": false, "positive": 1}, "suite": {"name": "glue", "titles": {"cola": "CoLA", "sst2": "SST", "mrpc": "MRPC", "stsb": "STS", "qqp": "QQP", "mnli": "MNLI", "qnli": "QNLI", "rte": "RTE"}}, "data": "HOME/RTE", "mnli_job": null, "repeats": null, "reading": {"cut": 0.90625, "unknown": 0.0, "tokens": 15.90625, "is_length_fitted": false}}',2,0,2,1,NULL,'running','{"data": "f20655c32e8ac10bc32d3a5f", "examples": "f20655c32e8ac10bc32d3a5f", "rows": [16, 16], "weights": "4fb90052748e165744f60674", "tokenizer": "68d484b94ada6e1d6a85a486", "parameters": 1136, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid, strict;
INSERT INTO "losses" VALUES(1,0,12,1,4.3932094573974609);
INSERT INTO "losses" VALUES(1,0,25,2,4.3904411792755127);
INSERT INTO "losses" VALUES(1,0,37,3,4.3874524434407549);
INSERT INTO "losses" VALUES(1,0,50,4,4.3814187049865723);
INSERT INTO "losses" VALUES(1,0,62,5,4.3752334594726561);
INSERT INTO "losses" VALUES(1,0,75,6,4.3715002536773682);
INSERT INTO "losses" VALUES(1,0,87,7,4.372234072004046);
INSERT INTO "losses" VALUES(1,0,100,8,4.3668251633644104);
INSERT INTO "losses" VALUES(2,0,12,1,0.70350301265716553);
INSERT INTO "losses" VALUES(2,0,25,2,0.70585665106773377);
INSERT INTO "losses" VALUES(2,0,37,3,0.70209815104802453);
INSERT INTO "losses" VALUES(2,0,50,4,0.70019780099391937);
INSERT INTO "losses" VALUES(2,0,62,5,0.69685071706771851);
INSERT INTO "losses" VALUES(2,0,75,6,0.69755967458089196);
INSERT INTO "losses" VALUES(2,0,87,7,0.69815678255898617);
INSERT INTO "losses" VALUES(2,0,100,8,0.70022183656692505);
INSERT INTO "losses" VALUES(2,1,12,1,0.69200587272644043);
INSERT INTO "losses" VALUES(2,1,25,2,0.70481288433074951);
INSERT INTO "losses" VALUES(2,1,37,3,0.7085639238357544);
CREATE TABLE reports (
    job integer not null,
    trial integer not null,
    tick integer not null,
    step integer not null,
    score real,
    metrics text not null,
    decision text not null check (decision in ('provisional', 'running', 'done', 'pruned')),
    primary key (job, trial, tick),
    foreign key (job, trial) references trials (job, number)
) strict;
INSERT INTO "reports" VALUES(1,0,1,1,4.4019384384155273,'{"mlm_loss": 4.401938438415527, "unigram_loss": 4.354122023864738, "train_loss": 4.393209457397461}','running');
INSERT INTO "reports" VALUES(1,0,2,2,NULL,'{"train_loss": 4.3876729011535645}','running');
INSERT INTO "reports" VALUES(1,0,3,3,NULL,'{"train_loss": 4.38147497177124}','running');
INSERT INTO "reports" VALUES(1,0,4,4,4.3806962966918945,'{"mlm_loss": 4.3806962966918945, "unigram_loss": 4.354122023864738, "train_loss": 4.363317489624023}','running');
INSERT INTO "reports" VALUES(1,0,5,5,NULL,'{"train_loss": 4.350492477416992}','running');
INSERT INTO "reports" VALUES(1,0,6,6,NULL,'{"train_loss": 4.352834224700928}','running');
INSERT INTO "reports" VALUES(1,0,7,7,NULL,'{"train_loss": 4.376636981964111}','running');
INSERT INTO "reports" VALUES(1,0,8,8,4.371455192565918,'{"mlm_loss": 4.371455192565918, "unigram_loss": 4.354122023864738, "train_loss": 4.328962802886963}','done');
INSERT INTO "reports" VALUES(2,0,1,1,50.0,'{"accuracy": 50.0, "train_loss": 0.7035030126571655}','running');
INSERT INTO "reports" VALUES(2,0,2,2,NULL,'{"train_loss": 0.708210289478302}','running');
INSERT INTO "reports" VALUES(2,0,3,3,NULL,'{"train_loss": 0.694581151008606}','running');
INSERT INTO "reports" VALUES(2,0,4,4,50.0,'{"accuracy": 50.0, "train_loss": 0.694496750831604}','running');
INSERT INTO "reports" VALUES(2,0,5,5,NULL,'{"train_loss": 0.683462381362915}','running');
INSERT INTO "reports" VALUES(2,0,6,6,NULL,'{"train_loss": 0.701104462146759}','running');
INSERT INTO "reports" VALUES(2,0,7,7,NULL,'{"train_loss": 0.7017394304275513}','running');
INSERT INTO "reports" VALUES(2,0,8,8,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.7146772146224976}','done');
INSERT INTO "reports" VALUES(2,1,1,1,50.0,'{"accuracy": 50.0, "train_loss": 0.6920058727264404}','running');
INSERT INTO "reports" VALUES(2,1,2,2,NULL,'{"train_loss": 0.7176198959350586}','running');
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
) strict;
INSERT INTO "trials" VALUES(1,0,'done','{}',1884611877,4.371455192565918,'{"mlm_loss": 4.371455192565918, "unigram_loss": 4.354122023864738, "train_loss": 4.328962802886963}',NULL,1.3210825469996053,0.13103074999889941,NULL);
INSERT INTO "trials" VALUES(2,0,'done','{"lr": 5e-05}',1884611877,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.7146772146224976}',NULL,2.80867518800369,0.14126173999920866,NULL);
INSERT INTO "trials" VALUES(2,1,'running','{"lr": 1.1274193371936364e-05}',1830134009,NULL,'{}',NULL,0.11943933299971832,0.04703635299938469,'{"phase": "training", "done": 3, "total": 8, "step": 3, "steps": 8, "loss": 0.7085639238357544, "steps_per_second": 20.237917975697044}');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE UNIQUE INDEX pretraining_names on jobs (model) where kind = 'pretrain';
CREATE INDEX job_places on jobs (place);
CREATE INDEX job_states on jobs (state);
CREATE TRIGGER specs_never_change before update of spec on jobs
begin select raise(abort, 'a spec never changes'); end;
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
        from reports join jobs on jobs.id = reports.job, json_each(reports.metrics) as item
        where decision != 'provisional';
CREATE VIEW job_costs as 
        select
            id as job, kind, model, task, jobs.state, count(number) as trials,
            count(iif(trials.state = 'pruned', 1, null)) as pruned,
            total(seconds) / 3600 as device_hours,
            (select total(json_extract(detail, '$.dropped_seconds')) from events where job = jobs.id) / 3600
                as dropped_hours
        from jobs left join trials on jobs.id = trials.job group by id;
COMMIT;
