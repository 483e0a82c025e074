"""Where a sentence begins."""

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from corpora import prepared, stream
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.corpus.sentences import LONGEST, sentences
from sb.trainers.data.tokenizer import Tokenizer


@pytest.mark.parametrize(
    "marked",
    [
        "It rose 3.5 points.| Did it?| Yes!|\nA new line.",
        "Mr. Okoro and Prof. J. Lind left the U.S. in May, e.g. by sea.| They wrote.",
        '"Why?" she said.| "Stop."| He did (at last.)| Good.',
        "A line that is\nwrapped goes on.| all in small letters too .| next",
        "天亮了。|他问\uff1a“走吗\uff1f”|好。",
        "|\n".join(["a line of a long list with no full stop"] * 20),
    ],
    ids=range(6),
)
def test_sentences(marked):
    assert "|".join(sentences(marked.replace("|", ""))) == marked


@given(
    st.lists(st.tuples(st.text('aB. \n"。', max_size=4), st.sampled_from([1, 1, 700, 5000])), max_size=5), st.booleans()
)
def test_they_add_up_to_the_document_and_none_is_long(runs, keep_newlines):
    document = "".join(text * count for text, count in runs)
    found = list(sentences(document, keep_newlines))
    assert "".join(found) == document
    assert all(0 < len(sentence) <= LONGEST for sentence in found)


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_cutting_a_very_long_line_changes_no_token(kind, language, tmp_path):
    text = (language / "corpus.txt").read_text()
    assert train_tokenizer(str(language / "corpus.txt"), kind, 300, True, 1 << 20, tmp_path / "tokenizer") <= 300
    line = "  ".join(text.split("\n\n"))[:50_000].replace("\n", " ")
    line = (line + line.replace(".", "")).strip()
    (tmp_path / "long.txt").write_text(f"{line}\n\nKala.\n")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    expected = [token for document in (line, "kala.") for token in theirs(document)["input_ids"][1:]]
    assert stream(prepared(tmp_path / "long.txt", Tokenizer(tmp_path / "tokenizer", 32), tmp_path)) == expected
    assert theirs.unk_token_id not in expected
    assert theirs("kala", "mine")["token_type_ids"][-1] == 1
