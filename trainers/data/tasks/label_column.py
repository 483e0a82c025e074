"""Surveys the labels of a user's training set, and refuses those that are missing or several to a row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import Table
from sb.trainers.data.tasks.labels import class_key, label_text
from sb.trainers.data.tasks.labels import number as value_of
from sb.trainers.data.tasks.several_labels import Several, could_be_number, several_labels
from sb.trainers.data.tasks.task_tables import labelled_tables

# What pandas, R, databases and spreadsheets write for an empty cell.
_MISSING = {
    "",
    "nan",
    "NaN",
    "NAN",
    "NA",
    "<NA>",
    "NULL",
    "\\N",
    "#N/A",
    "#VALUE!",
    "#REF!",
    "#DIV/0!",
    "#NAME?",
    "#NUM!",
    "[]",
}
# Among words these are classes in published data sets. Among numbers they are gaps.
_MISSING_AMONG_NUMBERS = {"na", "n/a", "n.a.", "none", "null", "nil", "missing"}
_MARKS = {"?", "-", "--", "."}  # gaps, unless other classes are marks too
# torch's ignored index and the codes of statistics packages, which are gaps where no other label is negative.
_CODE = re.compile(r"-(99|100|999|9999)([.,]0+)?")
_SHOWN = 10
MAX_CLASSES = 1000
FEW_CLASSES = 20  # more whole numbers than this may as well be scores
_MOST_WORDS = 100_000  # different cells, past which only scores are read on


def survey(task: Task, files: Sequence[Path]) -> "LabelColumn":
    """Several kinds of task look at the same labels, and share one pass."""
    states = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
    return _survey(replace(task, labels=(), metrics=(), kind=""), tuple(files), tuple(states))


@lru_cache(1)
def _survey(task: Task, files: tuple[Path, ...], states: object) -> "LabelColumn":
    return LabelColumn(task, files)


class LabelColumn:
    """One pass over the files, which keeps no text."""

    def __init__(self, task: Task, files: Sequence[Path]) -> None:
        self.cells = Counter[str]()
        self.places: dict[str, list[tuple[int, int]]] = {}  # of each cell's first rows: the table, and the row's number
        self.tables: list[Table] = []
        self.characters = 0
        for index, table in enumerate(labelled_tables(task, files)):
            self.tables.append(table)
            for number, (*texts, label) in table.rows:
                cell = "" if task.has_flag_columns else _cell(label)
                self.cells[cell] += 1
                is_past = len(self.cells) > _MOST_WORDS
                if is_past and not _is_gap(cell) and not could_be_number(cell):
                    raise table.error(
                        number,
                        f"over {_MOST_WORDS:,} different labels, such as {cell[:40]!r}: too many for classes. "
                        f"The limit is {MAX_CLASSES:,}. Is {task.label_columns[0]} the label column?",
                    )
                if self.cells[cell] <= _SHOWN and (not is_past or _is_gap(cell) or _CODE.fullmatch(cell)):
                    self.places.setdefault(cell, []).append((index, number))
                self.characters += sum(len(str(text)) for text in texts)
        if not self.cells:
            raise InputError(f"{files[0]} has no rows.")
        self.class_names, self.path, self.name = self.tables[0].class_names, files[0], task.label_columns[0]
        self.tokens = round(self.characters / self.cells.total() / CHARACTERS_A_TOKEN) + 1  # of a mean row

    @cached_property
    def several(self) -> Several | None:
        gaps = self._gaps()
        return several_labels(cells) if (cells := [cell for cell in self.cells if cell not in gaps]) else None

    def counts(self, are_scores: bool) -> Counter[str]:
        """The rows of each label. `are_scores` is the user's word that a comma is a decimal comma."""
        if (found := self.several) and not (are_scores and could_be_number(found.cell)):
            advice = " If it is a score with a decimal comma, give --kind scores." * could_be_number(found.cell)
            raise self._error(
                found.cell,
                f"{found.cell[:60]!r} looks like several labels. The column has {found.labels:,} labels, several to a "
                f"row. To train on them so, give --kind multilabel.{advice}",
            )
        self._refuse_missing(self._gaps())
        self._refuse_header()
        names = {str(index): name for index, name in enumerate(self.class_names or ())}
        counts = Counter[str]()
        for cell, count in self.cells.items():
            counts[label_text(names.get(label_text(cell), cell))] += count
        if len(set(map(class_key, counts))) < 2:
            raise InputError(f"{self.path} needs two different labels or more in its {self.name} column.")
        return counts

    def _error(self, cell: str, cause: str) -> InputError:
        index, number = self.places.get(cell, [(0, 1)])[0]
        return self.tables[index].error(number, cause)

    def _gaps(self) -> list[str]:
        gaps = [cell for cell in self.cells if _is_gap(cell)]
        others = self.cells.keys() - gaps
        if codes := set(filter(_CODE.fullmatch, others)):
            values = [value_of(cell) for cell in others - codes]
            if len(values) > 1 and all(value >= 0 for value in values) and 100 not in values:  # not a scale of ±100
                gaps, others = gaps + sorted(codes), others - codes
        if len(others) > 1 and all(could_be_number(cell) or cell.lower() in ("true", "false") for cell in others):
            return gaps
        are_words = len(others) > 1 and all(any(map(str.isalnum, cell)) for cell in others)
        return [cell for cell in gaps if cell in _MISSING or (are_words and cell in _MARKS)]

    def _refuse_missing(self, gaps: list[str]) -> None:
        if gaps:
            places, count = (
                sorted(place for cell in gaps for place in self.places[cell]),
                sum(map(self.cells.__getitem__, gaps)),
            )
            numbers = [str(number) for index, number in places[:_SHOWN] if index == places[0][0]]
            rows = f"{self.tables[0].unit}s {', '.join(numbers)}{', ...' * (count > len(numbers))}"
            written = f" (it is {gaps[0]!r}; rename that if it is a class)" if gaps[0] else ""
            every = f" {count:,} rows have none: {rows}. Label them or remove them." if count > 1 else ""
            raise self._error(gaps[0], f"the label is missing{written}.{every}")

    def _refuse_header(self) -> None:
        """With --columns, a header of other names would become an example with a class of its own."""
        first = next(iter(self.cells))
        if self.tables[0].has_header or could_be_number(first):
            return
        others = Counter[str]()
        for cell, count in islice(self.cells.items(), 1, None):
            others[class_key(cell)] += count
        if self.cells[first] == 1 and others and min(others.values()) >= 5 and class_key(first) not in others:
            raise self._error(
                first,
                f"this looks like a header: no other row has the label {first[:40]!r}. "
                "Name its columns with --text-column and --label-column, not with --columns.",
            )


def _is_gap(cell: str) -> bool:
    return cell in _MISSING or cell in _MARKS or cell.lower() in _MISSING_AMONG_NUMBERS


def _cell(label: object) -> str:
    if isinstance(label, list) and len(label) < 2:
        return _cell(label[0] if label else None)
    return "" if label is None else " ".join(str(label).split())
