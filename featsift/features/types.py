"""The types of raw column that featsift can use, and each one's value as a number."""

from typing import Any

import polars as pl
import polars.selectors as cs

# The name of each type in a saved selection, and the dtype that stands for it.
DTYPES: dict[str, pl.DataType] = {
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "datetime": pl.Datetime("us"),
    "duration": pl.Duration("us"),
    "time": pl.Time(),
    "text": pl.String(),
}
ARITHMETIC = frozenset({"integer", "float", "boolean"})
TEMPORAL = frozenset({"date", "datetime", "time"})
# No other library opens a file that has Polars' own 128-bit integers.
PORTABLE: dict[Any, pl.DataType] = dict.fromkeys((pl.Int128, pl.UInt128), pl.Decimal(38, 0))
_TICKS_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def type_of(dtype: pl.DataType) -> str | None:
    """The type's name, or None for one that cannot be used (a list, a struct, bytes)."""
    if dtype.is_integer():
        return "integer"
    if dtype.is_numeric() or dtype == pl.Null:
        return "float"
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return "text"
    return next((name for name, usual in DTYPES.items() if isinstance(dtype, type(usual))), None)


def column(name: str) -> pl.Expr:
    """Exactly this column. `pl.col` would read `*` and `^a$` as patterns."""
    return cs.by_name(name).as_expr()


def finite(values: pl.Expr) -> pl.Expr:
    """The values as they are, with NaN and ±inf made missing."""
    return pl.when(values.cast(pl.Float64).is_finite()).then(values)


def as_floats(series: pl.Series) -> pl.Series:
    """Any type but text as Float64: dates in days, other times in seconds."""
    dtype = series.dtype
    if not dtype.is_temporal():
        return series.cast(pl.Float64)
    unit = "ns" if dtype == pl.Time else getattr(dtype, "time_unit", None)
    return series.alias("").to_physical().cast(pl.Float64) / _TICKS_PER_SECOND.get(unit or "", 1.0)
