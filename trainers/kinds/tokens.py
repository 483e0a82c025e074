"""A tag for each word: named entities, chunks or parts of speech."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import Placed, Table, cell_text, find_columns
from sb.trainers.data.readers.lists import is_several, listed
from sb.trainers.data.sequences import offsets
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.entities import entities, have_marks, is_marked, parts
from sb.trainers.data.tasks.label_column import MAX_CLASSES
from sb.trainers.data.tasks.labels import sorted_classes
from sb.trainers.data.tasks.split import Texts
from sb.trainers.data.tasks.task_tables import listed_classes
from sb.trainers.data.tasks.windows import Windows, pieces
from sb.trainers.kinds.kind import NOTHING, Answer, Array, Case, fractions, softmax
from sb.trainers.kinds.records import Record, Records, field, first_record, has_plain_label
from sb.trainers.models.head import TOKENS, Head

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer

_WORDS = ("tokens", "words", "token", "text", "sentence")
_TAGS = ("tags", "ner_tags", "labels", "ner", "upos", "pos_tags", "label", "tag")
_ENTITY_METRICS = ("entity_f1", "precision", "recall", "accuracy")
_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
_AS_PLAIN = " To score each word's tag as it is, give --metric accuracy."


def _columns(wanted: OwnTask) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return wanted.texts[:1] or _WORDS, (wanted.label,) if wanted.label else _TAGS


class Tokens(Records):
    name, has_windows, reads_class_list = "tokens", True, True

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        record = first_record(files[0], task)
        cells = [
            None if at is None else listed(list(record.values())[at])
            for at in find_columns(list(record), _columns(wanted))
        ]
        if "lines" in record:  # a table of single words with empty rows has a header, or the user names its text
            top = [column[0] for name, column in record.items() if name != "lines"]
            has_header = None not in find_columns(top, [*task.texts, task.label_columns])
            return "tokens" in record and "2" in record and cells[0] is not None and not has_header
        return None not in cells and not has_plain_label(task, record)

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        words, tags = _columns(wanted)
        kind, counts, sentences = cls(task := replace(task, texts=(words,), label_columns=tags)), Counter[str](), 0
        places, named = dict[str, InputError](), list[str]()
        for sentences, (table, number, record) in enumerate(kind.records(files), 1):
            try:
                counts.update(found := kind._tags(record, table))
            except InputError as error:
                raise table.error(number, error) from None
            if sentences == 1:
                with suppress(InputError):  # tags that are no numbers need no list
                    named = kind._names(record, table)
            for tag in set(found) - places.keys() if len(places) <= MAX_CLASSES else ():
                cause = f"the tag {tag[:40]!r} is not O, nor a letter and a type as in B-PER.{_AS_PLAIN}"
                places[tag] = table.error(number, _at_word(record, found.index(tag), cause))
        if not 1 < len(counts) <= MAX_CLASSES:
            raise InputError(
                f"{files[0]} has {len(counts):,} different tags, and a task takes from 2 to {MAX_CLASSES:,}. "
                "Name the column of tags with --label-column; in a CoNLL file, by its number."
            )
        if counts.total() == sentences:
            raise InputError(f"Each sentence in {files[0]} is one word. Put an empty line after each, or use lists.")
        task, as_plain = replace(task, tokens=round(1.4 * counts.total() / sentences) + 2), wanted.metric == "accuracy"
        if all(map(str.isdecimal, counts)) and not as_plain:
            raise InputError(
                f"The tags in {files[0]} are numbers, which do not say where an entity begins. List their names in "
                f"labels.txt beside it, one to a line from number 0.{_AS_PLAIN}"
            )
        is_io = 2 * counts["O"] > counts.total() and not have_marks(counts)
        # A rare tag may be missing from the training set.
        counts.update(next((full for full in (named, _UPOS) if counts.keys() <= set(full)), ()))
        strays = [tag for tag in counts if not is_marked(tag)]
        if have_marks(counts) and strays and not as_plain:
            raise places.get(strays[0]) or InputError(f"The listed tag {strays[0]!r} marks no entity.{_AS_PLAIN}")
        if is_io:
            return replace(task, labels=("O", *sorted(counts.keys() - {"O"})), metrics=_ENTITY_METRICS)
        if strays or not have_marks(counts):
            return replace(task, labels=sorted_classes(counts, keep_case=True), metrics=("accuracy",))
        # Every letter with every type, since a rare type may be two words long only in the dev set.
        letters, types = (sorted({parts(tag)[n] for tag in counts if tag != "O"}) for n in (0, 1))
        marks = [f"{letter}-{name}".rstrip("-") for name in types for letter in letters]
        return replace(task, labels=("O", *marks), metrics=_ENTITY_METRICS)

    @property
    def has_entities(self) -> bool:
        return "entity_f1" in self.task.metrics

    def _tags(self, record: Record, table: Table) -> list[str]:
        cell = field(record, self.task.label_columns)
        found = listed(cell)
        tags = str(cell).split() if found is None else [str(tag).strip() for tag in found]
        if all(map(str.isdecimal, tags)) and (names := self._names(record, table)):
            tags = [names[int(tag)] if int(tag) < len(names) else tag for tag in tags]
        return tags

    def _names(self, record: Record, table: Table) -> list[str]:
        """Of the tags, in the order of their numbers: as a Parquet file has them, or a list beside the file."""
        if table.where not in self._listed:
            key = list(record)[find_columns(list(record), [self.task.label_columns])[0] or 0]
            folder = Path(str(table.where)).parent
            self._listed[table.where] = table.names_by_column.get(key) or listed_classes(folder) or []
        return self._listed[table.where]

    @cached_property
    def _listed(self) -> dict[object, list[str]]:
        return {}

    def texts_of(self, example: Any) -> Texts:
        cell = field(example, self.task.texts[0]) if isinstance(example, Mapping) else example
        words = cell if is_several(cell) else listed(cell)
        words = cell_text(cell).split() if words is None else words
        return tuple(cell_text(str(word) if type(word) is int else word) for word in words)

    def label_of(self, record: Record, texts: Texts, table: Table) -> tuple[int, ...]:
        tags, known = self._tags(record, table), self.task.numbers
        if len(tags) != len(texts):
            raise InputError(f"{len(texts)} words, but {len(tags)} tags.")
        tags = [tag if tag in known or not self.has_entities else tag.replace("_", "-", 1) for tag in tags]
        if (place := next((n for n, tag in enumerate(tags) if tag not in known), None)) is not None:
            cause = f"the tag {tags[place][:40]!r} is not among the training set's: {', '.join(self.task.labels[:20])}."
            raise _at_word(record, place, f"{cause} If it is right, list all the tags in labels.txt beside the files.")
        return tuple(known[tag] for tag in tags)

    def is_labelled(self, record: Record) -> bool:
        """A test set whose tags are withheld may have `O`, `_` or -1 for every word."""
        [place] = find_columns(list(record), [self.task.label_columns])
        tags = None if place is None else list(record.values())[place]
        blanks = {"_", "-1", "", *(("O", "0") if self.has_entities else ())}
        return tags is not None and not set(map(str, listed(tags) or str(tags).split())) <= blanks

    def summary(self) -> str:
        types = {parts(tag)[1] for tag in self.task.labels[1:]}
        return (
            f"entities of {len(types)} types" if self.has_entities else f"{len(self.task.labels)} tags, one to a word"
        )

    def classes_in(self, label: Any) -> list[str]:
        return [name for *_, name in self._units(label)]

    def readable(self, texts: Texts) -> Texts:
        return (" ".join(texts),)

    @property
    def head(self) -> Head:
        return Head(len(self.task.labels), TOKENS)

    def encode(self, texts: list[Texts], labels: list[Any] | None, tokenizer: "Tokenizer") -> Encoded:
        """A word is read at its first token, in the window that it is most central in."""
        windows, counts, places = Windows(tokenizer), list[int](), []
        for words, (ids, spans) in zip(texts, pieces([" ".join(words) for words in texts], tokenizer), strict=True):
            lead, stretches = windows.add(ids)
            # A word of which the tokenizer keeps nothing is read at a neighbour's.
            firsts = np.searchsorted(
                spans[:, 1], offsets(np.array([len(word) + 1 for word in words], np.int64)), "right"
            )
            starts, stops = np.array([(stretch.start, stretch.stop) for stretch in stretches]).T
            owners = np.searchsorted((starts[1:] + stops[:-1]) // 2, firsts, "right")
            counts += np.bincount(owners, minlength=len(stretches)).tolist()
            places.append(lead + np.minimum(firsts, len(ids) - 1) - starts[owners])
        targets = np.fromiter(chain.from_iterable(labels or ()), np.int64)
        return Encoded(windows.sequences(), targets, counts=np.array(counts), places=np.concatenate(places))

    def class_counts(self, train: Encoded) -> Array:
        return np.bincount(train.targets, minlength=len(self.task.labels))

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        tags, shares, ends = (
            outputs.argmax(1).tolist(),
            softmax(outputs).max(1).tolist(),
            np.cumsum(list(map(len, texts))),
        )
        return [Answer(tuple(tags[a:b]), shares[a:b]) for a, b in zip([0, *ends], ends, strict=False)]

    def _units(self, label: Sequence[int]) -> list[tuple[int, int, str]]:
        """What is counted: entities, or else each word."""
        tags = self.shown(label)
        if self.has_entities:
            return [(start, stop, name or "entity") for start, stop, name in entities(tags)]
        return [(place, place + 1, tag) for place, tag in enumerate(tags)]

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        split = (lambda label: list(enumerate(label))) if metric == "accuracy" else self._units
        pairs = [(set[Any](split(ours)), set[Any](split(true))) for ours, true in zip(said, labels, strict=True)]
        hits, given, true = np.array([(len(a & b), len(a), len(b)) for a, b in pairs]).T
        below = {"precision": 2 * given, "entity_f1": given + true}.get(metric, 2 * true)
        return fractions(2 * hits, below), true

    def is_constant(self, said: list[Any]) -> bool:
        return len(set(chain.from_iterable(said))) == 1

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        [(commonest, _)] = Counter(chain.from_iterable(labels)).most_common(1)
        return self.task.labels[commonest], [(commonest,) * len(label) for label in labels]

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        """An entity with other bounds than the true one's is one that is made up, and one that is missed."""
        for example, (words, (said, shares), label) in enumerate(zip(texts, answers, labels, strict=True)):
            ours, true = ({(a, b): name for a, b, name in self._units(tags)} for tags in (said, label))
            for span in sorted(ours | true):
                share, detail = fmean(shares[slice(*span)]), " ".join(words[slice(*span)])
                yield Case(example, true.get(span, NOTHING), ours.get(span, NOTHING), share, detail)

    def shown(self, label: Any) -> list[str]:
        return [self.task.labels[index] for index in label]

    def shown_texts(self, texts: Texts) -> dict[str, Any]:
        return {self.task.texts[0][0]: list(texts)}


def _at_word(record: Record, place: int, cause: str) -> InputError:
    return Placed(record["lines"][place], cause) if "lines" in record else InputError(cause)
