"""Which columns of text hold dates, times of day or durations, and in which format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from featsift.errors import FeatsiftError, did_you_mean
from featsift.reading import time_formats, zones
from featsift.reading.table import DateFormat, Expected, Spelling, Table, find_column, flag
from featsift.reading.time_formats import ISO, QUARTER
from featsift.reading.values import MISSING, describe_strays, is_rare, quote_example

# The formats that only the other values of a column can tell apart.
_DAY_OR_MONTH_FIRST = tuple(
    mark.join([*order, year])
    for mark in "/-"
    for year in ("%Y", "%y")
    for order in (("%d", "%m"), ("%m", "%d"))
)
_YEAR_FIRST = "%y/%m/%d"
_FORMATS = (
    ISO,
    *("%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y"),
    *_DAY_OR_MONTH_FIRST,
    *("%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%d-%B-%y", "%d %B %y", "%B %d, %Y", "%B %d %Y"),
    *("%A, %d %B %Y", "%A, %B %d, %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%B-%Y", QUARTER),
)
_SHAPES = {"%Y": r"[12]\d{3}", "%y": r"\d\d", "%d": r"\d\d?", "%m": r"\d\d?", "Q%q": "[ -]?Q[1-4]"}
_SHAPES |= {".": r"\.", "%B": "[A-Za-z]{3,9}", "%A": "[A-Za-z]{3,9}"}
_MAY_BE_A_TIME = r"\d[-/.:年]\d|\d[ -]?Q\d|\d[ /-]\w{3,9}[ /-]\d|\w,?[ -]\d{4}|^-?PT?\d|\d days?\b"
_NUMERIC_DATE = r"^\d{1,4}[-/.]\d\d?[-/.](\d\d|\d{4})$"
_FIRST_VALUES = 100  # most columns of text show here that they hold no times
_DOUBTFUL_YEAR = 2045  # from which a year of two digits more likely means the 1900s
_TEXT = pl.col("text")


@dataclass(frozen=True)
class Finding:
    """How a column of text reads. Without a `dtype` it stays text, and `note` may say why."""

    dtype: pl.DataType | None = None
    date_format: str = ISO
    note: str | None = None


def read_times(
    table: Table,
    date_format: DateFormat,
    expected: Expected,
    *,
    rows: pl.Series | None = None,
) -> Table:
    """The table, with each column that holds dates, times of day or durations as that type.

    `rows` numbers the rows for messages, and is given for a file.
    """
    frame, spellings, notes = table.frame, dict(table.spellings), list(table.notes)
    names = frame.columns  # Polars makes this list anew each time
    expected = expected.match(names)
    converted = {}
    for name, dtype in frame.schema.items():
        given = find_format(date_format, name, names)
        if not (dtype == pl.String or given or name == expected.time):
            continue
        column = frame.get_column(name)
        is_label = name in expected.labels and not is_named(date_format, name, names)
        if not _may_convert(column, expected, given) or (is_label and rows is None):
            continue
        text = as_text(column.alias("text"), given)
        finding = detect(text, name, given, insist=is_named(date_format, name, names))
        if is_label and not _names_one_day(finding):
            continue
        if finding.note:
            notes.append(finding.note)
        if finding.dtype is None:
            continue
        converted[name] = _parse(text, finding).alias(name)
        strays = text.is_not_null() & converted[name].is_null()
        if strays.any():
            notes.append(describe_strays(text.alias(name), strays, "dates or times", rows))
        spelling = spellings.get(name, Spelling()).with_missing(text.filter(strays))
        spellings[name] = replace(spelling, date_format=finding.date_format)
    if expected.fitted is None:
        _require_columns(date_format, frame.columns)
    if converted:
        frame = pl.DataFrame(frame.to_dict() | converted)
    return Table(frame, tuple(notes), spellings, table.categories, has_times_read=True)


def find_format(date_format: DateFormat, name: str, columns: list[str]) -> str | None:
    """The format that the user gave for this column, or for all."""
    if not isinstance(date_format, Mapping):
        return date_format
    return next((v for key, v in date_format.items() if find_column(key, columns) == name), None)


def is_named(date_format: DateFormat, name: str, columns: list[str]) -> bool:
    return isinstance(date_format, Mapping) and bool(find_format(date_format, name, columns))


def present(values: pl.Expr, dtype: pl.DataType, date_format: str | None) -> pl.Expr:
    """The values as stripped text, with null for each marker of a missing one."""
    text = values.cast(pl.String).str.strip_chars()
    if dtype.is_numeric():  # 01022024 has lost its zero, and beside a gap it has gained a fraction
        digits = len(date(2000, 1, 1).strftime((date_format or "").replace("%s", "")))
        text = values.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = text.str.zfill(digits)
    return pl.when(~text.is_in(sorted(MISSING))).then(text)


def as_text(column: pl.Series, date_format: str | None) -> pl.Series:
    values = present(_TEXT, column.dtype, date_format)
    return column.alias("text").to_frame().select(values).to_series()


def detect(text: pl.Series, name: str, given: str | None = None, insist: bool = False) -> Finding:
    """How the values of `as_text` read. With `insist`, the `given` format must read them."""
    known = text.drop_nulls()
    first = known.head(_FIRST_VALUES)
    if known.is_empty() or not (given or first.str.contains(_MAY_BE_A_TIME).mean() > 0.5):  # type: ignore[operator]
        return Finding()
    distinct = known.value_counts(name="rows")
    if given:
        unread = _find_unread(distinct, pl.Datetime("us"), given)
        as_iso = _find_unread(distinct, pl.Datetime("us"), ISO)
        if _are_slips(unread, distinct) and (insist or unread.height < as_iso.height):
            return _find_type(distinct, name, given)
        if insist:
            raise FeatsiftError(
                f"date_format {given!r} does not read {unread['text'].min()!r:.60} in column "
                f"{name!r}. Mend the format, or that value."
            )
    for dtype in (pl.Time(), pl.Duration("us")):
        unread = _find_unread(distinct, dtype)
        if _are_slips(unread, distinct) and not unread["text"].str.contains(r"\d:\d").any():
            return Finding(dtype)
    return _detect_dates(distinct, name)


def advise(name: str, date_format: str) -> str:
    """How to give one column's format."""
    return flag("date_format", {name: date_format})


def explain_no_order(text: pl.Series, name: str) -> str:
    """Why a column of text cannot give the order of time."""
    if note := detect(text.alias("text"), name).note:
        return f"time column {name!r} must hold dates or numbers. {note}"
    return (
        f"time column {name!r} holds text such as {text[0]!r:.60}, whose order is unclear. Make it "
        f"dates or numbers, or name its format, as with {advise(name, '%d/%m/%Y')}."
    )


def suggest(text: pl.Series) -> str:
    """The format that reads the most of these values, for a message to offer."""
    days = text.to_frame("text").select(time_formats.split(_TEXT).struct.field("day").alias("text"))
    return max(_FORMATS, key=lambda each: _read_days(days, each).count())


def is_of_digits(date_format: str | None) -> bool:
    """Whether dates in this format, such as 20240131, may be held as numbers."""
    return re.fullmatch(r"(%[YymdHMSjs])+", date_format or "") is not None


def are_rivals(first: str, second: str) -> bool:
    """Whether two formats put the day and the month in opposite places."""
    return {first[:2], second[:2]} == {"%d", "%m"}


def _may_convert(column: pl.Series, expected: Expected, given: str | None) -> bool:
    if expected.covers(column.name, column):
        return False
    if expected.fitted is not None and column.name not in expected.codes:
        return False  # a selection reads its inputs as it was fitted
    if column.dtype.is_numeric():
        return is_of_digits(given)
    return column.dtype in (pl.String, pl.Categorical)


def _names_one_day(finding: Finding) -> bool:
    """Whether a value would be this date in any table. Other labels are left as they are."""
    is_date = finding.dtype in (pl.Date, pl.Datetime) and "%d" in finding.date_format
    return is_date and finding.date_format not in _DAY_OR_MONTH_FIRST


def _detect_dates(distinct: pl.DataFrame, name: str) -> Finding:
    days = distinct.group_by(time_formats.split(_TEXT).struct.field("day").alias("text")).agg(
        pl.sum("rows")
    )
    days = days.sort("text")
    readings = {
        each: _read_days(days, each) for each in _FORMATS if _has_shape(days["text"], each).any()
    }
    counts = {
        each: days["rows"].filter(read.is_not_null()).sum() for each, read in readings.items()
    }
    if not counts:
        return Finding()
    best = max(counts, key=counts.__getitem__)
    rivals = [each for each in counts if not readings[each].equals(readings[best])]
    unread = _find_unread(distinct, pl.Datetime("us"), best)
    lost = readings[best].is_null()
    is_mixed = any(
        readings[each].filter(lost).count() for each in rivals if each in _DAY_OR_MONTH_FIRST
    )
    doubts = [each for each in rivals if counts[each] == counts[best]]
    if best == "%d/%m/%y" and _has_fewer_years(_read_days(days, _YEAR_FIRST), readings[best]):
        doubts.append(_YEAR_FIRST)
    if doubts and _are_slips(unread, distinct):
        example = days["text"].filter(readings[best] != _read_days(days, doubts[0]))[0]
        return Finding(
            note=f"Column {name!r} was read as text: {example!r} may be {best!r} or "
            f"{doubts[0]!r}, and no other value settles it. Name the format, as with "
            f"{advise(name, best)}."
        )
    if _are_slips(unread, distinct) and not is_mixed:
        return _find_type(distinct, name, best)
    looks_numeric = days["rows"].filter(days["text"].str.contains(_NUMERIC_DATE)).sum()
    if unread.height and 2 * max(counts[best], looks_numeric) > distinct["rows"].sum():
        example = quote_example(name, unread["text"], str(unread["text"].min()))
        return Finding(
            note=f"Column {name!r} was read as text: beside dates, it has "
            f"{example}, which is not {best!r}. Mend such values or, if the "
            f"format is another, name it, as with {advise(name, best)}."
        )
    return Finding()


def _has_shape(days: pl.Series, date_format: str) -> pl.Series:
    """Polars alone would take the version 1.2.10 and the part number 1234-5 for dates."""
    shapes = dict(_SHAPES)
    if "%d" not in date_format or date_format == "%d.%m.%y":
        shapes |= {"%Y": r"(19|20)\d\d", "%d": r"\d\d", "%m": r"\d\d"}
    pattern = re.sub(r"Q?%.|\.", lambda directive: shapes[directive[0]], date_format)
    return days.str.contains(f"^{pattern}$")


def _read_days(days: pl.DataFrame, date_format: str) -> pl.Series:
    ways = (time_formats.parse_day(_TEXT, each) for each in (date_format, ISO))
    return days.select(pl.coalesce(ways)).to_series()


def _has_fewer_years(dates: pl.Series, usual: pl.Series) -> bool:
    """Whether 23/01/31 is likelier a day of 2023, among others, than one of 2031."""
    is_whole = dates.null_count() == usual.null_count()
    return is_whole and dates.dt.year().n_unique() < usual.dt.year().n_unique()


def _find_unread(
    distinct: pl.DataFrame, dtype: pl.DataType, date_format: str = ISO
) -> pl.DataFrame:
    return distinct.filter(time_formats.parse(_TEXT, dtype, date_format).is_null())


def _are_slips(unread: pl.DataFrame, distinct: pl.DataFrame) -> bool:
    """Whether the column still holds times. A value with digits may be one in another format."""
    count, total = int(unread["rows"].sum()), int(distinct["rows"].sum())
    has_digits = unread["text"].str.contains("[0-9]").any()
    levels = 0 if has_digits else distinct.height - unread.height
    return 2 * count < total and is_rare(count, unread.height, total - count, levels)


def _find_type(distinct: pl.DataFrame, name: str, date_format: str) -> Finding:
    stamps = distinct.select(time_formats.parse_stamp(_TEXT, date_format).alias("stamp"))
    stamps = stamps.unnest("stamp").drop_nulls("local")
    local, offsets = stamps["local"], stamps["offset"]
    note = None
    if "%y" in date_format and (local.dt.year() >= _DOUBTFUL_YEAR).any():
        note = (
            f"Years of two digits in column {name!r} were read as 1970 to 2069, up to "
            f"{local.dt.year().max()!s}. If some are earlier, write all four digits."
        )
    if not offsets.count():
        is_date = (local == local.dt.truncate("1d")).all()  # Excel has no date without a time
        return Finding(pl.Date() if is_date else pl.Datetime("us"), date_format, note)
    zone = zones.find_zone(local - offsets, offsets)
    if zone is None:
        note = f"Column {name!r} has UTC offsets of no one time zone, so it was read in UTC."
    elif offsets.null_count():
        note = f"Times without a UTC offset in column {name!r} were read in {zone}, as the rest."
    return Finding(pl.Datetime("us", zone or "UTC"), date_format, note)


def _parse(text: pl.Series, finding: Finding) -> pl.Series:
    """Each distinct value is parsed once."""
    assert finding.dtype is not None
    distinct = text.unique().to_frame()
    values = distinct.with_columns(
        value=time_formats.parse(_TEXT, finding.dtype, finding.date_format)
    )
    return text.to_frame().join(values, on="text", how="left", maintain_order="left")["value"]


def _require_columns(date_format: DateFormat, columns: list[str]) -> None:
    for name in date_format if isinstance(date_format, Mapping) else ():
        if find_column(name, columns) is None:
            hint = did_you_mean(name, columns)
            raise FeatsiftError(f"no column named {name!r} for date_format.{hint}")
