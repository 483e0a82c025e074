"""Reads documents from text files and tables, compressed or archived. Needs no torch."""

import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO, Any

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus.listing import check_readable, is_content
from sb.trainers.data.readers.columns import Table, Wanted, cell_text
from sb.trainers.data.readers.json_records import json_table
from sb.trainers.data.readers.opening import decoded, decompressed, pieces, reading, uncompressed_name
from sb.trainers.data.readers.tables import JSON, SUFFIXES, read_table

TEXT_COLUMN = ("text", "content", "document", "body")
MAX_DOCUMENT = 1 << 20  # characters. Longer ones go on as a new document, which keeps memory flat
PEEK = 4096  # bytes that tell JSON from text
_PAGE_TAG = re.compile(r'<doc id=".*>|</doc>')  # WikiExtractor puts these around each page
_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def file_documents(path: Path) -> Iterator[str]:
    with reading(path), path.open("rb") as file:
        yield from stream_documents(file, path.name, str(path))


def form_of(name: str, head: bytes) -> str:
    """`.txt`, `.tar` or a table's suffix. A file with any other name, such as `wiki_00`, is JSON or plain text."""
    suffix = uncompressed_name(name).suffix
    if suffix == ".tar" or name.lower().endswith((".tgz", "_data.xz")):  # as OpenWebText names its archives
        return ".tar"
    if suffix in SUFFIXES and suffix not in (".txt", *JSON):
        return suffix
    return ".json" if suffix in JSON or _OBJECT.match(head) else ".txt"


def stream_documents(file: IO[bytes], name: str, where: str) -> Iterator[str]:
    check_readable(name, where)
    with reading(where):
        stream: Any = decompressed(file, name)
        form = form_of(name, stream.peek(PEEK))
        if form == ".tar":
            yield from _archived(stream, name, where)
        elif form in (".txt", ".json"):
            yield from text_documents(decoded(stream), form, where)
        else:
            yield from table_documents(read_table(stream, form, where, Wanted([TEXT_COLUMN], advice="")))


def text_documents(text: IO[str], form: str, where: str) -> Iterator[str]:
    if form == ".json":
        return table_documents(json_table(text, where, Wanted([TEXT_COLUMN])))
    return _paragraphs(pieces(text, where, MAX_DOCUMENT), split=True)


def table_documents(table: Table) -> Iterator[str]:
    for number, (cell,) in table.rows:
        try:
            text = "" if cell is None else cell_text(cell)  # a page with no text has nothing to lose
        except InputError as error:
            raise table.error(number, error) from None
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = (found[0] for found in re.finditer(rf".{{1,{MAX_DOCUMENT}}}\n?", text))
        yield from _paragraphs(lines, split=False)


def _archived(stream: IO[bytes], name: str, where: str) -> Iterator[str]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it lists millions of pages
            if not (member.isfile() and is_content(PurePath(member.name)) and (inner := archive.extractfile(member))):
                continue
            if name.endswith("_data.xz"):  # OpenWebText has one page a file, with blank lines between its paragraphs
                yield from _paragraphs(pieces(decoded(inner, "utf_8"), where, MAX_DOCUMENT), split=False)
            else:
                yield from stream_documents(inner, member.name, f"{where}/{member.name}")


def _paragraphs(parts: Iterable[str], split: bool) -> Iterator[str]:
    """Documents as trimmed lines with one newline between. With `split`, a blank line starts the next."""
    lines: list[str] = []
    size, rest = 0, ""
    for part in parts:
        line, rest = rest + part, ""
        if len(part) >= MAX_DOCUMENT and part[-1] != "\n" and (space := line.rfind(" ", -MAX_DOCUMENT // 2)) > 0:
            line, rest = line[:space], line[space + 1 :]
            size += MAX_DOCUMENT
        line = line.strip().removeprefix("\ufeff")  # the mark is left where files were joined
        if line.startswith("<") and _PAGE_TAG.fullmatch(line):
            line = ""
        if line:
            lines.append(line)
            size += len(line)
        if lines and (size >= MAX_DOCUMENT or (split and not line)):
            yield "\n".join(lines)
            lines, size = [], 0
    if lines := [*lines, *rest.split()]:
        yield "\n".join(lines)
