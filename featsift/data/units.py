"""Independent units: which rows count as one observation, and how many the rows are worth."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks

TIME_BLOCKS = 10  # errors persist through time, so blocks must be long to be independent


def find_units(
    data: CheckedData, rows: np.ndarray | None = None, *, blocks: int | None = TIME_BLOCKS
) -> np.ndarray:
    """The unit of each of `rows`, or of all: its group, else its block of time, else the row.

    The units are numbered from 0, with no gaps. With `blocks=None`, time joins no rows.
    """
    labels = np.arange(data.height) if rows is None else rows
    if data.groups is not None:
        labels = data.groups[labels]
    elif data.time is not None and blocks and len(labels):
        labels = time_blocks(data.time[labels], blocks)
    return np.unique(labels, return_inverse=True)[1]


def deal_units(units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's part among `count`, to which whole units are dealt in random order."""
    return (np.random.default_rng(seed).permutation(units.max() + 1) % count)[units]


def count_effective_rows(weights: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """How many equally weighted rows these are worth, or those `present` in each column."""
    weights = weights / weights.max()  # whose squares cannot overflow
    present = np.ones(len(weights), bool) if present is None else present
    return _apply_kish(weights @ present, weights**2 @ present)


def count_units(
    codes: np.ndarray, count: int, weights: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """The effective number of groups, or else of rows, that have each of `count` codes."""
    if groups is not None:
        pairs, units = np.unique(groups * count + codes, return_inverse=True)
        codes = pairs % count
        weights = np.bincount(units, weights)
    return _apply_kish(np.bincount(codes, weights, count), np.bincount(codes, weights**2, count))


def _apply_kish(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Kish's effective sample size, from the sums of the weights and of their squares."""
    return sums**2 / np.where(squares > 0, squares, 1)
