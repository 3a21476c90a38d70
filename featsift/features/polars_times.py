"""Dates and times in Polars."""

from collections.abc import Callable

import polars as pl

from featsift.features.expression import Operation, Part

_NANOSECONDS_PER_MILLISECOND = 1_000_000


def _read_part(zone: str | None, part: Part, column_type: str, value: pl.Expr) -> pl.Expr:
    clock = (value.dt.convert_time_zone(zone) if zone else value).dt
    if part == Part.DAYS_TO_MONTH_END:
        return (clock.days_in_month() - clock.day()).cast(pl.Float64)
    return getattr(clock, "ordinal_day" if part == Part.DAY_OF_YEAR else part)().cast(pl.Float64)


def _count_milliseconds(zone: str | None, column_type: str, value: pl.Expr) -> pl.Expr:
    if column_type == "time":
        return (value.cast(pl.Int64) // _NANOSECONDS_PER_MILLISECOND).cast(pl.Float64)
    if column_type == "datetime":
        value = (value.dt.convert_time_zone(zone) if zone else value).dt.replace_time_zone(None)
    return value.dt.epoch("ms").cast(pl.Float64)


# Each takes a call's constants, then its column's type, and the column.
TIME_OPERATIONS: dict[Operation, Callable[..., pl.Expr]] = {
    Operation.CALENDAR_PART: _read_part,
    Operation.MILLISECONDS: _count_milliseconds,
}
