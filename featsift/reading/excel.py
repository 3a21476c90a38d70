"""Excel workbooks: choose the sheet, and give its cells as text."""

import io
import re
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.memory import require_memory
from featsift.reading import layout
from featsift.reading.body import find_body
from featsift.reading.table import TOO_LARGE, Expected, ReadOptions, Table, flag

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_CELL_BYTES = 100  # the parser's grid, and ours as text and as numbers
_LARGEST_EXACT = 2**53

_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column


def read(path: Path, options: ReadOptions, expected: Expected) -> Table:
    """The table on the chosen sheet, or on the only visible one that holds anything."""
    from python_calamine import CalamineWorkbook

    data = path.read_bytes()
    if data.startswith(b"PK"):
        require_memory(_unpacked_size(path), f"unpacking {path.name}", TOO_LARGE)
    sheet = _choose_sheet(
        CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet, path.name
    )
    grid = sheet.to_python(skip_empty_area=False)
    merged = sheet.merged_cell_ranges or []
    _fill_down(grid, merged)
    left = sheet.start[1] if sheet.start else 0
    sample = [list(map(_as_text, row[left:])) for row in grid[: layout.SAMPLE_ROWS]]
    across = {first[0] for first, last in merged if first[1] < last[1]}
    top = layout.find_top(sample, options.header, path.name, expected, across)
    columns, native = {}, set()
    for place in range(top.width):
        values = [row[left + place] for row in grid[top.body :]]
        columns[str(place)] = pl.Series(map(_as_text, values), dtype=pl.String).replace("", None)
        if any(type(value) is float and not value.is_integer() for value in values):
            native.add(str(place))
    cells = pl.DataFrame(columns)
    body = find_body(cells, top.body, expected.every_row)
    return layout.tidy(cells, body, top, options, expected, native=native)


def _choose_sheet(book: "CalamineWorkbook", wanted: str | int | None, file: str) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    if wanted is not None:
        known: dict[str, str] = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(wanted, str):  # a sheet called "2" goes before the second sheet
            known |= {name.casefold(): name for name in names}
        if found := known.get(str(wanted).casefold()):
            return book.get_sheet_by_name(found)
        raise FeatsiftError(
            f"no sheet {wanted!r} in {file}. Its sheets, counted from 1, are {listed(names, 20)}."
        )
    listing = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = {each.name for each in listing if each.visible != SheetVisibleEnum.Visible}
    sheets = [sheet for each in listing if (sheet := book.get_sheet_by_name(each.name)).width]
    sheets = [sheet for sheet in sheets if sheet.name not in hidden] or sheets
    if not sheets:
        raise FeatsiftError(f"{file} is empty.")
    if len(sheets) > 1:
        names = [sheet.name for sheet in sheets]
        largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        raise FeatsiftError(
            f"{file} has data on {len(names)} sheets: {listed(names, 20)}. "
            f"Choose one, as with {flag('sheet', largest.name)}."
        )
    return sheets[0]


def _fill_down(grid: list[list[Any]], merged: list[_Range]) -> None:
    """Give each row of a merged cell the value that it shows. An empty row stays empty."""
    for (first, column), (last, _) in merged:
        for row in grid[first + 1 : last + 1]:
            if column < len(row) and any(cell != "" for cell in row):
                row[column] = grid[first][column]


def _as_text(value: object) -> str:
    """A cell as a text file would hold it, with every digit."""
    if type(value) is float and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return str(int(value))
    if isinstance(value, timedelta):
        return f"{'-' * (value < timedelta())}PT{abs(value).total_seconds():.6f}S"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unpacked_size(path: Path) -> int:
    """Bytes to parse an xlsx file. The parser lays out every cell up to the farthest in use."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        size = 3 * sum(part.file_size for part in parts)
        require_memory(size, f"unpacking {path.name}", TOO_LARGE)
        sheets = [part for part in parts if "worksheets/" in part.filename]
        return max([size, *(_CELL_BYTES * _extent(archive.read(part)) for part in sheets)])


def _extent(sheet: bytes) -> int:
    """Cells from A1 to the farthest value. The declared range also counts formatted blanks."""

    def area(cells: list[tuple[bytes, bytes]]) -> int:
        letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        return width * max((int(row) for _, row in cells), default=0)

    declared = area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet[:4096]))
    if 0 < declared < len(sheet):
        return declared
    return area(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', sheet))
