"""Parquet files."""

import json
from collections.abc import Sequence
from typing import IO, Any

from sb.trainers.data.readers.columns import Columns, Table, locate


def parquet_table(
    file: IO[bytes], where: object, columns: Columns | None, groups: Sequence[int] | None = None
) -> Table:
    """Of all its row groups, or of `groups`. With no `columns`, a row's one cell is a dict of them all."""
    from pyarrow import parquet

    reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = reader.schema_arrow
    names = schema.names if columns is None else [schema.names[place] for place in locate(schema.names, columns, where)]
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    batches = reader.iter_batches(256, groups, names, use_threads=False)
    records = (row for batch in batches for row in zip(*(batch[name].to_pylist() for name in names), strict=True))
    classes = {name: found for name in names if (found := _class_names(features.get(name)))}
    rows = ([dict(zip(names, row, strict=True))] if columns is None else list(row) for row in records)
    return Table(where, enumerate(rows, 1), "row", classes.get(names[-1]), names_by_column=classes)


def _class_names(feature: Any) -> list[str] | None:
    """Of a column of classes or of lists of them, as the `datasets` library describes it."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    return feature.get("names") or _class_names(feature.get("feature")) if isinstance(feature, dict) else None
