"""How a job's texts suit its tokenizer: how long they are, and how much of them it does not know."""

import math
import random
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from sb.search_spaces.errors import InputError
from sb.search_spaces.footnotes.reading import UNKNOWN_REFUSED, percent, unknown_notes
from sb.search_spaces.settings import MAX_POSITIONS, Finetuning
from sb.search_spaces.specs import Reading
from sb.search_spaces.tasks import Task
from sb.trainers.data.vocabulary import Vocabulary
from sb.trainers.kinds import kind_of

Texts = Sequence[tuple[str, ...]]

# A sample has as many rows as fit in so many characters, which take about a second to tokenize, but no fewer rows.
_SAMPLE_CHARACTERS, _FEWEST_ROWS = 2_000_000, 1_000
_CORPUS_CHARACTERS = 200_000
_COVERED, _LENGTH_STEP = 0.99, 32  # the share of the rows that a fitted length holds whole; it is a multiple of this
_GLUE_ROWS = 200  # its length is fixed, and these show a tokenizer that does not know English
_WINDOW = 384  # tokens, as in BERT's runs on SQuAD
_LONGEST_TEXT = 16 * MAX_POSITIONS  # in characters: what is longer is cut by every model


def sample_rows(task: Task, rows: Texts) -> Texts:
    count = _GLUE_ROWS
    if not task.in_paper:
        count = max(_FEWEST_ROWS, _SAMPLE_CHARACTERS * len(rows) // max(1, sum(map(len, chain.from_iterable(rows)))))
    chosen = rows if count >= len(rows) else random.Random(0).sample(rows, count)
    return [tuple(text[:_LONGEST_TEXT] for text in pair) for row in chosen for pair in kind_of(task).as_pairs(row)]


def read_task_texts(
    name: str, task: Task, rows: Texts, vocabulary: Vocabulary, asked: int | None, longest: int
) -> tuple[int, Reading]:
    """The length to cut at, and what that does. `asked` is the user's own length, and `longest` the model's."""
    lengths, unknown = vocabulary.measure(rows)
    _check_unknown(unknown, task.name, name)
    length, is_fitted, has_windows = (
        asked or Finetuning.seq_len,
        not (task.in_paper or asked),
        kind_of(task).has_windows,
    )
    if is_fitted:
        longest = min(longest, _WINDOW) if has_windows else longest
        covering = sorted(lengths)[math.ceil(_COVERED * len(lengths)) - 1]
        length = min(max(length, math.ceil(covering / _LENGTH_STEP) * _LENGTH_STEP), longest)
    cut, tokens = fmean(count > length for count in lengths), fmean(min(count, length) for count in lengths)
    return length, Reading(cut, unknown, tokens, has_windows, is_fitted)


def read_corpus_texts(name: str, corpus: str, vocabulary: Vocabulary) -> list[str]:
    """What is to be said of the corpus's unknown tokens."""
    from sb.trainers.data.corpus.sources import sample_text

    _, unknown = vocabulary.measure([(text,) for text in sample_text(corpus, _CORPUS_CHARACTERS)])
    _check_unknown(unknown, corpus, name)
    return [f"{corpus}: {note}." for note in unknown_notes(unknown)]


def _check_unknown(share: float, texts: str, tokenizer: str) -> None:
    if share > UNKNOWN_REFUSED:
        raise InputError(
            f"{percent(share)} of the tokens of {texts} are unknown to the tokenizer of {tokenizer}, and sb refuses "
            f"more than {percent(UNKNOWN_REFUSED)}. Use a multilingual model such as FacebookAI/xlm-roberta-base, or "
            "one with a byte-level tokenizer, which knows every character, such as FacebookAI/roberta-base. To "
            "pretrain your own, make a --tokenizer from your text with `sb tokenizer train --kind bpe`."
        )
