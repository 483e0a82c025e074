"""Where each task of a request gets its examples. Every row is read now, not after days of pretraining."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sb.scheduler.adding.checks.texts import sample_rows
from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.naming import locations
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.facts import Facts
from sb.search_spaces.suites import OwnTask, read_suite
from sb.search_spaces.tasks import GLUE, TASKS, Suite, Task, find_task, find_tasks, plain, spellings
from sb.store.workspace import Workspace
from sb.trainers.data.readers.tables import is_table
from sb.trainers.data.tasks.hub_tables import save_hub_tables
from sb.trainers.data.tasks.own_tasks import describe_task
from sb.trainers.data.tasks.split_names import split_files, task_folders
from sb.trainers.data.tasks.task_files import data_facts, read_task


@dataclass(frozen=True)
class TaskSource:
    task: Task
    data: str | None  # None for GLUE on the Hub
    facts: Facts = field(default_factory=Facts)  # of the examples as they are now
    sample: Sequence[tuple[str, ...]] = ()  # the texts of some rows from all over it
    remarks: Sequence[str] = ()  # on rows and files that are left out

    @property
    def is_split_here(self) -> bool:
        return self.data is not None and "dev" not in split_files(self.task, Path(self.data))


def task_sources(tasks: Sequence[Task], data: str | None) -> list[TaskSource]:
    if data is None:
        return [TaskSource(task, None) for task in tasks]
    return list(map(_source, tasks, task_folders(tasks, locations.existing_path("--data", data)), strict=False))


def glue_tasks(names: Sequence[str]) -> list[Task]:
    return list(dict.fromkeys(task for name in names for task in find_tasks(name)))


def requested_sources(workspace: Workspace, request: FinetuneRequest) -> tuple[list[TaskSource], Suite]:
    """What `--task` and the options around it ask for. A task of one's own with no suite is a suite by itself."""
    if request.suite:
        return _suite_sources(workspace, locations.existing_path("--suite", request.suite), request.task, request.data)
    if not request.task:
        raise InputError("Name the tasks with --task, or a file of them with --suite.")
    if request.describes_task:
        wanted = OwnTask.of(
            ",".join(request.task),
            request.text_columns,
            request.metric,
            label=request.label_column,
            data=request.data,
            columns=request.columns,
            positive=request.positive,
        )
        source = _own_source(workspace, wanted)
        return [source], Suite(source.task.name, {source.task.name: source.task.title})
    try:
        tasks = glue_tasks(request.task)
    except InputError as error:
        raise InputError(f"{error} A task of your own needs --data, --text-column and --label-column.") from None
    return task_sources(tasks, request.data), GLUE


def _suite_sources(
    workspace: Workspace, path: Path, names: Sequence[str], data: str | None
) -> tuple[list[TaskSource], Suite]:
    name, entries = read_suite(path)
    glue = {spelling for task in TASKS.values() for spelling in spellings(task)}
    known = {plain(entry.name): entry for entry in entries}
    chosen = list(known) if not names or "all" in map(plain, names) else list(map(plain, names))
    for key in chosen:
        if key not in known:
            raise unknown(f"task of the {name} suite", key, (entry.name for entry in entries))
    sources, titles = [], {}
    for key, entry in known.items():
        task = find_task(key) if key in glue and not entry.is_described else None
        if (task or entry).name in titles:
            raise InputError(f"{path} names {entry.name} twice, in two spellings.")
        titles[(task or entry).name] = entry.title or (task.title if task else entry.name)
        if key in chosen:
            entry = replace(entry, data=entry.data or data)
            sources += task_sources([task], entry.data) if task else [_own_source(workspace, entry)]
    return sources, Suite(name, titles)


def _own_source(workspace: Workspace, wanted: OwnTask) -> TaskSource:
    if not wanted.data:
        raise InputError(f"{wanted.name} needs data: a labelled file, a folder of them, or a Hub data set.")
    name, _, configuration = wanted.data.partition(":")
    is_file = is_table(name)
    if locations.local_path(wanted.data) or is_file or "/" not in name or not locations.is_hub_id(name):
        path = locations.existing_path("--data", wanted.data)
    else:
        try:
            path = save_hub_tables(name, configuration or None, workspace.root / "datasets")
        except InputError as error:
            raise InputError(f"--data: {name} does not exist here. {locations.nearest_path(name)}\n{error}") from error
    return _source(*describe_task(wanted, path))


def _source(task: Task, path: Path) -> TaskSource:
    splits = read_task(task, path)
    sample = sample_rows(task, [*splits["train"].texts, *splits["dev"].texts])
    return TaskSource(task, str(path), data_facts(task, splits), sample, splits["train"].remarks)
