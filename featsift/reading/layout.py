"""What stands above a file's data: titles, the header and units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.reading.grid import SAMPLE_ROWS, Grid, Sample, has_values, is_word
from featsift.reading.options import ReadOptions
from featsift.reading.table import Expected, flag
from featsift.reading.values import MISSING, is_value
from featsift.settings.lines import Lines

ALL_LINES = Lines.between(1)


@dataclass(frozen=True)
class Top:
    header: list[str] | None
    header_lines: Lines
    width: int
    data: Lines  # where the rows of data lie. Without an end, that is yet to be found
    is_start_given: bool = False
    is_joined: bool = False  # the names are made of two rows


def list_table_lines(options: ReadOptions) -> Lines:
    """The lines that may hold the header and the data."""
    data = Lines.parse(options.data_rows or f"{(options.header_row or 0) + 1}-")
    header = Lines.of([options.header_row] if options.header_row else [])
    return Lines(header.ranges + data.ranges)


def find_top(grid: Grid, options: ReadOptions, expected: Expected) -> Top:
    """As the options say, and otherwise as the first rows show."""
    data = Lines.parse(options.data_rows) if options.data_rows else None
    header_row = options.header_row
    sample = grid.sample(data or Lines.between(header_row or 1))
    if data and not any(map(any, sample.rows)):
        raise FeatsiftError(f"{grid.name} is empty in {data.describe(grid.unit)}.")
    if data and not header_row and options.header is not False:
        header_row = _find_header_above(grid, data.first, _find_usual_width(sample.rows))
    if header_row and data:
        header = grid.sample(Lines.between(header_row, data.first - 1))
        sample = Sample(header.rows[:1] + sample.rows, header.lines[:1] + sample.lines)
    rows = {at: row for at, row in enumerate(sample.rows) if any(row)}
    if header_row and 0 not in rows:
        raise FeatsiftError(f"header_row is {header_row}, and {grid.name} has no names there.")
    if not rows:
        raise FeatsiftError(f"{grid.name} is empty.")
    width = _find_usual_width(sample.rows)
    if not data:
        return _guess_top(grid, sample, rows, width, options, expected)
    if not header_row:
        return Top(None, Lines(()), width, data, is_start_given=True)
    names = _fit_names(rows[0], [row for at, row in rows.items() if at], width)
    header_lines = Lines.between(header_row, header.lines[1] - 1)
    return Top(names, header_lines, len(names), data, is_start_given=True)


def _guess_top(
    grid: Grid,
    sample: Sample,
    rows: dict[int, list[str]],
    width: int,
    options: ReadOptions,
    expected: Expected,
) -> Top:
    """Tell titles from the header, and the header from data. `rows` are those that are filled."""

    def make_top(names: list[str] | None, first: int, last: int, body: int) -> Top:
        """The header takes the sample's rows from `first` to before `last`."""
        return Top(
            names,
            Lines.of(range(sample.lines[first], sample.lines[last])),
            len(names) if names else width,
            Lines.between(sample.lines[body]),
            is_joined=last - first > 1,
        )

    start = 0 if options.header_row else _first_table_row(rows, width, options.header)
    first, below = rows[start], [row for at, row in rows.items() if at > start]
    if options.header is False:
        while expected.every_row and start and start - 1 not in rows and sample.rows[start - 1][1:]:
            start -= 1  # bare separators
        return make_top(None, start, start, start)
    for upper in () if options.header_row else (start - 1, start):
        under = [row for at, row in rows.items() if at > upper + 1]
        pair = rows.get(upper), rows.get(upper + 1)
        if names := _join_header_rows(*pair, under, sample.lines[upper] in grid.merged):
            return make_top(names, upper, upper + 2, upper + 2)
    if not (options.header or options.header_row) and looks_like_data(first, below):
        raise FeatsiftError(
            f"{grid.unit} {sample.lines[start]} of {grid.name} looks like data, not column names: "
            f"{listed(first)}. Pass --no-header (header=False in Python) if it is data, "
            "or --header (header=True in Python) if these are the names."
        )
    has_units = (
        expected.may_have_units and start + 1 in rows and _are_units(below[0], below[1:], expected)
    )
    names = _fit_names(first, below[has_units:], width)
    return make_top(names, start, start + 1, start + 1 + has_units)


def suggest_top(grid: Grid) -> tuple[int, int] | None:
    """For a refusal to offer: the line of the names, and the first that looks like data."""
    rows, lines = grid.sample(ALL_LINES)
    width = _find_usual_width(rows)
    full = [at for at, row in enumerate(rows) if len(row) == width and _may_be_data(row)]
    if 2 * sum(is_value(rows[at][0]) for at in full) > len(full):
        full = [at for at in full if not is_word(rows[at][0])]
    header = _find_names(rows[: full[0]], width, grid) if full else None
    return None if header is None else (lines[header], lines[full[0]])


def _find_header_above(grid: Grid, first: int, width: int) -> int:
    above = grid.sample(Lines.between(max(1, first - SAMPLE_ROWS), first - 1))
    if (at := _find_names(above.rows, width, grid)) is None:
        raise FeatsiftError(
            f"{grid.name} has no plain row of names above {grid.unit} {first}. Say where they "
            f"are, as with {flag('header_row', 1)}, or pass --no-header (header=False in Python)."
        )
    return above.lines[at]


def _find_names(rows: Sequence[list[str]], width: int, grid: Grid) -> int | None:
    """The last row with the most names, or the first as full above it, as units follow names."""
    counts = [
        len(set(row[1:] or row) - MISSING)  # an index has no name
        * (len(row) <= width + 1 and not (_has_label(row) or has_values(row)))
        for row in rows
    ]
    if 2 * (most := max(counts, default=0)) < max(1, width - 1):
        return None
    best = at = len(counts) - 1 - counts[::-1].index(most)
    while grid.separator != " " and at and any(rows[at - 1]) and not _may_be_data(rows[at - 1]):
        at -= 1  # between spaces, a sentence above could have as many words
        best = at if counts[at] == most and (rows[at][0] or not rows[best][0]) else best
    return best


def _may_be_data(row: list[str]) -> bool:
    return has_values(row) and not _has_label(row)


def _has_label(row: list[str]) -> bool:
    return row[0].endswith(":")


def _find_usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(len(row) for row in reversed(rows) if any(row)).most_common(1)[0][0]


def _fit_names(names: list[str], below: Sequence[list[str]], width: int) -> list[str]:
    """Some programs end the header, or every line but the header, with a separator."""
    if any(names[width:]) or all(any(row[len(names) :]) for row in below[:1]):
        return names
    return (names + [""] * width)[:width]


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
    if count and looks_like_data(rows[places[count]], [rows[at] for at in places[count + 1 :]]):
        above = rows[places[count - 1]]
        if filled[places[count - 1]] > 1 or not above[0] or len(above) < width == 2:
            count -= 1  # no title, but a header with names missing
    return places[count]


def looks_like_data(first: list[str], below: list[list[str]]) -> bool:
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
    if looks_like_data(lower, below) and not (is_merged and _has_repeats(lower)):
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
