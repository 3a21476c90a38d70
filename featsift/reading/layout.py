"""Where the table lies among a file's cells: titles, the header, empty rows and columns."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.reading.table import AsWritten, Table
from featsift.reading.values import MISSING, is_value, typed

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Top:
    """What stands above the data."""

    titles: list[str]
    header: list[str] | None
    body: int  # the index of the first row of data
    width: int


def find_top(sample: list[list[str]], header: bool | None, file: str) -> Top:
    """Tell titles from the header, and the header from data, in a file's first rows."""
    stripped = ([cell.strip() for cell in row] for row in sample)
    rows = {at: row for at, row in enumerate(stripped) if any(row)}
    if not rows:
        raise FeatsiftError(f"{file} is empty.")
    width = Counter(len(row) for row in reversed(rows.values())).most_common(1)[0][0]
    start = _first_table_row(rows, width, header)
    first, below = rows[start], [row for at, row in rows.items() if at > start]
    titles = [" ".join(filter(None, row)) for at, row in rows.items() if at < start]
    if header is False:
        return Top(titles, None, start, width)
    if header is None and _looks_like_data(first, below):
        raise FeatsiftError(
            f"the first row of {file} looks like data, not column names: {listed(first)}. "
            "Pass --no-header (header=False in Python) if it is data, "
            "or --header (header=True) if these are the names."
        )
    # Some programs end the header, or every line but the header, with a separator.
    if any(first[width:]) or all(any(row[len(first) :]) for row in below[:1]):
        width = len(first)
    if start + 1 in rows and _are_units(below[0], below[1:]):
        titles.append(" ".join(filter(None, below[0])))
        start += 1
    return Top(titles, (first + [""] * width)[:width], start + 1, width)


def _first_table_row(rows: dict[int, list[str]], width: int, header: bool | None) -> int:
    places = list(rows)
    if header is False:
        return next(at for at in places if len(rows[at]) > 1 or width == 1)
    filled = {at: sum(map(bool, row)) for at, row in rows.items()}
    usual = sorted(filled.values())[len(filled) // 2]

    def may_be_title(at: int) -> bool:
        set_apart = at + 1 not in rows or len(rows[at]) < width
        return filled[at] <= usual / 2 or (filled[at] < usual and set_apart)

    count = next((i for i, at in enumerate(places) if not may_be_title(at)), 0)
    if count and _looks_like_data(rows[places[count]], [rows[at] for at in places[count + 1 :]]):
        above = rows[places[count - 1]]
        if filled[places[count - 1]] > 1 or not above[0] or len(above) < width == 2:
            count -= 1  # no title, but a header with names missing
    return places[count]


def _looks_like_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether no column of numbers or dates has a word on top, and something speaks for data."""
    alike, repeated = False, []
    for at, cell in enumerate(first):
        if cell in MISSING:
            continue
        column = [row[at] for row in below if at < len(row) and row[at] not in MISSING]
        numeric = sum(map(is_value, column)) > len(column) / 2
        if numeric and not is_value(cell):
            return False
        alike = alike or (is_value(cell) and (numeric or not column))
        repeated.append(cell in column)
    return alike or (len(repeated) > 1 and all(repeated))


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has no values, and words on top of several columns of numbers."""
    if not below or any(map(is_value, row)):
        return False
    units = [cell for cell, under in zip(row, below[0], strict=False) if cell and is_value(under)]
    return len(units) > 1 and not MISSING.issuperset(units)


def unique_names(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """A distinct name for every label, and a note if any had to change."""
    taken, names, changes = set(labels), [], []
    uses: Counter[str] = Counter()
    for place, label in enumerate(labels, 1):
        name = stem = label or f"column_{place}"
        uses[stem] += 1
        if not label or uses[stem] > 1:
            while name in taken:
                uses[stem] += name != stem or uses[stem] == 1
                name = f"{stem}_{uses[stem]}"
            taken.add(name)
            changes.append(name)
        names.append(name)
    note = f"Columns with an empty or repeated name were renamed to {listed(changes)}."
    return names, [note] if changes else []


def tidy(
    cells: pl.DataFrame,
    top: Top,
    text: AsWritten,
    *,
    decimal: str | None,
    native: Collection[str] = (),
    doubt_points: bool = False,
) -> Table:
    """The cells under the header, named and typed, less empty rows and empty unnamed columns."""
    notes = [f"Skipped above the data: {listed(t[:80] for t in top.titles)}."] if top.titles else []
    rows = pl.int_range(top.body + 1, top.body + 1 + cells.height, eager=True)
    empty = _empty_rows(cells)
    if empty.any():
        cells, rows = cells.filter(~empty), rows.filter(~empty)
    labels = top.header or [f"column_{place}" for place in range(1, top.width + 1)]
    used = [
        (label, column)
        for label, column in zip(labels, cells, strict=True)
        if (top.header and label) or not _blank(column).all()
    ]
    names, renamed = unique_names([label for label, _ in used])
    columns = {name: column for name, (_, column) in zip(names, used, strict=True)}
    native = {name for name, column in columns.items() if column.name in native}
    named = pl.DataFrame(columns)
    if _ends_with_totals(named):
        notes.append(f"Row {rows[-1]} was left out: it holds totals.")
        named, rows = named.head(-1), rows.head(-1)
    table = typed(named, rows, text, decimal, native=native, doubt_points=doubt_points)
    return Table(table.frame, (*notes, *renamed, *table.notes))


def _ends_with_totals(cells: pl.DataFrame) -> bool:
    """Whether the last row has no label but "Total", or none, and its numbers are column sums."""
    if cells.height < 4:
        return False
    last = [(cell or "").strip() for cell in cells.row(-1)]
    words = [cell for cell in last if cell and not is_value(cell)]
    if words:
        named_total = len(words) == 1 and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", words[0])
        return bool(named_total) and (cells[:, last.index(words[0])] == words[0]).sum() <= 1
    if all(last):
        return False
    columns = [column for column, cell in zip(cells, last, strict=True) if cell][:10]
    numbers = [column.cast(pl.Float64, strict=False) for column in columns]
    sums = [n[-1] and math.isclose(n[-1], n.head(-1).sum(), rel_tol=1e-6) for n in numbers]
    return len(sums) > 1 and all(sums)


def _blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def _empty_rows(cells: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, cells.height, eager=True)
    for column in cells:
        empty &= _blank(column)
        if not empty.any():
            break
    return empty
