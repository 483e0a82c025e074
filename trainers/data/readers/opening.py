"""From a file to its lines: decompression, decoding, and the limit on a line."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import PurePath
from typing import IO, Any

from sb.search_spaces.errors import InputError

MAX_LINE = 32_000_000  # characters in a line or a record that must be parsed whole. A long novel has a tenth of that
HEAD = 4 << 20  # bytes that decide the encoding
# Modules with an `open` that raises on a file cut short, which the `zstandard` package does not.
COMPRESSION = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
# Text is decoded in blocks, so an exception would not know its line. A mark that no valid text holds does.
_UNDECODABLE = "\udcff"
codecs.register_error("sb.mark", lambda error: (_UNDECODABLE, error.end))


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Turns a failure to read into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor and parser has errors of its own
        raise InputError(f"Cannot read {where}: {error}") from error


def uncompressed_name(name: str) -> PurePath:
    """In lower case: `Train.CSV.gz` is `train.csv`."""
    path = PurePath(name.lower())
    return PurePath(path.stem) if path.suffix in COMPRESSION else path


def decompressed(file: IO[bytes], name: str) -> IO[bytes]:
    module = COMPRESSION.get(PurePath(name).suffix.lower())
    stream: IO[bytes] = import_module(module).open(file) if module else file
    return stream


def encoding_of(head: bytes) -> str:
    """Of a file that begins with `head`: its first `HEAD` bytes, or all of them."""
    from charset_normalizer import from_bytes

    if len(head) >= HEAD:  # leave out the last character, which may be cut in two
        ends = range(HEAD - 2, 0, -2)
        head = head[
            : next((n for n in ends if head[n] >> 6 != 0b10 and 0xDC not in (head[n] & 0xFC, head[n + 1] & 0xFC)), 0)
        ]
    # With no sample to judge by its looks, valid UTF-8 is never taken for Windows-1252, however odd its text.
    match = from_bytes(
        head, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    return match.encoding if match else "utf_8"  # `lines` then names the first line that is not


def decoded(stream: IO[bytes], encoding: str | None = None) -> IO[str]:
    """Text whose lines all end in a plain newline. Read it through `pieces` or `lines`, which check it.

    It never seeks, so it suits the members of a compressed archive. Give `encoding` to start from inside a file.
    """
    raw: Any = stream
    if encoding is None:
        raw = io.BufferedReader(raw, HEAD)
        encoding = encoding_of(raw.peek(HEAD))
    return io.TextIOWrapper(raw, "utf-8-sig" if encoding == "utf_8" else encoding, "sb.mark")


def pieces(text: IO[str], where: object, size: int) -> Iterator[str]:
    """Each line, in pieces of at most `size` characters. Only a line's last piece ends in a newline."""
    number = 1
    for piece in iter(partial(text.readline, size), ""):
        if _UNDECODABLE in piece or (number == 1 and "\0" in piece):
            raise InputError(
                f"{where}, line {number}: cannot decode {piece.replace(_UNDECODABLE, '�').strip()[:60]!r}. "
                "A file must be all UTF-8, UTF-16 with a byte-order mark, or Windows-1252. Save it as UTF-8."
            )
        yield piece
        number += piece[-1] == "\n"


def lines(text: IO[str], where: object) -> Iterator[str]:
    for number, line in enumerate(pieces(text, where, MAX_LINE + 1), 1):
        if len(line) > MAX_LINE:
            raise too_long(where, number)
        yield line


def too_long(where: object, line: int) -> InputError:
    return InputError(f"{where}, line {line}: a record is longer than the limit of {MAX_LINE:,} characters. Split it.")
