"""What the kinds share whose example is a table's row, with one text or two."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import MissingColumn, Row, Table, cell_text, record_cells
from sb.trainers.data.readers.lists import is_several
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.labels import ends_in_total, is_withheld, label_reader
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.data.tasks.task_tables import LOOKED_AT, labelled_tables, unlabelled_rows, with_marks
from sb.trainers.kinds.kind import Array, Kind

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer


class Tabular(Kind):
    def read(self, files: Sequence[Path], wary: bool = True) -> Split:
        task, split = self.task, Split([], [])
        for table in labelled_tables(task, files, wary):
            rows = list(table.rows)
            read_label = self._label_reader(table, rows)
            rows.reverse()
            while rows:  # each is freed as its example is made
                number, (*cells, label) = rows.pop()
                try:
                    split.labels.append(read_label(label))
                    split.texts.append(texts := tuple(map(cell_text, cells)))
                    if wary and task.own and not any(texts):
                        raise InputError("a text is missing.")
                except InputError as error:
                    raise table.error(number, error) from None
        for place, names in enumerate(task.texts):
            if len(split) > 1 and not any(texts[place] for texts in split.texts):
                raise InputError(f"{files[0]} has no text at all in its {names[0]} column.")
        return split

    def _label_reader(self, table: Table, rows: list[Row]) -> Callable[[object], Any]:
        if self.task.own and rows and ends_in_total(self.task, rows, table.class_names):
            raise table.error(rows[-1][0], "the last row looks like a total, not an example. Remove it.")
        return label_reader(self.task, rows, table.class_names)

    def read_texts(
        self, files: Sequence[Path], others: Sequence[Sequence[str]] = (), names: Sequence[str] = ()
    ) -> Iterator[tuple[Texts, list[Any]]]:
        return unlabelled_rows(self.task, files, others, names)

    def has_labels(self, files: Sequence[Path]) -> bool:
        labels = (cells[-1] for table in labelled_tables(self.task, files[:1]) for _, cells in table.rows)
        try:
            return not all(is_withheld(label, self.task) for label in islice(labels, LOOKED_AT))
        except MissingColumn:
            return False
        except InputError:
            if not self.task.bare_columns:
                raise
        list(islice(self.read_texts(files), LOOKED_AT))  # it has fewer columns than the headerless files beside it
        return False

    def texts_of(self, example: Any) -> Texts:
        task = self.task
        cells = example
        if isinstance(example, Mapping):
            cells = record_cells(example, [*task.texts, *zip(task.marks)], task.label_columns, task.name)
            cells = with_marks(task, cells) if task.marks else cells
        if len(texts := tuple(map(cell_text, cells if is_several(cells) else [cells]))) != len(task.texts):
            raise InputError(f"an example of {task.name} is {'one text' if len(task.texts) == 1 else 'two texts'}.")
        return texts

    @property
    def has_pairs(self) -> bool:
        return len(self.task.texts) == 2

    def identity(self, texts: Texts) -> Texts:
        """A pair is the same in either order."""
        return tuple(sorted(super().identity(texts)))

    def encode(self, texts: list[Texts], labels: list[Any] | None, tokenizer: "Tokenizer") -> Encoded:
        return Encoded(tokenizer.encode_examples(texts), self._targets(labels or []))

    def _targets(self, labels: list[Any]) -> Array:
        return np.array(labels, np.float64) / self.task.top_score
