BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'sb','001_jobs_trials_reports_events','2027-01-09 17:19:09.633092+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'sb','002_strict_tables_and_several_live_trials','2027-01-09 17:19:09.647755+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'sb','003_test_scores_studies_and_renaming','2027-01-09 17:19:09.651162+00:00');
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
INSERT INTO "events" VALUES(1,'2027-01-09T17:19:09.756Z',1,NULL,'queued','{}');
INSERT INTO "events" VALUES(2,'2027-01-09T17:19:09.768Z',2,NULL,'queued','{}');
INSERT INTO "events" VALUES(3,'2027-01-09T17:19:09.769Z',3,NULL,'queued','{}');
INSERT INTO "events" VALUES(4,'2027-01-09T17:19:09.772Z',4,NULL,'queued','{}');
INSERT INTO "events" VALUES(5,'2027-01-09T17:19:09.778Z',5,NULL,'queued','{}');
INSERT INTO "events" VALUES(6,'2027-01-09T17:19:09.779Z',6,NULL,'queued','{}');
INSERT INTO "events" VALUES(7,'2027-01-09T17:19:14.821Z',1,NULL,'running','{}');
INSERT INTO "events" VALUES(8,'2027-01-09T17:19:24.340Z',1,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(9,'2027-01-09T17:19:24.522Z',1,0,'done','{"score": 0.000998103991150856}');
INSERT INTO "events" VALUES(10,'2027-01-09T17:19:24.522Z',1,NULL,'done','{}');
INSERT INTO "events" VALUES(11,'2027-01-09T17:19:24.525Z',2,NULL,'running','{}');
INSERT INTO "events" VALUES(12,'2027-01-09T17:19:24.736Z',2,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(13,'2027-01-09T17:19:25.130Z',2,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(14,'2027-01-09T17:19:25.131Z',2,NULL,'done','{}');
INSERT INTO "events" VALUES(15,'2027-01-09T17:19:25.139Z',3,NULL,'running','{}');
INSERT INTO "events" VALUES(16,'2027-01-09T17:19:25.248Z',3,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(17,'2027-01-09T17:19:25.603Z',3,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(18,'2027-01-09T17:19:25.636Z',3,1,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(19,'2027-01-09T17:19:25.989Z',3,1,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(20,'2027-01-09T17:19:25.990Z',3,NULL,'done','{}');
INSERT INTO "events" VALUES(21,'2027-01-09T17:19:25.995Z',4,NULL,'running','{}');
INSERT INTO "events" VALUES(22,'2027-01-09T17:19:27.461Z',4,0,'attempt','{"step": 0, "params": {}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(23,'2027-01-09T17:19:27.692Z',4,0,'done','{"score": 0.0009970581158995628}');
INSERT INTO "events" VALUES(24,'2027-01-09T17:19:27.693Z',4,NULL,'done','{}');
INSERT INTO "events" VALUES(25,'2027-01-09T17:19:27.697Z',5,NULL,'running','{}');
INSERT INTO "events" VALUES(26,'2027-01-09T17:19:27.834Z',5,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(27,'2027-01-09T17:19:28.331Z',5,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(28,'2027-01-09T17:19:28.332Z',5,NULL,'done','{}');
INSERT INTO "events" VALUES(29,'2027-01-09T17:19:28.335Z',6,NULL,'running','{}');
INSERT INTO "events" VALUES(30,'2027-01-09T17:19:28.470Z',6,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(31,'2027-01-09T17:19:28.922Z',6,0,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(32,'2027-01-09T17:19:28.960Z',6,1,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
INSERT INTO "events" VALUES(33,'2027-01-09T17:19:29.394Z',6,1,'done','{"score": 0.0}');
INSERT INTO "events" VALUES(34,'2027-01-09T17:19:29.395Z',6,NULL,'done','{}');
INSERT INTO "events" VALUES(35,'2027-01-09T17:19:30.564Z',7,NULL,'queued','{}');
INSERT INTO "events" VALUES(36,'2027-01-09T17:19:31.077Z',7,NULL,'running','{}');
INSERT INTO "events" VALUES(37,'2027-01-09T17:19:31.254Z',7,0,'attempt','{"step": 0, "params": {"lr": 0.0001, "layer_decay": 1.0}, "device": "cpu", "precision": "fp32", "threads": 1, "versions": {"python": "3.14.8", "torch": "2.16.0", "transformers": "5.27.1", "tokenizers": "0.23.3", "numpy": "2.6.0"}, "execution": "plain"}');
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
INSERT INTO "jobs" VALUES(1,'pretrain','depth/one',NULL,'{"settings": {"lr": 0.0004, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.05, "warmup_steps": null, "decay_fraction": 0.6, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.98, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "teacher", "input_form": "pair", "architecture": "electra", "layers": 1, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.85, "random_token_rate": 0.0, "single_segment_rate": 0.25, "short_input_rate": 0.9, "echo_rate": 0.35, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "teacher_layers": null, "teacher_reuse": 2, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "name": "depth/one", "preset": "electra", "start": null, "corpus": "HOME/texts", "eval_corpus": null, "tokenizer": null, "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "teacher", "teacher": {"name": "HOME/teacher", "job": null, "milestone": null, "revision": null}, "teacher_size": [1, 8, 8, 8, 80]}',1,0,1,NULL,NULL,'done','{"weights": "b6dd541b9dbc7db1c8721e33", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [1, 8, 8, 8, 80], "files": "e7a20604287c8bd7b6251ff0", "steps": 8, "sample": "e32ae9ceb44077936a095e30", "input_tokens": 10.6, "corpus_inputs": 105}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(2,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "links_pairs": true, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,2,1,NULL,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "8b1f673107a5c97b11a10d99", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(3,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": false, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "links_pairs": true, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": 2, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',2,0,3,2,2,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "8b1f673107a5c97b11a10d99", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(4,'pretrain','depth/two',NULL,'{"settings": {"lr": 0.0004, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.05, "warmup_steps": null, "decay_fraction": 0.6, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.98, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": 0.0, "seq_len": 16, "precision": "fp32", "execution": "auto", "steps": 8, "objective": "teacher", "input_form": "pair", "architecture": "electra", "layers": 2, "hidden": 8, "heads": 2, "ffn": 8, "embedding": 8, "rotary": false, "pre_norm": false, "gated_ffn": false, "local_start": false, "attention": "softmax", "mask_decoder": false, "mask_rate": 0.15, "final_mask_rate": null, "masking": "token", "span_words": 3.0, "mask_token_rate": 0.85, "random_token_rate": 0.0, "single_segment_rate": 0.25, "short_input_rate": 0.9, "echo_rate": 0.35, "batch_ramp": 0.0, "disentangled_embeddings": false, "generator_size": 0.25, "discriminator_weight": 50.0, "teacher_layers": null, "teacher_reuse": 2, "probe_steps": 500}, "space": {}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "name": "depth/two", "preset": "electra", "start": null, "corpus": "HOME/texts", "eval_corpus": null, "tokenizer": null, "budget": null, "milestones": [], "probe": null, "data": null, "recipe": "paper", "own_preset": null, "base_objective": "teacher", "teacher": {"name": "HOME/teacher", "job": null, "milestone": null, "revision": null}, "teacher_size": [1, 8, 8, 8, 80]}',1,0,4,NULL,NULL,'done','{"weights": "b6dd541b9dbc7db1c8721e33", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "size": [2, 8, 8, 8, 80], "files": "e7a20604287c8bd7b6251ff0", "steps": 8, "sample": "e32ae9ceb44077936a095e30", "input_tokens": 10.6, "corpus_inputs": 105}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(5,'finetune','depth/two','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/two", "job": 4, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "links_pairs": true, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,5,4,NULL,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "88c12dacf0cf192a04b0a86d", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5696, "size": [2, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(6,'finetune','depth/two','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": false, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/two", "job": 4, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "links_pairs": true, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": null, "repeats": 5, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',2,0,6,5,5,'done','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "88c12dacf0cf192a04b0a86d", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5696, "size": [2, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
INSERT INTO "jobs" VALUES(7,'finetune','depth/one','names','{"settings": {"lr": 0.0001, "batch_size": 4, "micro_batch_size": null, "warmup_fraction": 0.1, "warmup_steps": null, "decay_fraction": 1.0, "optimizer": "adamw", "weight_decay": 0.01, "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_epsilon": 1e-06, "bias_correction": true, "clip_norm": 1.0, "dropout": null, "seq_len": 16, "precision": "fp32", "execution": "auto", "epochs": 2, "layer_decay": 1.0, "class_weight": "none", "fit_threshold": false, "train_rows": null, "teacher_weight": 0.5, "teacher_temperature": 2.0, "both_orders": false, "from_mnli": false}, "space": {"lr": {"low": 2e-05, "high": 0.0002, "log": true}, "layer_decay": {"values": [1.0, 0.9, 0.8]}}, "seed": 0, "prune": true, "plugins": [], "lag": 4, "release": "0.2.0", "model": {"name": "depth/one", "job": 1, "milestone": null, "revision": null}, "task": {"name": "names", "title": "names", "texts": [["tokens", "words", "token", "text", "sentence"]], "labels": ["O", "B-person", "B-place", "B-thing"], "metrics": ["entity_f1", "precision", "recall", "accuracy"], "label_columns": ["tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag"], "top_score": 1.0, "offset": 0.0, "rows": null, "first_epochs": 3, "symmetric": false, "bare_columns": [], "tokens": 42, "own": true, "positive": 1, "kind": "tokens", "has_test": true, "folds": 0, "links_pairs": true, "marks": [], "options": [], "has_flag_columns": false, "has_flag_lists": false, "separator": ""}, "suite": {"name": "names", "titles": {"names": "names"}}, "data": "HOME/names", "after": null, "taught_by": 5, "repeats": null, "reading": {"cut": 0.9, "unknown": 0.0, "tokens": 16.0, "has_windows": true, "is_length_fitted": false}, "rows": [6, 4]}',1,0,7,1,NULL,'running','{"data": "fff1ca00667799647b6c8f31", "examples": "fff1ca00667799647b6c8f31", "test": "972c578079d3645ad8e4283b", "rows": [6, 4], "weights": "8b1f673107a5c97b11a10d99", "tokenizer": "0a743fcf2b1578a0f9cab0cd", "parameters": 5232, "size": [1, 8, 8, 8, 80]}',NULL,1,'cpu',0.0);
CREATE TABLE losses (
    job integer not null,
    trial integer not null,
    percent integer not null,
    step integer not null,
    loss real not null,
    primary key (job, trial, percent),
    foreign key (job, trial) references trials (job, number)
) without rowid, strict;
INSERT INTO "losses" VALUES(1,0,12,1,0.001964872470125556);
INSERT INTO "losses" VALUES(1,0,25,2,0.0023857924388721585);
INSERT INTO "losses" VALUES(1,0,37,3,0.0023335341829806566);
INSERT INTO "losses" VALUES(1,0,50,4,0.0021954257390461862);
INSERT INTO "losses" VALUES(1,0,62,5,0.0021585211157798766);
INSERT INTO "losses" VALUES(1,0,75,6,0.0020691369815419116);
INSERT INTO "losses" VALUES(1,0,87,7,0.0019810029937486562);
INSERT INTO "losses" VALUES(1,0,100,8,0.0018920328584499657);
INSERT INTO "losses" VALUES(2,0,13,3,1.3698068459828694);
INSERT INTO "losses" VALUES(2,0,27,6,1.3717092076937358);
INSERT INTO "losses" VALUES(2,0,40,9,1.3771898481580946);
INSERT INTO "losses" VALUES(2,0,50,11,1.3767753720283509);
INSERT INTO "losses" VALUES(2,0,63,14,1.3704946398735047);
INSERT INTO "losses" VALUES(2,0,77,17,1.3700457453727721);
INSERT INTO "losses" VALUES(2,0,90,20,1.3655595779418945);
INSERT INTO "losses" VALUES(2,0,100,22,1.3634384512901305);
INSERT INTO "losses" VALUES(3,0,13,3,1.3750027815500896);
INSERT INTO "losses" VALUES(3,0,27,6,1.3718062440554302);
INSERT INTO "losses" VALUES(3,0,40,9,1.3750584125518799);
INSERT INTO "losses" VALUES(3,0,50,11,1.3758333921432495);
INSERT INTO "losses" VALUES(3,0,63,14,1.3746307730674743);
INSERT INTO "losses" VALUES(3,0,77,17,1.3753218054771423);
INSERT INTO "losses" VALUES(3,0,90,20,1.3710533380508423);
INSERT INTO "losses" VALUES(3,0,100,22,1.3688255786895751);
INSERT INTO "losses" VALUES(3,1,4,1,1.3864073753356934);
INSERT INTO "losses" VALUES(3,1,13,3,1.3926740090052288);
INSERT INTO "losses" VALUES(3,1,27,6,1.3862382173538208);
INSERT INTO "losses" VALUES(3,1,40,9,1.3849220010969374);
INSERT INTO "losses" VALUES(3,1,50,11,1.3838299989700318);
INSERT INTO "losses" VALUES(3,1,63,14,1.3799779772758485);
INSERT INTO "losses" VALUES(3,1,77,17,1.3784842848777772);
INSERT INTO "losses" VALUES(3,1,90,20,1.3777635812759399);
INSERT INTO "losses" VALUES(3,1,100,22,1.3747724294662476);
INSERT INTO "losses" VALUES(4,0,12,1,0.001964908093214035);
INSERT INTO "losses" VALUES(4,0,25,2,0.0024149258388206363);
INSERT INTO "losses" VALUES(4,0,37,3,0.0023610472368697324);
INSERT INTO "losses" VALUES(4,0,50,4,0.0022186192509252578);
INSERT INTO "losses" VALUES(4,0,62,5,0.002181920991279185);
INSERT INTO "losses" VALUES(4,0,75,6,0.0020921177541216216);
INSERT INTO "losses" VALUES(4,0,87,7,0.0020023177577448742);
INSERT INTO "losses" VALUES(4,0,100,8,0.001911476269015111);
INSERT INTO "losses" VALUES(5,0,13,3,1.371202786763509);
INSERT INTO "losses" VALUES(5,0,27,6,1.3763057788213093);
INSERT INTO "losses" VALUES(5,0,40,9,1.3792738252215915);
INSERT INTO "losses" VALUES(5,0,50,11,1.3773618936538696);
INSERT INTO "losses" VALUES(5,0,63,14,1.3706063508987427);
INSERT INTO "losses" VALUES(5,0,77,17,1.3671296000480653);
INSERT INTO "losses" VALUES(5,0,90,20,1.3628860712051392);
INSERT INTO "losses" VALUES(5,0,100,22,1.3616453766822816);
INSERT INTO "losses" VALUES(6,0,13,3,1.3750121196111043);
INSERT INTO "losses" VALUES(6,0,27,6,1.3726564645767212);
INSERT INTO "losses" VALUES(6,0,40,9,1.3748705122205946);
INSERT INTO "losses" VALUES(6,0,50,11,1.375456190109253);
INSERT INTO "losses" VALUES(6,0,63,14,1.373069167137146);
INSERT INTO "losses" VALUES(6,0,77,17,1.3713648676872254);
INSERT INTO "losses" VALUES(6,0,90,20,1.3670703411102294);
INSERT INTO "losses" VALUES(6,0,100,22,1.3655344724655152);
INSERT INTO "losses" VALUES(6,1,4,1,1.3856481313705444);
INSERT INTO "losses" VALUES(6,1,13,3,1.3927925825119019);
INSERT INTO "losses" VALUES(6,1,27,6,1.384853223959605);
INSERT INTO "losses" VALUES(6,1,40,9,1.3818817668490939);
INSERT INTO "losses" VALUES(6,1,50,11,1.3803956389427186);
INSERT INTO "losses" VALUES(6,1,63,14,1.3760119557380677);
INSERT INTO "losses" VALUES(6,1,77,17,1.3755780458450317);
INSERT INTO "losses" VALUES(6,1,90,20,1.3769534826278687);
INSERT INTO "losses" VALUES(6,1,100,22,1.3751651883125304);
INSERT INTO "losses" VALUES(7,0,13,3,3.4567286968231201);
INSERT INTO "losses" VALUES(7,0,27,6,3.457725683848063);
INSERT INTO "losses" VALUES(7,0,40,9,3.4604776170518665);
INSERT INTO "losses" VALUES(7,0,50,11,3.4602839708328248);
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
INSERT INTO "reports" VALUES(1,0,1,1,0.0016113730380311608,'{"teacher_loss": 0.0016113730380311608, "train_loss": 0.001964872470125556}','running',NULL);
INSERT INTO "reports" VALUES(1,0,2,2,NULL,'{"train_loss": 0.002806712407618761}','running',NULL);
INSERT INTO "reports" VALUES(1,0,3,3,NULL,'{"train_loss": 0.002229017671197653}','running',NULL);
INSERT INTO "reports" VALUES(1,0,4,4,0.0012938932050019503,'{"teacher_loss": 0.0012938932050019503, "train_loss": 0.001781100407242775}','running',NULL);
INSERT INTO "reports" VALUES(1,0,5,5,NULL,'{"train_loss": 0.0020109026227146387}','running',NULL);
INSERT INTO "reports" VALUES(1,0,6,6,NULL,'{"train_loss": 0.001622216310352087}','running',NULL);
INSERT INTO "reports" VALUES(1,0,7,7,NULL,'{"train_loss": 0.0014521990669891238}','running',NULL);
INSERT INTO "reports" VALUES(1,0,8,8,0.00099810399115085602,'{"teacher_loss": 0.000998103991150856, "train_loss": 0.0012692419113591313}','done',NULL);
INSERT INTO "reports" VALUES(2,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 34.375, "train_loss": 1.3698068459828694}','running',NULL);
INSERT INTO "reports" VALUES(2,0,2,6,NULL,'{"train_loss": 1.373611569404602}','running',NULL);
INSERT INTO "reports" VALUES(2,0,3,9,NULL,'{"train_loss": 1.3881511290868123}','running',NULL);
INSERT INTO "reports" VALUES(2,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 36.45833333333333, "train_loss": 1.3637090921401978}','running',NULL);
INSERT INTO "reports" VALUES(2,0,5,14,NULL,'{"train_loss": 1.3574952681859334}','running',NULL);
INSERT INTO "reports" VALUES(2,0,6,17,NULL,'{"train_loss": 1.3788153330485027}','running',NULL);
INSERT INTO "reports" VALUES(2,0,7,20,NULL,'{"train_loss": 1.3604374329249065}','running',NULL);
INSERT INTO "reports" VALUES(2,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.3559617400169373}','done','{"entity_f1": 8.571428571428571, "precision": 4.615384615384616, "recall": 60.0, "accuracy": 40.38461538461539}');
INSERT INTO "reports" VALUES(3,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 21.875, "train_loss": 1.3750027815500896}','running',NULL);
INSERT INTO "reports" VALUES(3,0,2,6,NULL,'{"train_loss": 1.3686097065607707}','running',NULL);
INSERT INTO "reports" VALUES(3,0,3,9,NULL,'{"train_loss": 1.3815627495447795}','running',NULL);
INSERT INTO "reports" VALUES(3,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 25.0, "train_loss": 1.3752326965332031}','running',NULL);
INSERT INTO "reports" VALUES(3,0,5,14,NULL,'{"train_loss": 1.3710206747055054}','running',NULL);
INSERT INTO "reports" VALUES(3,0,6,17,NULL,'{"train_loss": 1.3734918435414631}','running',NULL);
INSERT INTO "reports" VALUES(3,0,7,20,NULL,'{"train_loss": 1.3655872742335002}','running',NULL);
INSERT INTO "reports" VALUES(3,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3650211691856384}','done','{"entity_f1": 3.076923076923077, "precision": 1.6666666666666667, "recall": 20.0, "accuracy": 39.42307692307692}');
INSERT INTO "reports" VALUES(3,1,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.3926740090052288}','running',NULL);
INSERT INTO "reports" VALUES(3,1,2,6,NULL,'{"train_loss": 1.3798024257024128}','running',NULL);
INSERT INTO "reports" VALUES(3,1,3,9,NULL,'{"train_loss": 1.3822895685831706}','running',NULL);
INSERT INTO "reports" VALUES(3,1,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.380204677581787}','running',NULL);
INSERT INTO "reports" VALUES(3,1,5,14,NULL,'{"train_loss": 1.3795353571573894}','running',NULL);
INSERT INTO "reports" VALUES(3,1,6,17,NULL,'{"train_loss": 1.3740673859914143}','running',NULL);
INSERT INTO "reports" VALUES(3,1,7,20,NULL,'{"train_loss": 1.377830704053243}','running',NULL);
INSERT INTO "reports" VALUES(3,1,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3684961795806885}','done','{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 38.46153846153847}');
INSERT INTO "reports" VALUES(4,0,1,1,0.0016523480881005526,'{"teacher_loss": 0.0016523480881005526, "train_loss": 0.001964908093214035}','running',NULL);
INSERT INTO "reports" VALUES(4,0,2,2,NULL,'{"train_loss": 0.0028649435844272375}','running',NULL);
INSERT INTO "reports" VALUES(4,0,3,3,NULL,'{"train_loss": 0.002253290032967925}','running',NULL);
INSERT INTO "reports" VALUES(4,0,4,4,0.0013033568393439054,'{"teacher_loss": 0.0013033568393439054, "train_loss": 0.0017913352930918336}','running',NULL);
INSERT INTO "reports" VALUES(4,0,5,5,NULL,'{"train_loss": 0.002035127952694893}','running',NULL);
INSERT INTO "reports" VALUES(4,0,6,6,NULL,'{"train_loss": 0.0016431015683338046}','running',NULL);
INSERT INTO "reports" VALUES(4,0,7,7,NULL,'{"train_loss": 0.0014635177794843912}','running',NULL);
INSERT INTO "reports" VALUES(4,0,8,8,0.00099705811589956284,'{"teacher_loss": 0.0009970581158995628, "train_loss": 0.0012755858479067683}','done',NULL);
INSERT INTO "reports" VALUES(5,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 34.375, "train_loss": 1.371202786763509}','running',NULL);
INSERT INTO "reports" VALUES(5,0,2,6,NULL,'{"train_loss": 1.3814087708791096}','running',NULL);
INSERT INTO "reports" VALUES(5,0,3,9,NULL,'{"train_loss": 1.3852099180221558}','running',NULL);
INSERT INTO "reports" VALUES(5,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 36.45833333333333, "train_loss": 1.3630960583686829}','running',NULL);
INSERT INTO "reports" VALUES(5,0,5,14,NULL,'{"train_loss": 1.3556118806203206}','running',NULL);
INSERT INTO "reports" VALUES(5,0,6,17,NULL,'{"train_loss": 1.3723436991373699}','running',NULL);
INSERT INTO "reports" VALUES(5,0,7,20,NULL,'{"train_loss": 1.3601861794789631}','running',NULL);
INSERT INTO "reports" VALUES(5,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.355489730834961}','done','{"entity_f1": 8.571428571428571, "precision": 4.615384615384616, "recall": 60.0, "accuracy": 40.38461538461539}');
INSERT INTO "reports" VALUES(6,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 21.875, "train_loss": 1.3750121196111043}','running',NULL);
INSERT INTO "reports" VALUES(6,0,2,6,NULL,'{"train_loss": 1.3703008095423381}','running',NULL);
INSERT INTO "reports" VALUES(6,0,3,9,NULL,'{"train_loss": 1.3792986075083415}','running',NULL);
INSERT INTO "reports" VALUES(6,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 25.0, "train_loss": 1.3732073903083801}','running',NULL);
INSERT INTO "reports" VALUES(6,0,5,14,NULL,'{"train_loss": 1.3702547152837117}','running',NULL);
INSERT INTO "reports" VALUES(6,0,6,17,NULL,'{"train_loss": 1.3657195568084717}','running',NULL);
INSERT INTO "reports" VALUES(6,0,7,20,NULL,'{"train_loss": 1.362755258878072}','running',NULL);
INSERT INTO "reports" VALUES(6,0,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3662996888160706}','done','{"entity_f1": 3.076923076923077, "precision": 1.6666666666666667, "recall": 20.0, "accuracy": 39.42307692307692}');
INSERT INTO "reports" VALUES(6,1,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.3927925825119019}','running',NULL);
INSERT INTO "reports" VALUES(6,1,2,6,NULL,'{"train_loss": 1.3769138654073079}','running',NULL);
INSERT INTO "reports" VALUES(6,1,3,9,NULL,'{"train_loss": 1.375938852628072}','running',NULL);
INSERT INTO "reports" VALUES(6,1,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 35.41666666666667, "train_loss": 1.376334309577942}','running',NULL);
INSERT INTO "reports" VALUES(6,1,5,14,NULL,'{"train_loss": 1.3780886332194011}','running',NULL);
INSERT INTO "reports" VALUES(6,1,6,17,NULL,'{"train_loss": 1.372721831003825}','running',NULL);
INSERT INTO "reports" VALUES(6,1,7,20,NULL,'{"train_loss": 1.379457712173462}','running',NULL);
INSERT INTO "reports" VALUES(6,1,8,22,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3703367114067078}','done','{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 38.46153846153847}');
INSERT INTO "reports" VALUES(7,0,1,3,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 34.375, "train_loss": 3.45672869682312}','running',NULL);
INSERT INTO "reports" VALUES(7,0,2,6,NULL,'{"train_loss": 3.4587226708730063}','running',NULL);
INSERT INTO "reports" VALUES(7,0,3,9,NULL,'{"train_loss": 3.4659814834594727}','running',NULL);
INSERT INTO "reports" VALUES(7,0,4,11,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 36.45833333333333, "train_loss": 3.4536397457122803}','running',NULL);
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
INSERT INTO "trials" VALUES(1,0,'done','{}',1884611877,0.00099810399115085602,'{"teacher_loss": 0.000998103991150856, "train_loss": 0.0012692419113591313}',NULL,9.6382883239930379,0.078014224003709387,NULL);
INSERT INTO "trials" VALUES(2,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.3559617400169373}',NULL,0.55984941800124943,0.28418350799984182,NULL);
INSERT INTO "trials" VALUES(3,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',3394564331,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3650211691856384}',NULL,0.42805573800069396,0.28181227199456771,NULL);
INSERT INTO "trials" VALUES(3,1,'done','{"lr": 0.0001, "layer_decay": 1.0}',2365116845,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3684961795806885}',NULL,0.32318244299676735,0.27154074999270961,NULL);
INSERT INTO "trials" VALUES(4,0,'done','{}',1884611877,0.00099705811589956284,'{"teacher_loss": 0.0009970581158995628, "train_loss": 0.0012755858479067683}',NULL,1.6546266729965282,0.13209550700412365,NULL);
INSERT INTO "trials" VALUES(5,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 39.58333333333333, "train_loss": 1.355489730834961}',NULL,0.59402834400316351,0.3843027990005794,NULL);
INSERT INTO "trials" VALUES(6,0,'done','{"lr": 0.0001, "layer_decay": 1.0}',3394564331,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 32.29166666666667, "train_loss": 1.3662996888160706}',NULL,0.55270906099030981,0.37287565201040707,NULL);
INSERT INTO "trials" VALUES(6,1,'done','{"lr": 0.0001, "layer_decay": 1.0}',2365116845,0.0,'{"entity_f1": 0.0, "precision": 0.0, "recall": 0.0, "accuracy": 37.5, "train_loss": 1.3703367114067078}',NULL,0.40494121900337632,0.35784269500072696,NULL);
INSERT INTO "trials" VALUES(7,0,'running','{"lr": 0.0001, "layer_decay": 1.0}',1884611877,NULL,'{}',NULL,0.46565147299770615,0.1580368490103865,'{"phase": "evaluating", "done": 25, "total": 25, "step": 11, "steps": 22, "loss": 3.460283970832825, "steps_per_second": 36.10675870196117}');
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
