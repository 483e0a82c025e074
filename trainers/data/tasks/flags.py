"""Labels that a table gives as a column of zeros and ones for each."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import find_columns
from sb.trainers.data.tasks.labels import FLAGS, number
from sb.trainers.data.tasks.task_tables import LOOKED_AT, record_table


def flag_columns(task: Task, path: Path, named: str | None) -> tuple[str, ...]:
    """Those that the user has `named`, with commas between them; or with no label column, all that hold flags."""
    records: list[dict[str, Any]] = []
    with suppress(InputError), record_table(task, path) as table:  # the reading of the labels will say what is wrong
        records += (record for _, (record,) in islice(table.rows, LOOKED_AT))
    keys = list(records[0]) if records else []
    if find_columns(keys, [task.label_columns]) != [None]:
        return ()
    if named:
        columns = [name.strip() for name in named.split(",")]
    else:
        # A column with a few other cells is a label too, so that they are refused and it is not dropped.
        counts = {key: sum(_flag(row.get(key)) is not None for row in records) for key in keys}
        columns = [key.strip() for key in keys if key.strip() and counts[key] > 0.9 * len(records)]
    return tuple(columns) if len(columns) > 1 else ()


def _flag(cell: object) -> bool | None:
    text = str(cell).strip().lower()
    return FLAGS.get(text if text in FLAGS else str(number(text)))


def flags(cells: Any, names: tuple[str, ...]) -> tuple[int, ...]:
    """The numbers of the labels that are set."""
    if len(cells) != len(names):
        raise InputError(f"{len(cells)} flags, where {len(names)} are expected.")
    found = list(map(_flag, cells))
    if None in found:
        place = found.index(None)
        raise InputError(f"{names[place]} is {str(cells[place])[:40]!r}, where 0 or 1 is expected.")
    return tuple(place for place, is_set in enumerate(found) if is_set)
