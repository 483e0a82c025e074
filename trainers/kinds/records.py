"""What the kinds share whose example is a record with lists in it, or with as many columns as it has options."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import MissingColumn, Table, find_columns, locate
from sb.trainers.data.readers.lists import is_several, literal
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.data.tasks.task_tables import LOOKED_AT, Limit, record_table
from sb.trainers.kinds.kind import Kind

Record = dict[str, Any]


class Records(Kind):
    @abstractmethod
    def label_of(self, record: Record, texts: Texts, table: Table) -> Any: ...

    @abstractmethod
    def is_labelled(self, record: Record) -> bool: ...

    def source_of(self, record: Record, texts: Texts) -> str | None:
        return None

    def records(
        self, files: Sequence[Path], names: Sequence[str] = (), keep_empty: bool = False
    ) -> Iterator[tuple[Table, int, Record]]:
        """Each with its table, and its number there."""
        limit = Limit(files)
        for path in files:
            with record_table(self.task, path, names, keep_empty) as table:
                yield from ((table, number, record) for number, (record,) in limit.rows(table.rows))

    def read(self, files: Sequence[Path], wary: bool = True) -> Split:
        split = Split([], [])
        for table, number, record in self.records(files):
            try:
                split.texts.append(texts := self.texts_of(record))
                split.labels.append(self.label_of(record, texts, table))
            except InputError as error:
                raise table.error(number, error) from None
            if (source := self.source_of(record, texts)) is not None:
                split.sources.append(source)
        return split

    def read_texts(
        self, files: Sequence[Path], others: Sequence[Sequence[str]] = (), names: Sequence[str] = ()
    ) -> Iterator[tuple[Texts, list[Any]]]:
        number = 0
        for table, number, record in self.records(files, names, keep_empty=True):
            try:
                texts, cells = self.texts_of(record), [field(record, wanted) for wanted in others]
            except InputError as error:
                is_bare = isinstance(error, MissingColumn) and len(record) == 1 == len(self.task.texts)
                advice = f" If it has no header, give --columns {self.task.texts[0][0]}." * is_bare
                raise table.error(number, f"{error}{advice}") from None
            yield texts, cells
        if not number:
            raise InputError(f"{files[0]} has no rows.")

    def has_labels(self, files: Sequence[Path]) -> bool:
        return any(self.is_labelled(record) for *_, record in islice(self.records(files), LOOKED_AT))


def first_record(path: Path, task: Task) -> Record:
    """Empty if the file cannot be read so. The kind that takes it will say why."""
    try:
        with record_table(task, path) as table:
            return dict(next(table.rows, (0, [{}]))[1][0])
    except InputError:
        return {}


def has_plain_label(task: Task, record: Mapping[Any, Any]) -> bool:
    """Whether the task's columns hold texts and one label, whatever else the record has."""
    places, cells = find_columns(list(record), [*task.texts, task.label_columns]), list(record.values())
    return all(place is not None and not is_several(literal(cells[place])) for place in places)


def field(record: Mapping[Any, Any], names: Sequence[str]) -> Any:
    if names[0] in record:
        return record[names[0]]
    keys = list(record)
    return record[keys[locate(list(map(str, keys)), [names], "")[0]]]
