"""Users' own tasks as they ask for them: on the command line, or several in a suite's file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.tasks import CLASS_METRICS, GLUE, KIND_NAMES, SCORE_METRICS, plain

MAX_TASKS = 100
_KEYS = {key: key for key in ("data", "title", "metric", "columns", "positive", "kind")} | {
    "text_column": "texts",
    "label_column": "label",
}
_SPELLINGS = {plain(key): field for key, field in _KEYS.items()} | {
    "text": "texts",
    "textcolumns": "texts",
    "label": "label",
}
METRICS = (*CLASS_METRICS, *SCORE_METRICS, "entity_f1", "micro_f1", "exact_match")
_KINDS = {name: name for name in KIND_NAMES} | {
    "classification": "classes",
    "regression": "scores",
    "ner": "tokens",
    "multiplechoice": "choice",
}
_METRICS = {plain(name): name for name in METRICS} | {
    "em": "exact_match",
    "f1micro": "micro_f1",
    "acc": "accuracy",
    "f1macro": "macro_f1",
    "mcc": "matthews",
    "matthewscorrelation": "matthews",
}


@dataclass(frozen=True)
class OwnTask:
    name: str
    data: str | None = None
    texts: tuple[str, ...] = ()
    label: str | None = None
    metric: str | None = None
    title: str | None = None
    columns: tuple[str, ...] = ()  # of a table that has no header
    positive: str | None = None  # the class whose F1 is measured
    kind: str | None = None  # None to tell it from the files

    @classmethod
    def of(
        cls, name: str, texts: Any = (), metric: str | None = None, kind: str | None = None, **rest: Any
    ) -> "OwnTask":
        task = cls(
            _checked_name("task", name),
            texts=(texts,) if isinstance(texts, str) else tuple(texts),
            metric=metric and _METRICS.get(plain(metric)),
            kind=kind and _KINDS.get(plain(kind)),
            **rest,
        )
        if metric and not task.metric:
            raise unknown("metric", metric, METRICS)
        if kind and not task.kind:
            raise unknown("kind of task", kind, KIND_NAMES)
        columns = [plain(column) for column in (*task.texts, task.label or "label")]
        if len(set(columns)) < len(columns):
            raise InputError(f"{name} names one column twice: {', '.join([*task.texts, task.label or 'label'])}.")
        if task.title is not None:
            _checked_name("title", task.title)
        return task

    @property
    def is_described(self) -> bool:
        """Without columns or a metric, a name of GLUE's means GLUE's task."""
        return bool(self.texts or self.label or self.metric or self.columns or self.positive or self.kind)


def _checked_name(what: str, name: str) -> str:
    if not name.isprintable() or len(name) > 60 or "," in name or plain(name) in ("", "all", GLUE.name):
        raise InputError(f"A {what} of your own has up to 60 characters, no comma, and is not all or glue: {name!r}.")
    return name.strip()


def read_suite(path: Path) -> tuple[str, list[OwnTask]]:
    """The suite's name and tasks. A relative `data` that exists beside the file means that."""
    try:
        top = {key.lower(): value for key, value in tomllib.loads(path.read_text(encoding="utf-8-sig")).items()}
        for key in top.keys() - {"name", "tasks"}:
            raise unknown("key", key, ("name", "tasks"))
        name, tables = top.get("name", path.stem), top.get("tasks")
        if not isinstance(tables, dict) or not 0 < len(tables) <= MAX_TASKS:
            raise InputError(f"it needs from 1 to {MAX_TASKS} tables such as [tasks.sentiment].")
        tasks = [_task(key, table, path.parent) for key, table in tables.items()]
        if len({plain(task.name) for task in tasks}) < len(tasks):
            raise InputError("two tasks have the same name but for case or punctuation.")
        return _checked_name("suite", str(name)), tasks
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"Cannot use {path} as a suite (TOML): {error}") from error


def _task(name: str, table: object, folder: Path) -> OwnTask:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table, headed [tasks.{name}].")
    values = {}
    for key, value in table.items():
        if (field := _SPELLINGS.get(plain(key))) is None:
            raise unknown(f"key of {name}", key, _KEYS)
        is_list = field in ("texts", "columns") and type(value) is list
        if not all(isinstance(item, str) for item in (value if is_list else [value])):
            raise InputError(f"{key} of {name} must be text in quotes.")
        values[field] = value
        if field == "columns":
            values[field] = tuple(name.strip() for name in (value if is_list else value.split(",")))
    data = values.get("data")
    if data and (data.startswith(".") or "/" not in data or (folder / data.split("/")[0]).exists()):
        values["data"] = str(folder / data)
    return OwnTask.of(name, **values)
