"""Reads documents from text, JSON Lines and Parquet files, compressed or archived. Needs no torch."""

import io
import os
import random
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePath
from typing import IO

from sb.search_spaces.errors import InputError
from sb.trainers.data.tables import Row, cell_text, json_rows, parquet_rows, reading

TEXT_COLUMN = ("text", "content", "document", "body")
MAX_DOCUMENT = 1 << 21  # characters. Longer ones go on as a new document, which keeps memory flat
# Modules with an `open` that raises on a file cut short, which the `zstandard` package does not.
_COMPRESSION = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
MAX_FILES = 200_000  # each takes a kilobyte of memory
_JSON, _TEXT = (".jsonl", ".ndjson", ".json"), (".txt", ".text", ".raw", ".md", "")
_NOT_CORPUS = ("readme", "license", "licence", "dataset_info", "dataset_infos")
FORMATS = ".txt, .md, .jsonl, .parquet or .tar, plain or compressed (.gz, .bz2, .xz, .zst)"


def corpus_files(path: Path) -> list[Path]:
    """The files of a corpus, shuffled the same way each time so that a short run samples all its kinds of text."""
    if not path.is_dir():
        files = [path]
    else:
        found = (Path(root, name) for root, _, names in os.walk(path, followlinks=True) for name in names)
        files = sorted(islice((item for item in found if _is_content(item.relative_to(path))), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Pack them into archives or JSON Lines.")
        random.Random(0).shuffle(files)
    if not files:
        raise InputError(f"{path} holds no corpus files: {FORMATS}.")
    for file in files:
        _kind(file.name, file)
    return files


def file_documents(path: Path) -> Iterator[str]:
    with reading(path), path.open("rb") as file:
        yield from _documents(file, path.name, str(path))


def record_documents(rows: Iterable[Row], where: str) -> Iterator[str]:
    for number, (cell,) in rows:
        try:
            text = cell_text(cell)
        except InputError as error:
            raise InputError(f"{where}, record {number}: {error}") from None
        yield from _paragraphs(io.StringIO(text, newline=None), split=False)


def _is_content(name: PurePath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
    return not hidden and name.name.split(".")[0].lower() not in _NOT_CORPUS


def _kind(name: str, where: object) -> tuple[str, str | None]:
    """The format's suffix, and the compression."""
    path = PurePath(name.lower())
    compression = _COMPRESSION.get(path.suffix)
    is_tar = path.suffix == ".tgz" or path.name.endswith("_data.xz")  # as OpenWebText names its archives
    suffix = ".tar" if is_tar else PurePath(path.stem).suffix if compression else path.suffix
    if suffix not in (*_JSON, *_TEXT, ".parquet", ".tar"):
        raise InputError(f"{where} is not a corpus file. Move it away, or convert it to {FORMATS}.")
    return suffix, compression


def _documents(file: IO[bytes], name: str, where: str, whole: bool = False) -> Iterator[str]:
    suffix, compression = _kind(name, where)
    with reading(where), import_module(compression).open(file) if compression else nullcontext(file) as stream:
        if suffix == ".tar":
            with tarfile.open(fileobj=stream, mode="r:") as archive:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # or it lists millions of pages
                    if (
                        member.isfile()
                        and _is_content(PurePath(member.name))
                        and (inner := archive.extractfile(member))
                    ):
                        # OpenWebText has one page a file, with blank lines between its paragraphs.
                        yield from _documents(inner, member.name, f"{where}/{member.name}", name.endswith("_data.xz"))
        elif suffix == ".parquet":
            yield from record_documents(parquet_rows(stream, where, [TEXT_COLUMN]), where)
        else:
            text = io.TextIOWrapper(stream, encoding="utf-8-sig")
            if suffix in _JSON:
                yield from record_documents(json_rows(text, where, [TEXT_COLUMN]), where)
            else:
                yield from _paragraphs(text, split=not whole)


def _paragraphs(text: IO[str], split: bool) -> Iterator[str]:
    """Documents as trimmed lines with one newline between. With `split`, a blank line starts the next."""
    lines: list[str] = []
    size, rest = 0, ""
    while line := rest + text.readline(MAX_DOCUMENT):
        rest = ""
        if len(line) >= MAX_DOCUMENT and not line.endswith("\n") and (space := line.rfind(" ")) > 0:
            line, rest = line[:space], line[space + 1 :]
            size += MAX_DOCUMENT
        if line := line.strip():
            lines.append(line)
            size += len(line)
        if lines and (size >= MAX_DOCUMENT or (split and not line)):
            yield "\n".join(lines)
            lines, size = [], 0
    if lines:
        yield "\n".join(lines)
