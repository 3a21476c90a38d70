"""The one reader of a column of text, once its `Spelling` is settled.

It serves a fitted file, each further part of one, a frame and new rows. It reads each cell by
itself, so a row reads alone as it does in a batch.
"""

from typing import NamedTuple

import polars as pl

from featsift.reading import time_formats, values, zones
from featsift.reading.table import ISO, Spelling


class Reading(NamedTuple):
    values: pl.Series
    unread: pl.Series  # for each cell: it is null in `values`, though it marks no missing value
    offsets: pl.Series | None = None  # of datetimes, the minutes from UTC as they were written

    @property
    def stamps(self) -> pl.DataFrame:
        """Of datetimes that were read without a zone."""
        return pl.DataFrame({"local": self.values, "offset": self.offsets})


def apply_spelling(cells: pl.Series, spelling: Spelling, *, native: bool = False) -> Reading:
    """The cells as `spelling.type`. Integers and dates widen, if a cell needs more.

    In a `native` column, 1.234 was a number before it was text, whatever the decimal mark.
    """
    offsets, text = None, cells
    if spelling.type == "text":
        text = cells.str.strip_chars()
        return Reading(text.set(text == "", None), pl.repeat(False, len(text), eager=True))
    if spelling.type in ("integer", "float"):
        read = values.parse_numbers(cells, spelling.decimal or ".", native)
        read = read.cast(pl.Float64) if spelling.type == "float" else read
    elif spelling.type == "boolean":
        read = values.parse_truths(cells)
    else:
        text = time_formats.as_text(cells, spelling.date_format)
        if spelling.type in ("date", "datetime"):
            stamps = time_formats.parse_stamps(text, spelling.date_format or ISO)
            read = zones.from_stamps(stamps, spelling.zone)
            offsets = stamps["offset"].set(read.is_null(), None)
            is_midnight = read.dt.time().to_physical() == 0  # Excel has no date without a time
            if spelling.type == "date" and is_midnight.all() and not offsets.count():
                read = read.dt.date()
        else:
            read = time_formats.parse_clocks(text, spelling.type)
    unread = read.is_null() & text.is_not_null()
    if unread.any():
        unread.scatter(unread.arg_true(), values.known(text.filter(unread)).is_not_null())
    return Reading(read.alias(cells.name), unread, offsets)
