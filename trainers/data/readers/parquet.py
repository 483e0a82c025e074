"""Parquet files."""

import json
from collections.abc import Sequence
from typing import IO

from sb.trainers.data.readers.columns import Columns, Table, locate


def parquet_table(file: IO[bytes], where: object, columns: Columns, groups: Sequence[int] | None = None) -> Table:
    """Of all its row groups, or of `groups`."""
    from pyarrow import parquet

    reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = reader.schema_arrow
    names = [schema.names[place] for place in locate(schema.names, columns, where)]
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    batches = reader.iter_batches(256, groups, names, use_threads=False)
    records = (row for batch in batches for row in zip(*(batch[name].to_pylist() for name in names), strict=True))
    last = features.get(names[-1])
    return Table(where, enumerate(map(list, records), 1), "row", last.get("names") if isinstance(last, dict) else None)
