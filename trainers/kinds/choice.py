"""One of several options that go with a context."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task, plain
from sb.trainers.data.readers.columns import Table, cell_text, find_columns
from sb.trainers.data.readers.lists import is_several, listed
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.labels import label_text
from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds.kind import Answer, Array, Case, fractions, softmax
from sb.trainers.kinds.records import Record, Records, field, first_record
from sb.trainers.models.head import CHOICE, Head

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer

MAX_OPTIONS = 26
_LISTS = ("options", "choices", "endings", "candidates")
_NUMBERED = re.compile(r"(choice|option|opt?|ending|answer|sol|candidate|)(\d\d?|[a-h])")
# The parts of a context, in their order. Of each, the first name that a file has is used.
_CONTEXT = (
    ("context", "passage", "article", "premise", "ctx", "startphrase", "goal", "sentence", "text", "prompt"),
    ("question", "question_stem", "query"),
)
_LABELS = ("label", "answer", "answerKey", "gold", "correct", "correct_answer", "labels")
_COPA = {"cause": "What was the cause of this?", "effect": "What happened as a result?"}  # SuperGLUE's own wording


def _unnested(record: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """ARC and CommonsenseQA keep the options inside the question."""
    inner = record.get("question")
    return {**record, **inner, "question": inner.get("stem")} if isinstance(inner, Mapping) else record


def _option_columns(record: Mapping[Any, Any]) -> tuple[str, ...]:
    """One that holds a list, or several whose names differ in a last number or letter."""
    keys = list(map(str, record))
    [place] = find_columns(keys, [_LISTS])
    if place is not None and (isinstance(cell := record[keys[place]], Mapping) or listed(cell)):
        return (keys[place],)
    found = [(match[1], match[2].zfill(2), key) for key in keys if (match := _NUMBERED.fullmatch(plain(key)))]
    found = [item for item in found if item[0] or item[1][1].isalpha()]
    stem = max((stem for stem, *_ in found), key=[stem for stem, *_ in found].count, default=None)
    columns = tuple(key for own, _, key in sorted(found) if own == stem)
    return columns if len(columns) > 1 else ()


class Choice(Records):
    name, most_texts = "choice", 4  # the parts of a context

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        """Columns such as `a` and `b` may as well be a pair of texts, or flags, if the user names them so."""
        record = _unnested(first_record(files[0], task))
        columns, named = _option_columns(record), set(map(plain, (*wanted.texts, *(wanted.label or "").split(","))))
        are_texts = len(columns) == 1 or any(re.search(r"[^\W\d]", str(record[name])) for name in columns)
        [label] = find_columns(list(record), [(wanted.label,) if wanted.label else _LABELS])
        is_bare = len(columns) > 1 and len(columns[0]) == 1 and bool(wanted.texts)
        return are_texts and label is not None and not is_bare and not named & set(map(plain, columns))

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        table, number, record = next(cls(task).records(files), (None, 0, {}))
        record = dict(_unnested(record))
        keys, options = list(record), _option_columns(record)
        texts = wanted.texts or [keys[place] for place in find_columns(keys, _CONTEXT) if place is not None]
        if not options or not texts:
            raise InputError(
                f"{files[0]} needs a context, such as `question`, and options: a list named options or choices, or "
                f"columns such as choice1 and choice2. It has: {', '.join(keys[:20]) or 'no rows'}."
            )
        labels = (wanted.label,) if wanted.label else _LABELS
        task = replace(task, texts=tuple((name,) for name in texts), options=options, label_columns=labels)
        kind, numbers, most, characters, count = cls(task), set[int](), 0, 0, 0
        for count, (table, number, record) in enumerate(kind.records(files), 1):  # noqa: B007
            try:
                context, *choices = kind.texts_of(record)
                if (label := label_text(field(record, labels))).isdecimal() and len(label) < 3 and label not in choices:
                    numbers.add(int(label))
            except InputError as error:
                raise table.error(number, error) from None
            most, characters = max(most, len(choices)), characters + sum(len(context + item) for item in choices)
        if numbers and 0 not in numbers and most not in numbers:
            raise InputError(
                f"No label in {files[0]} is 0 or {most}, so they may count from 0 or from 1. Write them as letters."
            )
        task = replace(task, labels=tuple(map(str, range(most))), tokens=round(characters / count / CHARACTERS_A_TOKEN))
        return replace(task, offset=float(bool(numbers) and 0 not in numbers), metrics=("accuracy",))

    def texts_of(self, example: Any) -> Texts:
        if isinstance(example, Mapping):
            record = _unnested(example)
            parts = [cell_text(field(record, names)) for names in self.task.texts]
            example = " ".join([parts[0], *(_COPA.get(part, part) for part in parts[1:])]), self._options(record)
        cells = list(example) if is_several(example) else []
        context, *options = [cells[0], *cells[1]] if len(cells) == 2 and is_several(cells[1]) else cells or [""]
        if not 1 < len(options) <= MAX_OPTIONS:
            raise InputError(f"an example takes a context and from 2 to {MAX_OPTIONS} options, not {len(options)}.")
        return cell_text(context), *(cell_text(str(item) if type(item) in (int, float) else item) for item in options)

    def _options(self, record: Mapping[Any, Any]) -> list[Any]:
        cells = [field(record, (name,)) for name in self.task.options]
        if len(cells) > 1:  # a question with fewer options leaves the last columns empty
            while cells and not str(cells[-1] or "").strip() and cells[-1] != 0:
                cells.pop()
            return cells
        items = cells[0].get("text", list(cells[0].values())) if isinstance(cells[0], Mapping) else listed(cells[0])
        return [item.get("text") if isinstance(item, Mapping) else item for item in items or ()]

    def label_of(self, record: Record, texts: Texts, table: Table) -> int:
        """An option's own key, number, letter or text."""
        label, options = label_text(field(record, self.task.label_columns)), list(texts[1:])
        cell = field(_unnested(record), self.task.options[:1])
        keys = cell.get("label", list(cell)) if isinstance(cell, Mapping) else listed(cell) or ()
        keys = [str(key.get("label") if isinstance(key, Mapping) else key) for key in keys if key not in options]
        numbers = [str(int(self.task.offset) + place) for place in range(len(options))]
        letters = list(ascii_lowercase[: len(options)])
        texts_as_labels = [label_text(option or "-") for option in options]
        for names, given in ((keys, label), (numbers, label), (letters, label.lower()), (texts_as_labels, label)):
            if given in names[: len(options)]:
                return names.index(given)
        raise InputError(
            f"the label {label[:40]!r} is none of the {len(options)} options: {', '.join(keys or numbers)}."
        )

    def is_labelled(self, record: Record) -> bool:
        [place] = find_columns(list(record), [self.task.label_columns])
        return place is not None and str(list(record.values())[place]).strip() not in ("", "-1", "None")

    def summary(self) -> str:
        return f"a choice among up to {len(self.task.labels)} options"

    def classes_in(self, label: Any) -> list[str]:
        return [f"option {self.shown(label)}"]

    def as_pairs(self, texts: Texts) -> list[Texts]:
        return [(texts[0], option) for option in texts[1:]]

    @property
    def head(self) -> Head:
        return Head(1, CHOICE)

    def encode(self, texts: list[Texts], labels: list[Any] | None, tokenizer: "Tokenizer") -> Encoded:
        inputs = tokenizer.encode_examples(list(chain.from_iterable(map(self.as_pairs, texts))))
        return Encoded(inputs, np.array(labels or [], np.int64), np.array(list(map(len, texts))) - 1, are_rivals=True)

    def label_config(self) -> dict[str, Any]:
        return {"id2label": {0: "score"}, "label2id": {"score": 0}}

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        groups = np.split(outputs[:, 0], encoded.row_starts[1:])
        return [Answer(int(logits.argmax()), float(softmax(logits).max())) for logits in groups]

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        return fractions(np.equal(said, labels).astype(np.int64), 1), np.array(labels)

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        [(commonest, _)] = Counter(labels).most_common(1)
        return self.classes_in(commonest)[0], [commonest] * len(labels)

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        for example, ((_, *options), (said, share), label) in enumerate(zip(texts, answers, labels, strict=True)):
            yield Case(example, self.classes_in(label)[0], self.classes_in(said)[0], share, options[said])

    def shown(self, label: Any) -> int:
        """Numbered as the training file has it."""
        return int(label + self.task.offset)

    def shown_texts(self, texts: Texts) -> dict[str, Any]:
        return {"context": texts[0], "options": list(texts[1:])}
