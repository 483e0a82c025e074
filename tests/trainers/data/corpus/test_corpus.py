"""From files to documents, to shards, to inputs."""

import bz2
import gzip
import importlib
import io
import json
import lzma
import shutil
import tarfile

import numpy as np
import pandas
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus import documents, shards
from sb.trainers.data.corpus.documents import corpus_files, file_documents
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.corpus.windows import Corpus, Windows, shuffled
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.messages import finish

zstd = importlib.import_module(documents._ZSTD)
DOCUMENTS = ["A title\nIts café.", "null", "The last."]
TEXT = "\n\n".join(DOCUMENTS).encode()
JSON_LINES = "".join(json.dumps({"id": 1, "Text": text}) + "\n" for text in DOCUMENTS).encode()
ALL = 10**12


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
        ("a.txt", "café".encode("latin-1"), "a.txt is not UTF-8"),
        ("a.txt.gz", gzip.compress(TEXT)[:-12], "Cannot read .*a.txt.gz"),
        ("a.jsonl.zst", zstd.compress(JSON_LINES)[:-12], "a.jsonl.zst"),
        ("a.jsonl", JSON_LINES + b'{"title": "x"}', "line 4: no column is named 'text'"),
        ("a.jsonl", b'{"text": null}', "record 1: a text is missing"),
        ("a.jsonl", rb'{"text": "cut \ud83d"}', "record 1: .*half of a character"),
        ("a.pdf", b"%PDF", "a.pdf is not a corpus file"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        [list(file_documents(file)) for file in corpus_files(tmp_path)]


def test_a_folder_is_read_whole_but_for_hidden_files_and_readmes(tmp_path):
    for name in ("a.txt", "deep/er/b.txt", "README.md", ".git/config", ".DS_Store"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    assert sorted(path.name for path in corpus_files(tmp_path)) == ["a.txt", "b.txt"]


@given(st.text("ab \n", max_size=200))
def test_documents_are_bounded_and_lose_no_text(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "a.txt"
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "MAX_DOCUMENT", 16)
        found = list(file_documents(path))
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(document) <= 4 * 16 for document in found)


def prepared(path, tokenizer, cache, wanted=ALL):
    store = ShardCache(cache, tokenizer)
    return [store.path(shard) for shard in finish(store.prepare(corpus_sources(str(path)), wanted))]


def stream(paths):
    return np.concatenate([load_file(path)["tokens"] for path in paths]).tolist()


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_a_trained_tokenizer_loses_nothing_of_a_very_long_line(kind, language, tmp_path):
    text = (language / "corpus.txt").read_text()
    assert train_tokenizer(str(language / "corpus.txt"), kind, 300, True, 1 << 20, tmp_path / "tokenizer") <= 300
    line = (text.replace("\n\n", "  ") * 3)[:200_000].strip()
    (tmp_path / "long.txt").write_text(f"{line}\n\nKala.\n")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    expected = [token for document in (line, "kala.") for token in theirs(document)["input_ids"][1:]]
    assert stream(prepared(tmp_path / "long.txt", Tokenizer(tmp_path / "tokenizer", 32), tmp_path)) == expected
    assert theirs.unk_token_id not in expected
    assert theirs("kala", "mine")["token_type_ids"][-1] == 1


@pytest.fixture
def counted(monkeypatch):
    """Small shards, and a list that grows each time one is tokenized."""
    calls, original = [], ShardCache._tokenize
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 10_000)
    monkeypatch.setattr(ShardCache, "_tokenize", lambda self, block: calls.append(1) or original(self, block))
    return calls


def test_text_is_tokenized_once_and_only_as_far_as_needed(language, tokenizer, counted, tmp_path):
    corpus, cache = language / "corpus.txt", tmp_path / "cache"
    short = prepared(corpus, tokenizer, cache, wanted=3000)
    assert len(short) == len(counted) == 2
    whole = prepared(corpus, tokenizer, cache)
    assert whole[:2] == short
    assert len(whole) == len(counted) > 5
    copy = tmp_path / "copy.txt.gz"
    copy.write_bytes(gzip.compress(corpus.read_bytes()))
    assert prepared(copy, tokenizer, cache) == whole
    assert len(counted) == len(whole)
    whole[3].unlink()
    copy.write_bytes(gzip.compress(corpus.read_bytes() + b"kala."))
    assert prepared(copy, tokenizer, cache)[:-1] == whole[:-1]
    assert len(counted) == len(whole) + 2


def test_a_full_disk_is_noticed_first(language, tokenizer, counted, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match="Make room"):
        prepared(language / "corpus.txt", tokenizer, tmp_path)
    assert not counted


def test_a_resume_needs_room_only_for_the_rest(language, tokenizer, counted, tmp_path, monkeypatch):
    corpus = language / "corpus.txt"
    prepared(corpus, tokenizer, tmp_path, wanted=corpus.stat().st_size // 6)
    usage = shutil.disk_usage(tmp_path)._replace(free=shards._SPARE_DISK + corpus.stat().st_size // 3)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert len(prepared(corpus, tokenizer, tmp_path)) == len(counted)
    with pytest.raises(InputError, match="Make room"):
        prepared(corpus, tokenizer, tmp_path / "fresh")


@pytest.mark.parametrize("pairs", [True, False])
def test_an_epoch_and_the_held_out_windows_cover_every_token_once(pairs, language, tokenizer, counted, tmp_path):
    paths, separator = prepared(language / "corpus.txt", tokenizer, tmp_path), tokenizer.token_id("sep")
    windows = Windows(paths, tokenizer, pairs)
    tokens = np.concatenate([windows[index] for index in range(len(windows))]).tolist()
    assert [token for token in tokens if token != separator] == [token for token in stream(paths) if token != separator]
    assert tokens.count(separator) == (0 if pairs else 300 - len(paths))

    corpus = Corpus.of(windows, None)
    epochs = [corpus.indices(3, epoch * len(corpus), len(corpus)).tolist() for epoch in (0, 1, 900_000)]
    for epoch in epochs:
        assert sorted(epoch + corpus.held_out.tolist()) == list(range(len(windows)))
    assert epochs[0] != epochs[1]
    assert corpus.indices(3, len(corpus) - 2, 4).tolist() == epochs[0][-2:] + epochs[1][:2]
    assert len(Corpus.of(windows, Windows(paths[:1], tokenizer, pairs))) == len(windows)


def test_pair_inputs(language, tokenizer, tmp_path):
    windows = Windows(prepared(language / "corpus.txt", tokenizer, tmp_path), tokenizer, pairs=True)
    full = np.array([index for index in range(len(windows)) if len(windows[index]) == windows.size] * 10)
    inputs = windows.inputs(full, np.random.default_rng(0), 0.1, 0.05)
    separators = np.add.reduceat(inputs.ids == tokenizer.token_id("sep"), inputs.starts, dtype=int)
    assert (separators == 1).mean() == pytest.approx(0.1, abs=0.015)
    assert (inputs.lengths - separators < 30).mean() == pytest.approx(0.05, abs=0.012)
    assert inputs.lengths.max() == 32
    one = inputs[np.flatnonzero((separators == 2) & (inputs.lengths == 32))[:1]]
    first, second = (text.strip() for text in tokenizer.stock.decode(one.ids[1:-1].tolist()).split("[SEP]"))
    assert first.endswith(".")
    assert tokenizer.stock(first, second)["token_type_ids"] == one.types.tolist()


@given(st.integers(1, 3000), st.integers(0, 2**32 - 1))
def test_the_order_is_a_permutation(count, seed):
    assert sorted(shuffled(np.arange(count), count, seed)) == list(range(count))


def test_neighbours_in_the_order_come_from_all_over_a_large_corpus():
    found = shuffled(np.arange(50_000_000, 50_020_000), 72_000_000, 1) / 72_000_000
    assert np.histogram(found, 10, (0, 1))[0] == pytest.approx([2000] * 10, rel=0.08)
    assert abs(np.corrcoef(found[:-1], found[1:])[0, 1]) < 0.03
