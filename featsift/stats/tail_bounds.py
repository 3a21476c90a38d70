"""Chernoff's bound on a score statistic, which holds for a column with few non-zero values too.

The normal approximation does not. If a class has 1% of the rows, five of a column's 50 non-zero
rows fall in it by a chance of 1 in 7,000, and the normal curve would say 1 in 10 billion.
"""

from __future__ import annotations

import numpy as np
import scipy

_POWERS = np.r_[np.geomspace(1e-5, 1e3, 160), 1e12]
_GRID = np.r_[-_POWERS[::-1], 0, _POWERS]
_SEARCH_STEPS = 6
_SEARCH_RANGE = (-7.0, 3.0)  # of log t, around the best t for a normal outcome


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
