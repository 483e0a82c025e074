"""The parts of a corpus on the Hub. They are streamed: no text is stored."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

import huggingface_hub

from sb.trainers import hub
from sb.trainers.data.corpus.documents import TEXT_COLUMN, table_documents
from sb.trainers.data.corpus.parts import Source
from sb.trainers.data.readers.columns import Table, locate
from sb.trainers.data.readers.opening import COMPRESSION

_PACKING = 2  # bytes of text in a byte of a compressed or Parquet file, where the data set's card does not say


def hub_parts(name: str, fewest: int) -> list[Source]:
    """Its files or, where they are under `fewest`, runs of their row groups. Once listed, they need no network."""
    revision = hub.corpus_revision(name)

    @cache
    def opened() -> tuple[Any, list[float]]:
        return hub.retrying(partial(_open, name, revision, fewest))

    def documents(index: int) -> Iterator[str]:
        with hub.reading_corpus(name):
            stream, sizes = opened()
            yield from table_documents(
                Table(name, enumerate(_texts(stream.shard(len(sizes), index), name), 1), "record")
            )

    identity = f"{name}@{revision} in {fewest}"
    with hub.reading_corpus(name):
        sizes = hub.remembered(identity, lambda: opened()[1], can_change=False)
    return [Source(f"{identity} {index}", size, partial(documents, index)) for index, size in enumerate(sizes)]


def _open(name: str, revision: str | None, fewest: int) -> tuple[Any, list[float]]:
    """The training split, and the bytes of text in each of its parts."""
    import datasets

    builder = datasets.load_dataset_builder(name, revision=revision)
    stream = builder.as_streaming_dataset("train")
    listed = huggingface_hub.dataset_info(name, revision=revision, files_metadata=True).siblings or []
    stored = {file.rfilename: file.size or 1 for file in listed}
    files = [unquote(address).partition(f"@{revision}/")[2] for address in builder.config.data_files["train"]]
    sizes = [stored.get(file, 1) * (_PACKING if file.endswith((".parquet", *COMPRESSION)) else 1) for file in files]
    total = (stream.info.splits and stream.info.splits["train"].num_bytes) or sum(sizes)
    if len(files) < fewest:  # this reads each file's footer
        stream = stream.reshard()
    if stream.num_shards != len(files):
        sizes = [1] * min(stream.num_shards, fewest)
    scale = total / sum(sizes)
    return stream, [size * scale for size in sizes]


def _texts(stream: Any, name: str) -> Iterator[list[Any]]:
    for batch in stream.iter(batch_size=256):
        header = list(batch)
        yield from ([text] for text in batch[header[locate(header, [TEXT_COLUMN], name)[0]]])
