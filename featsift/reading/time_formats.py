"""Text as dates, times of day and durations, in a format that is known.

A format is a strptime pattern, mostly of the date alone: a time and a UTC offset may follow any
date. ISO 8601 is read beside every format. What cannot be read is null.
"""

import re
from collections.abc import Callable
from datetime import date

import polars as pl

from featsift.reading.table import ISO, FormatParts
from featsift.reading.values import MISSING

QUARTER = "%YQ%q"  # as pandas writes a Period; strptime has no such directive
_TEXT = pl.col("text")
_PLAIN_ISO = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?"
    r"(?:Z|[+-][0-9]{2}:[0-9]{2})?$"
)
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
_OFFSET = r"Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?"
_AFTER_DAY = rf"(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<offset>{_OFFSET})?$"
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


def as_text(cells: pl.Series, date_format: str | None) -> pl.Series:
    """The cells as stripped text, with null for each marker of a missing value."""
    cells = cells.alias("text")
    text = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    text = text.str.strip_chars()
    text = text.set(text.is_in(list(MISSING)), None)
    if date_format is None or not is_of_digits(date_format):
        return text
    # 01022024 has lost its zero, and beside a gap it has gained a fraction.
    pattern = FormatParts.of(date_format).pattern
    digits = 0 if re.match("%[YGs]", pattern) else len(date(2000, 1, 10).strftime(pattern))
    text = text.str.strip_suffix(".0")
    return text.str.zfill(digits).zip_with(text.str.contains("^[0-9]+$"), text)


def is_of_digits(date_format: str | None) -> bool:
    """Whether dates in this format, such as 20240131, may be held as numbers."""
    return bool(re.fullmatch(r"(%[YyGVmdHMSjs])+", FormatParts.of(date_format or "").pattern))


def parse_stamps(text: pl.Series, date_format: str) -> pl.DataFrame:
    """The `local` time as it is written, and its `offset` from UTC in minutes if it has one."""
    text = text.alias("text")
    if date_format != ISO or not (is_plain := text.str.contains(_PLAIN_ISO)).any():
        return _parse_any_stamps(text, date_format)
    stamps = text.to_frame().lazy().select(**_parse_plain_iso(_TEXT)).collect()
    if is_plain.all():
        return stamps
    rest = parse_stamps(text.set(is_plain.fill_null(False), None), ISO)
    return pl.DataFrame([each.zip_with(is_plain, rest[each.name]) for each in stamps])


def parse_clocks(text: pl.Series, kind: str) -> pl.Series:
    """The text as the type `time` or `duration`."""
    return _for_distinct(text.alias("text"), _parse_clock if kind == "time" else _parse_duration)


def cut_to_day(text: pl.Expr) -> pl.Expr:
    """The text without its time and its offset."""
    return text.str.replace(_AFTER_DAY, "")


def parse_day(day: pl.Expr, date_format: str) -> pl.Expr:
    """Text without a time, as a date. A week, a month, a quarter or a year is its first day."""
    day = day.str.replace(_WEEK_PERIOD, "${1}")
    pattern = re.sub(r"[ T,]*%[HIRT].*", "", _for_polars(FormatParts.of(date_format).pattern))
    if "%q" in pattern:  # read as a month, and moved on
        as_month = re.sub("[ -]Q", "Q", pattern).replace("%q", "%m")
        dates = parse_day(day.str.replace("[ -]Q", "Q"), as_month)
        moved = dates.dt.offset_by(pl.format("{}mo", 2 * (dates.dt.month() - 1)))
        return _in_century(pl.when(dates.dt.month() <= 4).then(moved), date_format)
    if "%V" in pattern:
        pattern, absent = pattern.replace("%Y", "%G"), [] if re.search("%[uA]", pattern) else ["%u"]
    elif re.search("%[dejFDs]", pattern):
        absent = []
    else:
        absent = ["%d"] if re.search("%[mB]", pattern) else ["%m", "%d"]
    dates = (day + "|1" * len(absent)).str.to_date("|".join([pattern, *absent]), strict=False)
    if re.search("%[YG]", pattern):  # Polars would read 23 as the year 23
        return pl.when(day.str.contains("[0-9]{4}")).then(dates)
    return _in_century(dates, date_format)


def _for_distinct(text: pl.Series, parse: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Each distinct value is parsed once."""
    rows = text.to_frame().lazy()
    parsed = rows.unique().with_columns(value=parse(_TEXT))
    joined = rows.join(parsed, on="text", how="left", maintain_order="left")
    return joined.collect(engine="in-memory")["value"]


def _in_century(times: pl.Expr, date_format: str) -> pl.Expr:
    pattern, first_year, _ = FormatParts.of(date_format)
    if first_year is None or not re.search("%[yD]", pattern):
        return times
    return times.dt.offset_by(pl.format("{}y", (first_year + 99 - times.dt.year()) // 100 * 100))


def _parse_plain_iso(text: pl.Expr) -> dict[str, pl.Expr]:
    """What `_parse_any_stamps` gives for the commonest timestamps, many times faster."""
    offset = text.str.slice(19).str.strip_chars_start(".0123456789")
    clock = text.str.strip_suffix(offset).str.replace("T", " ", literal=True)
    local = clock.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    return {"local": local, "offset": _parse_offset(pl.when(offset != "").then(offset))}


def _parse_any_stamps(text: pl.Series, date_format: str) -> pl.DataFrame:
    """Days recur, and so do times of day, where whole timestamps seldom do."""

    def parse_date(day: pl.Expr) -> pl.Expr:
        return pl.coalesce(parse_day(day, each) for each in dict.fromkeys((date_format, ISO)))

    def parse_time(rest: pl.Expr) -> pl.Expr:
        return rest.str.extract_groups(_AFTER_DAY).struct.with_fields(
            clock=_parse_clock(pl.field("clock").fill_null("00:00")),
            offset=_parse_offset(pl.field("offset")),
        )

    days = text.to_frame().select(cut_to_day(_TEXT)).to_series()
    parts = _for_distinct(text.str.strip_prefix(days), parse_time).struct.unnest()
    parts = parts.with_columns(text, day=_for_distinct(days, parse_date))
    local, offset = pl.col("day").dt.combine(pl.col("clock"), "us"), pl.col("offset")
    pattern = FormatParts.of(date_format).pattern
    if re.search("%[HIRTs]", pattern):  # the user's own way of writing the time
        whole = _TEXT
        if pattern.endswith("%z"):
            offset = _parse_offset(whole.str.extract(f"({_OFFSET})$"))
            whole = whole.str.replace(f" ?(?:{_OFFSET})$", "")
        own_format = _for_polars(pattern.removesuffix("%z").rstrip())
        own = whole.str.to_datetime(own_format, time_unit="us", strict=False)
        local = pl.coalesce(_in_century(own, date_format), local)
    return parts.select(local=local, offset=offset)


def _parse_clock(text: pl.Expr) -> pl.Expr:
    """A time of day, on a clock of 12 or 24 hours."""
    clock = text.str.replace(r"(?i) ?([ap])\.?m\.?$", " ${1}m").str.replace(",", ".")
    times = pl.coalesce(clock.str.to_time(each, strict=False) for each in _CLOCK_FORMATS)
    return pl.when(text.str.contains(f"^{_CLOCK}$")).then(times)


def _parse_duration(text: pl.Expr) -> pl.Expr:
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


def _parse_offset(offset: pl.Expr) -> pl.Expr:
    digits = offset.str.replace_all("[^0-9]", "").str.pad_end(4, "0").cast(pl.Int16, strict=False)
    sign = pl.when(offset.str.contains("-", literal=True)).then(-1).otherwise(1)
    return (sign * (digits // 100 * 60 + digits % 100)).cast(pl.Int16)


def _for_polars(date_format: str) -> str:
    for ours, theirs in _DIRECTIVES.items():
        date_format = date_format.replace(ours, theirs)
    return date_format
