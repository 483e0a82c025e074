"""What the text after `--model` refers to, and what a new job may be called."""

import re
from pathlib import Path

from sb.scheduler.naming.locations import check_vocabulary, is_hub_id, local_path, nearest_path
from sb.search_spaces.errors import InputError, suggestion
from sb.search_spaces.notation.milestones import read_milestone
from sb.search_spaces.presets import PRESETS, preset_name
from sb.search_spaces.specs import PretrainSpec, Weights
from sb.store.database import Store
from sb.store.lineage import is_spent, job_weights, settled
from sb.store.records import Job

BY_NUMBER = re.compile(r"job:(\d+)")
_STOPPED = {"cancelled": "was cancelled", "failed": "has failed"}


def pretrainings(store: Store) -> list[tuple[Job, PretrainSpec]]:
    return [(job, job.spec) for job in store.jobs() if job.task is None and isinstance(job.spec, PretrainSpec)]


def check_name(store: Store, name: str, preset: str | None) -> None:
    if (
        not name.isprintable()
        or not 0 < len(name) <= 100
        or name != name.strip()
        or "@" in name
        or BY_NUMBER.match(name)
    ):
        raise InputError(f"A name has 1 to 100 printable characters, no '@' and no 'job:' in front, unlike {name!r}.")
    if (preset_name(name) or plugin_preset(store, name)) not in (None, preset):
        raise InputError(f"{name!r} is the name of another preset. Choose another --name.")
    for job in store.jobs():
        if job.model == name:  # a finetuning's too: the name would hide the Hub's model
            verb = "already uses a model named" if job.task else "is already named"
            raise InputError(f"Job {job.id} {verb} {name!r}. Choose another --name.")


def check_preset(store: Store, name: str) -> None:
    for job, spec in pretrainings(store):
        if job.model.lower() == name != spec.own_preset:
            raise InputError(f"Job {job.id} is already named {job.model!r}. Give the plug-in's preset another name.")


def free_name(store: Store, stem: str) -> str:
    taken = {job.model for job, _ in pretrainings(store)}
    return next(name for n in range(1, len(taken) + 2) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def plugin_preset(store: Store, text: str) -> str | None:
    """The preset that `text` spells, of those that the workspace's jobs have from plug-ins."""
    name = text.strip().lower()
    return name if any(spec.own_preset == name for _, spec in pretrainings(store)) else None


def _of_preset(store: Store, preset: str, jobs: list[tuple[Job, PretrainSpec]]) -> list[tuple[Job, PretrainSpec]]:
    """The job that a preset's name means, if any. It stays that job when it is cancelled or fails, and passes only to
    one that is queued after that with no name of its own.
    """
    found: list[tuple[Job, PretrainSpec]] = []
    for job, spec in jobs:
        if spec.origin == preset and not spec.start:
            if re.fullmatch(rf"{re.escape(preset)}-\d+", job.model):
                found = [item for item in found if not _had_stopped(store, item[0], job)]
            if not (found and job.state in _STOPPED):
                found.append((job, spec))
    if len(found) > 1:
        (first, _), *others = found
        choices = (f"job:{job.id}" if preset in (job.model, preset_name(job.model)) else job.model for job, _ in found)
        if first.state in _STOPPED:
            raise InputError(
                f"{preset} means job {first.id}, which {_STOPPED[first.state]}. `sb queue retry {first.id}` goes on "
                f"with it. Or name another pretraining of {preset}: {', '.join(job.model for job, _ in others)}."
            )
        raise InputError(
            f"There are {len(found)} pretraining jobs of {preset}. Name one of them: {', '.join(choices)}."
        )
    return found


def _had_stopped(store: Store, job: Job, later: Job) -> bool:
    """Whether `job` was cancelled or had failed when `later` was queued, and still is so."""
    if job.state not in _STOPPED:
        return False
    return (
        max(event.id for event in store.events(job=job.id) if event.kind == job.state)
        < store.events(job=later.id)[0].id
    )


def check_alive(store: Store, weights: Weights) -> None:
    """Refuses to build on weights that will never be written."""
    if weights.job is None or job_weights(store, job := store.job(weights.job), weights.milestone):
        return
    if is_spent(store, job):
        raise InputError(f"{weights.name} has no weights: no trial of job {job.id} finished.")
    if job.state == "cancelled":
        raise InputError(
            f"{weights.name} (job {job.id}) was cancelled before its weights were written. "
            f"`sb queue retry {job.id}` goes on with it. Or queue another pretraining first."
        )


def own_search(store: Store, text: str) -> Job | None:
    """The finetuning that `job:ID` names, if it has a winner or may yet."""
    if not (number := BY_NUMBER.fullmatch(text)):
        return None
    job = next((job for job in store.jobs() if job.id == int(number[1]) and job.task), None)
    if job and job.repeats:
        raise InputError(f"Job {job.id} repeats seeds, and keeps no weights. Its search is job:{job.repeats}.")
    if job:
        check_alive(store, Weights(text, job.id))
    return job


def own_weights(store: Store, text: str) -> Weights | None:
    """The pretraining job that `text` names: a preset, a name or `job:ID`, perhaps with `@STEP`."""
    name, at, milestone = text.partition("@")
    jobs = pretrainings(store)
    if number := BY_NUMBER.fullmatch(name):
        found = [(job, spec) for job, spec in jobs if job.id == int(number[1])]
        if not found:
            job = store.job(int(number[1]))
            raise InputError(f"Job {job.id} is not a pretraining job. It finetunes {job.model} on {job.task}.")
    elif preset := preset_name(name) or plugin_preset(store, name):
        found = _of_preset(store, preset, jobs)
    else:
        found = [(job, spec) for job, spec in jobs if job.model == name]
    if not found:
        return None
    job, spec = found[0]
    if not at:
        return Weights(job.model, job.id)
    milestone, steps = read_milestone(milestone), spec.steps(job.facts)
    weights = settled(store, Weights(f"{job.model}@{milestone}", job.id, milestone))
    kept = spec.milestones if steps is None else list(map(str, sorted(spec.milestone_steps(steps))))
    if weights.milestone not in (None, *kept):
        raise InputError(f"{job.model} keeps no milestone at {milestone}. It keeps: {', '.join(kept) or 'none'}.")
    return weights


def outside_weights(store: Store, text: str) -> tuple[Weights, Path]:
    """A model in a folder or on the Hub, and a folder with its config.json."""
    from sb.trainers import hub

    if "@" in text and (preset := preset_name(text.partition("@")[0])):
        raise InputError(f"There is no pretraining job of {preset} to take a milestone from. Queue one first.")
    if path := local_path(text):
        hub.read_config(path)
        if not any(any(path.glob(pattern)) for pattern in hub.WEIGHT_FILES):
            raise InputError(f"{path} holds no weights: no model.safetensors and no pytorch_model.bin.")
        check_vocabulary(path)
        return Weights(str(path)), path
    hint = suggestion(text.partition("@")[0], dict.fromkeys([*PRESETS, *(job.model for job, _ in pretrainings(store))]))
    message = f"Unknown model {text!r}: it is not a preset, a pretraining job or a folder."
    if not is_hub_id(text):
        raise InputError(f"{message} {nearest_path(text) or hint}")
    try:
        folder = hub.fetch_config(text)
    except InputError as error:
        raise InputError(f"{message} {nearest_path(text) or hint}\n{error}") from error
    return Weights(text, revision=folder.name), folder
