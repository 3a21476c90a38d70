"""Excel workbooks: choose the sheet, and give its cells as text."""

import io
import re
import zipfile
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.memory import require_memory
from featsift.reading import layout
from featsift.reading.body import find_body
from featsift.reading.options import ReadOptions
from featsift.reading.table import TOO_LARGE, Expected, Table, flag

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_CELL_BYTES = 100  # the parser's grid, and ours as text and as numbers
_LARGEST_EXACT = 2**53

_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column


class Sheet(NamedTuple):
    """A sheet from its first row and its first column in use. Rows are counted from 0."""

    name: str
    cells: pl.DataFrame  # as text, null where empty, in the columns "0", "1", ...
    merged: set[int]  # the rows with cells merged across columns
    fractions: Mapping[str, list[int]]  # where a column holds a number that is not whole, if at all


def read(path: Path, options: ReadOptions, expected: Expected) -> Table:
    """The table on the chosen sheet, or on the only visible one that holds anything."""
    sheet = read_sheet(path, options.sheet)
    sample = [list(row) for row in sheet.cells.head(layout.SAMPLE_ROWS).fill_null("").rows()]
    top = layout.find_top(sample, options.header, path.name, expected, sheet.merged)
    cells = sheet.cells[top.body :, : top.width]
    native = {name for name, rows in sheet.fractions.items() if rows[-1] >= top.body}
    body = find_body(cells, top.body, expected.every_row)
    return layout.tidy(cells, body, top, options, expected, native=native)


def read_sheet(path: Path, wanted: str | int | None, usual: str | None = None) -> Sheet:
    """The wanted sheet; else the usual one, or the only visible one, that holds anything."""
    from python_calamine import CalamineWorkbook

    data = path.read_bytes()
    if data.startswith(b"PK"):
        require_memory(_unpacked_size(path), f"unpacking {path.name}", TOO_LARGE)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = _choose_sheet(book, wanted, usual, path.name)
    grid = sheet.to_python(skip_empty_area=False)
    _fill_down(grid, sheet.merged_cell_ranges)
    left = sheet.start[1] if sheet.start else 0
    columns, fractions = {}, {}
    for place in range(sheet.width):
        values = [row[left + place] for row in grid]
        columns[str(place)] = pl.Series(map(_as_text, values), dtype=pl.String).replace("", None)
        if rows := [row for row, value in enumerate(values) if _is_fraction(value)]:
            fractions[str(place)] = rows
    across = {first[0] for first, last in sheet.merged_cell_ranges if first[1] < last[1]}
    return Sheet(sheet.name, pl.DataFrame(columns), across, fractions)


def _choose_sheet(
    book: "CalamineWorkbook", wanted: str | int | None, usual: str | None, file: str
) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        known: dict[str, str] = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(wanted, str):  # a sheet called "2" goes before the second sheet
            known |= {name.casefold(): name for name in names}
        if found := known.get(str(wanted).casefold()):
            return load(found)
        raise FeatsiftError(
            f"no sheet {wanted!r} in {file}. Its sheets, counted from 1, are {listed(names, 20)}."
        )
    if usual in names and (sheet := load(usual)).width:
        return sheet
    listing = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = {each.name for each in listing if each.visible != SheetVisibleEnum.Visible}
    sheets = [sheet for each in listing if (sheet := load(each.name)).width]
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


def _is_fraction(value: object) -> bool:
    return type(value) is float and not value.is_integer()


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
