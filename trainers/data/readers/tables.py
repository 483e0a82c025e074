"""Opens a table of any form, by its name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from sb.trainers.data.readers.columns import Row, Table, Wanted
from sb.trainers.data.readers.conll import CONLL, conll_table, looks_like_conll
from sb.trainers.data.readers.delimited import delimited_table
from sb.trainers.data.readers.json_records import json_table
from sb.trainers.data.readers.opening import decoded, decompressed, reading, uncompressed_name
from sb.trainers.data.readers.parquet import parquet_table
from sb.trainers.data.readers.workbook import workbook_table

JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".tsv", ".csv", ".txt", *JSON, ".parquet", *WORKBOOKS)


def is_table(name: str) -> bool:
    return uncompressed_name(name).suffix in SUFFIXES


@contextmanager
def open_table(path: Path, wanted: Wanted) -> Iterator[Table]:
    with ExitStack() as stack:
        with reading(path):
            stream = decompressed(stack.enter_context(path.open("rb")), path.name)
        suffix = uncompressed_name(path.name).suffix
        if not wanted.as_records:
            suffix = "" if suffix in CONLL else suffix
        elif suffix not in (".csv", ".parquet", *JSON, *WORKBOOKS, *CONLL) and path.is_file():  # a pipe is read once
            with reading(path), path.open("rb") as again:
                suffix = CONLL[0] if looks_like_conll(decoded(decompressed(again, path.name)), path) else suffix
        yield read_table(stream, suffix, path, wanted)


def read_table(stream: IO[bytes], suffix: str, where: object, wanted: Wanted) -> Table:
    """`stream` is already decompressed. With a suffix that is not known, it is delimited text."""
    with reading(where):
        if suffix == ".parquet":
            table = parquet_table(stream, where, None if wanted.as_records else wanted.columns)
        elif suffix in WORKBOOKS:
            table = workbook_table(stream, where, wanted)
        elif suffix in JSON:
            table = json_table(decoded(stream), where, wanted)
        elif suffix in CONLL:
            table = conll_table(decoded(stream), where, wanted.names)
        else:
            table = delimited_table(decoded(stream), suffix, where, wanted)

    def rows() -> Iterator[Row]:
        with reading(where):
            yield from table.rows

    return replace(table, rows=rows())
