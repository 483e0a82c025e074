"""JSON Lines, and JSON arrays of objects."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import Columns, Row, Table, locate
from sb.trainers.data.readers.opening import MAX_LINE, pieces, too_long

_PIECE = 1 << 16
_FORMS = "JSON Lines, one object a line, or one array of objects"


def json_table(text: IO[str], where: object, columns: Columns) -> Table:
    parts, start = pieces(text, where, _PIECE), []
    for part in parts:
        start.append(part)
        if not part.isspace():
            break
    if start and start[-1].lstrip().startswith("["):
        return Table(where, _rows(_array(chain(start, parts), where), where, columns, "record"), "record")
    return Table(where, _rows(_objects(chain(start, parts), where), where, columns, "line"))


def _rows(records: Iterable[tuple[int, Any]], where: object, columns: Columns, unit: str) -> Iterator[Row]:
    keys: list[str] | None = None
    names: list[str] = []
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{where}, {unit} {number}: not {_FORMS}.")
        if list(record) != keys:
            if keys is None and len(record) > 1 and all(isinstance(cell, dict) and cell for cell in record.values()):
                raise InputError(
                    f"{where}, {unit} {number}: this holds whole columns, as pandas writes by default, and not "
                    f"{_FORMS}. Save it with to_json(orient='records')."
                )
            keys = list(record)
            names = [keys[place] for place in locate(keys, columns, f"{where}, {unit} {number}")]
        yield number, [record[name] for name in names]


def _objects(parts: Iterable[str], where: object) -> Iterator[tuple[int, Any]]:
    number, begun = 1, []
    for part in chain(parts, "\n"):
        if part[-1] != "\n":
            begun.append(part)
            if len(begun) * _PIECE > MAX_LINE + _PIECE:
                raise too_long(where, number)
            continue
        if begun:
            part, begun = "".join([*begun, part]), []
        if not part.isspace():
            try:
                yield number, json.loads(part.removeprefix("\ufeff"))  # where files were joined
            except ValueError as error:
                raise InputError(f"{where}, line {number}: not {_FORMS} ({getattr(error, 'msg', error)}).") from error
        number += 1


def _array(parts: Iterable[str], where: object) -> Iterator[tuple[int, Any]]:
    import ijson

    found = ijson.sendable_list()
    parser, count, line, size = ijson.items_coro(found, "item", use_float=True), 0, 1, 0
    try:
        for part in parts:
            parser.send(part.encode())
            size += len(part)
            if found:
                yield from enumerate(found, count + 1)
                count, size = count + len(found), 0
                found.clear()
            elif size > MAX_LINE:
                raise too_long(where, line)
            line += part[-1] == "\n"
        parser.close()
    except ijson.JSONError as error:
        raise InputError(f"{where}, line {line}: not {_FORMS} ({str(error).splitlines()[0]}).") from error
