"""Cuts a corpus, local or on the Hub, into parts that can each be read from their start."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.specs import PretrainSpec
from sb.trainers import hub
from sb.trainers.data.corpus.documents import TEXT_COLUMN, corpus_files, file_documents, record_documents
from sb.trainers.data.tables import locate, reading

_PART_BYTES = 64 << 20  # small files are grouped up to this


@dataclass(frozen=True)
class Source:
    identity: str  # changes when the text may have
    size: int  # bytes as stored; 0 if unknown
    documents: Callable[[], Iterator[str]]


def corpus_sources(corpus: str) -> list[Source]:
    if not Path(corpus).is_absolute():
        return hub_sources(corpus, hub.corpus_revision(corpus))
    sources, size = [], 0
    group: dict[Path, tuple[str, int, int, int]] = {}
    files = corpus_files(Path(corpus))
    for file in files:
        group[file] = _stamp(file)
        size += group[file][1]
        if size >= _PART_BYTES or file is files[-1]:
            sources.append(Source(fingerprint(list(group.values())), size, partial(_local_documents, list(group))))
            group, size = {}, 0
    return sources


def files_fingerprint(spec: PretrainSpec) -> str:
    """Changes when the pretraining's local text or tokenizer may have. It reads neither, so it is quick."""
    corpora = [corpus for corpus in (spec.corpus, spec.eval_corpus) if corpus and Path(corpus).is_absolute()]
    folder = Path(spec.tokenizer or "")
    tokenizer = (
        [_stamp(file) for file in sorted(folder.glob("[!.]*")) if file.is_file()] if folder.is_absolute() else []
    )
    return fingerprint([source.identity for corpus in corpora for source in corpus_sources(corpus)], tokenizer)


def _stamp(file: Path) -> tuple[str, int, int, int]:
    with reading(file):
        status = file.stat()
    return str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def hub_sources(name: str, revision: str | None) -> list[Source]:
    """One for each of the data set's files. They are streamed: no text is stored."""
    import datasets

    with hub.reading_corpus(name):
        stream = datasets.load_dataset(name, split="train", streaming=True, revision=revision)
    count = stream.num_shards
    size = stream.info.splits["train"].num_bytes // count if stream.info.splits else 0
    return [
        Source(fingerprint(name, revision, index), size, partial(_hub_documents, stream.shard(count, index), name))
        for index in range(count)
    ]


def _local_documents(files: list[Path]) -> Iterator[str]:
    return chain.from_iterable(map(file_documents, files))


def _hub_documents(stream: Any, name: str) -> Iterator[str]:
    def texts() -> Iterator[list[Any]]:
        for batch in stream.iter(batch_size=256):
            header = list(batch)
            yield from ([text] for text in batch[header[locate(header, [TEXT_COLUMN], name)[0]]])

    with hub.reading_corpus(name):
        yield from record_documents(enumerate(texts(), 1), name)
