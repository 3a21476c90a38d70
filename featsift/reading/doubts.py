"""Rows that may not belong to the table. They are refused, with the options that settle it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from featsift.errors import FeatsiftError
from featsift.messages.text import counted
from featsift.reading import quotes
from featsift.reading.body import find_body
from featsift.reading.grid import (
    SAMPLE_ROWS,
    Grid,
    Rows,
    find_empty,
    find_value_columns,
    has_values,
    holds_values,
    is_word,
)
from featsift.reading.layout import Top, suggest_top
from featsift.reading.table import Expected, flag, flags
from featsift.reading.values import is_value
from featsift.settings.lines import Lines

_MOST_COMPARED = 8  # cells of a row, which are enough to tell what it is
_MOST_RANGES = 200  # of an option that a message spells out


@dataclass(frozen=True)
class Doubts:
    """The checks of one part of a file. `kept` marks the rows that would be data."""

    grid: Grid
    top: Top
    rows: Rows
    kept: np.ndarray
    expected: Expected
    is_first_part: bool

    def check(self) -> list[str]:
        """Refuse the first row in doubt. Returns a note on any rows that lack their last field."""
        if self.first is not None:
            is_ragged = self._is_ragged[self.first] and self.first != self._first_heading
            raise (self._refuse_ragged if is_ragged else self._refuse_heading)(self.first)
        if not (short := self._is_data & (self.rows.fields < self.top.width)).any():
            return []
        lines = Lines.of(self.rows.lines[short]).describe("line")
        return [
            f"There was no last field in {lines} of {self.grid.name}, so it was read as missing."
        ]

    @cached_property
    def first(self) -> int | None:
        """The place of the first row in doubt."""
        found = [*np.flatnonzero(self._is_ragged)[:1].tolist(), self._first_heading]
        return min((at for at in found if at is not None), default=None)

    @cached_property
    def _first_heading(self) -> int | None:
        """Of the rows that look like a title, a header, units or other notes."""
        cells, numeric = self.rows.cells, self._value_columns
        places = np.flatnonzero(self._is_data)
        if self.top.data.last != np.inf or not len(places):
            return None
        found = np.flatnonzero(self.repeats_header)[:1].tolist()
        # Where empty lines are many, as between all rows, they set nothing apart.
        is_set_apart = np.append(False, self._is_empty[:-1]) & (self._is_empty.mean() < 1 / 3)
        suspects = set(np.flatnonzero(is_set_apart & self._is_data)[:SAMPLE_ROWS].tolist())
        if self.is_first_part and not self.top.is_start_given:
            is_set_apart[places[0]] = self.expected.may_have_units
            found += [int(places[0])] * self._is_labelled(int(places[0]))
        for column in numeric:  # leaves the few rows that have no number where the others have
            has_number = cells[:, column].gather(places).str.contains(r"^\W*\d").fill_null(False)
            places = places[~has_number.to_numpy()]
        if numeric and len(places):
            wordy = cells[places, numeric].with_columns(is_set_apart=is_set_apart[places])
            is_new = wordy.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            suspects.update(places[is_new].tolist())
        headings = (at for at in sorted(suspects) if self._is_heading(at, is_set_apart[at]))
        return min([*found, *islice(headings if numeric else (), 1)], default=None)

    @cached_property
    def repeats_header(self) -> np.ndarray:
        """Which rows are the header again, as in files that were joined."""
        names = (self.top.header or [])[:_MOST_COMPARED]
        is_same = self._is_data & (sum(map(bool, names)) > 1)
        for name, column in zip(names, self.rows.cells, strict=False):
            if is_same.any():
                text = column.filter(is_same).str.strip_chars(" \t\ufeff").fill_null("")
                is_same[is_same] = (text == name).to_numpy()
        return is_same

    def _is_heading(self, at: int, is_set_apart: bool) -> bool:
        """Whether a row has words in the place of values, and nothing that rows of data have."""
        cells = self.rows.cells
        row = [(cell or "").strip() for cell in cells.row(at)]
        values = [row[place] for place in self._value_columns]
        if has_values(values):
            return False
        wordy = [place for place, cell in enumerate(row) if is_word(cell)][:_MOST_COMPARED]
        in_values = {row[place] for place in wordy if holds_values(cells[:, place])}
        is_title = len(wordy) == sum(map(bool, row)) == 1 and len(row) > 2 and " " in "".join(row)
        has_years = bool(wordy) and any(map(is_value, values))
        is_odd = len(in_values) > 2 or (is_set_apart and (bool(in_values) or is_title or has_years))
        return is_odd and all(self._is_new_word(at, place) for place in wordy)

    def _is_labelled(self, at: int) -> bool:
        """Whether the row starts with a label such as "Multiplier:", and the others don't.

        Without the colon, it must stand under units. Else it may be a stray word.
        """
        column = self.rows.cells[:, 0].head(SAMPLE_ROWS).str.strip_chars()
        has_colon = column.str.ends_with(":").fill_null(False)
        if at < len(column) and has_colon[at] and 2 * has_colon.sum() < len(column):
            return True
        is_under_units = self.top.header and self.top.data.first > self.top.header_lines.last + 1
        return bool(is_under_units and 0 in self._value_columns and self._is_new_word(at, 0))

    def _is_new_word(self, at: int, place: int) -> bool:
        """A word that other rows have too is a level, or stands for a missing value."""
        column = self.rows.cells[:, place]
        if not is_word(cell := column[at]):
            return False
        known = (word for each in (self.expected.fitted or {}).values() for word in each.missing)
        alike = self.rows.cells[(column == cell).arg_true().head(SAMPLE_ROWS)]
        return cell.strip() not in known and len(set(alike.rows())) == 1

    @cached_property
    def _is_ragged(self) -> np.ndarray:
        """Some programs leave out a last field that is empty. No other length is accepted."""
        fields, width = self.rows.fields, self.top.width
        uneven = self._is_data & (fields != width)
        if not uneven.any() or self.grid.separator == " ":
            return uneven
        lacks_last = uneven & (fields == width - 1)
        last = self.rows.cells[:, -1].drop_nulls().head(SAMPLE_ROWS)
        # Alone among rows that end in a number, it has more likely lost a field.
        is_damaged = lacks_last.sum() == 1 and any(map(is_value, last))
        return uneven if is_damaged else uneven & ~lacks_last

    def _refuse_ragged(self, at: int) -> FeatsiftError:
        grid, line, fields = self.grid, int(self.rows.lines[at]), int(self.rows.fields[at])
        cause = f"line {line} of {grid.name} has {counted(fields, 'field')}, not {self.top.width}."
        cells = "".join(filter(None, self.rows.cells.row(at)))
        if "\n" in cells:
            return FeatsiftError(f"{cause} A quote on it runs on to a later line. {quotes.IF_TEXT}")
        mend = self._advise_leaving_out(self._is_ragged, "Mend that line and any like it, or pass")
        fix = self._advise_top(at) or f"{self._advise_end(at)} {mend}".strip()
        other = flag("separator", ";" if grid.separator == "," else ",")
        rename = f"If {grid.separator!r} is not the separator, name that, as with {other}."
        return FeatsiftError(
            f"{cause} {rename} {fix}" if self.top.width == 1 else f"{cause} {fix} {rename}"
        )

    def _refuse_heading(self, at: int) -> FeatsiftError:
        grid, lines = self.grid, self.rows.lines
        text = " ".join(" ".join(filter(None, self.rows.cells.row(at))).split())
        cause = f"{grid.unit} {lines[at]} of {grid.name} does not look like data: {text[:80]!r}."
        fix = self._advise_top(at) or self._advise_end(at)
        if self.repeats_header[at]:
            repeats = self._advise_leaving_out(self.repeats_header, "Remove its repeats, or pass")
            fix = f"{fix} {repeats}" if self._is_empty[at - 1] else f"{repeats} {fix}"
        fix = fix.strip() or self._advise_leaving_out(lines == lines[at], "Remove it, or pass")
        if self.rows.file_end is not None:
            whole = self._end_at(self.kept)
            fix += f" If it is data, pass {flag('data_rows', str(whole))}."
        return FeatsiftError(f"{cause} {fix}")

    def _advise_leaving_out(self, rows: np.ndarray, start: str) -> str:
        others = self.top.data.without(Lines.of(self.rows.lines[rows][:_MOST_RANGES]))
        is_short = others and rows.sum() <= _MOST_RANGES
        return f"{start} {flag('data_rows', str(others)) if is_short else 'data_rows'}."

    def _advise_top(self, at: int) -> str:
        """Where the doubt is of the first rows, another header or start of the data."""
        is_early = self.is_first_part and at < SAMPLE_ROWS and not self.top.is_start_given
        if not (is_early and self.top.header and (found := suggest_top(self.grid))):
            return ""
        header_row, first = found
        if first < self.rows.lines[at] + (header_row in self.top.header_lines):
            return ""
        unit, options = self.grid.unit, flags(header_row=header_row, data_rows=f"{first}-")
        return f"If {unit} {header_row} has the names and {first} the first data, pass {options}."

    def _advise_end(self, at: int) -> str:
        """Where something else may start, such as a second table, an end of the data before it."""
        rows, row = self.rows, [(cell or "").strip() for cell in self.rows.cells.row(at)]
        if has_values([row[each] for each in self._value_columns]) and not self._is_empty[at - 1]:
            return ""
        above = replace(rows.take(np.arange(len(rows.lines)) < at), file_end=int(rows.lines[at]))
        kept = find_body(above, self.grid, every_row=False, is_end_given=False).kept
        if not kept.any():
            return ""
        return f"If the table ends above it, pass {flag('data_rows', str(self._end_at(kept)))}."

    def _end_at(self, kept: np.ndarray) -> Lines:
        """The lines of the data, down to the last of these rows."""
        ends = np.append(self.rows.lines[1:] - 1, self.rows.file_end or self.rows.lines[-1])
        return self.top.data.without(Lines.between(ends[np.flatnonzero(kept)[-1]] + 1))

    @cached_property
    def _is_empty(self) -> np.ndarray:
        return find_empty(self.rows.cells)

    @cached_property
    def _is_data(self) -> np.ndarray:
        return self.kept & ~self._is_empty

    @cached_property
    def _value_columns(self) -> list[int]:
        return find_value_columns(self.rows.cells)
