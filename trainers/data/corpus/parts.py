"""Cuts a corpus's files into parts that can be read in any order, and estimates how much text each holds."""

import codecs
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus.documents import (
    PEEK,
    TEXT_COLUMN,
    file_documents,
    form_of,
    stream_documents,
    table_documents,
    text_documents,
)
from sb.trainers.data.corpus.listing import stamp
from sb.trainers.data.readers.columns import locate
from sb.trainers.data.readers.opening import COMPRESSION, HEAD, MAX_LINE, decoded, encoding_of, reading
from sb.trainers.data.readers.parquet import parquet_table

_LOOK_AHEAD = 1 << 20  # bytes. A document that is shorter is never cut
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n|\r\r")
# Inside a longer one, the best first: a sentence's end at a line's, a line's, a sentence's, a word's, a character's.
_CUTS = [re.compile(cut) for cut in (rb"[.!?]\r?\n", rb"\n", rb"[.!?] ", rb" ", rb"(?=[^\x80-\xbf])", b"")]


@dataclass(frozen=True)
class Source:
    """Some of a corpus, which is read from its start."""

    identity: str  # changes when the text may have
    size: float  # bytes of text, estimated
    documents: Callable[[], Iterator[str]]


def file_parts(files: list[Path], part_bytes: int) -> list[Source]:
    """In order. Plain text and JSON Lines are cut every `part_bytes`, and Parquet into its row groups."""
    stamps = {file: stamp(file) for file in files}
    sizes = {file: stamps[file][1] for file in files}
    kinds = {file: _kind(file) for file in files}
    # The largest file of each kind stands for the others.
    largest = {kinds[file]: file for file in sorted(files, key=sizes.__getitem__)}
    density, parts = cache(lambda kind: 1 if kind == (".txt", True) else _density(largest[kind])), list[Source]()
    for file, size in sizes.items():
        (form, can_seek), identity = kinds[file], repr(stamps[file])
        if form == ".parquet":
            parts += _row_groups(file, identity)
        elif can_seek and size > part_bytes:
            encoding, text_bytes = cache(partial(_encoding, file)), density(kinds[file])
            for start in range(0, size, part_bytes):
                read = partial(_range_documents, file, form, encoding, start, part_bytes)
                parts.append(
                    Source(f"{identity} {start}+{part_bytes}", min(part_bytes, size - start) * text_bytes, read)
                )
        else:
            parts.append(Source(identity, size * density(kinds[file]), partial(file_documents, file)))
    return parts


def _kind(file: Path) -> tuple[str, bool]:
    """Its form and compression, and whether reading can begin in its middle, which in a CSV may be inside a quote."""
    if (suffix := file.suffix.lower()) in COMPRESSION:
        return form_of(file.name, b"") + suffix, False
    with reading(file), file.open("rb") as stream:
        head = stream.read(PEEK)
    form = form_of(file.name, head)
    is_lines = form == ".txt" or (form == ".json" and not head.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"["))
    return form, is_lines and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _density(file: Path) -> float:
    """Bytes of text for each byte of the file, near its start."""
    text, position, size = 0, 0, stamp(file)[1]
    with reading(file), file.open("rb") as stream:
        for document in stream_documents(stream, file.name, str(file)):
            # The readers read ahead. When they ask for more, they have used up what they had.
            reached = size if stream.closed else stream.tell()
            if reached != position and text >= HEAD:
                break
            text, position = text + len(document.encode()), reached
        else:
            position = size
    return text / position if text else 1


def _encoding(file: Path) -> str:
    with file.open("rb") as stream:
        return encoding_of(stream.read(HEAD))


def _range_documents(file: Path, form: str, encoding: Callable[[], str], start: int, size: int) -> Iterator[str]:
    try:
        with reading(file), file.open("rb") as stream:
            first, last = (_boundary(stream, offset, size, form) for offset in (start, start + size))
            stream.seek(first)
            text = decoded(io.BytesIO(stream.read(last - first)), encoding())
            yield from text_documents(text, form, str(file))
    except InputError:
        deque(file_documents(file), 0)  # meets the fault again, and knows its line
        raise


def _boundary(stream: IO[bytes], offset: int, size: int, form: str) -> int:
    """Where the first document after `offset` begins. It never decreases from one part to the next."""
    if not stream.seek(offset):
        return 0
    if form == ".json":
        return offset + len(stream.readline(4 * MAX_LINE))
    ahead = stream.read(_LOOK_AHEAD)
    if found := _BLANK_LINE.search(ahead):
        return offset + found.end()
    if len(ahead) < _LOOK_AHEAD:
        return offset + len(ahead)
    return offset + next(found for cut in _CUTS if (found := cut.search(ahead, 0, size))).end()


def _row_groups(file: Path, identity: str) -> Iterator[Source]:
    from pyarrow import parquet

    def documents(group: int) -> Iterator[str]:
        with reading(file), file.open("rb") as stream:
            yield from table_documents(parquet_table(stream, f"{file}, row group {group}", [TEXT_COLUMN], [group]))

    with reading(file):
        about = parquet.read_metadata(file)
        (column,) = locate([about.schema.column(n).path for n in range(about.num_columns)], [TEXT_COLUMN], file)
    for group in range(about.num_row_groups):
        size = about.row_group(group).column(column).total_uncompressed_size
        yield Source(f"{identity} {group}", size, partial(documents, group))
