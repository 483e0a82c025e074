"""JSON Lines, JSON arrays of objects, and the nested questions of SQuAD and MRQA."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import MissingColumn, Row, Table, Wanted, locate
from sb.trainers.data.readers.opening import MAX_LINE, pieces, too_long

_PIECE = 1 << 16
_FORMS = "JSON Lines, one object a line, or one array of objects"
_SQUAD = re.compile(r'\s*\{[^\[]*"data"\s*:\s*\[.*"(paragraphs|answers)"\s*:', re.DOTALL)


def json_table(text: IO[str], where: object, wanted: Wanted) -> Table:
    parts, start, size = pieces(text, where, _PIECE), [], 0
    for part in parts:
        start.append(part)
        size += len(part.strip())
        if size > (_PIECE if wanted.as_records else 0):
            break
    head, parts = "".join(start), chain(start, parts)
    if wanted.as_records and _SQUAD.match(head):
        return Table(where, _rows(enumerate(_questions(parts, where), 1), where, wanted, "question"), "question")
    if head.lstrip().startswith("["):
        return Table(where, _rows(_array(parts, where, "item"), where, wanted, "record"), "record")
    return Table(where, _rows(_objects(parts, where), where, wanted, "line"))


def _questions(parts: Iterable[str], where: object) -> Iterator[dict[str, Any]]:
    """SQuAD nests them in paragraphs, and those in articles. transformers' scripts take them flat."""
    for number, article in _array(parts, where, "data.item"):
        try:
            for paragraph in [article] if "context" in article else article["paragraphs"]:
                yield from _asked({"title": article.get("title")} | paragraph)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{where}, article {number}: it needs paragraphs, each with a context and qas.") from error


def _asked(paragraph: dict[str, Any]) -> list[dict[str, Any]]:
    """A record for each of its questions, or else itself."""
    if not isinstance(questions := paragraph.get("qas"), list) or not all(isinstance(item, dict) for item in questions):
        return [paragraph]
    return [{"title": paragraph.get("title"), "context": paragraph.get("context")} | item for item in questions]


def _rows(records: Iterable[tuple[int, Any]], where: object, wanted: Wanted, unit: str) -> Iterator[Row]:
    keys: list[str] | None = None
    names: list[str | None] = []
    lack, has_last = None, False
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{where}, {unit} {number}: not {_FORMS}.")
        if wanted.as_records:
            if list(record) != ["header"]:  # MRQA's first line
                yield from ((number, [item]) for item in _asked(record))
            continue
        if list(record) != keys:
            if keys is None and len(record) > 1 and all(isinstance(cell, dict) and cell for cell in record.values()):
                raise InputError(
                    f"{where}, {unit} {number}: this holds whole columns, as pandas writes by default, and not "
                    f"{_FORMS}. Save it with to_json(orient='records')."
                )
            keys, place = list(record), f"{where}, {unit} {number}"
            try:
                names, has_last = [keys[at] for at in locate(keys, wanted.columns, place)], True
            except MissingColumn as error:
                if not wanted.may_lack_last:
                    raise
                names, lack = [*(keys[at] for at in locate(keys, wanted.columns[:-1], place)), None], lack or error
        yield number, [record.get(name) for name in names]
    if lack and not has_last:
        raise lack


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


def _array(parts: Iterable[str], where: object, prefix: str) -> Iterator[tuple[int, Any]]:
    import ijson

    found = ijson.sendable_list()
    parser, count, line, size = ijson.items_coro(found, prefix, use_float=True), 0, 1, 0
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
