BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-08 11:43:43.798177+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'sb','002_strict_tables_and_several_live_trials','2027-01-08 11:43:43.807318+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'sb','003_test_scores_studies_and_renaming','2027-01-08 11:43:43.808646+00:00');
CREATE TABLE control (
    paused_until real not null default 0,
    runner_pid integer,
    runner_waits text
, last_job integer not null default 0, last_event integer not null default 0) strict;
INSERT INTO "control" VALUES(0.0,NULL,NULL,7,0);
CREATE TABLE events (
    id integer primary key,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    job integer not null references jobs (id),
    trial integer,
    kind text not null,
    detail text not null
) strict;
INSERT INTO "events" VALUES(1,'2027-01-08T11:43:43.866Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-08T11:43:43.874Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(3,'2027-01-08T11:43:43.874Z',3,NULL,'queued','{}');
INSERT INTO "events" VALUES(4,'2027-01-08T11:43:43.875Z',4,NULL,'queued','{}');
INSERT INTO "events" VALUES(5,'2027-01-08T11:43:43.878Z',5,NULL,'queued','{}');
INSERT INTO "events" VALUES(6,'2027-01-08T11:43:43.879Z',6,NULL,'queued','{}');
INSERT INTO "events" VALUES(7,'2027-01-08T11:43:43.914Z',7,NULL,'queued','{}');
INSERT INTO "events" VALUES(8,'2027-01-08T11:43:45.346Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(9,'2027-01-08T11:43:49.108Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(10,'2027-01-08T11:43:49.376Z',1,0,'done','{"score": 0.0010453115683048964}');
INSERT INTO "events" VALUES(11,'2027-01-08T11:43:49.377Z',1,NULL,'done','{}');
INSERT INTO "events" VALUES(12,'2027-01-08T11:43:49.389Z',2,NULL,'running','{}');
INSERT INTO "events" VALUES(13,'2027-01-08T11:43:49.562Z',2,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(14,'2027-01-08T11:43:50.053Z',2,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(15,'2027-01-08T11:43:50.054Z',2,NULL,'done','{}');
INSERT INTO "events" VALUES(16,'2027-01-08T11:43:50.063Z',3,NULL,'running','{}');
INSERT INTO "events" VALUES(17,'2027-01-08T11:43:50.140Z',3,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(18,'2027-01-08T11:43:50.636Z',3,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(19,'2027-01-08T11:43:50.665Z',3,1,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(20,'2027-01-08T11:43:51.174Z',3,1,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(21,'2027-01-08T11:43:51.175Z',3,NULL,'done','{}');
INSERT INTO "events" VALUES(22,'2027-01-08T11:43:51.181Z',4,NULL,'running','{}');
INSERT INTO "events" VALUES(23,'2027-01-08T11:43:51.743Z',4,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(24,'2027-01-08T11:43:52.027Z',4,0,'done','{"score": 0.0010465997038409114}');
INSERT INTO "events" VALUES(25,'2027-01-08T11:43:52.028Z',4,NULL,'done','{}');
INSERT INTO "events" VALUES(26,'2027-01-08T11:43:52.033Z',5,NULL,'running','{}');
INSERT INTO "events" VALUES(27,'2027-01-08T11:43:52.159Z',5,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(28,'2027-01-08T11:43:52.736Z',5,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(29,'2027-01-08T11:43:52.736Z',5,NULL,'done','{}');
INSERT INTO "events" VALUES(30,'2027-01-08T11:43:52.741Z',6,NULL,'running','{}');
INSERT INTO "events" VALUES(31,'2027-01-08T11:43:52.860Z',6,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(32,'2027-01-08T11:43:53.501Z',6,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(33,'2027-01-08T11:43:53.535Z',6,1,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(34,'2027-01-08T11:43:54.156Z',6,1,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(35,'2027-01-08T11:43:54.157Z',6,NULL,'done','{}');
INSERT INTO "events" VALUES(36,'2027-01-08T11:43:54.164Z',7,NULL,'running','{}');
INSERT INTO "events" VALUES(37,'2027-01-08T11:43:54.257Z',7,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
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
INSERT INTO "jobs" VALUES(1,'pretrain','depth/one',NULL,'{"settings": {"lr": 0.0004, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.05, "warmup_steps": null, "decay_fraction": 0.6, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.98, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "teacher", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.85, "random_token_rate": 0.0, "single_segment_rate": 0.25, "short_input_rate": 0.9, "echo_rate": 0.35, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "teacher_layers": null, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "name": "depth/one", "preset": "electra", "start": null, "corpus": "HOME/texts", "eval_corpus": null, "tokenizer": null, "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "teacher", "teacher": {"name": "HOME/teacher", "job": null, "milestone": null, "revision": null}, "teacher_size": [1, 8, 8, 8, 80]}',1,0,1,NULL,NULL,'done','{"weights": "b6dd541b9dbc7db1c8721e33", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [1, 8, 8, 8, 80], "files": "ec3e37029e1340870f451de2", "steps": 8, "sample": "e32ae9ceb44077936a095e30", "input_tokens": 10.6, "corpus_inputs": 105}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(2,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,2,1,NULL,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "273c449a3b80e23b999c7fbd", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(3,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": false, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": 2, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',2,0,3,2,2,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "273c449a3b80e23b999c7fbd", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(4,'pretrain','depth/two',NULL,'{"settings": {"lr": 0.0004, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.05, "warmup_steps": null, "decay_fraction": 0.6, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.98, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "teacher", "input_form": "pair", "architecture": "electra", "layers": 2, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.85, "random_token_rate": 0.0, "single_segment_rate": 0.25, "short_input_rate": 0.9, "echo_rate": 0.35, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "teacher_layers": null, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "name": "depth/two", "preset": "electra", "start": null, "corpus": "HOME/texts", "eval_corpus": null, "tokenizer": null, "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "teacher", "teacher": {"name": "HOME/teacher", "job": null, "milestone": null, "revision": null}, "teacher_size": [1, 8, 8, 8, 80]}',1,0,4,NULL,NULL,'done','{"weights": "b6dd541b9dbc7db1c8721e33", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [2, 8, 8, 8, 80], "files": "ec3e37029e1340870f451de2", "steps": 8, "sample": "e32ae9ceb44077936a095e30", "input_tokens": 10.6, "corpus_inputs": 105}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(5,'finetune','depth/two','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/two", "job": 4, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,5,4,NULL,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "b4fdbbac0eede41991da80fd", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5696, "size": [2, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(6,'finetune','depth/two','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": false, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/two", "job": 4, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": 5, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',2,0,6,5,5,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "b4fdbbac0eede41991da80fd", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5696, "size": [2, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(7,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": 5, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,7,1,NULL,'running','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "273c449a3b80e23b999c7fbd", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid, strict;
INSERT INTO "losses" VALUES(1,0,12,1,0.0019649083260446787);
INSERT INTO "losses" VALUES(1,0,25,2,0.00249937002081424);
INSERT INTO "losses" VALUES(1,0,37,3,0.0024809650300691524);
INSERT INTO "losses" VALUES(1,0,50,4,0.0023037171340547502);
INSERT INTO "losses" VALUES(1,0,62,5,0.0021848147269338371);
INSERT INTO "losses" VALUES(1,0,75,6,0.0021001675825876496);
INSERT INTO "losses" VALUES(1,0,87,7,0.0020090135346565929);
INSERT INTO "losses" VALUES(1,0,100,8,0.0019352682284079492);
INSERT INTO "losses" VALUES(2,0,13,3,1.3699513276418049);
INSERT INTO "losses" VALUES(2,0,27,6,1.3718049923578899);
INSERT INTO "losses" VALUES(2,0,40,9,1.3772916396458943);
INSERT INTO "losses" VALUES(2,0,50,11,1.3768665075302125);
INSERT INTO "losses" VALUES(2,0,63,14,1.3705647468566895);
INSERT INTO "losses" VALUES(2,0,77,17,1.3701192617416382);
INSERT INTO "losses" VALUES(2,0,90,20,1.3656118154525756);
INSERT INTO "losses" VALUES(2,0,100,22,1.3635085105895997);
INSERT INTO "losses" VALUES(3,0,13,3,1.374739408493042);
INSERT INTO "losses" VALUES(3,0,27,6,1.3715469638506572);
INSERT INTO "losses" VALUES(3,0,40,9,1.3747937281926472);
INSERT INTO "losses" VALUES(3,0,50,11,1.3755777955055237);
INSERT INTO "losses" VALUES(3,0,63,14,1.3743684887886047);
INSERT INTO "losses" VALUES(3,0,77,17,1.3750486969947815);
INSERT INTO "losses" VALUES(3,0,90,20,1.3707837820053102);
INSERT INTO "losses" VALUES(3,0,100,22,1.3685600638389588);
INSERT INTO "losses" VALUES(3,1,4,1,1.3865282535552979);
INSERT INTO "losses" VALUES(3,1,13,3,1.3927670319875081);
INSERT INTO "losses" VALUES(3,1,27,6,1.3863438765207927);
INSERT INTO "losses" VALUES(3,1,40,9,1.3850213951534696);
INSERT INTO "losses" VALUES(3,1,50,11,1.3839444875717164);
INSERT INTO "losses" VALUES(3,1,63,14,1.3800565600395203);
INSERT INTO "losses" VALUES(3,1,77,17,1.3785755276679992);
INSERT INTO "losses" VALUES(3,1,90,20,1.3778857827186584);
INSERT INTO "losses" VALUES(3,1,100,22,1.3748713254928588);
INSERT INTO "losses" VALUES(4,0,12,1,0.0019649744499474764);
INSERT INTO "losses" VALUES(4,0,25,2,0.0025285782758146524);
INSERT INTO "losses" VALUES(4,0,37,3,0.002510690906395515);
INSERT INTO "losses" VALUES(4,0,50,4,0.0023283753253053874);
INSERT INTO "losses" VALUES(4,0,62,5,0.0022101665381342173);
INSERT INTO "losses" VALUES(4,0,75,6,0.0021254182987225554);
INSERT INTO "losses" VALUES(4,0,87,7,0.0020323177200875114);
INSERT INTO "losses" VALUES(4,0,100,8,0.0019567497802199796);
INSERT INTO "losses" VALUES(5,0,13,3,1.3713370958964031);
INSERT INTO "losses" VALUES(5,0,27,6,1.3763750791549683);
INSERT INTO "losses" VALUES(5,0,40,9,1.3793770604663425);
INSERT INTO "losses" VALUES(5,0,50,11,1.3774580001831054);
INSERT INTO "losses" VALUES(5,0,63,14,1.3706896781921387);
INSERT INTO "losses" VALUES(5,0,77,17,1.3672415018081665);
INSERT INTO "losses" VALUES(5,0,90,20,1.3629610061645507);
INSERT INTO "losses" VALUES(5,0,100,22,1.3617325305938721);
INSERT INTO "losses" VALUES(6,0,13,3,1.3747668266296387);
INSERT INTO "losses" VALUES(6,0,27,6,1.3724114894866943);
INSERT INTO "losses" VALUES(6,0,40,9,1.374620450867547);
INSERT INTO "losses" VALUES(6,0,50,11,1.3752069234848023);
INSERT INTO "losses" VALUES(6,0,63,14,1.3728091835975647);
INSERT INTO "losses" VALUES(6,0,77,17,1.3711035847663879);
INSERT INTO "losses" VALUES(6,0,90,20,1.3668095707893371);
INSERT INTO "losses" VALUES(6,0,100,22,1.3652793407440185);
INSERT INTO "losses" VALUES(6,1,4,1,1.3857986927032471);
INSERT INTO "losses" VALUES(6,1,13,3,1.392838994661967);
INSERT INTO "losses" VALUES(6,1,27,6,1.3849286834398906);
INSERT INTO "losses" VALUES(6,1,40,9,1.3819593323601618);
INSERT INTO "losses" VALUES(6,1,50,11,1.3804511189460755);
INSERT INTO "losses" VALUES(6,1,63,14,1.3760660648345948);
INSERT INTO "losses" VALUES(6,1,77,17,1.3756489992141723);
INSERT INTO "losses" VALUES(6,1,90,20,1.3770750880241394);
INSERT INTO "losses" VALUES(6,1,100,22,1.375287401676178);
INSERT INTO "losses" VALUES(7,0,13,3,3.4568014144897461);
CREATE TABLE reports (
    job integer not null,
    trial integer not null,
    tick integer not null,
    step integer not null,
    score real,
    metrics text not null,
    decision text not null check (decision in ('provisional', 'running', 'done', 'pruned')), test text,
    primary key (job, trial, tick),
    foreign key (job, trial) references trials (job, number)
) strict;
INSERT INTO "reports" VALUES(1,0,1,1,0.0016114041209220886,'{"teacher_loss": 0.0016114041209220886, "train_loss": 0.0019649083260446787}','running',NULL);
INSERT INTO "reports" VALUES(1,0,2,2,NULL,'{"train_loss": 0.0030338317155838013}','running',NULL);
INSERT INTO "reports" VALUES(1,0,3,3,NULL,'{"train_loss": 0.0024441550485789776}','running',NULL);
INSERT INTO "reports" VALUES(1,0,4,4,0.0012030332582071424,'{"teacher_loss": 0.0012030332582071424, "train_loss": 0.0017719734460115433}','running',NULL);
INSERT INTO "reports" VALUES(1,0,5,5,NULL,'{"train_loss": 0.0017092050984501839}','running',NULL);
INSERT INTO "reports" VALUES(1,0,6,6,NULL,'{"train_loss": 0.0016769318608567119}','running',NULL);
INSERT INTO "reports" VALUES(1,0,7,7,NULL,'{"train_loss": 0.001462089247070253}','running',NULL);
INSERT INTO "reports" VALUES(1,0,8,8,0.0010453115683048964,'{"teacher_loss": 0.0010453115683048964, "train_loss": 0.0014190510846674442}','done',NULL);
INSERT INTO "reports" VALUES(2,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.369951327641805}','running',NULL);
INSERT INTO "reports" VALUES(2,0,2,6,NULL,'{"train_loss": 1.3736586570739746}','running',NULL);
INSERT INTO "reports" VALUES(2,0,3,9,NULL,'{"train_loss": 1.3882649342219036}','running',NULL);
INSERT INTO "reports" VALUES(2,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 36.45833333333333, "train_loss": 1.3637754321098328}','running',NULL);
INSERT INTO "reports" VALUES(2,0,5,14,NULL,'{"train_loss": 1.3575430313746135}','running',NULL);
INSERT INTO "reports" VALUES(2,0,6,17,NULL,'{"train_loss": 1.378892183303833}','running',NULL);
INSERT INTO "reports" VALUES(2,0,7,20,NULL,'{"train_loss": 1.3605152765909831}','running',NULL);
INSERT INTO "reports" VALUES(2,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.356037974357605}','done','{"entity_f1": 8.571428571428571, "precision": 4.615384615384616, "recall": 60.0, "accuracy": 40.38461538461539}');
INSERT INTO "reports" VALUES(3,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 21.875, "train_loss": 1.374739408493042}','running',NULL);
INSERT INTO "reports" VALUES(3,0,2,6,NULL,'{"train_loss": 1.3683545192082722}','running',NULL);
INSERT INTO "reports" VALUES(3,0,3,9,NULL,'{"train_loss": 1.3812872568766277}','running',NULL);
INSERT INTO "reports" VALUES(3,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 25.0, "train_loss": 1.3750126361846924}','running',NULL);
INSERT INTO "reports" VALUES(3,0,5,14,NULL,'{"train_loss": 1.3707376718521118}','running',NULL);
INSERT INTO "reports" VALUES(3,0,6,17,NULL,'{"train_loss": 1.3731964826583862}','running',NULL);
INSERT INTO "reports" VALUES(3,0,7,20,NULL,'{"train_loss": 1.365352193514506}','running',NULL);
INSERT INTO "reports" VALUES(3,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3647592663764954}','done','{"entity_f1": 3.076923076923077, "precision": 1.6666666666666667, "recall": 20.0, "accuracy": 39.42307692307692}');
INSERT INTO "reports" VALUES(3,1,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.392767031987508}','running',NULL);
INSERT INTO "reports" VALUES(3,1,2,6,NULL,'{"train_loss": 1.3799207210540771}','running',NULL);
INSERT INTO "reports" VALUES(3,1,3,9,NULL,'{"train_loss": 1.3823764324188232}','running',NULL);
INSERT INTO "reports" VALUES(3,1,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.3803902864456177}','running',NULL);
INSERT INTO "reports" VALUES(3,1,5,14,NULL,'{"train_loss": 1.3795537153879802}','running',NULL);
INSERT INTO "reports" VALUES(3,1,6,17,NULL,'{"train_loss": 1.374189297358195}','running',NULL);
INSERT INTO "reports" VALUES(3,1,7,20,NULL,'{"train_loss": 1.3779961268107097}','running',NULL);
INSERT INTO "reports" VALUES(3,1,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.368577003479004}','done','{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 38.46153846153847}');
INSERT INTO "reports" VALUES(4,0,1,1,0.0016524218954145908,'{"teacher_loss": 0.0016524218954145908, "train_loss": 0.0019649744499474764}','running',NULL);
INSERT INTO "reports" VALUES(4,0,2,2,NULL,'{"train_loss": 0.0030921821016818285}','running',NULL);
INSERT INTO "reports" VALUES(4,0,3,3,NULL,'{"train_loss": 0.0024749161675572395}','running',NULL);
INSERT INTO "reports" VALUES(4,0,4,4,0.0012126246001571417,'{"teacher_loss": 0.0012126246001571417, "train_loss": 0.001781428582035005}','running',NULL);
INSERT INTO "reports" VALUES(4,0,5,5,NULL,'{"train_loss": 0.0017373313894495368}','running',NULL);
INSERT INTO "reports" VALUES(4,0,6,6,NULL,'{"train_loss": 0.0017016771016642451}','running',NULL);
INSERT INTO "reports" VALUES(4,0,7,7,NULL,'{"train_loss": 0.001473714248277247}','running',NULL);
INSERT INTO "reports" VALUES(4,0,8,8,0.0010465997038409114,'{"teacher_loss": 0.0010465997038409114, "train_loss": 0.0014277742011472583}','done',NULL);
INSERT INTO "reports" VALUES(5,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.371337095896403}','running',NULL);
INSERT INTO "reports" VALUES(5,0,2,6,NULL,'{"train_loss": 1.3814130624135335}','running',NULL);
INSERT INTO "reports" VALUES(5,0,3,9,NULL,'{"train_loss": 1.385381023089091}','running',NULL);
INSERT INTO "reports" VALUES(5,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 36.45833333333333, "train_loss": 1.363160789012909}','running',NULL);
INSERT INTO "reports" VALUES(5,0,5,14,NULL,'{"train_loss": 1.3556898434956868}','running',NULL);
INSERT INTO "reports" VALUES(5,0,6,17,NULL,'{"train_loss": 1.3724770545959473}','running',NULL);
INSERT INTO "reports" VALUES(5,0,7,20,NULL,'{"train_loss": 1.3602347771326702}','running',NULL);
INSERT INTO "reports" VALUES(5,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.355567991733551}','done','{"entity_f1": 8.571428571428571, "precision": 4.615384615384616, "recall": 60.0, "accuracy": 40.38461538461539}');
INSERT INTO "reports" VALUES(6,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 21.875, "train_loss": 1.3747668266296387}','running',NULL);
INSERT INTO "reports" VALUES(6,0,2,6,NULL,'{"train_loss": 1.37005615234375}','running',NULL);
INSERT INTO "reports" VALUES(6,0,3,9,NULL,'{"train_loss": 1.3790383736292522}','running',NULL);
INSERT INTO "reports" VALUES(6,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 25.0, "train_loss": 1.372952163219452}','running',NULL);
INSERT INTO "reports" VALUES(6,0,5,14,NULL,'{"train_loss": 1.369983394940694}','running',NULL);
INSERT INTO "reports" VALUES(6,0,6,17,NULL,'{"train_loss": 1.3654492696126301}','running',NULL);
INSERT INTO "reports" VALUES(6,0,7,20,NULL,'{"train_loss": 1.3625295559565227}','running',NULL);
INSERT INTO "reports" VALUES(6,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 33.33333333333333, "train_loss": 1.3660565614700317}','done','{"entity_f1": 3.076923076923077, "precision": 1.6666666666666667, "recall": 20.0, "accuracy": 39.42307692307692}');
INSERT INTO "reports" VALUES(6,1,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.392838994661967}','running',NULL);
INSERT INTO "reports" VALUES(6,1,2,6,NULL,'{"train_loss": 1.3770183722178142}','running',NULL);
INSERT INTO "reports" VALUES(6,1,3,9,NULL,'{"train_loss": 1.3760206302007039}','running',NULL);
INSERT INTO "reports" VALUES(6,1,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.3763379454612732}','running',NULL);
INSERT INTO "reports" VALUES(6,1,5,14,NULL,'{"train_loss": 1.3781609137852986}','running',NULL);
INSERT INTO "reports" VALUES(6,1,6,17,NULL,'{"train_loss": 1.3728399674097698}','running',NULL);
INSERT INTO "reports" VALUES(6,1,7,20,NULL,'{"train_loss": 1.379624565442403}','running',NULL);
INSERT INTO "reports" VALUES(6,1,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3704881072044373}','done','{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 38.46153846153847}');
INSERT INTO "reports" VALUES(7,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 3.456801414489746}','running',NULL);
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
INSERT INTO "trials" VALUES(1,0,'done','{}',1884611877,0.0010453115683048964,'{"teacher_loss": 0.0010453115683048964, "train_loss": 0.0014190510846674442}',NULL,3.9829751629995371,0.075877893999859225,NULL);
INSERT INTO "trials" VALUES(2,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.356037974357605}',NULL,0.63079324899899802,0.18293331899894838,NULL);
INSERT INTO "trials" VALUES(3,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',3394564331,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3647592663764954}',NULL,0.52909896100027254,0.19106320600167237,NULL);
INSERT INTO "trials" VALUES(3,1,'done','{"lr": 0.0001, "layer_decay": 1.0}',2365116845,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.368577003479004}',NULL,0.47023614099998667,0.15113726999970822,NULL);
INSERT INTO "trials" VALUES(4,0,'done','{}',1884611877,0.0010465997038409114,'{"teacher_loss": 0.0010465997038409114, "train_loss": 0.0014277742011472583}',NULL,0.81468087900157116,0.095528972999090911,NULL);
INSERT INTO "trials" VALUES(5,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.355567991733551}',NULL,0.64905205200011551,0.22914339599992672,NULL);
INSERT INTO "trials" VALUES(6,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',3394564331,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 33.33333333333333, "train_loss": 1.3660565614700317}',NULL,0.71876672499911365,0.23852083200108609,NULL);
INSERT INTO "trials" VALUES(6,1,'done','{"lr": 0.0001, "layer_decay": 1.0}',2365116845,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3704881072044373}',NULL,0.59756000699781,0.24125771500166593,NULL);
INSERT INTO "trials" VALUES(7,0,'running','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,NULL,'{}',NULL,0.13640920900070341,0.0256370289989718,'{"phase": "evaluating", "done": 25, "total": 25, "step": 3, "steps": 22, "loss": 3.456801414489746, "steps_per_second": 62.54736007937185}');
CREATE TABLE variant_jobs (
    study text not null,
    variant text not null,
    job integer not null references jobs (id) on delete cascade,
    primary key (study, variant, job),
    foreign key (study, variant) references variants (study, name) on delete cascade
) strict;
INSERT INTO "variant_jobs" VALUES('depth','one',1);
INSERT INTO "variant_jobs" VALUES('depth','one',2);
INSERT INTO "variant_jobs" VALUES('depth','one',3);
INSERT INTO "variant_jobs" VALUES('depth','two',4);
INSERT INTO "variant_jobs" VALUES('depth','two',5);
INSERT INTO "variant_jobs" VALUES('depth','two',6);
CREATE TABLE variants (
    study text not null,
    name text not null,
    place integer not null,
    options text not null,
    primary key (study, name)
) strict;
INSERT INTO "variants" VALUES('depth','one',0,'{"model": "electra", "teacher": "teacher", "corpus": "texts", "steps": 8, "hidden": 8, "ffn": 8, "embedding": 8, "seq_len": 16, "batch_size": 4, "precision": "fp32", "layers": 1, "finetune.task": "names", "finetune.data": "names", "finetune.trials": 1, "finetune.seq_len": 16, "finetune.epochs": 2, "finetune.batch_size": 4, "finetune.precision": "fp32"}');
INSERT INTO "variants" VALUES('depth','two',1,'{"model": "electra", "teacher": "teacher", "corpus": "texts", "steps": 8, "hidden": 8, "ffn": 8, "embedding": 8, "seq_len": 16, "batch_size": 4, "precision": "fp32", "layers": 2, "finetune.task": "names", "finetune.data": "names", "finetune.trials": 1, "finetune.seq_len": 16, "finetune.epochs": 2, "finetune.batch_size": 4, "finetune.precision": "fp32"}');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE UNIQUE INDEX pretraining_names on jobs (model) where kind = 'pretrain';
CREATE INDEX job_places on jobs (place);
CREATE INDEX job_states on jobs (state);
CREATE INDEX trial_summaries on trials (job, state, score, seconds);
CREATE TRIGGER ended_trials_never_change before update on trials when old.state != 'running'
begin select raise(abort, 'a trial that has ended never changes'); end;
CREATE INDEX job_events on events (job, trial);
CREATE TRIGGER specs_never_change before update of spec on jobs
when json_remove(new.spec, '$.name', '$.model.name', '$.start.name', '$.teacher.name')
    != json_remove(old.spec, '$.name', '$.model.name', '$.start.name', '$.teacher.name')
begin select raise(abort, 'a spec never changes, but for the names in it'); end;
CREATE INDEX job_variants on variant_jobs (job);
CREATE VIEW trial_results as 
        select
            model, task, job, number, repeats, trials.state, score, seconds, seed,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.lr') as lr,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.batch_size') as batch_size,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.epochs') as epochs,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.layer_decay') as layer_decay,
            params, metrics,
            (
                select iif(task is null and json_extract(spec, '$.probe') is null, min(score), max(score)) from reports
                where reports.job = trials.job and trial = number and decision != 'provisional'
            ) as best_score,
            (select test from reports where reports.job = trials.job and trial = number and decision = 'done') as test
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
