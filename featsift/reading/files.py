"""A text file or a sheet as a table. Each of its lines is read, reported as skipped, or refused."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.memory import require_memory
from featsift.reading import delimited, excel, saved_layout
from featsift.reading.body import describe_skipped, find_body
from featsift.reading.columns import read_columns
from featsift.reading.delimited import TextGrid
from featsift.reading.doubts import Doubts
from featsift.reading.grid import Grid, Rows, SheetGrid, is_blank
from featsift.reading.layout import Top, find_top, list_table_lines, unique_names
from featsift.reading.options import ReadOptions
from featsift.reading.table import TOO_LARGE, Expected, Layout, Table
from featsift.reading.text import TextFile
from featsift.settings.lines import Lines

_MARKUP = re.compile(r"(?i)<(\?xml|!doctype|html)")


@dataclass(frozen=True)
class LaidOutFile:
    """A file whose separator and header are known."""

    grid: Grid
    top: Top
    options: ReadOptions
    expected: Expected
    notes: tuple[str, ...] = ()

    @classmethod
    def of_sheet(cls, path: Path, options: ReadOptions, expected: Expected) -> "LaidOutFile":
        usual = (expected.layout or Layout()).sheet
        grid = SheetGrid(path.name, excel.read_sheet(path, options.sheet, usual))
        top = saved_layout.recall_top(grid, options, expected) or find_top(grid, options, expected)
        return cls(grid, top, options, expected)

    @classmethod
    def of_text(cls, path: Path, options: ReadOptions, expected: Expected) -> "LaidOutFile":
        saved = expected.layout or Layout()
        file = TextFile.open(path, options.encoding, saved.encoding)
        with file.read() as text:
            if _MARKUP.match(text.read(1000).lstrip()):
                raise FeatsiftError(f"{path.name} holds markup. Save it as CSV or Parquet.")
        quotes = saved.quotes if options.quotes is None else options.quotes
        grid = TextGrid(file, options.separator or saved.separator or ",", quotes)
        if (top := saved_layout.recall_top(grid, options, expected)) is None:
            lines, quotes = list_table_lines(options), options.quotes
            separator = options.separator or delimited.find_separator(file, lines, quotes)
            grid = TextGrid(file, separator, quotes)
            top = find_top(grid, options, expected)
        return cls(grid, top, options, expected, file.notes)

    def read(self) -> Table:
        """The whole table."""
        if isinstance(self.grid, TextGrid):
            needed = delimited.estimate_memory(self.grid.file)
            require_memory(needed, f"reading {self.grid.name}", TOO_LARGE)
        whole = Rows.join(list(self.grid.read(self.top.data, self.top.width)))
        (rows,) = self._keep_data([whole])
        return self.to_table(rows)

    def read_parts(self) -> Iterator[Rows]:
        return self._keep_data(self.grid.read(self.top.data, self.top.width))

    def _keep_data(self, parts: Iterable[Rows]) -> Iterator[Rows]:
        """Each part's rows of data, with notes on its other lines."""
        grid, top, expected = self.grid, self.top, self.expected
        parts, is_end_given = iter(parts), top.data.last != np.inf
        for number, rows in enumerate(parts):
            rows = self._skip_as_in_fitting(rows, parts)
            body = find_body(rows, grid, every_row=expected.every_row, is_end_given=is_end_given)
            notes = [*([] if number else self._describe_above()), *rows.notes, *body.notes]
            notes += Doubts(grid, top, rows, body.kept, expected, not number).check()
            if unread := Lines.between(top.data.first, rows.file_end or 0).without(top.data):
                notes.append(describe_skipped(unread, grid, "outside data_rows"))
            yield replace(rows.take(body.kept), notes=tuple(notes))

    def _skip_as_in_fitting(self, rows: Rows, later: Iterator[Rows]) -> Rows:
        """New rows without the repeats of the header, and without what followed the fitted data."""
        saved = self.expected.layout or Layout()

        def doubt(rows: Rows) -> Doubts:
            every = np.ones(len(rows.lines), bool)
            return Doubts(self.grid, self.top, rows, every, self.expected, is_first_part=False)

        def skip(kept: np.ndarray, lines: Lines) -> Rows:
            note = describe_skipped(lines, self.grid, "as in fitting")
            return replace(rows.take(kept), notes=(*rows.notes, note))

        if saved.repeats_header and (repeats := doubt(rows).repeats_header).any():
            rows = skip(~repeats, Lines.of(rows.lines[repeats]))
        end = doubt(rows).first if saved.label_below else None
        if end and saved_layout.digest_label(rows.cells.row(end)) == saved.label_below:
            below = Lines.between(
                rows.lines[end], max(r.file_end or 0 for r in chain([rows], later))
            )
            rows = replace(skip(rows.lines < below.first, below), file_end=below.first - 1)
        return rows

    def to_table(self, rows: Rows) -> Table:
        """The rows of data, named and typed, less empty unnamed columns."""
        header, expected = self.top.header, self.expected
        labels = header or [f"column_{place}" for place in range(1, self.top.width + 1)]
        used = [
            (label, column)
            for label, column in zip(labels, rows.cells, strict=True)
            if (header and label) or label in (expected.fitted or ()) or not is_blank(column).all()
        ]
        names, renamed = unique_names([label for label, _ in used])
        columns = {name: column for name, (_, column) in zip(names, used, strict=True)}
        fractions = self.grid.sheet.fractions if isinstance(self.grid, SheetGrid) else {}
        native = {
            name
            for name, column in columns.items()
            if column.name in fractions and fractions[column.name][-1] + 1 >= self.top.data.first
        }
        table = read_columns(
            pl.DataFrame(columns),
            pl.Series(rows.lines),
            expected,
            self.options,
            native=native,
            # Files with semicolons come from places that write 1.234 for a thousand and more.
            doubt_points=self.grid.separator == ";",
        )
        notes = (*self.notes, *rows.notes, *renamed, *table.notes)
        return replace(table, notes=notes, layout=saved_layout.record(self.grid, self.top))

    def _describe_above(self) -> list[str]:
        """Titles are quoted, to be checked. What the user left out may be people's rows."""
        top, options = self.top, self.options
        lines = Lines.between(1, top.data.first - 1).without(top.header_lines)
        rows = [row for row in self.grid.sample(lines).rows if any(row)] if lines else []
        texts = f": {listed(' '.join(filter(None, row))[:80] for row in rows)}"
        is_guessed = not (options.header_row or options.data_rows or self.expected.layout)
        cause = f"above the data{texts if is_guessed else ''}"
        return [describe_skipped(lines, self.grid, cause)] if rows else []
