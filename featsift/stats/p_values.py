"""P-values of single columns, raised where the rows break a textbook test's assumptions."""

from typing import NamedTuple

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.stats.correlation import column_blocks, ranks
from featsift.stats.imputation import impute, level_means
from featsift.stats.levels import level_codes

# Matching the variance alone leaves the far tail too thin, so its excess counts this many times.
# In simulations with a rare class, 2 kept the stated rate only just, and 1 missed it.
TAIL_WEIGHT = 2.5
_NEGLIGIBLE = 1.05  # an inflation below this leaves the textbook p-value as it is


class Test(NamedTuple):
    """One test for each column, as an F statistic."""

    statistic: np.ndarray
    freedom: np.ndarray  # the numerator's degrees of freedom
    p_values: np.ndarray
    by_rank: bool = False  # whether numbers entered only by their order


def corrected(data: CheckedData, test: Test) -> np.ndarray:
    """Raised where rows repeat each other, and where a few rows could make the whole statistic."""
    effect = np.ones(data.width)
    lopsided = np.empty(data.width)
    target = _measure_target(data, test.by_rank)
    for block in column_blocks(data):
        part = data.take(columns=block)
        lopsided[block] = _measure_columns(part, test.by_rank) * target
        if data.groups is not None or data.time is not None:
            effect[block] = _design_effect(part, test.by_rank)
    # Over permutations, such rows add to the statistic's variance. Satterthwaite's rule turns that
    # into fewer degrees of freedom.
    inflation = 1 + TAIL_WEIGHT * lopsided / (2 * test.freedom)
    inflation[inflation < _NEGLIGIBLE] = 1
    rest = np.maximum(data.height / effect - 2, 1)
    statistic = test.statistic * rest / max(data.height - 2, 1)
    for clusters in _list_clusterings(data):  # few clusters measure their variance poorly
        share = np.maximum(1 - 1 / effect, 1e-6)
        rest = np.minimum(rest, max(1, len(np.unique(clusters)) - 2) / share)
    raised = [scipy.stats.f.sf(statistic, test.freedom / each, rest) for each in (1, inflation)]
    applies = (effect > 1) | (inflation > 1)
    return np.where(applies, np.maximum.reduce([test.p_values, *raised]), test.p_values)


def _measure_target(data: CheckedData, by_rank: bool) -> float:
    if data.classes:
        return _measure_levels(data.y)
    y = data.y[:, None] / (np.abs(data.y).max() or 1.0)
    return float(_measure_numbers(ranks(y) if by_rank else y)[0])


def _measure_columns(data: CheckedData, by_rank: bool) -> np.ndarray:
    """How lopsided each column is, over the number of rows that it is tested on."""
    present = np.maximum((~np.isnan(data.X)).sum(axis=0), 1)
    result = _measure_numbers(ranks(data.X) if by_rank else data.X) / present
    for position in np.flatnonzero(data.is_text):
        result[position] = _measure_levels(data.X[:, position]) / data.height
    return result


def _measure_numbers(X: np.ndarray) -> np.ndarray:
    """The larger of squared skewness and excess kurtosis, which is 0 for a normal column."""
    count = np.maximum((~np.isnan(X)).sum(axis=0), 1)
    centred = np.nan_to_num(X - np.nansum(X, axis=0) / count)
    squares = centred * centred
    variance = squares.sum(axis=0) / count
    variance[variance == 0] = np.inf
    third, fourth = (np.einsum("ij,ij->j", squares, each) / count for each in (centred, squares))
    return np.maximum(third**2 / variance**3, fourth / variance**2 - 3)


def _measure_levels(codes: np.ndarray) -> float:
    """Mardia's skewness of the levels' indicators, which rare levels make large."""
    sizes = np.unique(codes, return_counts=True)[1]
    return max(0.0, float((len(codes) / sizes).sum()) - 3 * len(sizes) + 2)


def _list_clusterings(data: CheckedData) -> list[np.ndarray]:
    """The groups, and the times if rows share them."""
    given = (codes for codes in (data.groups, data.time) if codes is not None)
    return [codes for codes in given if 1 < len(np.unique(codes)) < data.height]


def _design_effect(data: CheckedData, by_rank: bool) -> np.ndarray:
    """How many rows are worth one independent row: Moulton's factor, and Bartlett's for time."""
    values = np.c_[impute(data), data.outcomes()]
    if by_rank:
        values = ranks(values)
    for position in np.flatnonzero(data.is_text):  # the contrast of levels that the test sees
        means = level_means(data, int(position))
        values[:, position] = means[level_codes(data.X[:, position], len(means) - 1)]
    spreads = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    values = (values - values.mean(axis=0)) / spreads
    effect = np.ones(data.width)
    for clusters in _list_clusterings(data):
        order = np.argsort(clusters, kind="stable")
        _, starts, sizes = np.unique(clusters[order], return_index=True, return_counts=True)
        pairs = max(1, int(sizes @ (sizes - 1)))
        sums = np.add.reduceat(values[order], starts)
        between = (sums**2).sum(axis=0) * len(sizes) / max(1, len(sizes) - 1)  # Bessel's correction
        alike = ((between - (values**2).sum(axis=0)) / pairs).clip(0, 1)
        both = alike[: data.width] * alike[data.width :].max()
        effect = np.maximum(effect, 1 + pairs / data.height * both)
    if data.time is not None:
        in_order = values[np.argsort(data.time, kind="stable")]
        effect = np.maximum(effect, _sum_autocorrelations(in_order, data.width))
    return effect


def _sum_autocorrelations(values: np.ndarray, width: int) -> np.ndarray:
    """Bartlett's factor for each of the first columns with the most persistent of the others.

    Measured autocorrelations fade too early in a short series, so the factor is at least that of
    two AR(1) series.
    """
    count = len(values)
    length = scipy.fft.next_fast_len(2 * count, real=True)
    power = np.abs(scipy.fft.rfft(values, length, axis=0)) ** 2
    lags = np.arange(1, max(2, count // 4))
    alike = scipy.fft.irfft(power, length, axis=0)[lags] / (count - lags[:, None])
    columns, target = alike[:, :width], alike[:, width + alike[0, width:].argmax()]
    both = columns[0].clip(0, 0.999) * target[0].clip(0, 0.999)
    return np.maximum(1 + 2 * (target * (1 - lags / count)) @ columns, (1 + both) / (1 - both))
