"""The layout of the fitted file: what is saved of it, and how it applies to a file of new rows."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from featsift.errors import FeatsiftError
from featsift.reading.delimited import TextGrid
from featsift.reading.grid import SAMPLE_ROWS, Grid, SheetGrid
from featsift.reading.layout import ALL_LINES, Top, find_top, looks_like_data, unique_names
from featsift.reading.options import ReadOptions
from featsift.reading.table import Expected, Layout
from featsift.settings.lines import Lines

_MOST_ATTEMPTS = 5


def record(grid: Grid, top: Top, file_end: int) -> Layout:
    header_end = int(top.header_lines.last)
    gap = top.data.first - header_end - 1
    gap = gap if gap <= SAMPLE_ROWS else 0
    layout = Layout(
        header_row=top.header_lines.first if top.header and not top.is_joined else None,
        width=None if top.header else top.width,
        gap=gap,
        gap_digest=_digest(grid, header_end, gap) if gap else None,
        has_holes=len(top.data.ranges) > 1,
        has_more_below=top.data.last < file_end,
    )
    if isinstance(grid, SheetGrid):
        return replace(layout, sheet=grid.sheet.name)
    assert isinstance(grid, TextGrid)
    encoding = grid.file.legacy_encoding
    return replace(layout, encoding=encoding, separator=grid.separator, quotes=grid.quotes)


def recall_top(grid: Grid, options: ReadOptions, expected: Expected) -> Top | None:
    """The first reading of the header that gives the columns which the selection needs.

    The lines between it and the data are skipped only if they are those of the fitted file, so
    that no new row is lost in their place.
    """
    layout, needed = expected.layout, {name.casefold() for name in expected.fitted or ()}
    if layout is None or not needed:
        return None
    is_said = options.header is not None or options.header_row or options.data_rows
    for attempt in [options] if is_said else _list_attempts(grid, layout, needed):
        with contextlib.suppress(FeatsiftError):
            top = find_top(grid, attempt, expected)
            header_end = int(top.header_lines.last)
            if (
                layout.gap
                and not attempt.data_rows
                and _digest(grid, header_end, layout.gap) == layout.gap_digest
            ):
                top = replace(
                    top, data=Lines.between(header_end + layout.gap + 1), is_start_given=True
                )
            names = {name.casefold() for name in unique_names(top.header or [""] * top.width)[0]}
            if needed <= names and (top.header or is_said or _is_headless_alike(grid, top, layout)):
                return top
    return None


def _list_attempts(grid: Grid, layout: Layout, needed: set[str]) -> Iterator[ReadOptions]:
    """As the fitted file was read; then as any file is; then from a row with a needed name."""
    if layout.width:
        yield ReadOptions(header=False)
    if layout.header_row:
        yield ReadOptions(header_row=layout.header_row)
    yield ReadOptions()
    with contextlib.suppress(FeatsiftError):
        rows, lines = grid.sample(ALL_LINES)
        named = (
            line
            for row, line in zip(rows, lines, strict=False)
            if needed & {*map(str.casefold, row)}
        )
        yield from (ReadOptions(header_row=line) for line in islice(named, _MOST_ATTEMPTS))


def _is_headless_alike(grid: Grid, top: Top, layout: Layout) -> bool:
    """Without names, only the same number of columns shows that they are in the same places."""
    first, *below = [row for row in grid.sample(top.data).rows if any(row)] or [[]]
    return top.width == layout.width and looks_like_data(first, below)


def _digest(grid: Grid, header_end: int, gap: int) -> str:
    rows = grid.sample(Lines.between(header_end + 1, header_end + gap)).rows
    return hashlib.sha256(repr(rows).encode()).hexdigest()[:16]
