"""Excel workbooks: choose the sheet, and give its cells as text."""

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.memory import require_memory
from featsift.reading import excel_size
from featsift.reading.table import TOO_LARGE, flag

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_LARGEST_EXACT = 2**53

_Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column


class Sheet(NamedTuple):
    """A sheet from its first row and its first column in use. Rows are counted from 0."""

    name: str
    cells: pl.DataFrame  # as text, null where empty, in the columns "0", "1", ...
    merged: set[int]  # the rows with cells merged across columns
    fractions: Mapping[str, list[int]]  # where a column holds a number that is not whole, if at all


def read_sheet(path: Path, wanted: str | int | None, usual: str | None = None) -> Sheet:
    """The wanted sheet; else the usual one, or the only visible one, that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    data = path.read_bytes()
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            _require_room(excel_size.measure_unzipped(archive), path)
        _require_room(
            excel_size.measure_xlsx(archive) if archive else excel_size.measure_xls(data), path
        )
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise FeatsiftError(
            f"can't read {path.name}: it is not a workbook, is damaged, or has a password. Give it "
            "the suffix of its format, such as .csv, or open it and save it as xlsx."
        ) from error
    sheet = _choose_sheet(book, wanted, usual, path.name)
    if archive:
        _require_saved_values(archive, sheet.name, path.name)
    grid = sheet.to_python(skip_empty_area=False)
    _fill_down(grid, sheet.merged_cell_ranges)
    left = sheet.start[1] if sheet.start else 0
    columns, fractions = {}, {}
    for place in range(sheet.width):
        values = [row[left + place] for row in grid]
        columns[str(place)] = pl.Series(map(_as_text, values), dtype=pl.String).replace("", None)
        rows = [at for at, v in enumerate(values) if type(v) is float and not v.is_integer()]
        if rows:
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


def _as_text(value: object) -> str:
    """A cell as a text file would hold it, with every digit."""
    if type(value) is float and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return str(int(value))
    if isinstance(value, timedelta):
        return f"{'-' * (value < timedelta())}PT{abs(value).total_seconds():.6f}S"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _require_room(size: int, path: Path) -> None:
    require_memory(size, f"unpacking {path.name}", TOO_LARGE)


def _require_saved_values(archive: zipfile.ZipFile, name: str, file: str) -> None:
    """Refuse a formula that was never computed, which the parser takes for an empty cell."""
    xml = _read_xml(archive, name)
    root = re.search(rb"<(\w+:|)worksheet\b", xml)
    formula = rb"<%f\b[^>]*?(?:/>|>[^<]*</%f>)\s*(<%v ?/>|<%v></%v>)?\s*</%c>"
    for found in re.finditer(formula.replace(b"%", prefix := root[1] if root else b""), xml):
        cell = xml[xml.rfind(b"<" + prefix + b"c", 0, found.start()) : found.start()].decode()
        if not (found[1] and 't="str"' in cell):  # which is a result of empty text
            place = re.search(r'\br="(\w+)"', cell)
            raise FeatsiftError(
                f"sheet {name!r} of {file} has formulas with no saved value"
                f"{f', as in {place[1]}' if place else ''}. Open the file in Excel or LibreOffice "
                "and save it, so that they are computed."
            )


def _read_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    """The XML of a sheet; none if the archive is not laid out as an xlsx file usually is."""
    parts = {part.lower(): part for part in archive.namelist()}
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= parts.keys():
        return b""
    book = ElementTree.fromstring(archive.read(parts["xl/workbook.xml"]))
    sheets = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    keys = {value for each in sheets for key, value in each.items() if key.endswith("}id")}
    links = ElementTree.fromstring(archive.read(parts["xl/_rels/workbook.xml.rels"]))
    targets = (link.get("Target", "").lower() for link in links if link.get("Id") in keys)
    part = parts.get(posixpath.join("/xl", next(targets, ""))[1:])
    return archive.read(part) if part else b""
