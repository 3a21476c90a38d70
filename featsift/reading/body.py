"""Which rows under the header are data: not empty rows, totals or footnotes."""

import math
import re
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.errors import listed
from featsift.reading.grid import Grid, Rows, find_empty
from featsift.reading.values import is_value, read_amounts
from featsift.settings.lines import Lines

_MOST_FOOTNOTES = 10
_FEWEST_SUMMED = 3  # rows
_MOST_CHECKED_SUMS = 10  # columns
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_MAY_BE_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|all|overall)\b.*")  # as is Total Recall
_STATISTIC = re.compile(r"(?i)(average|mean|median|count|min(imum)?|max(imum)?):?")
_FOOTNOTE = re.compile(r"(?i)((data )?sources?|(foot)?notes?) ?:|[*†©]+\s*\w+ \w")


class Body(NamedTuple):
    kept: np.ndarray  # for each row
    notes: list[str]  # on every other row, but for empty ones below the data


def find_body(rows: Rows, grid: Grid, *, every_row: bool, is_end_given: bool) -> Body:
    """With `every_row`, a row is dropped only if it cannot be data, as an empty line cannot."""
    empty, places = find_empty(rows.cells), np.arange(len(rows.lines))
    end, notes = len(places), []
    if rows.file_end is not None and not is_end_given:
        end, what = _find_end(rows.cells, pl.Series(places[~empty]), every_row)
        if what:
            below = Lines.between(rows.lines[end], rows.file_end)
            notes.append(describe_skipped(below, grid, f"below the data: {what}"))
    kept = ~empty & (places < end)
    is_inside = places < (places[kept][-1] if kept.any() and rows.file_end is not None else end)
    skipped = empty & is_inside
    if every_row:
        # In a single column, an empty line is how a missing value is written.
        bare = empty & ((rows.fields > 1) | (rows.cells.width == 1)) & (is_inside | (not notes))
        # Spreadsheets pad the end of a file, so there they count only if the data has them too.
        if (bare & is_inside).any():
            lines = Lines.of(rows.lines[bare]).describe(grid.unit)
            notes.append(f"No values in {lines}. Each gives a row of features all the same.")
            kept |= bare
        skipped = (skipped | bare) & ~kept
    if skipped.any():
        notes.append(describe_skipped(Lines.of(rows.lines[skipped]), grid, "with no values"))
    return Body(kept, notes)


def describe_skipped(lines: Lines, grid: Grid, cause: str) -> str:
    return f"Skipped {lines.describe(grid.unit)} of {grid.name}, {cause}."


def _find_end(cells: pl.DataFrame, filled: pl.Series, every_row: bool) -> tuple[int, str]:
    """The place at which any totals and footnotes start, and what they say."""
    footnotes = _count_footnotes(cells, filled, is_after_totals=True)
    data = filled.head(len(filled) - footnotes)
    has_totals = _ends_with_totals(cells, data, every_row)
    if not has_totals:
        footnotes = _count_footnotes(cells, filled, is_after_totals=False)
    texts = [" ".join(_list_filled(cells, at))[:80] for at in filled.tail(footnotes)]
    what = ", then ".join(filter(None, ["totals" * has_totals, listed(texts)]))
    return filled[-footnotes - has_totals] if what else cells.height, what


def _list_filled(cells: pl.DataFrame, at: int) -> list[str]:
    return [cell.strip() for cell in cells.row(at) if cell and cell.strip()]


def _count_footnotes(cells: pl.DataFrame, filled: pl.Series, is_after_totals: bool) -> int:
    """The last rows that hold remarks. Without totals, the first must say what it is."""
    count = 0
    last = filled.tail(min(_MOST_FOOTNOTES, max(len(filled) - 1, 0))).reverse()
    for number, at in enumerate(last if cells.width > 1 else (), 1):
        words = _list_filled(cells, at)
        is_marked = _FOOTNOTE.match(words[0]) is not None
        is_partial = len(words) < cells.width
        if is_value(words[0]) or _TOTAL.fullmatch(words[0]):
            break
        if is_after_totals and len(words) > 1:
            if _MAY_BE_TOTAL.fullmatch(words[0]):
                break
            if not (
                is_marked or _STATISTIC.fullmatch(words[0]) or (is_partial and " " in words[0])
            ):
                break
        elif len(words) > 1 and not (is_marked and is_partial):
            break
        above = cells.row(filled[-number - 1])[list(map(bool, cells.row(at))).index(True)]
        is_set_apart = at - 1 != filled[-number - 1] and " " in words[0] and is_value(above or "")
        if is_after_totals or is_marked or is_set_apart:
            count = number
    return count


def _ends_with_totals(cells: pl.DataFrame, rows: pl.Series, must_be_sure: bool) -> bool:
    """Whether the last of these rows is labelled "Total", or has no label and holds column sums."""
    if len(rows) <= _FEWEST_SUMMED:
        return False
    last = [(cell or "").strip() for cell in cells.row(rows[-1])]
    words = [cell for cell in last if cell and not is_value(cell) and cell != "-"]
    if words:
        if len(words) > 1 or not _MAY_BE_TOTAL.fullmatch(words[0]):
            return False
        must_be_sure = must_be_sure or not _TOTAL.fullmatch(words[0])
        is_alone = (cells[:, last.index(words[0])] == words[0]).sum() <= 1
        return is_alone and (not must_be_sure or any(_check_sums(cells, rows, last)))
    if all(last):
        return False
    sums = _check_sums(cells, rows, last)
    return len(sums) > 1 and all(sums)


def _check_sums(cells: pl.DataFrame, rows: pl.Series, last: list[str]) -> list[bool]:
    """For the columns that have a value in the last row, whether it is the sum of several."""
    columns = [column for column, cell in zip(cells, last, strict=True) if is_value(cell)]
    return [
        any(_is_summed(read_amounts(column.gather(rows), mark)) for mark in ".,")
        for column in columns[:_MOST_CHECKED_SUMS]
    ]


def _is_summed(numbers: pl.Series) -> bool:
    total, terms = numbers[-1], numbers.head(-1)
    is_plural = (terms != 0).sum() > 1
    return bool(total) and is_plural and math.isclose(total, terms.sum(), rel_tol=1e-4)
