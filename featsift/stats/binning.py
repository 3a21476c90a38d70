"""Columns as bins of equally many rows, and the table of two such columns."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.stats.correlation import ranks
from featsift.stats.levels import level_codes


def bin_by_quantile(values: np.ndarray, count: int) -> np.ndarray:
    """Each value's bin, from 0. Equal values share one, and a missing value gets `count`."""
    shares = ranks(values[:, None])[:, 0] / (np.isfinite(values).sum() + 1)
    return level_codes(np.floor(shares * count), count)


def bin_column(data: CheckedData, position: int, count: int) -> np.ndarray:
    """A number's quantile bins, or a bin for each level of a text column."""
    values = data.X[:, position]
    if data.is_text[position]:
        return np.unique(values, return_inverse=True)[1]
    return bin_by_quantile(values, count)


def cross_tabulate(x: np.ndarray, y: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """The summed weights of the rows in each pair of bins."""
    counts = np.zeros((x.max() + 1, y.max() + 1))
    np.add.at(counts, (x, y), weights)
    return counts
