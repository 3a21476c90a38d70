"""The levels of a category, however they are stored."""

from collections.abc import Iterable

import polars as pl

from featsift.features.types import column


def as_levels(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As text. The code 3.0 is "3", since pandas holds whole numbers beside a gap as floats."""
    if dtype.is_float() or dtype.is_decimal():
        return values.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values if dtype == pl.Enum else values.cast(pl.String)


def with_levels(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The frame with these columns as text."""
    schema = frame.schema
    return frame.with_columns(as_levels(column(name), schema[name]).alias(name) for name in names)
