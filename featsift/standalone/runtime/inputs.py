"""The values in a row, read as `transform` reads a column."""

import contextlib
import datetime as dt
import decimal
import math
import re
import zoneinfo
from collections.abc import Collection, Mapping
from typing import Any


def read_value(row: Mapping[str, Any], name: str) -> Any:
    """None for every kind of missing value."""
    if name not in row:
        raise ValueError(f"the row lacks {name!r}, which the features need. Pass None if missing.")
    value = row[name]
    if isinstance(value, str) or type(value) in (int, dt.date, dt.datetime):
        return value
    return None if str(value) in ("nan", "NaN", "NaT", "<NA>") else value


def refuse(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(f"{name!r} must be {wanted}, or None, and not {value!r:.60}.")


def read_number(row: Mapping[str, Any], name: str) -> float:
    """NaN if it is missing or infinite."""
    value = row.get(name)
    if type(value) not in (float, int):
        value = read_value(row, name)
        if value is not None and (isinstance(value, str) or not hasattr(value, "__float__")):
            raise refuse(name, value, "a number")
    return math.nan if value is None or math.isinf(value) else float(value)


def read_exact(row: Mapping[str, Any], name: str) -> int | float | None:
    """A whole number keeps all its digits, and true and false stay as they are."""
    value = read_value(row, name)
    if hasattr(value, "__index__"):
        return value if isinstance(value, bool) else int(value)
    number = read_number(row, name)
    return None if math.isnan(number) else number


def read_text(
    row: Mapping[str, Any], name: str, codes: Mapping[str, str] | None = None
) -> str | None:
    """A number is the level that spells it, so 111 may stand for the code 00111."""
    value = read_value(row, name)
    if isinstance(value, str) or value is None:
        return value
    if str(value) in ("True", "False") or type(value) is dt.date:
        text = str(value).lower()
    elif hasattr(value, "__index__") or (hasattr(value, "__float__") and abs(value) < 2**53):
        number = int(value) if hasattr(value, "__index__") else float(value)
        text = f"{decimal.Decimal(repr(number)):f}".removesuffix(".0")
    else:
        raise refuse(name, value, "text, or a number that has kept all its digits")
    return codes.get(text, text) if codes else text


def read_calendar(row: Mapping[str, Any], name: str, date_format: str | None) -> Any:
    """A date or a datetime, which may be text in ISO 8601 or in the format that was fitted."""
    value = read_value(row, name)
    if isinstance(value, dt.date) or value is None:
        return value
    pattern, _, century = (date_format or "").partition("[")
    for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if pattern else ():
        with contextlib.suppress(ValueError):
            time, first = dt.datetime.strptime(str(value).strip(), pattern + clock), century[:4]
            if "%y" in pattern:  # two digits stand for a hundred years from the first
                time = time.replace(int(first or 1970) + (time.year - int(first or 1970)) % 100)
            return time
    if isinstance(value, str) and re.match(r"\s*\d{4}-\d\d-\d\d", value):
        with contextlib.suppress(ValueError):
            return dt.datetime.fromisoformat(value.strip())
    raise refuse(name, value, "a date, a datetime, text such as '2024-01-31T13:30:00'")


def read_date(row: Mapping[str, Any], name: str, date_format: str | None = None) -> dt.date | None:
    if type(value := row.get(name)) is dt.date:
        return value
    value = read_calendar(row, name, date_format)
    return value.date() if isinstance(value, dt.datetime) else value


def read_datetime(
    row: Mapping[str, Any],
    name: str,
    date_format: str | None = None,
    zone: str | None = None,
    offsets: Collection[int] = (),
    needs_clock: bool = False,
) -> dt.datetime | None:
    """In the zone that was fitted, or without one as its own clock shows it.

    `offsets` are the minutes from UTC at which that is sure to be the fitted place's time.
    """
    value = read_calendar(row, name, date_format)
    if value is None:
        return None
    if not isinstance(value, dt.datetime):
        if needs_clock:
            raise refuse(name, value, "a datetime, since a date cannot tell what came before a row")
        value = dt.datetime(value.year, value.month, value.day)
    if offsets and (offset := value.utcoffset()) is not None:
        is_utc = not (zone or offset) and 4 <= value.month <= 9  # and no place's winter time
        if is_utc or offset.total_seconds() / 60 not in offsets:
            raise refuse(name, value, "a local time of the place that the selection was made on")
    if zone is None:
        return value.replace(tzinfo=None)
    place = zoneinfo.ZoneInfo(zone)
    aware = value if value.tzinfo else value.replace(tzinfo=place, fold=0)
    return aware.astimezone(dt.UTC).astimezone(place)


def read_time(row: Mapping[str, Any], name: str) -> dt.time | None:
    value = read_value(row, name)
    if isinstance(value, dt.time) or value is None:
        return value
    if isinstance(value, str) and re.fullmatch(r"\d\d:\d\d(:\d\d(\.\d+)?)?", value):
        with contextlib.suppress(ValueError):
            return dt.time.fromisoformat(value)
    raise refuse(name, value, "a time of day, text such as '13:30:00'")


def read_duration(row: Mapping[str, Any], name: str) -> dt.timedelta | None:
    value = read_value(row, name)
    if isinstance(value, dt.timedelta) or value is None:
        return value
    raise refuse(name, value, "a timedelta")
