"""How much of a corpus is tokenized, and from where."""

import gzip
import json
import shutil

import numpy as np
import pandas
import pytest

from corpora import numbered, prepared, stream
from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus import shards
from sb.trainers.data.corpus.sample import draw_sample, recall_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources, sample_text
from sb.trainers.messages import finish

pytestmark = pytest.mark.usefixtures("small_scale")


def write(path, numbers):
    documents = numbered(numbers)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        return pandas.DataFrame({"text": documents}).to_parquet(path, row_group_size=10, write_statistics=False)
    lines = (json.dumps({"text": text, "page": "x" * 400}) for text in documents)
    content = ("\n".join(lines) if ".jsonl" in path.name else "\n\n".join(documents)).encode()
    return path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def numbers(text, tokenizer):
    return [int(word[1:]) for word in tokenizer.stock.convert_ids_to_tokens(np.unique(stream(text))) if word[0] == "d"]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.parquet"])
def test_a_short_run_reads_all_parts_of_a_large_file(name, counting, tmp_path):
    write(tmp_path / name, range(1000, 4000))
    found = numbers(prepared(tmp_path / name, counting, tmp_path, 0), counting)
    assert len(found) < 1000
    assert np.histogram(found, 10, (1000, 4000))[0] == pytest.approx([len(found) / 10] * 10, rel=0.3)
    text = " ".join(sample_text(str(tmp_path / name), 200_000))
    assert len(text) == pytest.approx(200_000, rel=0.01)
    assert {int(word.strip("d.")) // 300 for word in text.split() if len(word) > 4} == set(range(3, 14))


@pytest.mark.parametrize("name", ["b.txt", "b.txt.gz", "b.jsonl", "b.jsonl.gz", "b.parquet"])
def test_each_file_gives_its_share_whatever_its_form(name, counting, tmp_path):
    write(tmp_path / "texts" / "a.txt", range(1000, 3000))
    write(tmp_path / "texts" / name, range(3000, 4000))
    cache = ShardCache(tmp_path, counting)
    found = np.array(numbers(prepared(tmp_path / "texts", counting, tmp_path, 0), counting))
    assert (found >= 3000).mean() == pytest.approx(1 / 3, abs=0.02)
    sample = finish(draw_sample(cache, corpus_sources(str(tmp_path / "texts")), 0))
    assert sample.share == pytest.approx(len(found) / 3000, rel=0.03)
    assert recall_sample(cache, sample.key).slices == sample.slices


def test_many_small_files_are_sampled_evenly(counting, tmp_path):
    for start in range(1000, 4000, 5):
        write(tmp_path / "texts" / f"{start}.txt", range(start, start + 5))
    found = numbers(prepared(tmp_path / "texts", counting, tmp_path, 0), counting)
    assert np.histogram(found, 6, (1000, 4000))[0] == pytest.approx([len(found) / 6] * 6, rel=0.2)


def test_text_is_tokenized_once_and_a_stop_anywhere_changes_nothing(counting, tokenized, tmp_path):
    write(corpus := tmp_path / "a.txt", range(4000))
    short = stream(prepared(corpus, counting, tmp_path / "cache", 0))
    at_first = len(tokenized)
    whole = stream(prepared(corpus, counting, tmp_path / "cache"))
    count = len(tokenized)
    assert at_first < count
    assert whole[: len(short)] == short
    assert np.bincount(whole)[6:].tolist() == [32] * 4000

    cache = ShardCache(tmp_path / "broken", counting)
    for stop in range(1, count, 13):
        drawing = draw_sample(cache, corpus_sources(str(corpus)), 10**12)
        for _ in range(stop):
            next(drawing)
        drawing.close()
    assert stream(prepared(corpus, counting, tmp_path / "broken")) == whole
    assert len(tokenized) == 2 * count

    next(cache.folder.glob("*.safetensors")).unlink()
    assert stream(prepared(shutil.copy(corpus, tmp_path / "copy.txt"), counting, tmp_path / "broken")) == whole
    assert len(tokenized) == 2 * count + 1


def test_a_corpus_waits_only_for_a_job_that_reads_the_same_source(counting, tmp_path):
    write(tmp_path / "large.txt", range(4000))
    write(tmp_path / "small.txt", range(10))
    first, second = (
        draw_sample(ShardCache(tmp_path, counting), corpus_sources(str(tmp_path / "large.txt")), 0) for _ in range(2)
    )
    while not next(first).done:
        pass
    assert len(numbers(prepared(tmp_path / "small.txt", counting, tmp_path), counting)) == 10
    assert [next(second).done, next(second).done] == [0, 0]  # it waits, and can be stopped meanwhile
    assert finish(first) == finish(second)


def test_disk_space_is_checked_first_and_only_for_the_rest(counting, tokenized, tmp_path, monkeypatch):
    write(corpus := tmp_path / "a.txt", range(4000))
    prepared(corpus, counting, tmp_path, 100_000)
    usage = shutil.disk_usage(tmp_path)._replace(free=shards._SPARE_DISK + 250_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    tokenized.clear()
    with pytest.raises(InputError, match="Make room"):
        prepared(corpus, counting, tmp_path / "fresh")
    assert not tokenized
    assert len(numbers(prepared(corpus, counting, tmp_path), counting)) == 4000
