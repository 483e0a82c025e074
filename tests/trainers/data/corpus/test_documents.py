"""From a file to its documents."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
from compression import zstd

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus import documents
from sb.trainers.data.corpus.documents import file_documents
from sb.trainers.data.corpus.listing import list_corpus

DOCUMENTS = ["A title\nIts café.", "null", "The last."]
TEXT = "\n\n".join(DOCUMENTS).encode()
JSON_LINES = "".join(json.dumps({"id": 1, "Text": text}) + "\n" for text in DOCUMENTS).encode()


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


PAGES = lzma.compress(tar({f"000{i}-abc.txt": text.replace("\n", "\n\n").encode() for i, text in enumerate(DOCUMENTS)}))
FILES = {
    "plain.txt": TEXT,
    "windows.TXT": b"\xef\xbb\xbf\r\n" + TEXT.replace(b"\n\n", b"\n \n\n").replace(b"\n", b" \r\n"),
    "wiki_00": TEXT,
    "wiki_03": "".join(f'<doc id="1" url="u" title="t">\n{text}\n</doc>\n' for text in DOCUMENTS).encode(),
    "wiki_01": JSON_LINES,
    "wiki_02.bz2": bz2.compress(JSON_LINES),
    "records.txt": JSON_LINES,
    "train.en": TEXT,
    "mac.txt": TEXT.replace(b"\n", b"\r"),
    "excel.txt": TEXT.decode().encode("cp1252"),
    "notepad.txt": TEXT.decode().encode("utf-16"),
    "joined.txt": TEXT.replace(b"\n\n", b"\n\n\xef\xbb\xbf"),
    "array.json": json.dumps([{"text": text} for text in (None, *DOCUMENTS)], indent=1).encode(),
    "a.csv": pandas.DataFrame({"url": "x", "text": DOCUMENTS}).to_csv().encode(),
    "a.tsv.gz": gzip.compress(pandas.DataFrame({"body": DOCUMENTS, "url": "x"}).to_csv(sep="\t").encode()),
    "a.txt.gz": gzip.compress(TEXT),
    "a.txt.bz2": bz2.compress(TEXT),
    "a.xz": lzma.compress(TEXT),
    "a.jsonl": JSON_LINES,
    "a.json.gz": gzip.compress(JSON_LINES),
    "a.jsonl.zst": zstd.compress(JSON_LINES[:20]) + zstd.compress(JSON_LINES[20:]),
    "a.parquet": pandas.DataFrame({"url": "x", "text": DOCUMENTS}).to_parquet(),
    "a.tar.gz": gzip.compress(tar({"README.md": b"about", "texts/a.txt": TEXT})),
    "a.tar.zst": zstd.compress(tar({"a.jsonl": JSON_LINES})),
    "urlsf_subset00-1_data.xz": PAGES,
    "urlsf_subset00.tar": tar({"openwebtext/urlsf_subset00-1_data.xz": PAGES}),
    "openwebtext.tar.xz": lzma.compress(tar({"openwebtext/urlsf_subset00-1_data.xz": PAGES})),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_documents(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert list(file_documents(tmp_path / name)) == DOCUMENTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"one\n\ntwo \x81\x90\n", "a.txt, line 3: cannot decode"),
        ("a.dat", b"\0\1\2", "a.dat, line 1: cannot decode"),
        ("a.csv", b"id,title\n1,x\n", "no column is named 'text'"),
        ("a.txt.gz", gzip.compress(TEXT)[:-12], "Cannot read .*a.txt.gz"),
        ("a.jsonl.zst", zstd.compress(JSON_LINES)[:-12], "a.jsonl.zst"),
        ("a.jsonl", JSON_LINES + b'{"title": "x"}', "line 4: no column is named 'text'"),
        ("a.jsonl", b'{"text": 5}', "line 1: a text is 5"),
        ("a.jsonl", rb'{"text": "cut \ud83d"}', "line 1: .*half of a character"),
        ("a.pdf", b"%PDF", "a.pdf is not a corpus file"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        [list(file_documents(file)) for file in list_corpus(tmp_path).files]


@given(st.text("ab \n", max_size=200), st.booleans())
def test_documents_are_bounded_and_lose_no_text(tmp_path_factory, text, as_record):
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_text(json.dumps({"text": text}) if as_record else text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "MAX_DOCUMENT", 16)
        found = list(file_documents(path))
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(document) <= 4 * 16 for document in found)
