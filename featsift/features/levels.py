"""The levels of a category, which a table may store as numbers, as when 00111 is read as 111."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.expression import Level
from featsift.features.types import column, type_of

_NUMERAL = re.compile(r"\+?(-?)0*(\d+)(?:\.(\d*?)0*)?", re.ASCII)
ROUNDED_CODE = r"[1-9][.,][0-9]{2,}[eE]\+?[1-3][0-9]"  # as a spreadsheet writes a long one
_INEXACT_32, _INEXACT_64 = 2**24, 2**53  # from which a float of so many bits skips whole numbers
_FIRST_ROUNDED = 1e11  # code, which a spreadsheet saves as in 1.23457E+11
_SHOWN_DIGITS = (5, 6)  # that such a code keeps; a rounder number is likely meant
_MOST_INSPECTED = 100_000


def match_numerals(levels: Iterable[Level]) -> dict[str, str]:
    """For each number in its shortest spelling, the level that it stands for.

    Where several levels spell one number, only the shortest spelling can match.

    >>> match_numerals(["00111", "2.50", "7", "07", "08", "008", "x"])
    {'111': '00111', '2.5': '2.50', '7': '7'}
    """
    spellings = defaultdict(set)
    for level in levels:
        if isinstance(level, str) and (numeral := _NUMERAL.fullmatch(level)):
            sign, whole, fraction = numeral.groups()
            spellings[sign + whole + (f".{fraction}" if fraction else "")].add(level)
    return {
        number: number if number in found else min(found)
        for number, found in spellings.items()
        if number in found or len(found) == 1
    }


def as_levels(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As text. The code 3.0 is "3", since pandas holds whole numbers beside a gap as floats."""
    if dtype.is_float() or dtype.is_decimal():
        return values.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values if dtype == pl.Enum else values.cast(pl.String)


def with_levels(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The frame with these columns as text."""
    schema, names = frame.schema, sorted(names)
    for name in names:
        require_exact_codes(frame[name])
    return frame.with_columns(as_levels(column(name), schema[name]).alias(name) for name in names)


def collect_long_codes(rows: pl.LazyFrame, name: str) -> pl.Series:
    """All of a column that `find_rounded` needs, from a table of any length."""
    codes, dtype = column(name), rows.collect_schema()[name]
    if dtype.is_float():
        is_long = codes.abs() >= _INEXACT_32
    elif type_of(dtype) == "text":
        is_long = codes.cast(pl.String).str.contains(ROUNDED_CODE)
    else:
        return pl.Series(name, dtype=dtype)
    long = rows.select(codes).filter(is_long).head(_MOST_INSPECTED)
    return long.collect(engine="streaming").to_series()


def find_rounded(codes: pl.Series, known: Collection[str] = ()) -> pl.Series:
    """The distinct codes that have lost digits, in a float or in a spreadsheet.

    One of the `known` levels is not taken for a spreadsheet's rounding.
    """
    if type_of(codes.dtype) == "text":
        text = codes.unique().cast(pl.String)
        return text.filter(text.str.contains(f"^{ROUNDED_CODE}$") & ~text.is_in(list(known))).sort()
    if not codes.dtype.is_float():
        return codes.clear()
    codes = codes.filter(codes.is_finite()).unique().sort()
    inexact = codes.filter(
        codes.abs() >= (_INEXACT_32 if codes.dtype == pl.Float32 else _INEXACT_64)
    )
    long = codes.filter(codes.abs() >= _FIRST_ROUNDED)
    digits = {len(f"{abs(code):.0f}".rstrip("0")) for code in long if f"{code:.0f}" not in known}
    is_rounded = max(digits, default=0) in _SHOWN_DIGITS
    return long if is_rounded and inexact.is_empty() else inexact


def require_exact_codes(codes: pl.Series, *, known: Collection[str] = (), fix: str = "") -> None:
    """Refuse keys or categories of which several may have become one. `fix` is a second way out."""
    if len(rounded := find_rounded(codes, known)):
        raise FeatsiftError(
            f"column {codes.name!r} holds codes such as {rounded[0]}, which have lost digits in a "
            "float or a spreadsheet, so that different codes may have become one. Take them from "
            f"their source again, as text or as integers. {fix}".rstrip()
        )
