"""Where each task of a request gets its examples. Every row is read now, not after days of pretraining."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sb.scheduler.adding.checks.texts import sample_rows
from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.naming import locations
from sb.scheduler.search.leaks import TaskFiles
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.facts import Facts
from sb.search_spaces.suites import OwnTask, read_suite
from sb.search_spaces.tasks import GLUE, KNOWN_TASKS, SUPERGLUE, Suite, Task, find_task, find_tasks, plain, spellings
from sb.store.workspace import Workspace
from sb.trainers.data.readers.tables import is_table
from sb.trainers.data.tasks.hub_tables import save_hub_tables
from sb.trainers.data.tasks.split_names import own_place, task_folders
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.describing import bare_task, describe_task
from sb.trainers.kinds.examples.splits import data_facts, read_with_test


@dataclass(frozen=True)
class TaskSource:
    task: Task
    suite: Suite
    data: str | None  # None for the Hub
    facts: Facts = field(default_factory=Facts)  # of the examples as they are now
    sample: Sequence[tuple[str, ...]] = ()  # the texts of some rows from all over it
    remarks: Sequence[str] = ()  # on rows and files that are left out
    class_counts: Sequence[tuple[str, int]] = ()  # in the training set, the commonest first
    test_rows: int = 0

    @property
    def files(self) -> TaskFiles:
        return TaskFiles(self.task, self.data, self.facts.data)


def task_sources(
    tasks: Sequence[Task], data: str | None, folds: int = 0, suite: Suite | None = None
) -> list[TaskSource]:
    """Of tasks that are described already. With no `suite`, each is in its benchmark's."""
    tasks = [replace(task, folds=folds) for task in tasks]
    suites = [suite or (SUPERGLUE if task.name in SUPERGLUE.titles else GLUE) for task in tasks]
    if data is None:
        return [TaskSource(task, own, None) for task, own in zip(tasks, suites, strict=True)]
    return list(map(_source, tasks, suites, task_folders(tasks, locations.existing_path("--data", data)), strict=True))


def glue_tasks(names: Sequence[str]) -> list[Task]:
    return list(dict.fromkeys(task for name in names for task in find_tasks(name)))


def requested_sources(workspace: Workspace, request: FinetuneRequest) -> list[TaskSource]:
    """What `--task` and the options around it ask for. A task of one's own with no suite is a suite by itself."""
    if request.suite:
        return _suite_sources(workspace, locations.existing_path("--suite", request.suite), request)
    if not request.task:
        raise InputError("Name the tasks with --task, or a file of them with --suite.")
    if not request.describes_task:
        try:
            tasks = glue_tasks(request.task)
        except InputError as error:
            if not _holds_own_task(request):
                raise InputError(f"{error} A task of your own needs --data, with its file or folder.") from None
        else:
            return task_sources(tasks, request.data, request.folds)
    wanted = OwnTask.of(
        ",".join(request.task),
        request.text_columns,
        request.metric,
        request.kind,
        label=request.label_column,
        data=request.data,
        columns=request.columns,
        positive=request.positive,
    )
    return [_own_source(workspace, wanted, Suite(wanted.name, {wanted.name: wanted.name}), request.folds)]


def _holds_own_task(request: FinetuneRequest) -> bool:
    """Otherwise an unknown name is more likely a slip for one of GLUE's."""
    if len(request.task) > 1 or request.data is None:
        return False
    if (path := locations.local_path(request.data)) is None:
        return True
    if any(plain(path.name) in spellings(task) for task in KNOWN_TASKS.values()):
        return False
    try:
        own_place(bare_task(OwnTask(request.task[0])), path)
    except InputError:
        return False
    return True


def _suite_sources(workspace: Workspace, path: Path, request: FinetuneRequest) -> list[TaskSource]:
    (name, entries), names = read_suite(path), request.task
    by_name = {spelling for task in KNOWN_TASKS.values() for spelling in spellings(task)}
    known = {plain(entry.name): entry for entry in entries}
    chosen = list(known) if not names or "all" in map(plain, names) else list(map(plain, names))
    for key in chosen:
        if key not in known:
            raise unknown(f"task of the {name} suite", key, (entry.name for entry in entries))
    tasks = {key: find_task(key) for key, entry in known.items() if key in by_name and not entry.is_described}
    suite, sources = Suite(name, {}), []
    for key, entry in known.items():
        task = tasks.get(key)
        if (task or entry).name in suite.titles:
            raise InputError(f"{path} names {entry.name} twice, in two spellings.")
        suite.titles[(task or entry).name] = entry.title or (task.title if task else entry.name)
    for key in filter(chosen.__contains__, known):
        entry = replace(known[key], data=known[key].data or request.data)
        if key in tasks:
            sources += task_sources([tasks[key]], entry.data, request.folds, suite)
        else:
            sources.append(_own_source(workspace, entry, suite, request.folds))
    return sources


def _own_source(workspace: Workspace, wanted: OwnTask, suite: Suite, folds: int) -> TaskSource:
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
    task, place = describe_task(wanted, path)
    return _source(replace(task, folds=folds), suite, place)


def _source(task: Task, suite: Suite, path: Path) -> TaskSource:
    task, splits = read_with_test(task, path)
    train, kind = splits["train"], kind_of(task)
    sample = sample_rows(task, [*train.texts, *splits["dev"].texts])
    counts = Counter[str]()
    for label, rows in Counter(train.labels).items() if task.labels else ():
        for name in kind.classes_in(label):
            counts[name] += rows
    facts, tested = data_facts(task, splits), len(splits.get("test", ()))
    return TaskSource(task, suite, str(path), facts, sample, train.remarks, counts.most_common(), tested)
