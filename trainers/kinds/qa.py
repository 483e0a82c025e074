"""The span of a passage that answers a question, if any does."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sb.search_spaces.cost import CHARACTERS_A_TOKEN
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task
from sb.trainers.data.readers.columns import Table, cell_text, find_columns
from sb.trainers.data.readers.lists import is_several, listed, literal
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.labels import FLAGS, number
from sb.trainers.data.tasks.split import Texts
from sb.trainers.data.tasks.windows import Windows, pieces
from sb.trainers.kinds.kind import Answer, Array, Case, fractions, softmax
from sb.trainers.kinds.records import Record, Records, field, first_record, has_plain_label
from sb.trainers.models.head import SPANS, Head

if TYPE_CHECKING:
    from sb.trainers.data.tokenizer import Tokenizer

LONGEST_ANSWER = 30  # tokens, as in BERT's and transformers' scripts
ANSWER, NO_ANSWER, WRONG_ANSWER = "answer", "no answer", "wrong answer"
_COLUMNS = (("question", "query"), ("context", "passage", "paragraph"), ("answers", "answer", "answer_text"))
_NO_PUNCTUATION, _ARTICLES = str.maketrans("", "", string.punctuation), re.compile(r"\b(a|an|the)\b")

# A label is the accepted answers, each as its text and the character at which it starts. It is empty if there is none.


class Qa(Records):
    name, has_windows, passage = "qa", True, 1

    @classmethod
    def recognises(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> bool:
        """A column of answers such as yes and no makes classes."""
        record = first_record(files[0], task)
        texts = task.texts if len(wanted.texts) == 2 else _COLUMNS[:2]
        places = find_columns(list(record), [*texts, (wanted.label,) if wanted.label else _COLUMNS[2]])
        if None in places or (not wanted.label and has_plain_label(task, record)):
            return False
        _, context, answers = (list(record.values())[place or 0] for place in places)
        is_usual = find_columns([list(record)[places[2] or 0]], _COLUMNS[2:]) == [0]
        if isinstance(literal(answers), list | Mapping) or "answer_start" in record:
            return is_usual
        is_span = isinstance(answers, str) and len(answers) > 1 and answers.lower() in str(context).lower()
        return is_span and is_usual and not wanted.texts and answers.lower() not in ("yes", "no", "true", "false")

    @classmethod
    def describe(cls, wanted: OwnTask, task: Task, files: Sequence[Path]) -> Task:
        if len(wanted.texts) == 1:
            raise InputError("A task of questions takes two --text-column: the question, and then the passage.")
        texts = task.texts if wanted.texts else _COLUMNS[:2]
        task = replace(task, texts=texts, label_columns=(wanted.label,) if wanted.label else _COLUMNS[2])
        split = cls(task := replace(task, labels=(ANSWER, NO_ANSWER))).read(files)
        characters = sum(len(question + passage) for question, passage in split.texts) / max(1, len(split))
        task = replace(task, labels=task.labels[: 2 - all(split.labels)], metrics=("f1", "exact_match"))
        return replace(task, tokens=round(characters / CHARACTERS_A_TOKEN))

    def texts_of(self, example: Any) -> Texts:
        cells = [field(example, names) for names in self.task.texts] if isinstance(example, Mapping) else example
        if not is_several(cells) or len(texts := tuple(map(cell_text, cells))) != 2:
            raise InputError("an example is a question and a passage.")
        return texts

    def label_of(self, record: Record, texts: Texts, table: Table) -> tuple[tuple[str, int], ...]:
        passage, found = field(record, self.task.texts[1]), []
        if not all(texts):
            raise InputError("a text is missing.")
        is_impossible = FLAGS.get(str(record.get("is_impossible")).lower())
        given = [] if is_impossible else [(text, start) for text, start in self._given(record) if text]
        for text, start in given:
            near = number(str(start)) - (len(passage) - len(passage.lstrip()))
            found.append(_located(text, texts[1], near))
        # Other spellings of an answer that is there, as MRQA lists them, count in the score alone.
        found.sort(key=lambda answer: answer[1] < 0)
        if found and found[0][1] < 0:
            raise InputError(f"the answer {found[0][0][:60]!r} is not in its passage.")
        if not found and NO_ANSWER not in self.task.labels:
            raise InputError("this question has no answer, and every question of the training set has one.")
        return tuple(dict.fromkeys(found))

    def _given(self, record: Record) -> list[tuple[str, Any]]:
        """As SQuAD's files have them, or the Hub's; or a text, or a list of texts."""
        cell = literal(field(record, self.task.label_columns))
        cell, start = _text_and_start(cell, record.get("answer_start", _detected_start(record)))
        items, starts = cell if isinstance(cell, list) else [cell], chain(listed(start) or (), repeat(start))
        pairs = (_text_and_start(item, start) for item, start in zip(items, starts, strict=False))
        return [(str(text) if type(text) in (int, float) else cell_text(text or ""), start) for text, start in pairs]

    def is_labelled(self, record: Record) -> bool:
        has_column = find_columns(list(record), [self.task.label_columns]) != [None]
        return has_column and any(text for text, _ in self._given(record))

    def source_of(self, record: Record, texts: Texts) -> str:
        return str(record.get("title") or texts[1])

    def summary(self) -> str:
        return f"questions on passages{', some with no answer' * (NO_ANSWER in self.task.labels)}"

    def classes_in(self, label: Any) -> list[str]:
        return [ANSWER if label else NO_ANSWER]

    @property
    def head(self) -> Head:
        return Head(2, SPANS)

    def encode(self, texts: list[Texts], labels: list[Any] | None, tokenizer: "Tokenizer") -> Encoded:
        """A window that does not hold the whole of the first answer points at its first token, as for no answer."""
        distinct = list(dict.fromkeys(passage for _, passage in texts))
        passages = dict(zip(distinct, pieces(distinct, tokenizer), strict=True))
        windows, targets, about, characters = Windows(tokenizer), [], [], []
        for example, (question, _) in enumerate(pieces([question for question, _ in texts], tokenizer)):
            ids, spans = passages[texts[example][1]]
            lead, stretches = windows.add(ids, question)
            first = last = -1
            for text, start in labels[example][:1] if labels else ():
                first = int(np.searchsorted(spans[:, 1], start, "right"))
                last = max(first, int(np.searchsorted(spans[:, 0], start + len(text))) - 1)
            for stretch in stretches:
                is_inside, shift = first in stretch and last in stretch, lead - stretch.start
                targets.append((first + shift, last + shift) if is_inside else (0, 0))
                about.append((example, lead, len(stretch)))
                characters.append(spans[stretch.start : stretch.stop].astype(np.int32))
        inputs, notes = windows.sequences(), {"windows": np.array(about), "spans": np.concatenate(characters)}
        places = inputs.positions.astype(np.int16)
        return Encoded(inputs, np.array(targets), counts=inputs.lengths, places=places, are_rivals=True, notes=notes)

    def label_config(self) -> dict[str, Any]:
        return {"id2label": {0: "start", 1: "end"}, "label2id": {"start": 0, "end": 1}}

    def answers(self, texts: list[Texts], encoded: Encoded, outputs: Array) -> list[Answer]:
        """The span with the highest sum of logits in any window, unless no answer scores higher in every window."""
        best = [(-np.inf, Answer((), 0.0))] * len(texts)
        nothing, done = [(np.inf, Answer((), 1.0))] * len(texts), 0
        for logits, (example, lead, count) in zip(
            np.split(outputs, encoded.row_starts[1:]), encoded.notes["windows"].tolist(), strict=True
        ):
            shares, spans, done = softmax(logits.T), encoded.notes["spans"][done : done + count], done + count
            if logits[0].sum() < nothing[example][0]:
                nothing[example] = logits[0].sum(), Answer((), float(shares[:, 0].prod()))
            if count:
                starts, ends = logits[lead : lead + count].T
                later = sliding_window_view(
                    np.pad(ends, (0, LONGEST_ANSWER - 1), constant_values=-np.inf), LONGEST_ANSWER
                )
                first, more = divmod(int((starts[:, None] + later).argmax()), LONGEST_ANSWER)
                if (score := starts[first] + ends[first + more]) > best[example][0]:
                    begin, share = int(spans[first, 0]), shares[0, lead + first] * shares[1, lead + first + more]
                    text = texts[example][1][begin : spans[first + more, 1]].strip()
                    best[example] = score, Answer(((text, begin),), float(share))
        may_decline = NO_ANSWER in self.task.labels
        return [none if may_decline and a > b else span for (a, none), (b, span) in zip(nothing, best, strict=True)]

    def outcomes(self, metric: str, said: list[Any], labels: list[Any]) -> tuple[Array, Array]:
        shares = [_match(metric, self.shown(ours), true) for ours, true in zip(said, labels, strict=True)]
        return fractions(np.array(shares), 1), np.array(list(map(len, labels)))

    def constant(self, texts: list[Texts], labels: list[Any]) -> tuple[str, list[Any]]:
        return NO_ANSWER, [()] * len(labels)

    def cases(self, texts: list[Texts], answers: list[Answer], labels: list[Any]) -> Iterator[Case]:
        for example, ((said, share), label) in enumerate(zip(answers, labels, strict=True)):
            [true], [ours] = self.classes_in(label), self.classes_in(said)
            if said and label and not _match("exact_match", self.shown(said), label):
                ours = WRONG_ANSWER
            detail = f"{self.shown(said) or NO_ANSWER}, for {self.shown(label) or NO_ANSWER}"
            yield Case(example, true, ours, share, detail)

    def counted_as(self, said: str) -> str:
        return ANSWER if said == WRONG_ANSWER else said

    def shown(self, label: Any) -> str:
        return str(label[0][0]) if label else ""


def _text_and_start(answer: Any, start: Any) -> tuple[Any, Any]:
    return (answer.get("text"), answer.get("answer_start")) if isinstance(answer, Mapping) else (answer, start)


def _detected_start(record: Record) -> Any:
    """Of the first answer that MRQA found in the passage."""
    try:
        return record["detected_answers"][0]["char_spans"][0][0]
    except (LookupError, TypeError):
        return None


def _located(text: str, passage: str, near: float) -> tuple[str, int]:
    """As the passage spells it, in any case and spacing, and its start; or as it is, and -1.

    Published offsets are often off by a space or two, so the nearest occurrence is meant. With none, a whole word is.
    """
    if near >= 0 and passage.startswith(text, int(near)):
        return text, int(near)
    pattern = r"\s+".join(map(re.escape, text.split()))
    found = [(match[1], match.start()) for match in re.finditer(f"(?=({pattern}))", passage, re.IGNORECASE)]

    def rank(answer: tuple[str, int]) -> tuple[float, bool]:
        spelled, start = answer
        edges = passage[start - 1 : start] + passage[start + len(spelled) : start + len(spelled) + 1]
        return any(map(str.isalnum, edges)) if math.isnan(near) else abs(start - near), spelled != text

    return min(found, key=rank, default=(text, -1))


def _words(answer: str) -> list[str]:
    return _ARTICLES.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def _match(metric: str, said: str, label: Any) -> float:
    """With the nearest of the accepted answers, by the rules of SQuAD 2.0's scorer."""
    ours, accepted = _words(said), [words for text, _ in label if (words := _words(text))] or [[]]
    if metric == "exact_match" or not ours or accepted == [[]]:
        return float(ours in accepted)
    return max(2 * (Counter(ours) & Counter(words)).total() / (len(ours) + len(words)) for words in accepted)
