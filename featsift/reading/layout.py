"""Where the table lies among a file's cells: titles, the header, empty rows and columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.reading.table import Table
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
    text: frozenset[str],
    *,
    decimal: str | None,
    native: bool = False,
    doubt_points: bool = False,
) -> Table:
    """The cells under the header, named and typed, less empty rows and empty unnamed columns."""
    notes = (
        [f"Skipped above the table: {listed(t[:80] for t in top.titles)}."] if top.titles else []
    )
    rows = pl.int_range(top.body + 1, top.body + 1 + cells.height, eager=True)
    empty = _empty_rows(cells)
    if empty.any():
        cells, rows = cells.filter(~empty), rows.filter(~empty)
    labels = top.header or [""] * top.width
    used = [
        (label, c) for label, c in zip(labels, cells, strict=True) if label or not _blank(c).all()
    ]
    if top.header is None:  # every column counts, so that a name means the same in each file
        names = [f"column_{place}" for place in range(1, cells.width + 1)]
        by_name = dict(zip(names, cells, strict=True))
        kept = {column.name for _, column in used}
        columns = {name: column for name, column in by_name.items() if column.name in kept}
    else:
        names, renamed = unique_names([label for label, _ in used])
        columns = dict(zip(names, (column for _, column in used), strict=True))
        notes += renamed
    table = typed(
        pl.DataFrame(columns), rows, text, decimal, native=native, doubt_points=doubt_points
    )
    return Table(table.frame, (*notes, *table.notes))


def _blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def _empty_rows(cells: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, cells.height, eager=True)
    for column in cells:
        empty &= _blank(column)
        if not empty.any():
            break
    return empty
