"""What is asked of a table, and how its columns are found by name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import plain

Columns = Sequence[Sequence[str]]  # for each wanted column, the names that it goes by, the surest first
Row = tuple[int, list[Any]]  # the number of a line, row or record, and its cells
TITLE_LINES = 30  # how far down a header is looked for


class Wanted(NamedTuple):
    columns: Columns
    names: Sequence[str] = ()  # of all the columns, should the file have no header
    keep_empty: bool = False  # a row of empty cells is a row
    wary: bool = True  # refuse a cell that seems to have taken in the rows below it
    advice: str = " If the file has no header, name its columns with --columns, as in --columns label,text."
    may_lack_last: bool = False  # a JSON record may leave the last column out, as long as some record has it
    as_records: bool = (
        False  # a row's one cell is a dict of all its columns, and `columns` only help to find the header
    )


class MissingColumn(InputError):
    pass


class Placed(InputError):
    """A fault in a record of several lines, which knows its own line."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Table:
    where: object
    rows: Iterator[Row]  # with the wanted cells only
    unit: str = "line"  # what the rows' numbers count
    class_names: list[str] | None = None  # what the numbers of the last wanted column mean, if the file says
    has_header: bool = True
    names_by_column: dict[str, list[str]] = field(default_factory=dict)  # the same as `class_names`, for records

    def error(self, number: int, cause: object) -> InputError:
        return InputError(f"{self.where}, {self.unit} {cause.line if isinstance(cause, Placed) else number}: {cause}")


class Header(NamedTuple):
    names: list[str]
    number: int  # of its line; 0 if the names come from elsewhere


def cell_text(cell: object) -> str:
    if not isinstance(cell, str):
        raise InputError(f"a text is {'missing' if cell is None else f'{cell!r:.40}, which is not a string'}.")
    try:
        cell.encode()
    except UnicodeEncodeError as error:  # JSON can spell half of a surrogate pair
        raise InputError(f"a text holds {cell[error.start]!r}, which is half of a character.") from None
    return cell.strip()


def find_columns(header: Sequence[str], columns: Columns) -> list[int | None]:
    names = [plain(name) if len(name) < 200 else "" for name in header]
    return [next((names.index(name) for name in map(plain, wanted) if name in names), None) for wanted in columns]


def locate(header: Sequence[str], columns: Columns, where: object, advice: str = "") -> list[int]:
    names, places = [plain(name[:200]) for name in header], []
    for wanted, place in zip(columns, find_columns(header, columns), strict=True):
        if place is None:
            shown = ", ".join(repr(name[:30]) for name in header[:20])
            cause = f"no column is named {' or '.join(map(repr, wanted))}. It has: {shown}.{advice}"
            raise MissingColumn(f"{where}: {cause}" if where else cause)
        if names.count(names[place]) > 1:
            raise InputError(f"{where}: two columns are named {header[place]!r}. Remove or rename one.")
        places.append(place)
    return places


def record_cells(record: Mapping[Any, Any], texts: Columns, label_names: Sequence[str], where: str) -> list[Any]:
    """Those under the names of `texts`; or all, if there is one for each text and no name says otherwise."""
    keys, values = list(map(str, record)), list(record.values())
    *places, label = find_columns(keys, [*texts, label_names])
    if len(keys) == len(places) and label is None and all(place in (None, n) for n, place in enumerate(places)):
        return values
    return [values[place] for place in locate(keys, texts, where)]


def likeliest_header(candidates: Iterable[Row], wanted: Wanted) -> tuple[Row, bool]:
    """The first with the most of the columns, cut finest, and whether it has them all."""

    def rank(row: Row) -> tuple[int, int, int]:
        return sum(place is not None for place in find_columns(row[1], wanted.columns)), -row[0], len(row[1])

    def may_be_header(row: Row) -> bool:
        """In a file that may have none, one name some way down is a text, unless only titles stand above it."""
        above = [len(cells) for number, cells in rows if number < row[0]]
        return not (wanted.names and above) or rank(row)[0] > 1 or (len(wanted.names) > 1 and len(row[1]) > max(above))

    rows = list(candidates)
    best = max(filter(may_be_header, rows), key=rank)
    if wanted.as_records:
        return best, rank(best)[0] > 0 or not wanted.names
    return best, rank(best)[0] == len(wanted.columns)


def wanted_rows(records: Iterable[Row], header: Header, wanted: Wanted, where: object, unit: str) -> Iterator[Row]:
    """The wanted cells of each record below the header. The header is checked at once, and each record as it comes."""
    names, width = header.names, len(header.names)
    named = max((place + 1 for place, name in enumerate(names) if name.strip()), default=1)
    if wanted.as_records:
        places = list(range(named))
    elif header.number:
        places = locate(names, wanted.columns, f"{where}, {unit} {header.number}", wanted.advice)
    else:
        places = locate(names, wanted.columns, where)

    def rows() -> Iterator[Row]:
        gap = 0  # blank lines, which are rows only between the texts of a single column
        for number, cells in records:
            if not cells:
                gap += wanted.keep_empty and width == 1
                continue
            if gap:
                yield from ((number - back, [""] * len(places)) for back in range(gap, 0, -1))
                gap = 0
            if not cells[0].strip() and not any(map(str.strip, cells)):
                if wanted.keep_empty:
                    yield number, [""] * len(places)
            elif len(cells) != named and (len(cells) < named or any(map(str.strip, cells[named:]))):
                raise InputError(f"{where}, {unit} {number}: {_misfit(cells, named, width)}")
            elif cells != names or width == 1:  # the header again, where files were joined
                yield number, [cells[place] for place in places]

    return (
        ((number, [dict(zip(names, cells, strict=False))]) for number, cells in rows()) if wanted.as_records else rows()
    )


def _misfit(cells: list[str], named: int, width: int) -> str:
    if not named < len(cells) <= width:
        return f"{len(cells)} fields, where {width} are expected."
    stray = next(cell for cell in cells[named:] if cell.strip())
    return (
        f"{stray[:40]!r} is in a column with no name: the header has {width} fields, and names {named}. "
        "Name the column, or move this into the cell that it belongs to."
    )
