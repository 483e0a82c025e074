"""Spreadsheets. A sheet is held in memory whole, hence the limits."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import TITLE_LINES, Header, Row, Table, Wanted, likeliest_header, wanted_rows

MAX_UNPACKED = 400_000_000  # bytes
MAX_CELLS = 20_000_000  # from A1 to the furthest cell: the empty ones take memory too
_FURTHEST = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def workbook_table(file: IO[bytes], where: object, wanted: Wanted) -> Table:
    """Of the one sheet that has the columns."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_size(file, where)
    book, sheets = CalamineWorkbook.from_filelike(file), {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if top := list(islice((row for row in _records(sheet) if any(row[1])), TITLE_LINES)):
                sheets[about.name] = sheet, *likeliest_header(top, wanted)
    if not sheets:
        raise InputError(f"{where} is empty.")
    fitting = [name for name, (*_, is_whole) in sheets.items() if is_whole] or list(sheets)[
        : None if wanted.names else 1
    ]
    if len(fitting) > 1:
        raise InputError(f"{where} has several sheets that may be the table: {', '.join(fitting)}. Save each apart.")
    sheet, (number, names), is_whole = sheets[fitting[0]]
    header = Header(list(wanted.names), 0) if wanted.names and not is_whole else Header(names, number)
    rows = wanted_rows(islice(_records(sheet), header.number, None), header, wanted, where, "row")
    return Table(where, rows, "row", has_header=header.number > 0)


def _records(sheet: Any) -> Iterator[Row]:
    if sheet.start is not None:
        for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
            yield number, list(map(_text, cells))


def _text(cell: Any) -> str:
    """As the sheet would be saved in a CSV: it holds every number as a float, and `#NAME?` as an error."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    return str(getattr(cell, "value", cell))


def _check_size(file: IO[bytes], where: object) -> None:
    size, cells = file.seek(0, 2), 0
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            for name in archive.namelist():
                with archive.open(name) as member:
                    if found := _FURTHEST.search(member.read(4096)):
                        columns = sum((letter - ord("@")) * 26**n for n, letter in enumerate(found[1][::-1]))
                        cells += columns * int(found[2])
    if size > MAX_UNPACKED or cells > MAX_CELLS:
        raise InputError(
            f"{where} is past the limit for a workbook: {MAX_UNPACKED // 10**6} MB unpacked, and {MAX_CELLS:,} cells "
            "up to the furthest in use. Save the sheet as CSV."
        )
    file.seek(0)
