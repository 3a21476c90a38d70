"""Which rows under the header are data: not empty rows, totals or footnotes."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from featsift.errors import listed
from featsift.messages.text import counted
from featsift.reading.values import is_value, read_amounts

EMPTY_ROWS_KEPT = "Each gives a row of features, from missing values."
_MOST_FOOTNOTES = 10
_FEWEST_SUMMED = 3  # rows
_MOST_CHECKED_SUMS = 10  # columns
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_MAY_BE_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|all|overall)\b.*")  # as is Total Recall
_STATISTIC = re.compile(r"(?i)(average|mean|median|count|min(imum)?|max(imum)?):?")
_FOOTNOTE = re.compile(r"(?i)((data )?sources?|(foot)?notes?) ?:|[*†©]+\s*\w+ \w")


class Body(NamedTuple):
    kept: pl.Series  # for each row
    notes: list[str]


def find_body(
    cells: pl.DataFrame, above: int, every_row: bool, empty_lines: Sequence[int] = ()
) -> Body:
    """The rows of data among the cells, which have `above` rows over them.

    With `every_row`, a row is dropped only if it cannot be data, as `empty_lines` cannot.
    """
    empty = find_empty(cells)
    filled = (~empty).arg_true()
    end = cells.height
    notes = []
    footnotes = _count_footnotes(cells, filled, is_after_totals=True)
    data = filled.head(len(filled) - footnotes)
    if _ends_with_totals(cells, data, every_row):
        end = data[-1]
        notes.append(f"Row {above + end + 1} was left out: it holds totals.")
    else:
        footnotes = _count_footnotes(cells, filled, is_after_totals=False)
        end = filled[-footnotes] if footnotes else end
    if footnotes:
        texts = (" ".join(_list_filled(cells, at))[:80] for at in filled.tail(footnotes))
        notes.append(f"Skipped below the data: {listed(texts)}.")
    positions = pl.int_range(cells.height, eager=True)
    kept = ~empty & (positions < end)
    if not every_row:
        return Body(kept, notes)
    bare = empty & (positions < end)
    if cells.width > 1:  # in a single column, an empty line is how a missing value is written
        bare &= ~positions.is_in(list(empty_lines))
    last = kept.arg_true()[-1] if kept.any() else end
    # Spreadsheets pad the end of a file, so there they count only if the data has such rows too.
    is_data = bare.head(last).any()
    if end < cells.height:
        bare &= positions < last
    if bare.any():
        first = above + bare.arg_true()[0] + 1
        outcome = EMPTY_ROWS_KEPT if is_data else "They follow the data, and were left out."
        notes.append(f"No values in {counted(int(bare.sum()), 'row')}, from row {first}. {outcome}")
    return Body(kept | bare if is_data else kept, notes)


def is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def find_empty(cells: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, cells.height, eager=True)
    for column in cells:
        empty &= is_blank(column)
        if not empty.any():
            break
    return empty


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
