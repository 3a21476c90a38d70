"""Times with UTC offsets. A Polars column has one zone or none, and offsets do not name a zone.

`stamps` is a frame of each time's `local` clock reading, and its `offset` in minutes if it has one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.reading.table import ISO, Spelling, Table, flag

HOUR = 60  # minutes, by which summer time moves the clocks
INSTANT = pl.col("local") - pl.duration(minutes=pl.col("offset"), time_unit="us")
# No place that is an hour ahead in summer is at +00:00 in these months.
IS_UTC_IN_SUMMER = (pl.col("offset") == 0) & pl.col("local").dt.month().is_between(4, 9)
_MOST_SEASONS = 3  # in a year: winter, summer and winter again


def to_stamps(times: pl.Series) -> pl.DataFrame:
    """The stamps of a column of dates or datetimes."""
    time, offset = pl.first(), pl.lit(None)
    if getattr(times.dtype, "time_zone", None):
        offset = (time.dt.base_utc_offset() + time.dt.dst_offset()).dt.total_minutes()
        time = time.dt.replace_time_zone(None)
    return times.to_frame().select(local=time.cast(pl.Datetime("us")), offset=offset.cast(pl.Int16))


def from_stamps(stamps: pl.DataFrame, zone: str | None) -> pl.Series:
    """The times in a zone, where one without an offset is local; or else their clock readings."""
    if zone is None:
        return stamps["local"]
    local = pl.when(pl.col("offset").is_null()).then("local")
    instants = INSTANT.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return stamps.select(pl.coalesce(instants, localize(local, zone))).to_series()


def localize(local: pl.Expr, zone: str) -> pl.Expr:
    """Clock times as times in a zone. An hour that summer time repeats or skips is not lost."""

    def place(times: pl.Expr) -> pl.Expr:
        return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

    return pl.coalesce(place(local), place(local.dt.offset_by("1h")))


def move(times: pl.Expr, own_zone: str | None, zone: str | None) -> pl.Expr:
    """Datetimes as the same instants in another zone, or by their clocks if either has none."""
    if zone is None:
        return times.dt.replace_time_zone(None)
    return times.dt.convert_time_zone(zone) if own_zone else localize(times, zone)


def list_fixed_offsets(zone: str | None) -> tuple[int, ...]:
    """The offset that Polars calls by this name, as it calls +01:00 Etc/GMT-1."""
    is_fixed = zone is not None and zone.startswith(("Etc/GMT+", "Etc/GMT-"))
    return (-HOUR * int(str(zone).removeprefix("Etc/GMT")),) if is_fixed else ()


def _name_fixed_zone(offsets: Sequence[int]) -> str | None:
    """Polars has a name for one offset of whole hours."""
    if len(offsets) > 1 or offsets[0] % HOUR or not -12 * HOUR <= offsets[0] <= 14 * HOUR:
        return None
    return f"Etc/GMT{-offsets[0] // HOUR:+}" if offsets[0] else "UTC"


def restore_offsets(table: Table) -> Table:
    """For a frame that is handed out: times that were read by their clocks get a zone or a note."""
    frame, notes = table.frame, list(table.notes)
    for name in table.offsets:
        spelling = table.spellings[name]
        if zone := _name_fixed_zone(spelling.offsets):
            frame = frame.with_columns(frame[name].dt.replace_time_zone(zone))
        else:
            notes.append(
                f"Column {name!r} was read as its clock shows, without its UTC offsets. "
                f"{_advise(name, spelling)}"
            )
    return replace(table, frame=frame, notes=tuple(notes))


def settle(
    name: str, spelling: Spelling, stamps: Mapping[str, pl.DataFrame]
) -> tuple[Spelling, list[str]]:
    """How to hold a column that has offsets, given the `stamps` of all the table's zoned times.

    At one place, the clock as written is what calendar parts need. Elsewhere spans need instants.
    """
    own, fix = stamps[name]["offset"], _advise(name, spelling)
    offsets = tuple(own.drop_nulls().unique().sort())
    if offsets != (0,) and _are_of_one_place(pl.concat(stamps.values()).drop_nulls()):
        others = [other for other, each in stamps.items() if (each["offset"] != own).any()]
        note = (
            f"Column {name!r} was read as its clock shows, and in some rows its UTC offset is not "
            f"that of {listed(others)}, so a span between them is an hour off. {fix}"
        )
        return replace(spelling, offsets=offsets), [note] if others else []
    if (zone := _name_fixed_zone(offsets)) is None:
        note = f"The table's UTC offsets are not of one place, so {name!r} was read in UTC. {fix}"
        return replace(spelling, zone="UTC"), [note]
    note = f"Times without a UTC offset in column {name!r} were read in {zone}, as the rest."
    is_partial = own.count() < stamps[name]["local"].count()
    return replace(spelling, zone=zone, offsets=offsets), [note] if is_partial else []


def check_new(name: str, fitted: Spelling, offsets: Collection[int], has_utc: bool) -> list[str]:
    """Refuse new rows whose `offsets` leave their hour at the fitted place unknown, or tell of it.

    `has_utc` says that some are at +00:00 in summer.
    """
    new = sorted(set(offsets) - set(fitted.offsets))
    if fitted.zone is None and has_utc:
        new = sorted({*new, 0})
    if not new or not fitted.offsets:
        return []
    seasonal = [each for each in new if each and _spread([each, *fitted.offsets]) <= HOUR]
    change = (
        f"{name!r} had times at {_spell(fitted.offsets)} when the selection was made, and now has "
        f"times at {_spell(new)}"
    )
    if fitted.zone is None and seasonal == new:
        return [f"Column {change}. They were read as their own clocks show them."]
    if fitted.zone is None:
        raise FeatsiftError(
            f"column {change}, whose hour on the fitted clock is unknown. {_advise(name, fitted)}"
        )
    if fitted.zone == "UTC":  # or a place such as London, in winter
        return [f"Column {change}. They were converted to UTC."] if HOUR in new else []
    if seasonal:
        raise FeatsiftError(
            f"column {change}, which may be summer or winter time. Select again in the zone of "
            f"the place. {_advise(name, fitted)}"
        )
    return [f"Column {change}. They were converted, with no allowance for summer time."]


def _are_of_one_place(stamps: pl.DataFrame) -> bool:
    """Whether there is one offset, or two that take turns as summer and winter time do."""
    if stamps["offset"].n_unique() == 1:
        return True
    if _spread(stamps["offset"].unique().to_list()) > HOUR:
        return False
    years = stamps.sort(INSTANT).group_by(pl.col("local").dt.year())
    seasons = years.agg(seasons=pl.col("offset").rle_id().max() + 1, utc=IS_UTC_IN_SUMMER.any())
    return bool((seasons["seasons"] <= _MOST_SEASONS).all() and not seasons["utc"].any())


def _spread(offsets: Collection[int]) -> int:
    return max(offsets) - min(offsets)


def _spell(offsets: Collection[int]) -> str:
    return " and ".join(
        f"{'-' if each < 0 else '+'}{abs(each) // HOUR:02}:{abs(each) % HOUR:02}"
        for each in list(offsets)[:3]
    )


def _advise(name: str, spelling: Spelling) -> str:
    in_zone = f"{spelling.date_format or ISO}[Europe/Berlin]"
    return f"Name its zone, as with {flag('date_format', {name: in_zone})}."
