"""A file that is read in parts gives what it gives when read whole."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus import parts
from sb.trainers.data.corpus.documents import file_documents
from sb.trainers.data.corpus.parts import file_parts

TEXTS = st.text("aé中. \n", min_size=1, max_size=300)


def in_parts(path, size):
    return [document for part in file_parts([path], size) for document in part.documents()]


@given(TEXTS, st.integers(5, 60), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_text(tmp_path_factory, text, size, newline, encoding):
    path = tmp_path_factory.mktemp("parts") / "a.txt"
    path.write_text(text, encoding, newline=newline)
    assert in_parts(path, size) == list(file_documents(path))


@given(st.lists(TEXTS, min_size=1), st.integers(5, 600))
def test_json_lines(tmp_path_factory, texts, size):
    path = tmp_path_factory.mktemp("parts") / "wiki_00"
    path.write_text("\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts))
    assert in_parts(path, size) == list(file_documents(path))


@given(TEXTS, st.integers(5, 20))
def test_long_documents_are_cut_with_no_loss(tmp_path_factory, text, size):
    path = tmp_path_factory.mktemp("parts") / "a.txt"
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "_LOOK_AHEAD", 24)
        assert "".join("".join(in_parts(path, size)).split()) == "".join(text.split())


def test_a_fault_in_a_later_part_is_named_by_its_line_in_the_file(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n' * 500 + "{broken\n")
    with pytest.raises(InputError, match="line 501"):
        in_parts(tmp_path / "a.jsonl", 100)
