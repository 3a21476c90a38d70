"""The mean of an outcome in each bin of a feature, and the trend of those means."""

from typing import Literal, NamedTuple

import numpy as np
import scipy

BINS = 10
MAX_VALUES = 24  # a feature with no more values, as the hour of the day, has a bin for each
MAX_LEVELS = 12  # of a category, the commonest
MIN_ROWS = 5  # of a bin, so that none gives away one row
SIGNIFICANCE = 0.01
MONOTONE_SHARE = 0.9  # of the variation between bins, that a rising or a falling curve must explain

Trend = Literal["flat", "rising", "falling", "uneven"]


class Bins(NamedTuple):
    """`codes` has each row's bin, or -1 for a missing value and -2 for a level that is too rare."""

    codes: np.ndarray
    centres: np.ndarray  # the median of each bin


class Means(NamedTuple):
    """Each array has an item for each bin."""

    values: np.ndarray
    standard_errors: np.ndarray
    sizes: np.ndarray  # the sum of the weights
    overall: float
    chi_squared: float  # of the hypothesis that all bins have the same mean

    def take(self, bins: np.ndarray) -> "Means":
        values, errors, sizes = (each[bins] for each in self[:3])
        return self._replace(values=values, standard_errors=errors, sizes=sizes)


def cut(values: np.ndarray, is_category: bool) -> Bins:
    """Deciles of a number, or the commonest levels of a category's codes."""
    present = np.isfinite(values)
    distinct, counts = np.unique(values[present], return_counts=True)
    if is_category:
        commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        places = np.full(len(distinct), -2)
        shown = np.sort(commonest[counts[commonest] >= MIN_ROWS])
        places[shown] = np.arange(len(shown))
    else:
        least = MIN_ROWS if len(distinct) <= MAX_VALUES else max(MIN_ROWS, counts.sum() // BINS)
        places = _merge_neighbours(counts, least)
    codes = np.full(len(values), -1)
    codes[present] = places[np.searchsorted(distinct, values[present])]
    centres = [
        np.quantile(values[codes == code], 0.5, method="lower")
        for code in range(places.max(initial=-1) + 1)
    ]
    return Bins(codes, np.array(centres))


def _merge_neighbours(counts: np.ndarray, least: int) -> np.ndarray:
    """The bin of each sorted value. A bin ends once it has `least` rows, and ties stay together."""
    totals = np.cumsum(counts)
    places, start, before = np.zeros(len(counts), int), 0, 0
    while start < len(counts):
        end = int(np.searchsorted(totals, before + least))
        if end >= len(counts) or totals[-1] - totals[end] < max(MIN_ROWS, least / 2):
            break
        start, before = end + 1, totals[end]
        places[start:] += 1
    return places


def average(
    codes: np.ndarray, amounts: np.ndarray, exposures: np.ndarray, weights: np.ndarray
) -> Means:
    """The amount per exposure in each bin, which is a plain mean if every exposure is 1.

    Rows with a negative code count only toward `overall`. The standard errors are those of a ratio
    estimator, and take the rows to be independent.
    """
    overall = (weights @ amounts) / ((weights @ exposures) or 1.0)
    inside = codes >= 0
    codes, amounts, exposures, weights = (a[inside] for a in (codes, amounts, exposures, weights))
    sizes = np.maximum(np.bincount(codes, weights * exposures), np.finfo(float).tiny)
    values = np.bincount(codes, weights * amounts) / sizes
    misses = weights * (amounts - values[codes] * exposures)
    errors = np.sqrt(np.bincount(codes, misses**2)) / sizes
    pooled = (values @ sizes) / (sizes.sum() or 1.0)
    variance = np.square(amounts - pooled * exposures).sum() / max(len(codes), 1)
    excesses = np.square((values - pooled) * sizes) / np.bincount(codes, weights**2)
    return Means(values, errors, sizes, float(overall), float(excesses.sum() / (variance or 1.0)))


def find_trend(means: Means, is_ordered: bool) -> Trend:
    """Flat if a chi-squared test finds no difference between the bins, else by isotonic fits."""
    values, sizes = means.values, means.sizes
    if len(values) < 2 or scipy.stats.chi2.sf(means.chi_squared, len(values) - 1) > SIGNIFICANCE:
        return "flat"
    if not is_ordered:
        return "uneven"
    variation = sizes @ np.square(values - np.average(values, weights=sizes))
    rises = bool(values[-1] > values[0])
    fitted = scipy.optimize.isotonic_regression(values, weights=sizes, increasing=rises).x
    missed = sizes @ np.square(values - fitted) / variation
    is_noise = scipy.stats.chi2.sf(missed * means.chi_squared, len(values) - 1) > SIGNIFICANCE
    if missed < 1 - MONOTONE_SHARE or (is_noise and missed < 0.5):
        return "rising" if rises else "falling"
    return "uneven"
