"""Copies a model out of the workspace, with a model card. The paper's shapes are in transformers' form already."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from sb.scheduler.naming import references
from sb.scheduler.results import lookup
from sb.scheduler.results.escaping import markdown
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.specs import FinetuneSpec
from sb.store.database import Store
from sb.store.lineage import job_weights
from sb.store.records import Job, Trial
from sb.store.results.training_notes import pretraining_notes
from sb.trainers.files import PRETRAINING_FILE, atomic, empty_target
from sb.trainers.hub import is_native, read_config

_USES = {
    "choice": "Give it the context and one option as a pair. The option with the highest logit is its choice.",
    "qa": "Give it the question and the passage as a pair. The first token stands for no answer.",
}


def export(store: Store, model: str, task: str | None, out: Path, job_id: int | None = None) -> Job:
    """Write the pretrained encoder, or the model behind the task's score. Return the job that it came from."""
    out = empty_target(out)
    if task is None:
        if job_id is not None:
            raise InputError("--job chooses among a task's searches, so it needs --task.")
        weights = references.own_weights(store, model)
        if weights is None or weights.job is None:
            lookup.rows_of(store, model)
            raise InputError(f"{model} was not pretrained here. Add --task to export a model finetuned from it.")
        job = store.job(weights.job)
        folder = job_weights(store, job, weights.milestone)
        if folder is None:
            raise InputError(f"{weights.name} does not exist yet: job {job.id} is {job.state}.")
        name, notes = weights.name, pretraining_notes(store, weights)
        trial = None if weights.milestone else store.winner(job)
    else:
        job, row = lookup.winning_search(store, lookup.rows_of(store, model), model, task, job_id)
        name, trial, notes = f"{public_name(job.model)} on {job.task}", store.winner(job), row.departures
        assert trial
        folder = store.workspace.weights(job.id, trial.number)
    with atomic(out) as draft:
        if is_native(folder):
            from sb.trainers.models.formats.convert import convert

            convert(folder, draft)
        else:
            shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(PRETRAINING_FILE))
        form = read_config(draft)["architectures"][0].rpartition("For")[2]
        (draft / "README.md").write_text(_card(name, job, trial, notes, form), encoding="utf-8")
    return job


def _card(name: str, job: Job, trial: Trial | None, notes: list[str], form: str) -> str:
    spec = job.spec
    lines = ["---", "library_name: transformers", "tags: [smallbench-nlp]", "---", "", f"# {markdown(name)}", ""]
    if isinstance(spec, FinetuneSpec):
        lines.append(f"Finetuned with `sb`. Load it with `AutoModelFor{form}` and `AutoTokenizer`.")
        lines.append("It is the best of its search on the dev set, so the dev scores below flatter it.")
        if spec.task.kind in _USES:
            lines.append(_USES[spec.task.kind])
        elif spec.task.labels:
            lines.append(f"Labels, in order: {markdown(', '.join(spec.task.labels))}.")
        else:
            scale = f"multiply it by {spec.task.top_score:g}" + f" and add {spec.task.offset:g}" * bool(
                spec.task.offset
            )
            lines.append(f"Its output runs from 0 to 1: {scale} for the task's scale.")
    else:
        made = f"made from {markdown(public_name(spec.teacher.name))}" if spec.teacher else "pretrained"
        lines.append(f"An encoder {made} with `sb` on {markdown(public_name(spec.corpus))}.")
        lines.append("Load it with `AutoModel` and `AutoTokenizer`.")
    if trial:
        lines += ["", "| Metric | Value |", "|---|---|"]
        lines += [f"| {markdown(key)} | {value:.2f} |" for key, value in trial.metrics.items()]
    settings = asdict(spec.trial(trial.params if trial else {})) | Facts(steps=job.facts.steps).known()
    if trial or not spec.space:
        lines += ["", "## Settings", "", "```json", json.dumps(settings, indent=2), "```"]
    if notes:
        lines += [
            "",
            "## Departures from the Small-Bench NLP protocol",
            "",
            *(f"- {markdown(note)}" for note in notes),
        ]
    return "\n".join(lines) + "\n"
