"""Which tokens are masked."""

import numpy as np
import pytest

from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.masking import Masker
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.tokenizer import Tokenizer

TEXT = "Unquestionably, the naïve (overconfident) weathermen misjudged Thursday's 1984 thunderstorms."


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_words_are_masked_whole_with_every_kind_of_tokenizer(kind, tmp_path):
    (tmp_path / "text.txt").write_text(" ".join(f"{letter} z{letter}" for letter in TEXT) + " the on er un mis" * 5)
    train_tokenizer(str(tmp_path / "text.txt"), kind, 300, True, 1 << 20, tmp_path / "tokenizer")
    tokenizer = Tokenizer(tmp_path / "tokenizer", 128)
    inputs, settings = tokenizer.encode_examples([(TEXT,)] * 3000), Pretraining(masking="word")
    batch = Masker(tokenizer)(inputs, np.random.default_rng(0), settings, 0)
    chosen = np.isin(np.arange(len(inputs.ids)), batch.rows).reshape(3000, -1)
    assert chosen[:, 1:-1].mean() == pytest.approx(0.15, abs=0.005)
    spans, together = tokenizer.backend.encode(TEXT).offsets, (chosen[:, 1:] == chosen[:, :-1]).all(0)
    pieces = [""]
    for index, (start, end) in enumerate(spans[1:-1]):
        pieces += [""] * (not together[index])
        pieces[-1] += TEXT[start:end] * ((start, end) != spans[index])
    words = "Unquestionably , the naïve ( overconfident ) weathermen misjudged Thursday ' s 1984 thunderstorms ."
    assert " ".join(pieces).split() == words.split()
    assert len(spans) > 2 * len(words.split())


def test_spans_have_their_length_and_the_rate_follows_its_schedule(language, tokenizer):
    long = Tokenizer(language / "tokenizer", 512)
    inputs, masker = long.encode_examples([("." * 500,)] * 400), Masker(tokenizer)
    settings = Pretraining(masking="span", span_words=4, mask_rate=0.06, final_mask_rate=0.02, steps=100)
    for step, rate in ((0, 0.06), (50, 0.04), (100, 0.02)):
        batch = masker(inputs, np.random.default_rng(step), settings, step)
        assert len(batch.rows) / (len(inputs.ids) - 800) == pytest.approx(rate, rel=0.05)
        assert len(batch.rows) / (np.diff(batch.rows) > 1).sum() == pytest.approx(4, rel=0.15)
        assert not np.isin(batch.targets, tokenizer.special).any()
