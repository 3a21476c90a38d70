"""A text file or a sheet as cells of text, in rows that know their lines."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from featsift.reading.excel import Sheet
from featsift.reading.values import MISSING, is_value
from featsift.settings.lines import Lines

SAMPLE_ROWS = 200
_MOST_VALUE_COLUMNS = 8  # which are enough to tell a row of data from any other


class Sample(NamedTuple):
    """The first rows, stripped, each with as many cells as it has."""

    rows: list[list[str]]
    lines: list[int]  # on which each starts, and then the line after the last


@dataclass(frozen=True)
class Rows:
    """One part of a file's rows, cut or padded to the table's width."""

    cells: pl.DataFrame  # null where empty
    lines: np.ndarray  # on which each starts
    fields: np.ndarray  # how many each had. An empty line has one
    file_end: int | None = None  # in the last part, the file's last line that is not empty
    notes: tuple[str, ...] = ()

    def take(self, mask: np.ndarray) -> "Rows":
        if mask.all():
            return self
        cells = self.cells.filter(mask)
        return replace(self, cells=cells, lines=self.lines[mask], fields=self.fields[mask])

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        return Rows(
            pl.concat(part.cells for part in parts),
            np.concatenate([part.lines for part in parts]),
            np.concatenate([part.fields for part in parts]),
            parts[-1].file_end,
            tuple(note for part in parts for note in part.notes),
        )


class Grid(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def unit(self) -> str:
        """What its users call a line."""

    @property
    def separator(self) -> str | None: ...

    @property
    def merged(self) -> Collection[int]:
        """The lines with cells that are merged across columns."""

    def sample(self, wanted: Lines) -> Sample: ...

    def read(self, wanted: Lines, width: int) -> Iterator[Rows]: ...


@dataclass(frozen=True)
class SheetGrid:
    name: str
    sheet: Sheet
    unit = "row"
    separator = None

    @property
    def merged(self) -> Collection[int]:
        return {row + 1 for row in self.sheet.merged}

    def sample(self, wanted: Lines) -> Sample:
        lines = self._list_lines(wanted)[:SAMPLE_ROWS]
        rows = self.sheet.cells[lines - 1].rows()
        return make_sample(rows, [*lines.tolist(), int(lines.max(initial=0)) + 1])

    def read(self, wanted: Lines, width: int) -> Iterator[Rows]:
        lines, cells = self._list_lines(wanted), self.sheet.cells
        yield Rows(cells[lines - 1, :width], lines, np.full(len(lines), width), cells.height)

    def _list_lines(self, wanted: Lines) -> np.ndarray:
        lines = np.arange(1, self.sheet.cells.height + 1)
        return lines[are_wanted(lines, wanted)]


def make_sample(rows: Sequence[Sequence[str | None]], lines: list[int]) -> Sample:
    return Sample([[(cell or "").strip() for cell in row] for row in rows], lines)


def are_wanted(lines: np.ndarray, wanted: Lines) -> np.ndarray:
    return np.any([(first <= lines) & (lines <= last) for first, last in wanted.ranges], axis=0)


def is_word(cell: str | None) -> bool:
    """Whether a cell holds something that is neither a value nor a marker of a missing one."""
    text = unicodedata.normalize("NFKC", cell or "").strip()
    return text not in MISSING and not is_value(text)


def has_values(row: Sequence[str]) -> bool:
    """Whether a row has numbers, dates or truth values, other than years that name its columns."""
    values = list(filter(is_value, row))
    years = [int(each) for each in values if re.fullmatch("(19|20)[0-9]{2}", each)]
    return bool(values) and not (len(values) == len(years) > 1 and set(np.diff(years)) == {1})


def holds_values(column: pl.Series) -> bool:
    """Whether a column mostly holds numbers, dates or truth values, by its first cells."""
    cells = column.head(SAMPLE_ROWS).str.strip_chars().drop_nulls()
    known = [cell for cell in cells if cell not in MISSING]
    return 2 * sum(map(is_value, known)) > len(known)


def find_value_columns(cells: pl.DataFrame) -> list[int]:
    found = (at for at, column in enumerate(cells) if holds_values(column))
    return list(islice(found, _MOST_VALUE_COLUMNS))


def is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def find_empty(cells: pl.DataFrame) -> np.ndarray:
    """Which rows hold nothing."""
    empty = np.ones(cells.height, bool)
    for column in cells:
        empty[empty] = is_blank(column if empty.all() else column.filter(empty)).to_numpy()
        if not empty.any():
            break
    return empty
