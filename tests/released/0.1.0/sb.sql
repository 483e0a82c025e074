BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-04 15:31:44.037226+00:00');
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
INSERT INTO "events" VALUES(1,'2027-01-04T15:31:44.040Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-04T15:31:44.044Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(3,'2027-01-04T15:31:44.045Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(4,'2027-01-04T15:31:45.260Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.4.6"}, "execution": "plain"}');
INSERT INTO "events" VALUES(5,'2027-01-04T15:31:45.347Z',1,0,'done','{"score": 4.3626251220703125}');
INSERT INTO "events" VALUES(6,'2027-01-04T15:31:45.348Z',1,NULL,'done','{}');
INSERT INTO "events" VALUES(7,'2027-01-04T15:31:45.349Z',2,NULL,'running','{}');
INSERT INTO "events" VALUES(8,'2027-01-04T15:31:45.368Z',2,0,'attempt','{"step": 0, "params": {"lr": 5e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.4.6"}, "execution": "plain"}');
INSERT INTO "events" VALUES(9,'2027-01-04T15:31:45.795Z',2,0,'notice','{"text": "It predicts the same for every dev example."}');
INSERT INTO "events" VALUES(10,'2027-01-04T15:31:45.796Z',2,0,'done','{"score": 50.0}');
INSERT INTO "events" VALUES(11,'2027-01-04T15:31:45.812Z',2,1,'attempt','{"step": 0, "params": {"lr": 1.1274193371936364e-05}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.4.6"}, "execution": "plain"}');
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
INSERT INTO "jobs" VALUES(1,'pretrain','bert',NULL,'{"settings": {"lr": 0.001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 0.4, "optimizer": "muon", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "mlm", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": true, "pre_norm": false, "gated_ffn": false, "local_start": true, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.4, "final_mask_rate": 0.2, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.8, "random_token_rate": 0.1, "single_segment_rate": 0.1, "short_input_rate": 0.05, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "name": "bert", "preset": "bert", "start": null, "corpus": "HOME/corpus.txt", "eval_corpus": null, "tokenizer": "HOME/tokens", "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "fast", "own_preset": null, "base_objective": "mlm"}',1,0,1,NULL,NULL,'done','{"files": "1685177a2809aa0a04590db1", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [1, 8, 8, 8, 80], "steps": 8, "corpus": "7e62406e51bf6d943dba177e"}',NULL);
INSERT INTO "jobs" VALUES(2,'finetune','bert','rte','{"settings": {"lr": 5e-05, "batch_size": 2, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 1, "layer_decay": 1.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 1e-05, "high": 5e-05, "log": true}}, "seed": 0, "prune": false, "plugins": [], "model": {"name": "bert", "job": 1, "milestone": null, "revision": null}, "task": {"name": "rte", "title": "RTE", "texts": [["sentence1", "premise", "text1", "text_a"], ["sentence2", "hypothesis", "text2", "text_b"]], "labels": ["entailment", "not_entailment"], "metrics": ["accuracy"], "label_columns": ["label", "labels"], "top_score": 1.0, "offset": 0.0, "rows": [2490, 277], "first_epochs": 10, "symmetric": false, "bare_columns": [], "tokens": 65, "own": false}, "suite": {"name": "glue", "titles": {"cola": "CoLA", "sst2": "SST", "mrpc": "MRPC", "stsb": "STS", "qqp": "QQP", "mnli": "MNLI", "qnli": "QNLI", "rte": "RTE"}}, "data": "HOME/RTE", "mnli_job": null, "repeats": null}',2,0,2,1,NULL,'running','{"data": "f20655c32e8ac10bc32d3a5f", "rows": [16, 16], "weights": "a1c17d754c3fa52a45ac0e3e", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 1136, "size": [1, 8, 8, 8, 80]}',NULL);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid;
INSERT INTO "losses" VALUES(1,0,12,1,4.37645006179809570312e+00);
INSERT INTO "losses" VALUES(1,0,25,2,4.37553572654724121093e+00);
INSERT INTO "losses" VALUES(1,0,37,3,4.37237660090128610335e+00);
INSERT INTO "losses" VALUES(1,0,50,4,4.37735033035278320312e+00);
INSERT INTO "losses" VALUES(1,0,62,5,4.37530403137207);
INSERT INTO "losses" VALUES(1,0,75,6,4.37484717369079589843e+00);
INSERT INTO "losses" VALUES(1,0,87,7,4.37812219347272613134e+00);
INSERT INTO "losses" VALUES(1,0,100,8,4.37556529045105);
INSERT INTO "losses" VALUES(2,0,12,1,7.01474368572235107421e-01);
INSERT INTO "losses" VALUES(2,0,25,2,7.04165995121002197265e-01);
INSERT INTO "losses" VALUES(2,0,37,3,6.99495553970336914062e-01);
INSERT INTO "losses" VALUES(2,0,50,4,6.97522699832916259765e-01);
INSERT INTO "losses" VALUES(2,0,62,5,6.93481302261352516858e-01);
INSERT INTO "losses" VALUES(2,0,75,6,6.94881300131479862081e-01);
INSERT INTO "losses" VALUES(2,0,87,7,0.696999192237854);
INSERT INTO "losses" VALUES(2,0,100,8,6.97917535901069641113e-01);
INSERT INTO "losses" VALUES(2,1,12,1,6.93755090236663818359e-01);
INSERT INTO "losses" VALUES(2,1,25,2,7.04177647829055786132e-01);
INSERT INTO "losses" VALUES(2,1,37,3,7.07326432069142696512e-01);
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
INSERT INTO "reports" VALUES(1,0,1,1,4.38081216812133789062e+00,'{"mlm_loss": 4.380812168121338, "unigram_loss": 4.045868245189163, "train_loss": 4.376450061798096}','running');
INSERT INTO "reports" VALUES(1,0,2,2,NULL,'{"train_loss": 4.374621391296387}','running');
INSERT INTO "reports" VALUES(1,0,3,3,NULL,'{"train_loss": 4.366058349609375}','running');
INSERT INTO "reports" VALUES(1,0,4,4,4.37063550949096679687e+00,'{"mlm_loss": 4.370635509490967, "unigram_loss": 4.045868245189163, "train_loss": 4.392271518707275}','running');
INSERT INTO "reports" VALUES(1,0,5,5,NULL,'{"train_loss": 4.367118835449219}','running');
INSERT INTO "reports" VALUES(1,0,6,6,NULL,'{"train_loss": 4.372562885284424}','running');
INSERT INTO "reports" VALUES(1,0,7,7,NULL,'{"train_loss": 4.397772312164307}','running');
INSERT INTO "reports" VALUES(1,0,8,8,4.3626251220703125e+00,'{"mlm_loss": 4.3626251220703125, "unigram_loss": 4.045868245189163, "train_loss": 4.357666969299316}','done');
INSERT INTO "reports" VALUES(2,0,1,1,50.0,'{"accuracy": 50.0, "train_loss": 0.7014743685722351}','running');
INSERT INTO "reports" VALUES(2,0,2,2,NULL,'{"train_loss": 0.7068576216697693}','running');
INSERT INTO "reports" VALUES(2,0,3,3,NULL,'{"train_loss": 0.6901546716690063}','running');
INSERT INTO "reports" VALUES(2,0,4,4,50.0,'{"accuracy": 50.0, "train_loss": 0.6916041374206543}','running');
INSERT INTO "reports" VALUES(2,0,5,5,NULL,'{"train_loss": 0.6773157119750977}','running');
INSERT INTO "reports" VALUES(2,0,6,6,NULL,'{"train_loss": 0.7018812894821167}','running');
INSERT INTO "reports" VALUES(2,0,7,7,NULL,'{"train_loss": 0.7097065448760986}','running');
INSERT INTO "reports" VALUES(2,0,8,8,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.7043459415435791}','done');
INSERT INTO "reports" VALUES(2,1,1,1,50.0,'{"accuracy": 50.0, "train_loss": 0.6937550902366638}','running');
INSERT INTO "reports" VALUES(2,1,2,2,NULL,'{"train_loss": 0.7146002054214478}','running');
INSERT INTO "reports" VALUES(2,1,3,3,NULL,'{"train_loss": 0.7136240005493164}','running');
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
INSERT INTO "trials" VALUES(1,0,'done','{}',1884611877,4.3626251220703125e+00,'{"mlm_loss": 4.3626251220703125, "unigram_loss": 4.045868245189163, "train_loss": 4.357666969299316}',NULL,1.29084040899397223256e+00,6.13590360007947310805e-02,NULL);
INSERT INTO "trials" VALUES(2,0,'done','{"lr": 5e-05}',1884611877,50.0,'{"accuracy": 50.0, "constant_predictions": 1, "train_loss": 0.7043459415435791}',NULL,4.37689586993656121194e-01,2.29447109959437511861e-02,NULL);
INSERT INTO "trials" VALUES(2,1,'running','{"lr": 1.1274193371936364e-05}',1830134009,NULL,'{}',NULL,2.04717830056324601173e-02,1.14173800029675476253e-02,'{"phase": "training", "done": 3, "total": 8, "step": 3, "steps": 8, "loss": 0.7073264320691427, "steps_per_second": 165.82678164318648}');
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
