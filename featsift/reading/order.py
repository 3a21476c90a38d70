"""The order of the `time` column, which is used only if it is certain."""

import re

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.types import type_of
from featsift.reading import times, zones
from featsift.reading.spellings import apply_spelling
from featsift.reading.table import Spelling

_YEAR = r"(?:1[5-9]|2[01])[0-9]{2}"
_NUMBER = r"[0-9]+"
_FIELD = r":[0-9]{2}\.[0-9]+|[0-9]+"  # a number, or seconds with their fraction
_UNORDERED = r"(?i)[# ][ap]\.?m\b|\+|[:T]#+ ?-"  # am, pm or an offset, in a shape such as #-W#
_NAMES = (
    ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"),
    ("mon", "tue", "wed", "thu", "fri", "sat", "sun"),
)
_NAMED = re.compile(
    r"(?i)\b(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?)(?![a-z])"
)
# How dates are written as whole numbers, and how many digits each way may have.
_DIGIT_FORMATS = {
    **dict.fromkeys(("%y%m", "%m%y"), (1, 4)),
    "%y%m%d": (3, 6),
    **dict.fromkeys(("%Y%m", "%G%V", "%m%Y", "%V%G", "%d%m%y", "%m%d%y"), (5, 6)),
    "%Y%j": (7, 7),
    **dict.fromkeys(("%Y%m%d", "%d%m%Y", "%m%d%Y"), (7, 8)),
    **dict.fromkeys(("%Y%m%d%H%M", "%d%m%Y%H%M", "%m%d%Y%H%M"), (11, 12)),
    **dict.fromkeys(("%Y%m%d%H%M%S", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S"), (13, 14)),
}
_FIRST_VALUES = 50
_FEWEST_SMALL = 8  # distinct numbers below a year's, which can spell dates by chance


def rank_times(column: pl.Series, offsets: pl.Series | None = None) -> pl.Series:
    """Each row's place among the distinct times, from 1. `offsets` are those of `Table`."""
    if offsets is not None:  # the clocks show an hour twice when summer time ends
        nearest = pl.col("offset").forward_fill().backward_fill().over(order_by="local")
        stamps = pl.DataFrame({"local": column, "offset": offsets}).with_columns(nearest)
        return stamps.select(zones.INSTANT).to_series().rank("dense")
    if column.dtype == pl.Enum and not _may_be_alphabetical(column):
        return column.to_physical().rank("dense")
    if type_of(column.dtype) == "text":
        return _rank_text(column.cast(pl.String).str.strip_chars())
    if column.dtype.is_numeric():
        _require_order(column.unique().sort())
    return column.rank("dense")


def _may_be_alphabetical(category: pl.Series) -> bool:
    """Whether the order of an ordered category may be only that in which its labels sort."""
    labels = category.unique().sort().cast(pl.String).to_list()
    if labels not in (sorted(labels), sorted(labels, key=str.casefold)):
        return False
    keys = [_list_numbers(label) for label in labels]
    return any(len(key) > 1 for key in keys) or keys != sorted(keys)


def _list_numbers(label: str) -> list[int]:
    """The numbers in a label, and the place of each month or weekday that it names."""
    names = [name[:3].lower() for name in _NAMED.findall(label)]
    places = [order.index(name) for name in names for order in _NAMES if name in order]
    return [*map(int, re.findall(_NUMBER, label)), *places]


def _rank_text(text: pl.Series) -> pl.Series:
    """Text has an order if it is dates, numbers, or of one shape that runs from the year down."""
    _, reading, note = times.detect(text)
    if reading and not reading.values.has_nulls():  # as the labels of a category may be
        is_zoned = reading.offsets is not None and reading.offsets.count()
        return rank_times(reading.values, reading.offsets if is_zoned else None)
    numbers = apply_spelling(text, Spelling("integer")).values
    if not numbers.has_nulls() and not times.has_unpadded_fractions(text):
        return rank_times(numbers)
    distinct = text.unique().sort()
    fields = distinct.str.extract_all(_FIELD).list.eval(pl.element().str.strip_prefix(":"))
    if not _runs_from_the_year(distinct, fields):
        if note:
            raise FeatsiftError(f"time column {text.name!r} must hold dates or numbers. {note}")
        cause = f"It holds text such as {distinct[0]!r:.60}."
        raise _refuse(text.name, cause, _find_format(distinct))
    places = fields.cast(pl.List(pl.Float64)).list.to_struct(
        fields=[str(at) for at in range(len(fields[0]))]
    )
    return text.replace_strict(distinct, places.rank("dense"))


def _runs_from_the_year(distinct: pl.Series, fields: pl.Series) -> bool:
    """Whether the values are alike but for their numbers, as 2024-W2 and 2024-W10 are."""
    shapes = distinct.str.replace_all(r":[0-9]{2}\.[0-9]+", ":#").str.replace_all(_NUMBER, "#")
    first, shape = fields.list.first(), shapes[0]
    if shapes.n_unique() > 1 or re.search(_UNORDERED, shape) or "#" not in shape:
        return False
    if not first.str.contains(f"^{_YEAR}(?:[01][0-9](?:[0-3][0-9][0-9]*)?)?$").all():
        return False
    if first.str.len_chars().n_unique() > 1:
        return False
    is_date = len(first[0]) == len("2024") and re.match(r"[^#]*#\W#\W#", shape)
    return not is_date or bool((fields.list.get(1).cast(pl.Float64) <= len(_NAMES[0])).all())


def _require_order(distinct: pl.Series) -> None:
    """Refuse sorted numbers that spell dates in another order, as 1022024 and 31012024 do."""
    name, numbers = distinct.name, distinct.cast(pl.Float64)
    is_telling = len(numbers) >= (2 if numbers[0] >= 1500 else _FEWEST_SMALL)
    if not (is_telling and 1 <= numbers[0] <= numbers[-1] < 1e14):
        return
    if (numbers != numbers.round()).any():
        if _may_be_period_first(numbers):
            raise FeatsiftError(
                f"the order of time column {name!r} is unclear: its numbers, such as "
                f"{numbers[-1]}, may be dates with the year or the month last. Write them as "
                f"2024-01, or pass them as text with {times.advise(name, '%m.%Y')}."
            )
        if 1500 <= numbers[0] <= numbers[-1] < 2200 and _may_be_unpadded(numbers):
            raise FeatsiftError(
                f"the order of time column {name!r} is unclear: its numbers may be a year and a "
                f"month or a week, and as numbers 2024.1 and 2024.10 are the same. Write them as "
                f"2024-01, or pass them as text with {times.advise(name, '%Y.%m')}."
            )
        return
    if numbers[-1] - numbers[0] < 2 * len(numbers):  # a counter, which leaves few gaps
        return
    text = numbers.cast(pl.Int64).cast(pl.String)
    lengths = len(text[0]), len(text[-1])
    fitting = (
        each
        for each, (low, high) in _DIGIT_FORMATS.items()
        if low <= lengths[0] and high - 1 <= lengths[1] <= high
    )
    readings = {each: dates for each in fitting if (dates := _read_all(text, each)) is not None}
    years = {each: dates.dt.year().n_unique() for each, dates in readings.items()}
    likeliest = [each for each in readings if years[each] == min(years.values())]
    wrong = next((each for each in likeliest if not readings[each].is_sorted()), None)
    # 1112024 and 2024111 may each be two days, so that no format reads them.
    has_years = any(text.str.contains(each).all() for each in (f"^{_YEAR}..", f"..{_YEAR}$"))
    if wrong or (not readings and has_years and lengths[0] != lengths[1]):
        cause = f"Its numbers, such as {text[-1]}, look like dates that do not sort as numbers."
        raise _refuse(name, cause, wrong)


def require_even_steps(numbers: pl.Series) -> None:
    """Refuse whole numbers that spell dates: 201912 and 202001 are in order, but 89 apart."""
    distinct = numbers.drop_nulls().unique().sort()
    text = distinct.cast(pl.String)
    for each in ("%Y%m", "%G%V", "%Y%j", "%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        is_as_long = len(text) and (text.str.len_bytes() == _DIGIT_FORMATS[each][1]).all()
        if is_as_long and _read_all(text, each) is not None:
            raise FeatsiftError(
                f"time column {numbers.name!r} holds dates as numbers, such as {text[-1]}, whose "
                f"differences are no spans of time. Read them with "
                f"{times.advise(numbers.name, each)}. If they do count steps, subtract the first."
            )


def _may_be_period_first(numbers: pl.Series) -> bool:
    """Whether the fractions are several years, as in 01.2019, or several months, as in 31.01."""
    for scale, low, high in ((10_000, 1900, 2099), (100, 1, 12)):
        later = (numbers % 1 * scale).round(1)
        if (later.is_between(low, high) & (later % 1 == 0)).all() and later.n_unique() > 1:
            return numbers[-1] < 54
    return False


def _may_be_unpadded(numbers: pl.Series) -> bool:
    """Whether 2024.9 comes before 2024.11, as it does not among decimal years."""
    hundredths = numbers % 1 * 100
    whole = hundredths.round()
    if ((hundredths - whole).abs() > 0.02).any() or (whole < 10).any():
        return False
    tens, others = whole.filter(whole % 10 == 0), whole.filter(whole % 10 != 0)
    return bool(len(others) and (others <= 53).all() and (tens > 53).any())


def _read_all(text: pl.Series, date_format: str) -> pl.Series | None:
    """The dates, if this format makes a likely one of every value."""
    for part in (text.head(_FIRST_VALUES), text):
        dates = apply_spelling(part, Spelling("datetime", date_format=date_format)).values
        if dates.has_nulls() or not dates.dt.year().is_between(1900, 2099).all():
            return None
    return dates


def _find_format(text: pl.Series) -> str | None:
    """A format that reads every value, made from the shape of one, such as Q%q %Y of Q1 2024."""
    pattern = re.sub(r"(?<![0-9])" + _YEAR + r"(?![0-9])", "%Y", text[0].replace("%", ""))
    pattern = _NAMED.sub(lambda name: "%b" if name[0][:3].lower() in _NAMES[0] else "%a", pattern)
    for label, directive in (("Q|quarter", "%q"), ("W|wk|week", "%V"), ("M|month", "%m")):
        pattern = re.sub(rf"(?i)((?:{label})[ -]?)[0-9]+", rf"\g<1>{directive}", pattern, count=1)
    last = "%m" if "%Y" in pattern and not re.search("%[bqVm]", pattern) else "%y"
    pattern = re.sub(_NUMBER, last, pattern)
    pattern = pattern.replace("%Y", "%G") if "%V" in pattern else pattern
    is_whole = len(re.findall("%[YyG]", pattern)) == 1 and len(re.findall("%[bqVm]", pattern)) == 1
    return pattern if is_whole and _read_all(text, pattern) is not None else None


def _refuse(name: str, cause: str, date_format: str | None) -> FeatsiftError:
    example = f", as with {times.advise(name, date_format)}" if date_format else " with date_format"
    return FeatsiftError(
        f"the order of time column {name!r} is unclear. {cause} Make it dates or numbers, or name "
        f"its format{example}. Write a zone as a UTC offset, and labels as an ordered category."
    )
