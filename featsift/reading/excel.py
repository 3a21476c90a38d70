"""Excel workbooks: choose the sheet, and give its cells as text."""

import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.memory import require_memory
from featsift.reading import layout
from featsift.reading.table import TOO_LARGE, AsWritten, ReadOptions, Table, flag

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader

_CELL_BYTES = 100  # the parser's grid, and ours as text and as numbers


def read(path: Path, options: ReadOptions, text: AsWritten) -> Table:
    """The table on the chosen sheet, or on the only one that holds anything."""
    import fastexcel

    data = path.read_bytes()
    if data.startswith(b"PK"):
        require_memory(_unpacked_size(path), f"unpacking {path.name}", TOO_LARGE)
    book = fastexcel.read_excel(data)
    name = _chosen_sheet(book, options.sheet, path.name)
    cells = _cells(book, name)
    sample = [[cell or "" for cell in row] for row in cells.head(layout.SAMPLE_ROWS).rows()]
    top = layout.find_top(sample, options.header, path.name)
    # As a truth value, a number cell has one and digits typed as text do not.
    truths = _sheet(book, name, "boolean")
    native = {
        column.name
        for column in cells
        if column.filter(truths[column.name].is_not_null()).str.contains("[.e]").any()
    }
    return layout.tidy(cells.slice(top.body), top, text, decimal=options.decimal, native=native)


def _chosen_sheet(book: "ExcelReader", wanted: str | int | None, file: str) -> str:
    names = book.sheet_names
    if wanted is not None:
        known: dict[str, str] = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(wanted, str):  # a sheet called "2" goes before the second sheet
            known |= {name.casefold(): name for name in names}
        if found := known.get(str(wanted).casefold()):
            return found
        raise FeatsiftError(
            f"no sheet {wanted!r} in {file}. Its sheets, counted from 1, are {listed(names, 20)}."
        )
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in names)
        names = [sheet.name for sheet in sheets if sheet.width] or names[:1]
    if len(names) > 1:
        raise FeatsiftError(
            f"{file} has data on {len(names)} sheets: {listed(names, 20)}. "
            f"Choose one, as with {flag('sheet', names[0])}."
        )
    return names[0]


def _sheet(book: "ExcelReader", name: str, dtype: "DType") -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _cells(book: "ExcelReader", name: str) -> pl.DataFrame:
    """Every cell as text. The parser's own text has 9 decimals, so numbers are read again."""
    words, numbers = _sheet(book, name, "string"), _sheet(book, name, "float")
    return words.select(
        pl.when(pl.col(exact.name).cast(pl.Float64, strict=False) != exact)
        .then(exact.cast(pl.String))
        .otherwise(pl.col(exact.name))
        .alias(exact.name)
        for exact in numbers
    )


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
