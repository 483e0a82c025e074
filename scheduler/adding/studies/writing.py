"""Writes the study that reproduces a leaderboard row."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from sb.scheduler.adding.studies.provenance import provenance
from sb.search_spaces.errors import InputError
from sb.search_spaces.footnotes.protocol import usual_pretraining
from sb.search_spaces.settings import SHAPE_KEYS, Finetuning
from sb.search_spaces.spaces import Choice, Space
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Spec
from sb.search_spaces.tasks import GLUE, SUPERGLUE, Task
from sb.store.database import Store
from sb.store.records import Job
from sb.store.results.leaderboard import USUAL_SETTINGS, Row
from sb.trainers.files import atomic, empty_target

STUDY_FILE = "study.toml"
_HEADER = (
    "# Queue this with `sb queue add study study.toml`. Change its paths to where your copies of the files are.\n\n"
)


def write_study(store: Store, row: Row, out: Path, seeds: int = 1) -> None:
    """A folder with the study's file, and the plug-ins, search spaces and suite that it names.

    `seeds` is the number of pretraining seeds, of which `row` has the first.
    """
    assert row.weights
    out, files = empty_target(out), dict[str, str]()
    pretraining = store.job(row.weights.job) if row.weights.job else None
    searches = [store.job(job) for job in row.jobs.values()]
    for job in (*filter(None, [pretraining]), *searches):
        from_mnli = job.task and job.spec.settings["from_mnli"]
        if (others := job.spec.parents - {row.weights.job}) and not (from_mnli and "mnli" in row.jobs):
            raise InputError(
                f"Job {job.id} builds on job {min(others)}, and a study holds one pretraining and its searches."
            )
    if row.weights.milestone:
        raise InputError(f"{row.model} is a milestone, and a study finetunes final weights. Export those.")
    study: dict[str, Any] = {"name": re.sub(r"[/@]", "-", Path(row.model).name if not pretraining else row.model)}
    study["variants"] = {"again": _pretraining(pretraining, files) if pretraining else {"model": row.weights.name}}
    study["variants"]["again"] |= {"seeds": seeds} if seeds > 1 else {}
    searches.sort(key=lambda job: job.needs != row.weights.job if row.weights else False)  # MNLI before its followers
    study["finetune"] = [
        _finetuning(job, store.job(row.repeats[job.task]).trials if job.task in row.repeats else 0, files)
        for job in searches
    ]
    if row.suite.name not in (GLUE.name, SUPERGLUE.name) and len(row.suite.titles) > 1:
        _move_into_suite(study["finetune"], row, files)
    study["provenance"] = provenance(store, row, pretraining)
    with atomic(out) as draft:
        draft.mkdir()
        for name, text in (files | {STUDY_FILE: _HEADER + tomli_w.dumps(study)}).items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")


def _search(job: Job, spec: Spec, files: dict[str, str]) -> dict[str, Any]:
    options: dict[str, Any] = {"trials": job.trials, "seed": spec.seed, "no_prune": not spec.prune}
    if spec.space:
        text = tomli_w.dumps(_space(spec.space))
        options["space"] = next(
            (name for name, known in files.items() if known == text), f"space-{len(files) + 1}.toml"
        )
        files[options["space"]] = text
    return options


def _space(space: Space) -> dict[str, Any]:
    return {key: list(item.values) if isinstance(item, Choice) else asdict(item) for key, item in space.items()}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None and value not in ([], {})}


def _pretraining(job: Job, files: dict[str, str]) -> dict[str, Any]:
    """A budget becomes the steps that it came to."""
    spec = job.spec
    assert isinstance(spec, PretrainSpec)
    usual, skipped = usual_pretraining(spec), {"steps", *spec.space, *(SHAPE_KEYS if spec.start else ())}
    settings = {key: value for key, value in spec.settings.items() if key not in skipped and value != usual[key]}
    if spec.recipe == "fast" and spec.settings["final_mask_rate"] is None and "mask_rate" not in spec.space:
        settings["mask_rate"] = spec.settings["mask_rate"]  # which is what keeps it constant
    elif "mask_rate" in settings:
        settings["final_mask_rate"] = spec.settings["final_mask_rate"]
    plugins = {f"plugin-{number}/{plugin.name}": plugin.source for number, plugin in enumerate(spec.plugins, 1)}
    files |= plugins
    options = {
        "model": spec.start.name if spec.start else spec.origin,
        "teacher": spec.teacher and spec.teacher.name,
        "recipe": None if spec.teacher else spec.recipe,
        "plugin": list(plugins),
        **{key: getattr(spec, key) for key in ("corpus", "eval_corpus", "tokenizer", "data")},
        "steps": spec.steps(job.facts),
        "probe": spec.probe and spec.probe.name,
    }
    return _given(options | _search(job, spec, files) | {"set": _given(settings)})


def _finetuning(job: Job, seeds: int, files: dict[str, str]) -> dict[str, Any]:
    spec, usual = job.spec, Finetuning.defaults()
    assert isinstance(spec, FinetuneSpec)
    task, always = spec.task, {*USUAL_SETTINGS, "bias_correction"}
    always |= {"class_weight", "fit_threshold"} if task.kind == "multilabel" else set()
    skipped = {*spec.space, *["seq_len"] * bool(spec.reading and spec.reading.is_length_fitted)}
    always |= {"seq_len"} if not task.in_paper else set()
    settings = {k: v for k, v in spec.settings.items() if k not in skipped and (k in always or v != usual[k])}
    # Alone in its request, a task that a trick does not change would be refused it.
    for trick, applies in (("both_orders", task.symmetric), ("from_mnli", task.name != "mnli")):
        settings[trick] = settings.get(trick) if applies else None
    options = {"task": task.name, "data": spec.data, **(_description(task) if task.own else {})}
    options |= {"folds": task.folds or None, "seeds": seeds or None}
    return _given(options | _search(job, spec, files) | {"set": _given(settings)})


def _description(task: Task) -> dict[str, Any]:
    """A column that goes by several names was not named by the user."""
    is_named = len(task.label_columns) == 1 or task.has_flag_columns
    return {
        "kind": task.kind,
        "text_column": [names[0] for names in task.texts if len(names) == 1],
        "label_column": ",".join(task.label_columns) if is_named else None,
        "columns": list(task.bare_columns),
        "metric": task.metrics[0],
        "positive": task.labels[task.positive] if task.kind == "classes" and len(task.labels) == 2 else None,
    }


def _move_into_suite(tables: list[dict[str, Any]], row: Row, files: dict[str, str]) -> None:
    keys, tasks = ("data", "kind", "text_column", "label_column", "columns", "metric", "positive"), {}
    for table in tables:
        tasks[table["task"]] = {"title": row.suite.titles[table["task"]]} | {
            k: table.pop(k) for k in keys if k in table
        }
        table["suite"] = "suite.toml"
    files["suite.toml"] = tomli_w.dumps({"name": row.suite.name, "tasks": tasks})
