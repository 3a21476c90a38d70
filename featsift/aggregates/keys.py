"""Matching the keys of two tables, which may store them in different types."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.levels import as_levels, require_exact_codes

UNMATCHED = -1


def align(left: pl.Series, right: pl.Series, numeric: Collection[str]) -> list[pl.Series]:
    """Both in one type. Text is read as numbers if the other side, or the fitted key, was one."""
    sides = [_simplify(left), _simplify(right)]
    as_numbers = left.name in numeric or any(each.dtype.is_integer() for each in sides)
    if not as_numbers or any(each.dtype.is_float() for each in sides):
        return [pl.select(as_levels(pl.lit(each), each.dtype)).to_series() for each in sides]
    if sides[0].dtype == sides[1].dtype and sides[0].dtype.is_integer():
        return sides
    return [each.cast(pl.Int128) if each.dtype.is_integer() else _parse(each) for each in sides]


def number_groups(
    rows: Sequence[pl.Series], others: Sequence[pl.Series], heights: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """A number for each combination of aligned keys that `rows` have, on both sides.

    A missing key matches nothing, and is `UNMATCHED`. With no keys, all rows are one group.
    """
    if not rows:
        return np.zeros(heights[0], np.int64), np.zeros(heights[1], np.int64)
    left, right = (
        pl.DataFrame({str(at): key for at, key in enumerate(side)}) for side in (rows, others)
    )
    groups = left.drop_nulls().unique(maintain_order=True).with_row_index("group")

    def find(side: pl.DataFrame) -> np.ndarray:
        joined = side.join(groups, on=side.columns, how="left", maintain_order="left")
        return joined["group"].cast(pl.Int64).fill_null(UNMATCHED).to_numpy()

    return find(left), find(right)


def _simplify(keys: pl.Series) -> pl.Series:
    """As integers, as text, or as floats if they have fractions."""
    if keys.dtype.is_float():
        require_exact_codes(keys)
        keys = keys.fill_nan(None)
    if keys.dtype.is_float() or keys.dtype.is_decimal():
        whole = keys.cast(pl.Int128, strict=False)
        return whole if (whole.cast(keys.dtype) == keys).all() else keys.cast(pl.Float64)
    if keys.dtype == pl.Datetime and not keys.dtype.time_zone:  # type: ignore[attr-defined]
        return keys.cast(pl.Datetime("us")).cast(pl.String).str.strip_suffix(" 00:00:00.000000")
    return keys if keys.dtype.is_integer() else keys.cast(pl.String)


def _parse(keys: pl.Series) -> pl.Series:
    def read(text: pl.Series) -> pl.Series:
        return text.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)

    distinct = keys.drop_nulls().unique().sort()
    spellings = pl.DataFrame({"text": distinct, "number": read(distinct)}).drop_nulls()
    if (twins := spellings.filter(pl.col("number").is_duplicated()).sort("number", "text")).height:
        raise FeatsiftError(
            f"the key {keys.name!r} is a number in one table and text in another, where "
            f"{twins['text'][0]!r} and {twins['text'][1]!r} are the same number. Store it as text "
            "in both."
        )
    return read(keys)
