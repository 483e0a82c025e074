"""The texts of examples as Python programs hold them."""

from collections.abc import Iterable, Mapping
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import cell_text, find_columns, locate


def example_texts(task: Task, examples: Any) -> list[tuple[str, ...]]:
    """Of texts, pairs or dicts; or of a table, as a data frame or a dict of columns."""
    if hasattr(examples, "columns") and hasattr(examples, "items"):
        examples = dict(examples.items())
    if isinstance(examples, Mapping):
        columns = _values(task, examples)
        if not all(map(_is_several, columns)) or len(set(map(len, columns))) > 1:
            raise InputError("Give a list of examples, or a dict of columns of one length, not one example.")
        examples = zip(*columns, strict=True)
    if not _is_several(examples):
        raise InputError("Give a list of examples, not one text.")
    found = []
    for index, item in enumerate(examples):
        try:
            texts = _values(task, item) if isinstance(item, Mapping) else item if _is_several(item) else [item]
            found.append(tuple(map(cell_text, texts)))
        except InputError as error:
            raise InputError(f"Example {index}: {error}") from None
    return found


def _is_several(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def _values(task: Task, record: Mapping[Any, Any]) -> list[Any]:
    """Those under the task's column names; or all, if there is one for each text and no name says otherwise."""
    keys, values = list(map(str, record)), list(record.values())
    *places, label = find_columns(keys, [*task.texts, task.label_columns])
    if len(keys) == len(places) and label is None and all(place in (None, n) for n, place in enumerate(places)):
        return values
    return [values[place] for place in locate(keys, task.texts, task.name)]
