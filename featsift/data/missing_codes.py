"""Numbers such as -999, which stand for a missing value in surveys and instruments' logs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsift.features.types import as_floats
from featsift.messages.cautions import Caution
from featsift.messages.text import counted

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
CODES = np.array([*_NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 888, 998, 8888, 9998])
CODES = np.r_[CODES, -CODES, -9, -200, -1000, -32768]
FEWEST_ROWS = 2
MIN_GAP = 2  # from the other values, in multiples of their range


_MOST_NAMED = 5


@dataclass(frozen=True)
class MissingValueCodes(Caution):
    code = "missing_value_codes"
    found: Mapping[str, tuple[float, float]]  # by column, the number and its share of the rows

    def __str__(self) -> str:
        places = [
            f"{number:.15g} in {100 * share:.2g}% of {name!r}"
            for name, (number, share) in self.found.items()
        ]
        rest = len(places) - _MOST_NAMED
        others = f" and the like in {counted(rest, 'more column')}" if rest > 0 else ""
        return (
            f"Far from all other values, there is {', '.join(places[:_MOST_NAMED])}"
            f"{others}. That looks like a "
            "code for missing values, and it was used as a number. If it is one, leave those "
            "cells empty, in new rows too."
        )


def find_missing_codes(columns: Iterable[pl.Series]) -> list[MissingValueCodes]:
    """A warning, if the least or the greatest value of any numeric column looks like a code."""
    found = {}
    for series in columns:
        if series.dtype.is_numeric() and (code := _find_code(as_floats(series).to_numpy())):
            found[series.name] = code
    return [MissingValueCodes(found)] if found else []


def _find_code(values: np.ndarray) -> tuple[float, float] | None:
    ends = [end for end in (np.fmin.reduce(values), np.fmax.reduce(values)) if _is_code(end)]
    if not ends:
        return None
    others = values[np.isfinite(values) & ~np.isin(values, ends)]
    if not others.size or (low := others.min()) == (high := others.max()):
        return None
    for end in ends:
        count = int((values == end).sum())
        gap = max(low - end, end - high)
        is_far = gap > MIN_GAP * (high - low) or (end <= -_NINES[0] and low >= 0)
        if count >= FEWEST_ROWS and is_far:
            return float(end), count / len(values)
    return None


def _is_code(number: float) -> bool:
    return bool((np.abs(CODES - number) < 1e-3).any())  # single precision holds no 999.9
