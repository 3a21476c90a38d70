"""Lookups in Polars."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from featsift.features.expression import Column, Level, Lookup
from featsift.features.levels import match_numerals
from featsift.features.types import column, finite

_INT64 = range(-(2**63), 2**63)


def compile_lookup(lookup: Lookup) -> pl.Expr:
    """Number each key's levels, and look up the numbers as the digits of one integer.

    Joined strings could collide, and joins are not expressions.
    """
    values = pl.Series(lookup.values, dtype=pl.Float64)
    default = float(lookup.default)
    if len(lookup.keys) == 1:
        return _map_levels(lookup.keys[0], lookup.levels[0], values, default)
    row_code = pl.lit(0, pl.Int64)
    table_codes = pl.zeros(len(values), pl.Int64, eager=True)
    for key, levels in zip(lookup.keys, lookup.levels, strict=True):
        codes = {level: code for code, level in enumerate(dict.fromkeys(levels))}
        unseen = len(codes)
        code = _map_levels(key, list(codes), pl.int_range(unseen, eager=True), unseen)
        row_code = row_code * (unseen + 1) + code
        table_codes = table_codes * (unseen + 1) + pl.Series(map(codes.get, levels), dtype=pl.Int64)
    return _replace(row_code, table_codes, values, default)


def to_levels(stored: pl.Expr) -> pl.Expr:
    """A column as text, with a number in its shortest spelling: 3.0 is "3", and NaN is missing."""
    text = stored.cast(pl.String)
    numeral = pl.when(text != "NaN").then(text.str.replace(r"(\.\d*[1-9])0+$|\.0+$", "${1}"))
    return pl.when(_is_number(stored)).then(numeral).otherwise(text)


def _is_number(stored: pl.Expr) -> pl.Expr:
    return pl.dtype_of(stored).matches(cs.numeric())


def _map_levels(key: Column, levels: Sequence[Level], values: pl.Series, default: float) -> pl.Expr:
    stored = column(key.name)
    if key.type == "text":
        text = to_levels(stored)
        if respelled := {n: level for n, level in match_numerals(levels).items() if n != level}:
            text = pl.when(_is_number(stored)).then(text.replace(respelled)).otherwise(text)
        return _replace(text, pl.Series(levels, dtype=pl.String), values, default)
    numbers = [None if level is None else int(level) for level in levels]
    dtype = pl.Int64 if all((number or 0) in _INT64 for number in numbers) else pl.Int128
    whole = stored.cast(dtype, strict=False)
    # The cast cuts a fraction off, and makes null of a number that is too large.
    exact = whole.cast(pl.Float64).eq_missing(finite(stored).cast(pl.Float64))
    found = _replace(whole, pl.Series(numbers, dtype=dtype), values, default)
    return pl.when(exact).then(found).otherwise(pl.lit(default, values.dtype))


def _replace(key: pl.Expr, old: pl.Series, new: pl.Series, default: Any) -> pl.Expr:
    fallback = pl.lit(default, new.dtype)
    if old.is_empty():
        return key.is_null().cast(new.dtype) * 0 + fallback  # a bare literal would be one row
    return key.replace_strict(old, new, default=fallback, return_dtype=new.dtype)
