"""Where the table lies among a file's cells: titles, the header and empty columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.reading.body import Body, is_blank
from featsift.reading.columns import read_columns
from featsift.reading.options import ReadOptions
from featsift.reading.table import Expected, Table
from featsift.reading.values import MISSING, is_value

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Top:
    """What stands above the data."""

    titles: list[str]
    header: list[str] | None
    body: int  # the index of the first row of data
    width: int


def find_top(
    sample: list[list[str]],
    header: bool | None,
    file: str,
    expected: Expected,
    merged: Collection[int] = (),
) -> Top:
    """Tell titles from the header, and the header from data, in a file's first rows.

    `merged` has the rows of a sheet in which cells are merged across.
    """
    stripped = ([cell.strip() for cell in row] for row in sample)
    rows = {at: row for at, row in enumerate(stripped) if any(row)}
    if not rows:
        raise FeatsiftError(f"{file} is empty.")
    width = Counter(len(row) for row in reversed(rows.values())).most_common(1)[0][0]
    start = _first_table_row(rows, width, header)
    first, below = rows[start], [row for at, row in rows.items() if at > start]
    titles = [" ".join(filter(None, row)) for at, row in rows.items() if at < start]
    if header is False:
        while expected.every_row and start and start - 1 not in rows and sample[start - 1]:
            start -= 1  # bare separators
        return Top(titles, None, start, width)
    for upper in (start - 1, start):
        under = [row for at, row in rows.items() if at > upper + 1]
        pair = rows.get(upper), rows.get(upper + 1)
        if names := _join_header_rows(*pair, under, upper in merged):
            return Top(titles[: sum(at < upper for at in rows)], names, upper + 2, len(names))
    if header is None and _looks_like_data(first, below):
        raise FeatsiftError(
            f"the first row of {file} looks like data, not column names: {listed(first)}. "
            "Pass --no-header (header=False in Python) if it is data, "
            "or --header (header=True in Python) if these are the names."
        )
    # Some programs end the header, or every line but the header, with a separator.
    if any(first[width:]) or all(any(row[len(first) :]) for row in below[:1]):
        width = len(first)
    if start + 1 in rows and _are_units(below[0], below[1:], expected):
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


def _join_header_rows(
    upper: list[str] | None, lower: list[str] | None, below: list[list[str]], is_merged: bool
) -> list[str] | None:
    """The names, if the upper row names groups of columns. One that repeats takes its group's."""
    if not upper or not lower or not below or len(upper) != len(lower) or sum(map(bool, upper)) < 2:
        return None
    if _looks_like_data(lower, below) and not (is_merged and _has_repeats(lower)):
        return None
    if not (is_merged or _has_repeats(lower)) or not any(map(is_value, below[0])):
        return None
    if not any(name and not group for group, name in zip(upper[1:], lower[1:], strict=True)):
        return None  # every column has a name, so the lower row holds units or data
    groups = pl.Series(upper).replace("", None).forward_fill()
    return [
        f"{group}_{name}" if group and name and lower.count(name) > 1 else name or own
        for own, group, name in zip(upper, groups, lower, strict=True)
    ]


def _has_repeats(row: list[str]) -> bool:
    names = [cell for cell in row if cell not in MISSING]
    return len(set(names)) < len(names)


def _are_units(row: list[str], below: list[list[str]], expected: Expected) -> bool:
    """Whether a row has no values, and words on top of several columns of numbers."""
    if not below or any(map(is_value, row)):
        return False
    units = [cell for cell, under in zip(row, below[0], strict=False) if cell and is_value(under)]
    strays = {word for each in (expected.fitted or {}).values() for word in each.missing}
    strays.update(cell for later in below for cell in later)
    return len(units) > 1 and not (MISSING | strays).issuperset(units)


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
    body: Body,
    top: Top,
    options: ReadOptions,
    expected: Expected,
    *,
    native: Collection[str] = (),
    doubt_points: bool = False,
) -> Table:
    """The rows of data under the header, named and typed, less empty unnamed columns."""
    notes = [f"Skipped above the data: {listed(t[:80] for t in top.titles)}."] if top.titles else []
    rows = body.kept.arg_true() + top.body + 1
    cells = cells if body.kept.all() else cells.filter(body.kept)
    labels = top.header or [f"column_{place}" for place in range(1, top.width + 1)]
    used = [
        (label, column)
        for label, column in zip(labels, cells, strict=True)
        if (top.header and label) or label in (expected.fitted or ()) or not is_blank(column).all()
    ]
    names, renamed = unique_names([label for label, _ in used])
    columns = {name: column for name, (_, column) in zip(names, used, strict=True)}
    native = {name for name, column in columns.items() if column.name in native}
    named = pl.DataFrame(columns)
    table = read_columns(named, rows, expected, options, native=native, doubt_points=doubt_points)
    return replace(table, notes=(*notes, *body.notes, *renamed, *table.notes))
