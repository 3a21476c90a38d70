"""Dates and times, which are None if they are missing."""

import calendar
import datetime as dt
import math
import zoneinfo
from typing import Any

EPOCH = dt.datetime(1970, 1, 1)
MILLISECOND = dt.timedelta(milliseconds=1)


def to_clock(time: Any, zone: str | None) -> dt.datetime:
    """What a clock in the zone shows. A date is its midnight, and a time of day is in 1970."""
    if isinstance(time, dt.datetime):
        return (time.astimezone(zoneinfo.ZoneInfo(zone)) if zone else time).replace(tzinfo=None)
    if isinstance(time, dt.date):
        return dt.datetime(time.year, time.month, time.day)
    return dt.datetime.combine(EPOCH, time)


def calendar_part(time: Any, part: str, zone: str | None = None) -> float:
    if time is None:
        return math.nan
    clock = to_clock(time, zone) if zone else time
    if part == "weekday":
        return float(clock.isoweekday())
    if part == "quarter":
        return float((clock.month + 2) // 3)
    if part == "day_of_year":
        return float(clock.timetuple().tm_yday)
    if part == "days_to_month_end":
        return float(calendar.monthrange(clock.year, clock.month)[1] - clock.day)
    return float(getattr(clock, part))


def milliseconds(time: Any, zone: str | None = None) -> float:
    """Whole ones since 1970, by a clock in the zone."""
    if type(time) is dt.date:
        return (time.toordinal() - EPOCH.toordinal()) * 86_400_000.0
    return math.nan if time is None else float((to_clock(time, zone) - EPOCH) // MILLISECOND)


def add_months(ticks: float, months: int) -> float:
    """The same day so many months on, or the last day of a shorter month."""
    if math.isnan(ticks):
        return ticks
    clock = EPOCH + int(ticks) * MILLISECOND
    year, earlier = divmod(clock.year * 12 + clock.month - 1 + months, 12)
    day = min(clock.day, calendar.monthrange(year, earlier + 1)[1])
    return milliseconds(clock.replace(year, earlier + 1, day))


def find_offset(instant: float, zone: str) -> float:
    """The milliseconds by which the zone's clocks are ahead of UTC."""
    if math.isnan(instant):
        return instant
    return milliseconds(EPOCH.replace(tzinfo=dt.UTC) + int(instant) * MILLISECOND, zone) - instant
