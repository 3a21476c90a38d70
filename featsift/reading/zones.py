"""Time zones for times that come with UTC offsets, which Polars cannot hold as they are."""

import zoneinfo
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import polars as pl

# Many zones share their rules. These go first, as the names that users know.
_WELL_KNOWN = (
    "Europe/Berlin",
    "Europe/London",
    "Europe/Athens",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Asia/Kolkata",
    "Australia/Sydney",
    "Pacific/Auckland",
)
_HOUR = timedelta(hours=1)


def find_zone(instants: pl.Series, offsets: pl.Series) -> str | None:
    """A zone whose clocks show every instant as it was written, if there is one.

    `instants` are in UTC, without a zone. One offset of whole hours gives a zone without summer
    time, as Polars does.
    """
    pairs = pl.DataFrame({"instant": instants, "offset": offsets}).drop_nulls()
    ends = pairs.group_by("offset").agg(first=pl.min("instant"), last=pl.max("instant")).rows()
    probes = [(instant, offset) for offset, *both in ends for instant in both]
    for name in _list_zones([offset for offset, *_ in ends]):
        if all(_find_offset(name, instant) == offset for instant, offset in probes):
            there = pl.col("instant").dt.replace_time_zone("UTC").dt.convert_time_zone(name)
            shift = there.dt.replace_time_zone(None) - pl.col("instant")
            if pairs.select((shift == pl.col("offset")).all()).item():
                return name
    return None


def localize(local: pl.Expr, zone: str) -> pl.Expr:
    """Clock times as times in a zone. An hour that summer time repeats or skips is not lost."""

    def place(times: pl.Expr) -> pl.Expr:
        return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

    return pl.coalesce(place(local), place(local.dt.offset_by("1h")))


def _list_zones(offsets: list[timedelta]) -> Iterator[str]:
    if not any(offsets):
        yield "UTC"
    known = zoneinfo.available_timezones()
    if len(offsets) == 1 and (fixed := f"Etc/GMT{-offsets[0] / _HOUR:+g}") in known:
        yield fixed  # the sign of these names is reversed
    yield from _WELL_KNOWN
    yield from sorted(name for name in known if "/" in name)


def _find_offset(zone: str, instant: datetime) -> timedelta | None:
    return instant.replace(tzinfo=UTC).astimezone(zoneinfo.ZoneInfo(zone)).utcoffset()
