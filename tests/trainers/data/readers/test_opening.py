"""Bytes become lines, or the line at fault is named."""

import io
import random

import pytest

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers import opening
from sb.trainers.data.readers.opening import decoded, lines, pieces


def read(data):
    return "".join(lines(decoded(io.BytesIO(data)), "file"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", "café\n", "“Größe” – 5 €…\n" * 50, "<meta charset=utf-16> é"])
def test_what_excel_saves_is_read(text, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding)) == text


def test_utf_8_is_never_mistaken_however_odd_its_text():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(
            rng.choices("aB #!?$%|~\né“😀大ЖÃ©", [rng.random() ** 4 for _ in range(18)], k=rng.randrange(3000))
        )
        assert read(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(8))
def test_the_head_may_end_inside_a_character(shift, encoding, monkeypatch):
    monkeypatch.setattr(opening, "HEAD", 64)
    text = "a" * shift + "大é😀" * 40
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"fine\n" * 5000 + "café\n".encode("cp1252"), 5001),
        (b"a\nb\x81\n", 2),
        (("a\n" * 99).encode("utf-16") + b"\x00\xd8b\x00", 100),
        ("text\n".encode("utf-16-le"), 1),
    ],
    ids=range(4),
)
def test_what_cannot_be_decoded_is_named_with_its_line(data, line, monkeypatch):
    monkeypatch.setattr(opening, "HEAD", 64)
    with pytest.raises(InputError, match=f"file, line {line}: cannot decode"):
        read(data)


def test_a_long_line_comes_in_pieces_or_is_refused(monkeypatch):
    assert list(pieces(decoded(io.BytesIO(b"abcde\rf")), "file", 3)) == ["abc", "de\n", "f"]
    monkeypatch.setattr(opening, "MAX_LINE", 4)
    with pytest.raises(InputError, match=r"line 2: .* limit of 4 characters"):
        read(b"abc\nabcdef\n")
