BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-05 21:42:41.869161+00:00');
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
INSERT INTO "events" VALUES(1,'2027-01-05T21:42:41.889Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-05T21:42:41.900Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(3,'2027-01-05T21:42:42.900Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "bf16", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(4,'2027-01-05T21:42:43.092Z',1,0,'done','{"score": 4.5025177001953125}');
INSERT INTO "events" VALUES(5,'2027-01-05T21:42:43.092Z',1,NULL,'done','{}');
INSERT INTO "events" VALUES(6,'2027-01-05T21:42:43.115Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(7,'2027-01-05T21:42:43.118Z',2,NULL,'running','{}');
INSERT INTO "events" VALUES(8,'2027-01-05T21:42:50.701Z',2,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(9,'2027-01-05T21:42:52.512Z',2,NULL,'interrupted','{}');
INSERT INTO "events" VALUES(10,'2027-01-05T21:42:52.530Z',3,NULL,'queued','{}');
INSERT INTO "events" VALUES(11,'2027-01-05T21:42:52.545Z',3,NULL,'running','{}');
INSERT INTO "events" VALUES(12,'2027-01-05T21:42:52.700Z',3,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(13,'2027-01-05T21:42:52.857Z',3,NULL,'interrupted','{}');
INSERT INTO "events" VALUES(14,'2027-01-05T21:42:52.879Z',4,NULL,'queued','{}');
INSERT INTO "events" VALUES(15,'2027-01-05T21:42:52.885Z',4,NULL,'running','{}');
INSERT INTO "events" VALUES(16,'2027-01-05T21:42:53.049Z',4,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(17,'2027-01-05T21:42:53.233Z',4,NULL,'interrupted','{}');
INSERT INTO "events" VALUES(18,'2027-01-05T21:42:53.257Z',5,NULL,'queued','{}');
INSERT INTO "events" VALUES(19,'2027-01-05T21:42:53.274Z',5,NULL,'running','{}');
INSERT INTO "events" VALUES(20,'2027-01-05T21:42:53.477Z',5,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(21,'2027-01-05T21:42:53.620Z',5,NULL,'interrupted','{}');
INSERT INTO "events" VALUES(22,'2027-01-05T21:42:53.644Z',6,NULL,'queued','{}');
INSERT INTO "events" VALUES(23,'2027-01-05T21:42:53.653Z',6,NULL,'running','{}');
INSERT INTO "events" VALUES(24,'2027-01-05T21:42:53.795Z',6,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(25,'2027-01-05T21:42:53.941Z',6,NULL,'interrupted','{}');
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
INSERT INTO "jobs" VALUES(1,'pretrain','bert',NULL,'{"settings": {"lr": 0.0005, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "auto", "execution": "auto", "steps": 0, "objective": "mlm", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.8, "random_token_rate": 0.1, "single_segment_rate": 0.1, "short_input_rate": 0.05, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "name": "bert", "preset": "bert", "start": null, "corpus": "/corpus.txt", "eval_corpus": null, "tokenizer": "/tokenizer", "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "mlm"}',1,0,1,NULL,NULL,'done','{"files": "d23052f2dc40a88f2cea41b3", "tokenizer": "77708cb9fcc8ed8cdd1073da", "size": [1, 8, 8, 8, 91], "steps": 0, "corpus": "72a86f10e7484b635fbfbe8a"}',NULL);
INSERT INTO "jobs" VALUES(2,'finetune','bert','leak','{"settings": {"lr": 5e-05, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "leak", "title": "leak", "texts": [["text", "sentence"]], "labels": ["a", "b"], "metrics": ["accuracy", "f1", "macro_f1", "matthews"], "label_columns": ["label"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 6, "own": true}, "suite": {"name": "leak", "titles": {"leak": "leak"}}, "data": "HOME/data/leak", "mnli_job": null, "repeats": null}',1,1,2,1,NULL,'interrupted','{"data": "67164dab4cd62695c748a818", "rows": [33, 8], "weights": "8a0a95e436a0e9d3f13dcd80", "tokenizer": "77708cb9fcc8ed8cdd1073da", "parameters": 5320, "size": [1, 8, 8, 8, 91]}',NULL);
INSERT INTO "jobs" VALUES(3,'finetune','bert','copy','{"settings": {"lr": 5e-05, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "copy", "title": "copy", "texts": [["text", "sentence"]], "labels": ["a", "b"], "metrics": ["accuracy", "f1", "macro_f1", "matthews"], "label_columns": ["label"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 6, "own": true}, "suite": {"name": "copy", "titles": {"copy": "copy"}}, "data": "HOME/data/copy", "mnli_job": null, "repeats": null}',1,2,3,1,NULL,'interrupted','{"data": "1fced58ee495368e7ba4b6ac", "rows": [32, 32], "weights": "8a0a95e436a0e9d3f13dcd80", "tokenizer": "77708cb9fcc8ed8cdd1073da", "parameters": 5320, "size": [1, 8, 8, 8, 91]}',NULL);
INSERT INTO "jobs" VALUES(4,'finetune','bert','names','{"settings": {"lr": 5e-05, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["text", "sentence"]], "labels": ["a", "b"], "metrics": ["accuracy", "f1", "macro_f1", "matthews"], "label_columns": ["label"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 6, "own": true}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/data/names", "mnli_job": null, "repeats": null}',1,3,4,1,NULL,'interrupted','{"data": "4db6ece9071e63107488d097", "rows": [28, 4], "weights": "8a0a95e436a0e9d3f13dcd80", "tokenizer": "77708cb9fcc8ed8cdd1073da", "parameters": 5320, "size": [1, 8, 8, 8, 91]}',NULL);
INSERT INTO "jobs" VALUES(5,'finetune','bert','quotes','{"settings": {"lr": 5e-05, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "quotes", "title": "quotes", "texts": [["text", "sentence"]], "labels": ["\"a\"", "\"b\""], "metrics": ["accuracy", "f1", "macro_f1", "matthews"], "label_columns": ["label"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 6, "own": true}, "suite": {"name": "quotes", "titles": {"quotes": "quotes"}}, "data": "HOME/data/quotes.tsv", "mnli_job": null, "repeats": null}',1,4,5,1,NULL,'interrupted','{"data": "624a68efc5c12ce4c080de27", "rows": [28, 4], "weights": "8a0a95e436a0e9d3f13dcd80", "tokenizer": "77708cb9fcc8ed8cdd1073da", "parameters": 5320, "size": [1, 8, 8, 8, 91]}',NULL);
INSERT INTO "jobs" VALUES(6,'finetune','bert','faults','{"settings": {"lr": 5e-05, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": true, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "faults", "title": "faults", "texts": [["text", "sentence"]], "labels": ["a", "a,b", "b", "NaN"], "metrics": ["accuracy", "macro_f1", "matthews"], "label_columns": ["label"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 6, "own": true}, "suite": {"name": "faults", "titles": {"faults": "faults"}}, "data": "HOME/data/faults.csv", "mnli_job": null, "repeats": null}',1,5,6,1,NULL,'interrupted','{"data": "eb3c8d6136d8cad7489a2e3e", "rows": [28, 5], "weights": "8a0a95e436a0e9d3f13dcd80", "tokenizer": "77708cb9fcc8ed8cdd1073da", "parameters": 5320, "size": [1, 8, 8, 8, 91]}',NULL);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid;
INSERT INTO "losses" VALUES(2,0,11,1,0.65860861539840698);
INSERT INTO "losses" VALUES(2,0,22,2,0.67990633845329285);
INSERT INTO "losses" VALUES(2,0,33,3,0.68088565270105994);
INSERT INTO "losses" VALUES(2,0,44,4,0.68438981473445892);
INSERT INTO "losses" VALUES(3,0,12,1,0.65860861539840698);
INSERT INTO "losses" VALUES(3,0,25,2,0.67997649312019348);
INSERT INTO "losses" VALUES(3,0,37,3,0.67789558569590247);
INSERT INTO "losses" VALUES(4,0,14,1,0.68453758955001831);
INSERT INTO "losses" VALUES(4,0,28,2,0.66866782307624817);
INSERT INTO "losses" VALUES(4,0,42,3,0.68661276499430335);
INSERT INTO "losses" VALUES(5,0,14,1,0.67639803886413574);
INSERT INTO "losses" VALUES(5,0,28,2,0.68912449479103088);
INSERT INTO "losses" VALUES(5,0,42,3,0.68238206704457605);
INSERT INTO "losses" VALUES(6,0,14,1,1.4342541694641113);
INSERT INTO "losses" VALUES(6,0,28,2,1.4173761606216431);
INSERT INTO "losses" VALUES(6,0,42,3,1.4103318850199382);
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
INSERT INTO "reports" VALUES(1,0,1,0,4.5025177001953125,'{"mlm_loss": 4.5025177001953125, "unigram_loss": 2.5403985485554053}','running');
INSERT INTO "reports" VALUES(1,0,2,0,NULL,'{}','running');
INSERT INTO "reports" VALUES(1,0,3,0,NULL,'{}','running');
INSERT INTO "reports" VALUES(1,0,4,0,4.5025177001953125,'{"mlm_loss": 4.5025177001953125, "unigram_loss": 2.5403985485554053}','running');
INSERT INTO "reports" VALUES(1,0,5,0,NULL,'{}','running');
INSERT INTO "reports" VALUES(1,0,6,0,NULL,'{}','running');
INSERT INTO "reports" VALUES(1,0,7,0,NULL,'{}','running');
INSERT INTO "reports" VALUES(1,0,8,0,4.5025177001953125,'{"mlm_loss": 4.5025177001953125, "unigram_loss": 2.5403985485554053}','done');
INSERT INTO "reports" VALUES(2,0,1,2,50.0,'{"accuracy": 50.0, "f1": 0.0, "macro_f1": 33.33333333333333, "matthews": 0.0, "train_loss": 0.6799063384532928}','running');
INSERT INTO "reports" VALUES(2,0,2,3,NULL,'{"train_loss": 0.6828442811965942}','running');
INSERT INTO "reports" VALUES(2,0,3,4,NULL,'{"train_loss": 0.6949023008346558}','running');
INSERT INTO "reports" VALUES(3,0,1,1,50.0,'{"accuracy": 50.0, "f1": 0.0, "macro_f1": 33.33333333333333, "matthews": 0.0, "train_loss": 0.658608615398407}','running');
INSERT INTO "reports" VALUES(3,0,2,2,NULL,'{"train_loss": 0.70134437084198}','running');
INSERT INTO "reports" VALUES(3,0,3,3,NULL,'{"train_loss": 0.6737337708473206}','running');
INSERT INTO "reports" VALUES(4,0,1,1,50.0,'{"accuracy": 50.0, "f1": 0.0, "macro_f1": 33.33333333333333, "matthews": 0.0, "train_loss": 0.6845375895500183}','running');
INSERT INTO "reports" VALUES(4,0,2,2,NULL,'{"train_loss": 0.652798056602478}','running');
INSERT INTO "reports" VALUES(4,0,3,3,NULL,'{"train_loss": 0.7225026488304138}','running');
INSERT INTO "reports" VALUES(5,0,1,1,50.0,'{"accuracy": 50.0, "f1": 0.0, "macro_f1": 33.33333333333333, "matthews": 0.0, "train_loss": 0.6763980388641357}','running');
INSERT INTO "reports" VALUES(5,0,2,2,NULL,'{"train_loss": 0.701850950717926}','running');
INSERT INTO "reports" VALUES(5,0,3,3,NULL,'{"train_loss": 0.6688972115516663}','running');
INSERT INTO "reports" VALUES(6,0,1,1,40.0,'{"accuracy": 40.0, "macro_f1": 19.047619047619047, "matthews": 0.0, "train_loss": 1.4342541694641113}','running');
INSERT INTO "reports" VALUES(6,0,2,2,NULL,'{"train_loss": 1.4004981517791748}','running');
INSERT INTO "reports" VALUES(6,0,3,3,NULL,'{"train_loss": 1.3962433338165283}','running');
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
INSERT INTO "trials" VALUES(1,0,'done','{}',1884611877,4.5025177001953125,'{"mlm_loss": 4.5025177001953125, "unigram_loss": 2.5403985485554053}',NULL,1.1078373549994467,0.0,NULL);
INSERT INTO "trials" VALUES(2,0,'running','{"lr": 5e-05}',1884611877,NULL,'{}',NULL,9.3177283989998614,0.099808854000457359,'{"phase": "training", "done": 4, "total": 9, "step": 4, "steps": 9, "loss": 0.6843898147344589, "steps_per_second": 1.76260603690298}');
INSERT INTO "trials" VALUES(3,0,'running','{"lr": 5e-05}',1884611877,NULL,'{}',NULL,0.26549417999831348,0.041340589999890653,'{"phase": "training", "done": 3, "total": 8, "step": 3, "steps": 8, "loss": 0.6778955856959025, "steps_per_second": 21.745553172989066}');
INSERT INTO "trials" VALUES(4,0,'running','{"lr": 5e-05}',1884611877,NULL,'{}',NULL,0.28231572099957702,0.053818819999833067,'{"phase": "training", "done": 3, "total": 7, "step": 3, "steps": 7, "loss": 0.6866127649943033, "steps_per_second": 19.35970449035001}');
INSERT INTO "trials" VALUES(5,0,'running','{"lr": 5e-05}',1884611877,NULL,'{}',NULL,0.28141712800106689,0.047020780999901035,'{"phase": "training", "done": 3, "total": 7, "step": 3, "steps": 7, "loss": 0.682382067044576, "steps_per_second": 24.077564429106705}');
INSERT INTO "trials" VALUES(6,0,'running','{"lr": 5e-05}',1884611877,NULL,'{}',NULL,0.20679664500039507,0.032861332000265975,'{"phase": "training", "done": 3, "total": 7, "step": 3, "steps": 7, "loss": 1.4103318850199382, "steps_per_second": 22.258772610748686}');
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
