"""What the text after `--model`, `--corpus` or `--tokenizer` refers to."""

import re
from pathlib import Path

from sb.search_spaces.errors import InputError, suggestion, unknown
from sb.search_spaces.milestones import read_milestone
from sb.search_spaces.paths import user_path
from sb.search_spaces.presets import PRESETS, preset_name
from sb.search_spaces.specs import FinetuneSpec, PretrainSpec, Weights
from sb.search_spaces.tasks import plain, spellings
from sb.store.database import Store
from sb.store.leaderboard import Row, Stat, local_rows
from sb.store.lineage import is_spent, settled
from sb.store.records import Job

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_BY_NUMBER = re.compile(r"job:(\d+)")


def pretrainings(store: Store) -> list[tuple[Job, PretrainSpec]]:
    return [(job, job.spec) for job in store.jobs() if isinstance(job.spec, PretrainSpec)]


def check_name(store: Store, name: str, preset: str | None) -> None:
    if (
        not name.isprintable()
        or not 0 < len(name) <= 100
        or name != name.strip()
        or "@" in name
        or _BY_NUMBER.match(name)
    ):
        raise InputError(f"A name has 1 to 100 printable characters, no '@' and no 'job:' in front, unlike {name!r}.")
    if preset_name(name) not in (None, preset):
        raise InputError(f"{name!r} is the name of another preset. Choose another --name.")
    for job, _ in pretrainings(store):
        if job.model == name:
            raise InputError(f"Job {job.id} is already named {name!r}. Choose another --name.")


def free_name(store: Store, stem: str) -> str:
    taken = {job.model for job, _ in pretrainings(store)}
    return next(name for n in range(1, len(taken) + 2) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def _own_preset(jobs: list[tuple[Job, PretrainSpec]], text: str) -> str | None:
    name = text.strip().lower()
    return name if any(spec.own_preset == name for _, spec in jobs) else None


def own_weights(store: Store, text: str) -> Weights | None:
    """The pretraining job that `text` names: a preset, a name or `job:ID`, perhaps with `@STEP`."""
    name, at, milestone = text.partition("@")
    jobs = pretrainings(store)
    if number := _BY_NUMBER.fullmatch(name):
        found = [(job, spec) for job, spec in jobs if job.id == int(number[1])]
        if not found:
            raise InputError(f"Job {number[1]} is not a pretraining job. `sb queue list` shows the jobs.")
    elif preset := preset_name(name) or _own_preset(jobs, name):
        found = [
            (job, spec)
            for job, spec in jobs
            if spec.origin == preset and not (spec.start or job.state == "cancelled" or is_spent(store, job))
        ]
        found = [(job, spec) for job, spec in found if job.state != "failed"] or found
        if len(found) > 1:
            names = ", ".join(
                f"job:{job.id}" if preset in (job.model, preset_name(job.model)) else job.model for job, _ in found
            )
            raise InputError(f"There are {len(found)} pretraining jobs of {preset}. Name one of them: {names}.")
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


def _model_name(store: Store, model: str) -> str:
    """What `--model` would mean, without asking the Hub."""
    names = dict.fromkeys(job.model for job in store.jobs())
    if own := own_weights(store, model):
        return own.name
    if (name := model if model in names else str(local_path(model))) not in names:
        raise unknown("model", model, names) if names else InputError(f"No job has used the model {model!r}.")
    return name


def rows_of(store: Store, model: str | None, stat: Stat = "best") -> list[Row]:
    """The model's leaderboard rows, or all."""
    name = None if model is None else _model_name(store, model)
    return [row for row in local_rows(store, stat) if name in (None, row.model)]


def jobs_of(store: Store, model: str | None) -> list[Job]:
    """The model's pretraining and finetunings, or all jobs."""
    name = None if model is None else _model_name(store, model)
    return [
        job
        for job in store.jobs()
        if name in (None, job.model)
        or (isinstance(job.spec, FinetuneSpec) and settled(store, job.spec.model).name == name)
    ]


def is_task(job: Job, task: str) -> bool:
    return isinstance(job.spec, FinetuneSpec) and plain(task) in spellings(job.spec.task)


def winning_search(store: Store, rows: list[Row], model: str, task: str, job_id: int | None) -> tuple[Job, Row]:
    """The search behind the task's score in the model's rows."""
    searches = [(store.job(job), row) for row in rows for job in row.jobs.values()]
    found = [(job, row) for job, row in searches if is_task(job, task) and job_id in (None, job.id)]
    if not found:
        tasks = ", ".join(job.task or "" for job, _ in searches) or "none"
        raise InputError(f"{model} has no such finished model for {task}. It has: {tasks}.")
    if len(found) > 1:
        jobs = ", ".join(str(job.id) for job, _ in found)
        raise InputError(f"{model} has {task} scores under several protocols. Choose one with --job: {jobs}.")
    return found[0]


def outside_weights(store: Store, text: str) -> tuple[Weights, Path]:
    """A model in a folder or on the Hub, and a folder with its config.json."""
    from sb.trainers import hub

    if "@" in text and (preset := preset_name(text.partition("@")[0])):
        raise InputError(f"There is no pretraining job of {preset} to take a milestone from. Queue one first.")
    if path := local_path(text):
        hub.read_config(path)
        if not any(any(path.glob(pattern)) for pattern in hub.WEIGHT_FILES):
            raise InputError(f"{path} holds no weights: no model.safetensors and no pytorch_model.bin.")
        _check_vocabulary(path)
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


def local_path(text: str) -> Path | None:
    path = user_path(text)
    return path.resolve() if text and path.exists() else None


def is_hub_id(text: str) -> bool:
    return bool(_HUB_ID.fullmatch(text))


def nearest_path(text: str) -> str:
    """A sentence that names an existing path spelled much like `text`, or nothing."""
    path = user_path(text)
    missing = next((part for part in (path, *path.parents) if part.parent.is_dir()), path)
    hint = suggestion(missing.name, sorted(item.name for item in missing.parent.glob("*")))
    return hint if hint.startswith("Did you mean") else ""


def existing_path(option: str, text: str) -> Path:
    if path := local_path(text):
        return path
    raise InputError(f"{option}: {text} does not exist. {nearest_path(text)}".strip())


def corpus_reference(option: str, text: str) -> str:
    """An absolute path or a Hub id, checked as far as is quick."""
    from sb.trainers import hub
    from sb.trainers.data.documents import corpus_files, file_documents

    if local_path(text) or "/" not in text or not is_hub_id(text):
        path = existing_path(option, text)
        if not any(next(file_documents(file), None) for file in corpus_files(path)):
            raise InputError(f"{option}: {path} holds no text.")
        return str(path)
    try:
        hub.corpus_revision(text)
    except InputError as error:
        raise InputError(f"{option}: {text} does not exist here. {nearest_path(text)}\n{error}") from error
    return text


def tokenizer_reference(text: str) -> str:
    from sb.trainers import hub

    local = local_path(text) or not is_hub_id(text)
    name = str(existing_path("--tokenizer", text)) if local else text
    _check_vocabulary(hub.tokenizer_folder(name))
    return name


def _check_vocabulary(folder: Path) -> None:
    if not any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")):
        raise InputError(f"{folder} holds no vocabulary. Save the tokenizer there with its save_pretrained.")
