"""The levels of a category, which a table may store as numbers, as when 00111 is read as 111."""

import re
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from featsift.features.expression import Level
from featsift.features.types import column

_NUMERAL = re.compile(r"\+?(-?)0*(\d+)(?:\.(\d*?)0*)?", re.ASCII)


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
    schema = frame.schema
    return frame.with_columns(as_levels(column(name), schema[name]).alias(name) for name in names)
