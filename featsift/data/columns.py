"""One raw column as a vector of floats that any model can take, and back."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from featsift.features.types import DTYPES, as_floats, type_of

# For each type of time, its stored ticks in one unit of `as_floats`.
_TICKS = {"date": 1, "datetime": 1e6, "duration": 1e6, "time": 1e9}


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Column:
    """A number is `code * scale + offset`; text is `levels[code]`.

    The scale is 1 and the offset 0 unless the values would overflow, vanish or lose their
    differences in the 32-bit floats that the boosters use.
    """

    name: str
    type: str
    levels: tuple[str, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    zone: str | None = field(default=None, repr=False)  # of a datetime that has one
    order: tuple[str, ...] = field(default=(), repr=False)  # an ordered category's every level

    def numbers(self, codes: np.ndarray) -> np.ndarray:
        """Codes in the column's own units."""
        return codes if (self.scale, self.offset) == (1, 0) else codes * self.scale + self.offset

    def decode(self, codes: np.ndarray) -> pl.Series:
        series = pl.Series(self.numbers(codes), nan_to_null=True)
        if self.type == "text":
            series = pl.Series(self.levels, dtype=pl.String).gather(series.cast(pl.UInt32))
        return series.alias(self.name)

    def restore(self, codes: np.ndarray) -> pl.Series:
        """As `decode`, but booleans and times have their own types again."""
        series = self.decode(codes).alias("")
        if self.type in _TICKS:
            series = (series * _TICKS[self.type]).round().cast(pl.Int64).cast(DTYPES[self.type])
        elif self.type == "boolean":
            series = series.cast(pl.Boolean)
        if self.zone is not None:
            series = series.dt.convert_time_zone(self.zone)
        return series.alias(self.name)


def encode(series: pl.Series) -> tuple[Column, np.ndarray]:
    """A column of a usable type, and its codes. Null, NaN and ±inf all become NaN."""
    name, kind = series.name, type_of(series.dtype) or "float"
    if kind == "text":
        # An Enum is an ordered category, and sorts in its own order.
        text = series.alias("") if series.dtype == pl.Enum else series.alias("").cast(pl.String)
        levels = text.drop_nulls().unique().sort()
        codes = (text.rank("dense") - 1).cast(pl.Float64).to_numpy()
        order = series.dtype.categories if isinstance(series.dtype, pl.Enum) else ()
        return Column(name, kind, tuple(levels), order=tuple(order)), codes
    codes = as_floats(series).to_numpy() + 0.0  # a copy, without negative zeros
    present = np.isfinite(codes)
    codes[~present] = np.nan
    if not present.any():
        return Column(name, kind), codes
    low, high = float(np.fmin.reduce(codes)), float(np.fmax.reduce(codes))
    size, offset, scale = max(abs(low), abs(high)), 0.0, 1.0
    if high - low < size * 1e-5:
        offset, codes = low, codes - low
        if kind == "integer":  # subtract first: past 2**53 a float cannot tell neighbours apart
            whole = pl.lit(series.alias(""))
            codes = pl.select(whole - whole.min()).to_series().cast(pl.Float64).to_numpy()
        size = float(np.fmax.reduce(codes))
    if size and not 1e-4 < size < 1e15:
        scale = float(np.ldexp(1.0, np.frexp(size)[1] - 1))  # a power of two, so nothing is rounded
        codes = codes / scale
    return Column(name, kind, (), scale, offset, getattr(series.dtype, "time_zone", None)), codes
