"""The layout of the fitted file: what is saved of it, and how it applies to a file of new rows.

Line numbers differ from file to file. So the header is known by its names, and a line that was left
out by its label, which is its first cell that is not missing.
"""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from featsift.errors import FeatsiftError
from featsift.reading.delimited import TextGrid
from featsift.reading.grid import Grid, SheetGrid, has_values, is_word
from featsift.reading.layout import ALL_LINES, Top, find_top, looks_like_data, unique_names
from featsift.reading.options import ReadOptions
from featsift.reading.table import Expected, Layout
from featsift.reading.values import MISSING
from featsift.settings.lines import Lines

_MOST_ATTEMPTS = 5


def record(grid: Grid, top: Top) -> Layout:
    def list_rows(lines: Lines) -> list[list[str]]:
        return [row for row in grid.sample(lines).rows if any(row)] if lines else []

    header_end, data = int(top.header_lines.last), top.data
    gap = list_rows(Lines.between(header_end + 1, data.first - 1))
    in_data = set(map(digest_label, list_rows(data))) if gap else set()
    labels = (digest_label(row) for row in gap if is_word(_find_label(row)))
    holes = list_rows(Lines.between(data.first, data.ranges[-1][0]).without(data))
    end = next((row for row in list_rows(ALL_LINES.below(data)) if not has_values(row)), None)
    above = list_rows(Lines.between(1, top.header_lines.first - 1)) if end and top.header else []
    # Where a header recurs, a new file's tables cannot be told apart, and it will be refused.
    is_unclear = top.header in above or (top.header in holes and top.header == end)
    layout = Layout(
        header_row=top.header_lines.first if top.header and not top.is_joined else None,
        width=None if top.header else top.width,
        labels_above=tuple(label for label in labels if label not in in_data),
        label_below=digest_label(end) if end and not is_unclear else None,
        repeats_header=top.header in holes and not is_unclear,
    )
    if isinstance(grid, SheetGrid):
        return replace(layout, sheet=grid.sheet.name)
    assert isinstance(grid, TextGrid)
    encoding = grid.file.legacy_encoding
    return replace(layout, encoding=encoding, separator=grid.separator, quotes=grid.quotes)


def digest_label(row: Sequence[str | None]) -> str:
    """A digest, since the label might name a person."""
    return hashlib.sha256(_find_label(row).encode()).hexdigest()[:16]


def _find_label(row: Sequence[str | None]) -> str:
    return next((text for cell in row if (text := (cell or "").strip()) not in MISSING), "")


def recall_top(grid: Grid, options: ReadOptions, expected: Expected) -> Top | None:
    """The first reading of the header that gives the columns which the selection needs."""
    layout, needed = expected.layout, {name.casefold() for name in expected.fitted or ()}
    if layout is None or not needed:
        return None
    is_said = options.header is not None or options.header_row or options.data_rows
    for attempt in [options] if is_said else _list_attempts(grid, layout, needed):
        with contextlib.suppress(FeatsiftError):
            top = find_top(grid, attempt, expected)
            top = top if attempt.data_rows else _skip_labelled(grid, top, layout)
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
        named = (at for at, row in enumerate(rows) if needed & {*map(str.casefold, row)})
        yield from (ReadOptions(header_row=lines[at]) for at in islice(named, _MOST_ATTEMPTS))


def _skip_labelled(grid: Grid, top: Top, layout: Layout) -> Top:
    """With the data starting below the lines that were left out above the fitted data."""
    rows, lines = grid.sample(top.data) if layout.labels_above else ([], [])
    for at, row in enumerate(rows):
        if digest_label(row) in layout.labels_above:
            top = replace(top, data=Lines.between(lines[at + 1]))
        elif any(row):
            break
    return top


def _is_headless_alike(grid: Grid, top: Top, layout: Layout) -> bool:
    """Without names, only the same number of columns shows that they are in the same places."""
    first, *below = [row for row in grid.sample(top.data).rows if any(row)] or [[]]
    return top.width == layout.width and (has_values(first) or looks_like_data(first, below))
