"""How alike two columns are, from 0 to 1, whether they hold numbers or categories."""

from __future__ import annotations

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.stats.correlation import column_blocks, pearson, ranks

MIN_SHARED_ROWS = 10  # in which both numbers are present; a few rows correlate by chance


def measure_similarity(left: CheckedData, right: CheckedData) -> np.ndarray:
    """A row for each column of `left`, against each column of `right` on the same rows.

    For two numbers it is |Spearman's ρ|. For a number and a category it is the correlation ratio
    of the number's ranks, and for two categories Cramér's V, both less what chance gives.
    """
    similarity = np.zeros((left.width, right.width))
    left_ranks = ranks(left.X)
    left_present = np.isfinite(left.X).astype(float)
    for block in column_blocks(right):
        right_ranks = ranks(right.X[:, block])
        shared = left_present.T @ np.isfinite(right_ranks)
        part = np.abs(pearson(left_ranks, right_ranks)) * (shared >= MIN_SHARED_ROWS)
        for at in np.flatnonzero(left.is_text):
            part[at] = _correlation_ratios(_indicate(left.X[:, at]), right_ranks)
        similarity[:, block] = part
    left_levels = [_indicate(codes) for codes in left.X.T[left.is_text]]
    stacked = scipy.sparse.vstack(left_levels, "csr") if left_levels else None
    counts = np.array([each.shape[0] for each in left_levels])
    for column in np.flatnonzero(right.is_text):
        levels = _indicate(right.X[:, column])
        similarity[:, column] = _correlation_ratios(levels, left_ranks)
        if stacked is not None:
            similarity[left.is_text, column] = _cramers_v(stacked, counts, levels)
    return np.nan_to_num(similarity).clip(0, 1)


def _indicate(codes: np.ndarray) -> scipy.sparse.csr_array:
    """A unit row for each level, which marks its rows. Missing is a level."""
    levels = np.unique(codes, return_inverse=True)[1]
    lengths = np.sqrt(np.bincount(levels))
    return scipy.sparse.csr_array((1 / lengths[levels], (levels, np.arange(len(codes)))))


def _correlation_ratios(levels: scipy.sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The root of adjusted η² for each column of ranks. A missing value has the middle rank."""
    count, rows = levels.shape
    middle = (np.isfinite(values).sum(axis=0) + 1) / 2
    centred = np.nan_to_num(values - middle)
    total = np.square(centred).sum(axis=0)
    between = np.square(levels @ centred).sum(axis=0) / np.where(total > 0, total, np.inf)
    unexplained = (1 - between) * (rows - 1) / (rows - count) if rows > count else 1
    return np.sqrt(np.clip(1 - unexplained, 0, 1)) * np.ones(values.shape[1])


def _cramers_v(
    stacked: scipy.sparse.csr_array, counts: np.ndarray, other: scipy.sparse.csr_array
) -> np.ndarray:
    """Of categories of so many levels each, against the other. With Bergsma's bias correction."""
    rows = other.shape[1]
    freedoms = np.array(np.broadcast_arrays(counts, other.shape[0])) - 1
    squares = np.add.reduceat((stacked @ other.T).power(2).sum(axis=1), np.cumsum(counts) - counts)
    phi_squared = squares - 1 - freedoms.prod(axis=0) / (rows - 1)
    most = (freedoms - freedoms**2 / (rows - 1)).min(axis=0)
    return np.sqrt(phi_squared.clip(0) / np.where(most > 0, most, np.inf))
