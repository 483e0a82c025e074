"""What is held out, and the order of the rest."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import numbered, prepared
from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus.corpus import Corpus, shuffled


def numbers(windows):
    """Of the documents that the windows have any word of."""
    ids = windows.inputs(np.arange(len(windows)), np.random.default_rng(0), 0, 0).ids
    return {int(word[1:]) for word in windows.tokenizer.stock.convert_ids_to_tokens(np.unique(ids)) if word[0] == "d"}


@pytest.mark.parametrize("pairs", [True, False])
def test_whole_documents_from_all_over_are_held_out_whatever_the_length(pairs, counting, small_scale, tmp_path):
    (tmp_path / "a.txt").write_text("\n\n".join(numbered(range(4000))))
    runs = [
        Corpus.of(prepared(tmp_path / "a.txt", counting, tmp_path / str(wanted), wanted), None, counting, pairs)
        for wanted in (0, 60_000, 10**9)
    ]
    assert len(runs[0]) < len(runs[1]) < len(runs[2])
    held = numbers(runs[0].evaluation)
    assert {number // 1000 for number in held} == {0, 1, 2, 3}
    for run in runs:
        assert (
            run.held_out(np.random.default_rng(0)).ids.tolist()
            == runs[0].held_out(np.random.default_rng(0)).ids.tolist()
        )
        assert not held & numbers(run.train)
        assert run.counts.tolist() == runs[0].counts.tolist()
    assert held | numbers(runs[2].train) == set(range(4000))


def test_of_one_long_document_long_stretches_are_held_out(counting, tmp_path):
    (tmp_path / "a.txt").write_text(" ".join(numbered(range(1000))))
    corpus = Corpus.of(prepared(tmp_path / "a.txt", counting, tmp_path), None, counting, True)
    held = sorted(numbers(corpus.evaluation))
    stretches = np.split(held, np.flatnonzero(np.diff(held) > 1) + 1)
    assert [(len(stretch) > 40, stretch[0] // 500) for stretch in stretches] == [(True, 0), (True, 1)]
    assert numbers(corpus.train) & set(held) <= {stretch[end] for stretch in stretches for end in (0, -1)}


def test_with_an_evaluation_corpus_all_is_trained_on(counting, tmp_path):
    for name, documents in (("a", range(100)), ("b", range(100, 110)), ("c", range(1))):
        (tmp_path / name).write_text("\n\n".join(numbered(documents)))
    a, b, c = (prepared(tmp_path / name, counting, tmp_path) for name in "abc")
    corpus = Corpus.of(a, b, counting, True)
    assert (numbers(corpus.train), numbers(corpus.evaluation)) == (set(range(100)), set(range(100, 110)))
    with pytest.raises(InputError, match="more text"):
        Corpus.of(c, None, counting, True)
    with pytest.raises(InputError, match="holds no text"):
        Corpus.of(a, [], counting, True)


def test_each_epoch_visits_every_window_once(language, tokenizer, tmp_path):
    corpus = Corpus.of(prepared(language / "corpus.txt", tokenizer, tmp_path), None, tokenizer, True)
    epochs = [corpus.indices(3, epoch * len(corpus), len(corpus)).tolist() for epoch in (0, 1, 900_000)]
    assert all(sorted(epoch) == list(range(len(corpus))) for epoch in epochs)
    assert epochs[0] != epochs[1]
    assert corpus.indices(3, len(corpus) - 2, 4).tolist() == epochs[0][-2:] + epochs[1][:2]


@given(st.integers(1, 3000), st.integers(0, 2**32 - 1))
def test_the_order_is_a_permutation(count, seed):
    assert sorted(shuffled(np.arange(count), count, seed)) == list(range(count))


def test_neighbours_in_the_order_come_from_all_over_a_large_corpus():
    found = shuffled(np.arange(50_000_000, 50_020_000), 72_000_000, 1) / 72_000_000
    assert np.histogram(found, 10, (0, 1))[0] == pytest.approx([2000] * 10, rel=0.08)
    assert abs(np.corrcoef(found[:-1], found[1:])[0, 1]) < 0.03
