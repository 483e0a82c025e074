"""One of several options that go with a context."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task, plain
from sb.trainers.data.readers.columns import Table, cell_text, find_columns
from sb.trainers.data.readers.lists import is_several, listed, literal
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.labels import label_text, number
from sb.trainers.data.tasks.split import Split, Texts
from sb.trainers.data.tasks.task_tables import LOOKED_AT
from sb.trainers.data.tasks.windows import pieces
from sb.trainers.kinds.kind import Answer, Array, Case, fractions, softmax
from sb.trainers.kinds.records import Record, Records, field, first_record, has_plain_label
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
    name, numbered = _named_as_options(tuple(map(str, record)))
    return (name,) if name and is_several(literal(record[name])) else numbered


@lru_cache(16)
def _named_as_options(keys: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    [place] = find_columns(keys, [_LISTS])
    found = [(match[1], match[2].zfill(2), key) for key in keys if (match := _NUMBERED.fullmatch(plain(key)))]
    found = [item for item in found if item[0] or item[1][1].isalpha()]
    stem = max((stem for stem, *_ in found), key=[stem for stem, *_ in found].count, default=None)
    columns = tuple(key for own, _, key in sorted(found) if own == stem)
    return None if place is None else keys[place], columns if len(columns) > 1 else ()


def _has_letters(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text))


def _as_labels(texts: Texts) -> list[str]:
    return [label_text(option or "-") for option in texts[1:]]


class Choice(Records):
    name, most_texts = "choice", 4  # the parts of a context
    _by_text = False  # the labels of the split being read are the right options themselves

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        """Columns such as `a` and `b` may as well be a pair of texts, or flags, if the user names them so."""
        record = _unnested(first_record(files[0], task))
        columns, named = _option_columns(record), set(map(plain, (*wanted.texts, *(wanted.label or "").split(","))))
        [place] = find_columns(list(record), [(wanted.label,) if wanted.label else _LABELS])
        if not columns or place is None or named & set(map(plain, columns)):
            return False
        label, cells = str(list(record.values())[place]).strip(), " ".join(str(record[name]) for name in columns)
        if len(columns) > 1 and len(columns[0]) == 1:
            is_key = plain(label) in map(plain, columns)
            return is_key or (not wanted.texts and not has_plain_label(task, record) and _has_letters(cells))
        if re.fullmatch("[A-Za-z]", label):
            return True
        return (len(columns) == 1 or _has_letters(cells)) and (math.isfinite(number(label)) or label in cells)

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        *_, record = next(cls(task).records(files), (None, 0, {}))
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
        by_text = True
        for count, (table, line, record) in enumerate(kind.records(files), 1):  # noqa: B007
            try:
                context, *choices = kind.texts_of(record)
                by_text &= (label := label_text(field(record, labels))) in _as_labels((context, *choices))
                if label.isdecimal() and len(label) < 3:
                    numbers.add(int(label))
            except InputError as error:
                raise table.error(line, error) from None
            most, characters = max(most, len(choices)), characters + sum(len(context + item) for item in choices)
        numbers = set() if by_text else numbers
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
            example = " ".join([parts[0], *(_COPA.get(part, part) for part in parts[1:])]), self._options(record)[0]
        cells = list(example) if is_several(example) else []
        context, *options = [cells[0], *cells[1]] if len(cells) == 2 and is_several(cells[1]) else cells or [""]
        if not 1 < len(options) <= MAX_OPTIONS:
            raise InputError(f"an example takes a context and from 2 to {MAX_OPTIONS} options, not {len(options)}.")
        return cell_text(context), *(cell_text(str(item) if type(item) in (int, float) else item) for item in options)

    def _options(self, record: Mapping[Any, Any]) -> tuple[list[Any], list[str]]:
        """And the keys that the record gives them, if any. Another file may have more than the task's own."""
        cells = [field(record, (name,)) for name in _option_columns(record) or self.task.options]
        if len(cells) > 1:  # a question with fewer options leaves the last columns empty
            while cells and not str(cells[-1] or "").strip() and cells[-1] != 0:
                cells.pop()
            return cells, []
        if isinstance(cell := literal(cells[0]), Mapping):
            return list(cell.get("text", cell.values())), list(
                map(str, cell.get("label", cell if "text" not in cell else ()))
            )
        items = listed(cell) or []
        keys = [str(item.get("label")) for item in items if isinstance(item, Mapping)]
        return [item.get("text") if isinstance(item, Mapping) else item for item in items], keys

    def read(self, files: Sequence[Path], wary: bool = True) -> Split:
        """A label such as `2` or `a` is an option's text only if the others are too."""
        with suppress(InputError):  # the reading will say where
            self._by_text = files[0].is_file() and all(
                label_text(field(record, self.task.label_columns)) in _as_labels(self.texts_of(record))
                for *_, record in islice(self.records(files), LOOKED_AT)
            )
        return super().read(files, wary)

    def label_of(self, record: Record, texts: Texts, table: Table) -> int:
        """An option's own key, number, letter or text."""
        label, count = label_text(field(record, self.task.label_columns)), len(texts) - 1
        _, keys = self._options(_unnested(record))
        numbers = [str(int(self.task.offset) + place) for place in range(count)]
        forms = [(keys, label), (numbers, label), (list(ascii_lowercase), label.lower()), (_as_labels(texts), label)]
        for names, given in forms[-1:] if self._by_text else forms:
            if given in names[:count]:
                return names.index(given)
        shown = _as_labels(texts) if self._by_text else keys or numbers
        raise InputError(f"the label {label[:40]!r} is none of the {count} options: {', '.join(shown):.200}.")

    def source_of(self, record: Record, texts: Texts) -> str | None:
        """Several questions may be on one passage."""
        return str(field(_unnested(record), self.task.texts[0]) or texts[0]) if len(self.task.texts) > 1 else None

    def identity(self, texts: Texts) -> Texts:
        context, *options = super().identity(texts)
        return context, *sorted(options)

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
        pairs = chain.from_iterable(self.as_pairs(_with_end(example, tokenizer)) for example in texts)
        inputs = tokenizer.encode_examples(list(pairs))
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


def _with_end(texts: Texts, tokenizer: "Tokenizer") -> Texts:
    """A long context loses its start: its end is the question, or what the options continue."""
    template = tokenizer.template
    room = tokenizer.seq_len - len(template.before + template.between + template.after)
    if len(texts[0].encode()) + max(len(option.encode()) for option in texts[1:]) < room - 2:
        return texts
    context, *options = pieces(texts, tokenizer)
    room -= min(room // 2, max(len(option.ids) for option in options))
    if len(context.ids) <= room:
        return texts
    # From the start of a word, since the rest of one may become more tokens than it was.
    starts = context.spans[-room:, 0].tolist()
    start = next((at for at in starts[: room // 2] if not texts[0][at - 1 : at + 1].isalnum()), starts[0])
    return texts[0][start:].lstrip(), *texts[1:]
