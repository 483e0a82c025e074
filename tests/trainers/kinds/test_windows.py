"""No word and no answer is lost to the length of an input."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.tasks import Task
from sb.trainers.kinds import kind_of

WORDS = st.sampled_from(["kala", "rosumine", "tepi.", "x", "\u200b", "大きい", "[SEP]"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=70).map(tuple), min_size=1, max_size=4))
def test_each_word_is_read_once_at_its_first_token(tokenizer, sentences):
    encoded = kind_of(Task("t", "T", (), ("a", "b"), kind="tokens")).encode(sentences, None, tokenizer)
    inputs, rows = encoded.taken(np.arange(len(encoded)))
    assert inputs.lengths.max() <= tokenizer.seq_len
    expected = []
    for words in sentences:
        whole, start = tokenizer.backend.encode(" ".join(words), add_special_tokens=False), 0
        for word in words:
            token = whole.char_to_token(start)
            expected.append(None if token is None else whole.ids[token])
            start += len(word) + 1
    assert [
        token if first is not None else None for token, first in zip(inputs.ids[rows], expected, strict=True)
    ] == expected


@given(st.lists(WORDS, max_size=60), st.lists(WORDS, max_size=60), st.lists(WORDS, min_size=1, max_size=30))
def test_a_model_that_gives_its_targets_finds_the_answer_anywhere(tokenizer, before, after, question):
    kind = kind_of(Task("t", "T", (), ("answer", "no answer"), ("f1", "exact_match"), kind="qa"))
    start = len(" ".join([*before, ""]))
    texts, labels = [(" ".join(question), " ".join([*before, "mi sa", *after]))] * 2, [(("mi sa", start),), ()]
    encoded = kind.encode(texts, labels, tokenizer)
    assert encoded.lengths.max() <= tokenizer.seq_len
    logits = np.zeros((encoded.row_counts.sum(), 2))
    logits[encoded.row_starts[:, None] + encoded.targets, [0, 1]] = 9
    assert [kind.shown(answer.label) for answer in kind.answers(texts, encoded, logits)] == ["mi sa", ""]


def test_a_window_is_what_the_tokenizer_makes_of_the_pair(tokenizer):
    pair = ("kala rosu?", "tepi mi sa kala.")
    inputs = kind_of(Task("t", "T", (), ("answer",), kind="qa")).encode([pair], None, tokenizer).inputs
    expected = tokenizer.encode_examples([pair])
    assert (inputs.ids.tolist(), inputs.types.tolist()) == (expected.ids.tolist(), expected.types.tolist())
