"""Which columns of text hold dates, times of day or durations, and in which format."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.types import column
from featsift.reading import time_formats, zones
from featsift.reading.spellings import Reading, apply_spelling
from featsift.reading.table import (
    ISO,
    DateFormat,
    Expected,
    FormatParts,
    Spelling,
    Table,
    find_column,
    flag,
)
from featsift.reading.time_formats import QUARTER, as_text, is_of_digits
from featsift.reading.values import describe_strays, is_rare, quote_example

# The formats that only the other values of a column can tell apart.
_DAY_OR_MONTH_FIRST = tuple(
    mark.join([*order, year])
    for mark in "/-"
    for year in ("%Y", "%y")
    for order in (("%d", "%m"), ("%m", "%d"))
)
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
_ISO_CLOCK = r"^[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?$"
_MAY_BE_A_TIME = r"\d[-/.:年]\d|\d[ -]?Q\d|\d[ /-]\w{3,9}[ /-]\d|\w,?[ -]\d{4}|^-?PT?\d|\d days?\b"
_NUMERIC_DATE = r"^\d{1,4}[-/.]\d\d?[-/.](\d\d|\d{4})$"
_FIRST_VALUES = 100  # most columns of text show here that they hold no times
_LAST_PLAIN_YEAR = 2035  # after which a year of two digits may as well mean the 1900s
_TEXT = pl.col("text")


class Finding(NamedTuple):
    """How a column of text reads, before any zone. Without a `reading`, `note` may say why not."""

    spelling: Spelling = Spelling()
    reading: Reading | None = None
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
    found, converted = {}, {}
    offsets: dict[str, pl.Series] = {}
    for name, dtype in frame.schema.items():
        given = find_format(date_format, name, names)
        if dtype == pl.Datetime and expected.fitted is None and given:
            if zone := FormatParts.of(given).zone:
                moved = zones.move(column(name), getattr(dtype, "time_zone", None), zone)
                frame = frame.with_columns(moved.alias(name))
        elif dtype == pl.String or given or name == expected.time:
            found[name] = _find(frame[name], date_format, names, expected, rows is not None)
    stamps = {
        name: reading.stamps
        for name, (_, reading, _) in found.items()
        if reading and reading.offsets is not None and reading.offsets.count()
    }
    if stamps:
        zoned = (each for each in frame if getattr(each.dtype, "time_zone", None))
        stamps |= {each.name: zones.to_stamps(each) for each in zoned}
    for name, (spelling, reading, note) in found.items():
        notes += [note] if note else []
        if reading is None:
            continue
        if name in stamps and not spelling.zone:
            spelling, more = zones.settle(name, spelling, stamps)
            notes += more
            offsets |= {} if spelling.zone else {name: stamps[name]["offset"]}
        if reading.unread.any():
            text = as_text(frame[name], spelling.date_format).alias(name)
            notes.append(describe_strays(text, reading.unread, "dates or times", rows))
            spelling = spelling.with_missing(text.filter(reading.unread))
        zone = spelling.zone
        converted[name] = zones.from_stamps(reading.stamps, zone) if zone else reading.values
        spellings[name] = replace(spelling, from_text=spellings.get(name, Spelling()).from_text)
    if expected.fitted is None:
        _require_columns(date_format, names)
    if converted:
        frame = pl.DataFrame(frame.to_dict() | converted)
    read = replace(table, frame=frame, notes=tuple(notes), spellings=spellings, offsets=offsets)
    return replace(read, has_times_read=True)


def list_like_numbers(
    cells: pl.DataFrame, date_format: DateFormat, expected: Expected
) -> list[str]:
    """The columns of a file that could be taken for numbers, and hold times such as 01022024."""
    names, time = cells.columns, expected.time
    dated = [time] if time in names and has_unpadded_fractions(cells[time]) else []
    for name in names if date_format else ():
        given = find_format(date_format, name, names)
        is_meant = (
            is_of_digits(given) or is_named(date_format, name, names) or name == expected.time
        )
        may_be_numbers = is_meant and cells[name].str.contains(r"^\s*[0-9]+\.?[0-9]*\s*$").any()
        if may_be_numbers and _find(cells[name], date_format, names, expected, True).reading:
            dated.append(name)
    return dated


def has_unpadded_fractions(text: pl.Series) -> bool:
    """Whether these are years with months or weeks, as 2024.9 beside 2024.10 shows."""
    if not text.str.contains(r"^\s*[0-9]{4}\.[1-9][0-9]?\s*$").all():
        return False
    return all(text.str.contains(each).any() for each in (r"\.10\b", r"\.[1-9]\b"))


def find_format(date_format: DateFormat, name: str, columns: list[str]) -> str | None:
    """The format that the user gave for this column, or for all."""
    if not isinstance(date_format, Mapping):
        return date_format
    return next((v for key, v in date_format.items() if find_column(key, columns) == name), None)


def is_named(date_format: DateFormat, name: str, columns: list[str]) -> bool:
    return isinstance(date_format, Mapping) and bool(find_format(date_format, name, columns))


def detect(cells: pl.Series, given: str | None = None, insist: bool = False) -> Finding:
    """How the cells read. With `insist`, the `given` format must read them."""
    name, parts = cells.name, FormatParts.of(given or "")
    first = as_text(cells.drop_nulls().head(10 * _FIRST_VALUES), given).drop_nulls()
    if len(first) < _FIRST_VALUES:
        first = as_text(cells, given).drop_nulls()
    first = first.head(_FIRST_VALUES)
    if first.is_empty() or not (given or first.str.contains(_MAY_BE_A_TIME).mean() > 0.5):  # type: ignore[operator]
        return Finding()
    text = as_text(cells, given).alias(name)
    if given and (insist or _try_format(first, given)[0].values.count()):
        reading, unread = _try_format(text, parts.without_zone)
        if _are_slips(unread, text) and (insist or len(unread) < len(_try_format(text, ISO)[1])):
            return _find_type(reading, parts.without_zone, parts.zone)
        if insist:
            raise FeatsiftError(
                f"date_format {given!r} does not read {unread.min()!r:.60} in column "
                f"{name!r}. Mend the format, or that value."
            )
    if cells.dtype.is_numeric() or not first.str.contains(_MAY_BE_A_TIME).any():
        return Finding()
    if first.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}").any():  # the usual case, and so first
        reading, unread = _try_format(text, ISO)
        if not unread.str.contains("[0-9]").any() and _are_slips(unread, text):
            return _find_type(reading, ISO, parts.zone)
    for spelling in (Spelling(kind, date_format=ISO) for kind in ("time", "duration")):
        if apply_spelling(first, spelling).values.count():
            unread = text.filter((reading := apply_spelling(text, spelling)).unread)
            if _are_slips(unread, text) and not unread.str.contains(r"\d:\d").any():
                clocks = text.filter(reading.values.is_not_null())
                if spelling.type == "time" and not clocks.str.contains(_ISO_CLOCK).all():
                    return Finding(replace(spelling, notation="clock"), reading)
                return Finding(spelling, reading)
    return _detect_dates(text, parts.zone)


def describe_century(name: str, dates: pl.Series, date_format: str) -> str | None:
    """That years of two digits are not plainly recent, with the way to name their century."""
    pattern, first_year, _ = FormatParts.of(date_format)
    if first_year or not re.search("%[yD]", pattern):
        return None
    years = dates.dt.year().drop_nulls().unique().sort()
    if not (years > _LAST_PLAIN_YEAR).any():
        return None
    digits = (years % 100).sort()
    first = 1900 + digits[((digits - digits.shift(1, fill_value=digits[-1])) % 100).arg_max() or 0]
    example = advise(name, f"{pattern}[{first}-{first + 99}]")
    return (
        f"{name!r} has years of two digits that may be {years[-1] - 100} or {years[-1]}. Name the "
        f"hundred years that they lie in, as with {example}, or write all four digits."
    )


def advise(name: str, date_format: str) -> str:
    """How to give one column's format."""
    return flag("date_format", {name: date_format})


def suggest(text: pl.Series) -> str:
    """The format that reads the most of these values, for a message to offer."""
    days = text.to_frame("text").select(time_formats.cut_to_day(_TEXT))
    return max(_FORMATS, key=lambda each: _read_days(days, each).count())


def are_rivals(first: str, second: str) -> bool:
    """Whether two formats put the day and the month in opposite places."""
    return {first[:2], second[:2]} == {"%d", "%m"}


def _find(
    cells: pl.Series, date_format: DateFormat, names: list[str], expected: Expected, is_file: bool
) -> Finding:
    """As `detect`, for a column that the caller does not want as it is."""
    name = cells.name
    given, insist = find_format(date_format, name, names), is_named(date_format, name, names)
    is_label = name in expected.labels and not insist
    is_input = expected.fitted is not None and name not in expected.codes  # read as it was fitted
    if expected.covers(name, cells) or is_input or (is_label and not is_file):
        return Finding()
    is_text = cells.dtype in (pl.String, pl.Categorical) or (cells.dtype == pl.Enum and given)
    if not (is_text or (cells.dtype.is_numeric() and is_of_digits(given))):
        return Finding()
    finding = detect(cells, given, insist)
    return Finding() if is_label and not _names_one_day(finding.spelling) else finding


def _names_one_day(spelling: Spelling) -> bool:
    """Whether a value would be this date in any table. Other labels are left as they are."""
    is_date = spelling.type in ("date", "datetime") and "%d" in (spelling.date_format or "")
    return is_date and spelling.date_format not in _DAY_OR_MONTH_FIRST


def _detect_dates(text: pl.Series, zone: str | None) -> Finding:
    name, text = text.name, text.alias("text")
    days = text.drop_nulls().to_frame().group_by(time_formats.cut_to_day(_TEXT)).len("rows")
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
    reading, unread = _try_format(text.alias(name), best)
    lost = readings[best].is_null()
    is_mixed = any(
        readings[each].filter(lost).count() for each in rivals if each in _DAY_OR_MONTH_FIRST
    )
    doubts = [each for each in rivals if counts[each] == counts[best]]
    if re.fullmatch("%d.%m.%y", best):
        year_first = best[2].join(["%y", "%m", "%d"])
        doubts += [year_first] * _has_fewer_years(_read_days(days, year_first), readings[best])
    if doubts and _are_slips(unread, text):
        example = days["text"].filter(readings[best] != _read_days(days, doubts[0]))[0]
        return Finding(
            note=f"Column {name!r} was read as text: {example!r} may be {best!r} or "
            f"{doubts[0]!r}, and no other value settles it. Name the format, as with "
            f"{advise(name, best)}."
        )
    if _are_slips(unread, text) and not is_mixed:
        return _find_type(reading, best, zone)
    looks_numeric = days["rows"].filter(days["text"].str.contains(_NUMERIC_DATE)).sum()
    if len(unread) and 2 * max(counts[best], looks_numeric) > text.count():
        example = quote_example(name, unread, str(unread.min()))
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


def _try_format(text: pl.Series, date_format: str) -> tuple[Reading, pl.Series]:
    """The reading in this format, and the values that it does not read."""
    reading = apply_spelling(text, Spelling("date", date_format=date_format))
    return reading, text.filter(reading.unread)


def _are_slips(unread: pl.Series, text: pl.Series) -> bool:
    """Whether the column still holds times. A value with digits may be one in another format."""
    if unread.is_empty():
        return True
    count, words, total = len(unread), unread.n_unique(), text.count()
    levels = 0 if unread.str.contains("[0-9]").any() else text.drop_nulls().n_unique() - words
    return 2 * count < total and is_rare(count, words, total - count, levels)


def _find_type(reading: Reading, date_format: str, zone: str | None) -> Finding:
    name = reading.values.name
    if doubt := describe_century(name, reading.values, date_format):
        raise FeatsiftError(f"column {doubt}")
    if reading.values.dtype == pl.Date:
        return Finding(Spelling("date", date_format=date_format), reading)
    note = f"The names of zones in column {name!r} were ignored. Write UTC offsets in their place."
    spelling = Spelling("datetime", date_format=date_format, zone=zone)
    return Finding(spelling, reading, note if "%Z" in date_format and not zone else None)


def _require_columns(date_format: DateFormat, columns: list[str]) -> None:
    for name in date_format if isinstance(date_format, Mapping) else ():
        if find_column(name, columns) is None:
            hint = did_you_mean(name, columns)
            raise FeatsiftError(f"no column named {name!r} for date_format.{hint}")
