"""The levels of a category, however they are stored."""

import polars as pl


def as_levels(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As text. The code 3.0 is "3", since pandas holds whole numbers beside a gap as floats."""
    if dtype.is_float() or dtype.is_decimal():
        return values.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)
