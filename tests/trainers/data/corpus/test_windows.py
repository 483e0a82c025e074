"""From tokenized text to inputs."""

from itertools import count, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import prepared
from sb.trainers.data.corpus.windows import Windows

# For each document, the words in each of its sentences. A window holds 29 or 30 tokens.
LENGTHS = st.lists(st.lists(st.integers(0, 12) | st.integers(26, 62), max_size=6), min_size=1, max_size=8)


@given(lengths=LENGTHS, pairs=st.booleans())
def test_inputs_begin_at_a_sentence_lose_no_word_and_double_no_separator(counting, tmp_path_factory, lengths, pairs):
    folder, numbers = tmp_path_factory.mktemp("windows"), count()
    documents = [[[f"d{next(numbers)}" for _ in range(length + 1)] for length in document] for document in lengths]
    # A zero-width space is text that gives no token.
    texts = [" ".join(" ".join(words) + "." for words in document) or "\u200b" for document in documents]
    (folder / "a.txt").write_text("\n\n".join(texts))
    windows = Windows(prepared(folder / "a.txt", counting, folder), counting, pairs)
    owner = {word: index for index, document in enumerate(documents) for words in document for word in words}
    # Only a sentence that no window holds may be entered in its middle.
    starts = {word for document in documents for words in document for word in [*words, "."][:: windows.size]}
    seen = set()
    for index in range(len(windows)):
        ids = windows.inputs(np.array([index]), np.random.default_rng(0), 0, 0).ids
        tokens = counting.stock.convert_ids_to_tokens(ids)
        seen |= set(tokens)
        assert (tokens[0], tokens[-1]) == ("[CLS]", "[SEP]")
        assert tokens[1] in starts
        assert ("[SEP]", "[SEP]") not in pairwise(tokens)
        assert len(tokens) <= 32
        owners = {owner[token] for token in tokens if token in owner}
        if pairs:
            assert len(owners) <= 1
            if "." in tokens[:-2]:
                assert tokens[tokens.index("[SEP]") - 1] == "."
        elif index < len(windows) - 1:
            assert len(tokens) >= 31
    assert seen >= owner.keys()


def test_pair_inputs(language, tokenizer, tmp_path):
    (tmp_path / "a.txt").write_text(" ".join((language / "corpus.txt").read_text().split()))
    windows = Windows(prepared(tmp_path / "a.txt", tokenizer, tmp_path), tokenizer, pairs=True)
    inputs = windows.inputs(np.tile(np.arange(len(windows)), 5), np.random.default_rng(0), 0.1, 0.05)
    separators = np.add.reduceat(inputs.ids == tokenizer.token_id("sep"), inputs.starts, dtype=int)
    assert (separators == 1).mean() == pytest.approx(0.1, abs=0.015)
    assert (inputs.lengths - separators < 30).mean() == pytest.approx(0.05, abs=0.012)
    assert inputs.lengths.max() == 32
    one = inputs[np.flatnonzero((separators == 2) & (inputs.lengths == 32))[:1]]
    first, second = (text.strip() for text in tokenizer.stock.decode(one.ids[1:-1].tolist()).split("[SEP]"))
    assert first.endswith(".")
    assert tokenizer.stock(first, second)["token_type_ids"] == one.types.tolist()
