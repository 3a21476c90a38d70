"""The mean of an outcome in each bin of a feature."""

from typing import NamedTuple

import numpy as np

BINS = 10
MAX_VALUES = 24  # a feature with no more values, as the hour of the day, has a bin for each
MAX_LEVELS = 12  # of a category, the commonest
MIN_ROWS = 5  # of a bin, so that none gives away one row
MISSING, RARE = -1, -2  # codes of rows that are in no bin


class Bins(NamedTuple):
    """`codes` has each row's bin, or else `MISSING` or `RARE`."""

    codes: np.ndarray
    lows: np.ndarray  # of each bin
    centres: np.ndarray  # the medians
    highs: np.ndarray


class Means(NamedTuple):
    """Each array has an item for each bin."""

    values: np.ndarray
    standard_errors: np.ndarray
    sizes: np.ndarray  # the sum of the weights
    overall: float
    chi_squared: float  # of the hypothesis that all bins have the same mean

    def append(self, other: "Means") -> "Means":
        values, errors, sizes = map(np.append, self[:3], other[:3])
        return self._replace(values=values, standard_errors=errors, sizes=sizes)

    def take(self, bins: np.ndarray) -> "Means":
        values, errors, sizes = (each[bins] for each in self[:3])
        return self._replace(values=values, standard_errors=errors, sizes=sizes)


def cut(values: np.ndarray, is_category: bool, bins: int = BINS, most: int = MAX_VALUES) -> Bins:
    """The commonest levels of a category's codes; or a number's values, or else its quantiles.

    `most` is how many levels or values may have a bin each.
    """
    present = np.isfinite(values)
    distinct, counts = np.unique(values[present], return_counts=True)
    if is_category:
        commonest = np.argsort(-counts, kind="stable")[: min(most, MAX_LEVELS)]
        places = np.full(len(distinct), RARE)
        shown = np.sort(commonest[counts[commonest] >= MIN_ROWS])
        places[shown] = np.arange(len(shown))
    else:
        places = np.arange(len(counts)) if len(counts) <= most else _find_quantiles(counts, bins)
        places = _merge_small(np.bincount(places, counts))[places]
    codes = np.full(len(values), MISSING)
    codes[present] = places[np.searchsorted(distinct, values[present])]
    quantiles = [
        np.quantile(values[codes == code], [0, 0.5, 1], method="lower")
        for code in range(places.max(initial=-1) + 1)
    ]
    return Bins(codes, *np.reshape(quantiles, (-1, 3)).T)


def _find_quantiles(counts: np.ndarray, bins: int) -> np.ndarray:
    """The bin of each sorted value. One that fills a quantile, as zero may, is a bin by itself."""
    quantiles = (np.cumsum(counts) - counts) * bins // counts.sum()
    is_common = counts * bins >= counts.sum()
    starts = (np.diff(quantiles) > 0) | is_common[1:] | is_common[:-1]
    return np.r_[0, np.cumsum(starts)]


def _merge_small(sizes: np.ndarray) -> np.ndarray:
    """New numbers for the bins, such that each has `MIN_ROWS`."""
    numbers, filled, left = np.zeros(len(sizes), int), 0, sizes.sum()
    for place, size in enumerate(sizes):
        filled, left = filled + size, left - size
        if filled >= MIN_ROWS and left >= MIN_ROWS:
            numbers[place + 1 :] += 1
            filled = 0
    return numbers


class Rows(NamedTuple):
    """How the rows count: their weights, and the unit (a group, a period or a row) of each."""

    weights: np.ndarray
    units: np.ndarray


def average(codes: np.ndarray, amounts: np.ndarray, exposures: np.ndarray, rows: Rows) -> Means:
    """The amount per exposure in each bin, which is a plain mean if every exposure is 1.

    Rows with a negative code count only toward `overall`. The standard errors and the test are
    cluster-robust: they take the units to be independent, and not the rows.
    """
    overall = (rows.weights @ amounts) / ((rows.weights @ exposures) or 1.0)
    inside = codes >= 0
    codes, amounts, exposures, weights, units = (
        each[inside] for each in (codes, amounts, exposures, *rows)
    )
    sizes = np.maximum(np.bincount(codes, weights * exposures), np.finfo(float).tiny)
    values = np.bincount(codes, weights * amounts) / sizes
    pooled = (values @ sizes) / (sizes.sum() or 1.0)
    keys, cells = np.unique(units * len(sizes) + codes, return_inverse=True)

    def sum_squares(means: np.ndarray | float) -> np.ndarray:
        """For each bin, of its units' summed residuals about these means."""
        residuals = np.bincount(cells, weights * (amounts - means * exposures))
        return np.bincount(keys % max(len(sizes), 1), residuals**2)

    # Under the null hypothesis the bins share one variance, which includes the design effect.
    squared_weights = np.bincount(codes, weights**2)
    variance = sum_squares(pooled).sum() / (squared_weights.sum() or 1.0)
    chi_squared = (np.square((values - pooled) * sizes) / squared_weights).sum() / (variance or 1.0)
    # A bin within one unit, as a period of `time` is, would seem to have no error at all.
    by_row = np.bincount(codes, np.square(weights * (amounts - values[codes] * exposures)))
    errors = np.sqrt(np.maximum(sum_squares(values[codes]), by_row)) / sizes
    return Means(values, errors, sizes, float(overall), float(chi_squared))
