"""The kinds of feature that read dates and times."""

import functools
import zoneinfo
from collections.abc import Sequence
from typing import Any

import polars as pl

from featsift.features.expression import (
    Call,
    Column,
    Expression,
    ExpressionError,
    Operation,
    Part,
    to_number,
)
from featsift.features.kinds.protocol import Definition, Parameters, quote_inputs
from featsift.features.parameters import require_choice, require_inputs, require_parameters

SATURDAY = 6
MILLISECONDS_IN = {"days": 86_400_000, "hours": 3_600_000, "minutes": 60_000, "seconds": 1000}
# Each part, with its description.
DATE_PARTS = {
    "year": "the year of {}",
    "quarter": "the quarter of {}",
    "month": "the month of {}",
    "day": "the day of the month of {}",
    "day_of_year": "the day of the year of {}",
    "weekday": "the weekday of {}",
    "weekend": "whether {} is on a weekend",
    "days_to_month_end": "the days from {} to the end of its month",
}
CLOCK_PARTS = {
    "hour": "the hour of {}",
    "minute": "the minute of {}",
    "second": "the second of {}",
    "time_of_day": "the time of day of {}",
}
PARTS = DATE_PARTS | CLOCK_PARTS


class Calendar:
    """A `part` of the wall-clock time in a `zone`."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return read_part(inputs[0], parameters["part"], parameters["zone"])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "part", "zone")
        require_choice(parameters["part"], "part", PARTS)
        require_zone(parameters["zone"])

    def describe(self, feature: Definition) -> str:
        zone = feature.parameters["zone"]
        words = PARTS[feature.parameters["part"]].format(quote_inputs(feature))
        return f"{words} in {zone}" if zone else words


class Span:
    """The time from a start to an end in a `unit`, each cut to the millisecond."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        start, end = count_milliseconds(inputs, parameters["zones"])
        return (end - start) / MILLISECONDS_IN[parameters["unit"]]

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 2)
        require_parameters(parameters, "unit", "zones")
        require_choice(parameters["unit"], "unit", MILLISECONDS_IN)
        zones = parameters["zones"]
        if not isinstance(zones, list | tuple) or len(zones) != input_count:
            raise ValueError("zones must hold a zone or null for each input")
        for zone in zones:
            require_zone(zone)

    def describe(self, feature: Definition) -> str:
        start, end = feature.inputs
        return f"the {feature.parameters['unit']} from `{start}` to `{end}`"


def read_part(column: Column, part: str, zone: str | None) -> Expression:
    """One of `PARTS`, of the wall-clock time in the zone."""
    _require_zoned_type(column, zone)
    if column.type == ("date" if part in CLOCK_PARTS else "time"):
        raise ExpressionError(f"{column.name!r} holds {column.type}s, which have no {part}")

    def read(whole: Part) -> Call:
        return Call(Operation.CALENDAR_PART, (column,), (zone, whole))

    if part == "weekend":
        return to_number(read(Part.WEEKDAY) >= SATURDAY)
    if part == "time_of_day":
        return (read(Part.HOUR) * 3600 + read(Part.MINUTE) * 60 + read(Part.SECOND)) / 3600
    return read(Part(part))


def count_milliseconds(columns: Sequence[Column], zones: Sequence[str | None]) -> list[Call]:
    """The columns on one scale: as instants if all have zones, or else by their wall clocks."""
    for column, zone in zip(columns, zones, strict=True):
        _require_zoned_type(column, zone)
    clocks = ["UTC"] * len(zones) if all(zones) else zones
    counts = [
        Call(Operation.MILLISECONDS, (column,), (zone,))
        for column, zone in zip(columns, clocks, strict=True)
    ]
    if len({column.type == "time" for column in columns}) > 1:
        raise ExpressionError("a time of day can be set only against another time of day")
    return counts


def require_zone(zone: Any) -> None:
    """Refuse all but None and the name of a time zone."""
    if zone is not None and not (isinstance(zone, str) and _is_zone(zone)):
        raise ValueError(f"{zone!r:.60} is not a time zone, such as 'Europe/Berlin'")


@functools.cache
def _is_zone(name: str) -> bool:
    """Polars computes the values, and zoneinfo gives the offsets for SQL."""
    try:
        zoneinfo.ZoneInfo(name)
        pl.Series([0], dtype=pl.Datetime("ms", "UTC")).dt.convert_time_zone(name)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        return False
    return True


def _require_zoned_type(column: Column, zone: str | None) -> None:
    if zone and column.type != "datetime":
        raise ExpressionError(f"{column.name!r} is of type {column.type}, which has no time zone")
