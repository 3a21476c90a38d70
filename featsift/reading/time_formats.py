"""Text as dates, times of day and durations: Polars expressions, for a format that is known.

A format is a strptime pattern, mostly of the date alone: a time and a UTC offset may follow any
date. ISO 8601 is read beside every format. What cannot be read is null.
"""

import re

import polars as pl

from featsift.reading.zones import localize

ISO = "%Y-%m-%d"
QUARTER = "%YQ%q"  # as pandas writes a Period; strptime has no such directive
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
_OFFSET = r"Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?"
_STAMP = rf"^(?P<day>.+?)(?:(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<offset>{_OFFSET})?)?$"
_WEEK_PERIOD = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})/[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_CLOCK_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
# Where Polars spells a directive otherwise than Python, or has one that reads more.
_DIRECTIVES = {".%f": "%.f", "%b": "%B", "%a": "%A"}
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_ISO_DURATION = (
    rf"^(?P<sign>-)?P(?:(?P<days>{_AMOUNT})D)?(?:T(?:(?P<hours>{_AMOUNT})H)?"
    rf"(?:(?P<minutes>{_AMOUNT})M)?(?:(?P<seconds>{_AMOUNT})S)?)?$"
)
_CLOCK_DURATION = (  # as pandas, Python and spreadsheets write it
    r"^(?:(?P<days>-?[0-9]+) days?,? ?\+?)?"
    rf"(?:(?P<sign>-)?(?P<hours>[0-9]+):(?P<minutes>[0-5][0-9]):(?P<seconds>{_AMOUNT}))?$"
)


def split(text: pl.Expr) -> pl.Expr:
    """A struct of the `day`, `clock` and `offset` as text. A week stands for its first day."""
    return text.str.strip_chars().str.replace(_WEEK_PERIOD, "${1}").str.extract_groups(_STAMP)


def parse_day(day: pl.Expr, date_format: str) -> pl.Expr:
    """The `day` of `split`, as a date."""
    if date_format == QUARTER:
        month = day.str.replace_many(["Q1", "Q2", "Q3", "Q4"], ["-01", "-04", "-07", "-10"])
        month = month.str.replace(r"^([0-9]{4})[ -]?-", "${1}-")
        return pl.when(day.str.contains("Q")).then(month.str.to_date("%Y-%m", strict=False))
    day_format = re.sub(r"[ T,]*%[HIRT].*", "", _for_polars(date_format))
    dates = day.str.to_date(day_format, strict=False)
    # Polars would read 23 as the year 23.
    return pl.when(day.str.contains("[0-9]{4}")).then(dates) if "%Y" in day_format else dates


def parse_stamp(text: pl.Expr, date_format: str) -> pl.Expr:
    """A struct of the `local` time as it is written, and its `offset` from UTC if it has one."""
    day = pl.coalesce(parse_day(pl.field("day"), each) for each in (date_format, ISO))
    clock = parse_clock(pl.field("clock").fill_null("00:00"))
    local = day.dt.combine(clock, "us")
    offset = pl.field("offset")
    if re.search("%[HIRTs]", date_format):  # the user's own way of writing the time
        whole = text.str.strip_chars()
        if date_format.endswith("%z"):
            offset = whole.str.extract(f"({_OFFSET})$")
            whole = whole.str.replace(f" ?(?:{_OFFSET})$", "")
        own_format = _for_polars(date_format.removesuffix("%z").rstrip())
        own = whole.str.to_datetime(own_format, time_unit="us", strict=False)
        local = pl.coalesce(own, local)
    return split(text).struct.with_fields(local=local, offset=_parse_offset(offset))


def parse_clock(text: pl.Expr) -> pl.Expr:
    """A time of day, on a clock of 12 or 24 hours."""
    clock = text.str.replace(r"(?i) ?([ap])\.?m\.?$", " ${1}m").str.replace(",", ".")
    times = pl.coalesce(clock.str.to_time(each, strict=False) for each in _CLOCK_FORMATS)
    return pl.when(text.str.contains(f"^{_CLOCK}$")).then(times)


def parse_duration(text: pl.Expr) -> pl.Expr:
    """A duration such as `PT26H5M`, `1 days 02:05:00` or `26:05:00`."""
    ticks = (
        pl.field(unit).cast(pl.Float64).mul(seconds * 1e6).round().cast(pl.Int64, strict=False)
        for unit, seconds in _SECONDS_IN.items()
    )
    sign = pl.when(pl.field("sign").is_null()).then(1).otherwise(-1)
    total = sign * pl.sum_horizontal(ticks)
    readings = (
        pl.when(text.str.contains(pattern) & text.str.contains("[0-9]")).then(
            text.str.extract_groups(pattern).struct.with_fields(total=total).struct.field("total")
        )
        for pattern in (_ISO_DURATION, _CLOCK_DURATION)
    )
    return pl.coalesce(readings).cast(pl.Duration("us"))


def parse(text: pl.Expr, dtype: pl.DataType, date_format: str = ISO) -> pl.Expr:
    """The text as this type. In a zoned type, a time without an offset is a local time there."""
    if dtype == pl.Time:
        return parse_clock(text.str.strip_chars())
    if dtype == pl.Duration:
        return parse_duration(text.str.strip_chars())
    value = local = pl.field("local")
    if dtype == pl.Date:
        value = local.dt.date()
    elif zone := getattr(dtype, "time_zone", None):
        instant = (local - pl.field("offset")).dt.replace_time_zone("UTC")
        value = pl.coalesce(instant.dt.convert_time_zone(zone), localize(local, zone))
    return parse_stamp(text, date_format).struct.with_fields(value=value).struct.field("value")


def _parse_offset(offset: pl.Expr) -> pl.Expr:
    digits = offset.str.replace_all("[^0-9]", "").str.pad_end(4, "0").cast(pl.Int64)
    sign = pl.when(offset.str.contains("-")).then(-1).otherwise(1)
    return pl.duration(minutes=sign * (digits // 100 * 60 + digits % 100), time_unit="us")


def _for_polars(date_format: str) -> str:
    for ours, theirs in _DIRECTIVES.items():
        date_format = date_format.replace(ours, theirs)
    return date_format
