"""Score tests of a sparse matrix's columns against an outcome, in time linear in its entries.

A p-value is Chernoff's bound, which holds for a column with few non-zero values too. The normal
approximation does not. If a class has 1% of the rows, five of a column's 50 non-zero rows fall in
it by a chance of 1 in 7,000, and the normal curve would say 1 in 10 billion.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import scipy

BLOCK_ENTRIES = 500_000
NOTABLE_Z = 3.0  # a smaller score gets the p-value 1, which spares the work of its bound
_NEGLIGIBLE = 1e-9  # of a term's sum of squares: less variation is rounding error

_POWERS = np.r_[np.geomspace(1e-5, 1e3, 160), 1e12]
_GRID = np.r_[-_POWERS[::-1], 0, _POWERS]
_SEARCH_STEPS = 6
_SEARCH_RANGE = (-7.0, 3.0)  # of log t, around the best t for a normal outcome


def expand(columns: scipy.sparse.csc_array) -> tuple[scipy.sparse.csc_array, np.ndarray]:
    """Terms that are 0 wherever their column is, and the position of each term's column.

    They are the value, whether it is non-zero, its distance from the mean non-zero value, and
    whether it is missing. Each is scaled to at most 1. One that repeats another is left out.
    """
    width = columns.shape[1]
    owners = np.repeat(np.arange(width), np.diff(columns.indptr))
    present = np.isfinite(columns.data)
    values = np.where(present, columns.data, 0).astype(float)
    largest = np.zeros(width)
    np.maximum.at(largest, owners, np.abs(values))
    values /= np.where(largest > 0, largest, 1)[owners]
    counts = np.bincount(owners, present, width)
    means = np.bincount(owners, values, width) / np.maximum(counts, 1)
    distances = np.abs(values - means[owners]) * present
    varies = np.bincount(owners, distances, width) > 0

    terms, sources = [], []
    for entries, wanted in (
        (values, counts > 0),
        (present, varies),
        (distances, varies),
        (~present, counts < np.diff(columns.indptr)),
    ):
        whole = scipy.sparse.csc_array(
            (entries, columns.indices, columns.indptr), columns.shape, float
        )
        sources.append(np.flatnonzero(wanted))
        terms.append(whole[:, sources[-1]])
    stacked = scipy.sparse.hstack(terms, format="csc")
    is_usable = sum_squared_deviations(stacked) > _NEGLIGIBLE * stacked.power(2).sum(axis=0)
    return stacked[:, np.flatnonzero(is_usable)], np.concatenate(sources)[is_usable]


def sum_squared_deviations(terms: scipy.sparse.csc_array) -> np.ndarray:
    return terms.power(2).sum(axis=0) - terms.sum(axis=0) ** 2 / terms.shape[0]


def bound_log_p_values(
    columns: scipy.sparse.csc_array, outcomes: np.ndarray, probes: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The log of a bound on each column's p-value, over all its terms and all the outcomes.

    `outcomes` has a row for each of the matrix's. `probes` are permutations that keep groups or
    time together: a score that varies more among them than among independent rows is scaled down.
    """
    outcomes = outcomes[:, outcomes.std(axis=0) > 0]
    outcomes = (outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0)
    tails = [ScoreTail(outcome) for outcome in outcomes.T]
    log_p_values = np.zeros(columns.shape[1])
    for block in _iter_blocks(columns):
        terms, sources = expand(columns[:, block])
        variances = sum_squared_deviations(terms)
        least = np.zeros(block.stop - block.start)
        for outcome, tail in zip(outcomes.T, tails, strict=True):
            scores = terms.T @ outcome
            notable = np.flatnonzero(scores**2 > NOTABLE_Z**2 * variances)
            tested, scores = terms[:, notable], scores[notable]
            if len(probes) and len(notable):
                by_chance = np.mean([(tested.T @ outcome[order]) ** 2 for order in probes], axis=0)
                scores /= np.sqrt(np.maximum(by_chance / variances[notable], 1))
            np.minimum.at(least, sources[notable], tail.bound(tested, scores))
        tests = 2 * len(tails) * np.bincount(sources, minlength=len(least))  # 2 for the sides
        log_p_values[block] = np.minimum(least + np.log(np.maximum(tests, 1)), 0)
    return log_p_values


def _iter_blocks(columns: scipy.sparse.csc_array) -> Iterator[slice]:
    """Runs of columns with about `BLOCK_ENTRIES` stored values."""
    starts = np.unique(columns.indptr[:-1] // BLOCK_ENTRIES, return_index=True)[1]
    for start, stop in pairwise([*starts, columns.shape[1]]):
        yield slice(start, stop)


class ScoreTail:
    """The tail of Σ (xᵢ − x̄) rᵢ, where each rᵢ is drawn at random from these outcomes.

    They have mean 0 and variance 1.
    """

    def __init__(self, outcomes: np.ndarray) -> None:
        values, counts = np.unique(outcomes, return_counts=True)
        log_shares = np.log(counts / len(outcomes))
        # The cumulant generating function. It is convex, so interpolation keeps the bound.
        self._cumulants = np.array(
            [scipy.special.logsumexp(s * values + log_shares) for s in _GRID]
        )

    def bound(self, columns: scipy.sparse.csc_array, scores: np.ndarray) -> np.ndarray:
        """For each column, the log of a bound on the chance of a score so far out on its side."""
        height, width = columns.shape
        stored = np.diff(columns.indptr)
        owners = np.repeat(np.arange(width), stored)
        means = np.bincount(owners, columns.data, width) / height
        centred = columns.data - means[owners]
        variances = np.bincount(owners, centred**2, width) + (height - stored) * means**2

        def bound_at(log_t: np.ndarray) -> np.ndarray:
            t = np.exp(log_t) * scores / variances
            of_stored = np.bincount(owners, self._cumulant(t[owners] * centred), width)
            return of_stored + (height - stored) * self._cumulant(-t * means) - t * scores

        # Every t gives a bound, so a coarse search for the least is safe.
        best = np.zeros(width)
        least = bound_at(best)
        step = -_SEARCH_RANGE[0] / 2
        for _ in range(_SEARCH_STEPS):
            centre = best
            for tried in (centre - step, np.minimum(centre + step, _SEARCH_RANGE[1])):
                bounds = bound_at(tried)
                best = np.where(bounds < least, tried, best)
                least = np.minimum(bounds, least)
            step /= 2
        return np.minimum(least, 0)

    def _cumulant(self, s: np.ndarray) -> np.ndarray:
        return np.interp(s, _GRID, self._cumulants)
