"""Opens a table of any form, by its name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from sb.trainers.data.readers.columns import Row, Table, Wanted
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
        yield read_table(stream, uncompressed_name(path.name).suffix, path, wanted)


def read_table(stream: IO[bytes], suffix: str, where: object, wanted: Wanted) -> Table:
    """`stream` is already decompressed. With a suffix that is not known, it is delimited text."""
    with reading(where):
        if suffix == ".parquet":
            table = parquet_table(stream, where, wanted.columns)
        elif suffix in WORKBOOKS:
            table = workbook_table(stream, where, wanted)
        elif suffix in JSON:
            table = json_table(decoded(stream), where, wanted.columns)
        else:
            table = delimited_table(decoded(stream), suffix, where, wanted)

    def rows() -> Iterator[Row]:
        with reading(where):
            yield from table.rows

    return replace(table, rows=rows())
