"""Independent units: which rows count as one observation, and how many the rows are worth."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import time_blocks

TIME_BLOCKS = 10  # errors persist through time, so blocks must be long to be independent
# A long table has so many rows, and so many groups and rows of its rarest class or of events.
LONG_ROWS, LONG_GROUPS, LONG_RAREST = 10_000, 1000, 500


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


def is_long(data: CheckedData, share: float = 1.0) -> bool:
    """Whether these rows say as much about each target as that share of a long table.

    Rows in time never do: periods differ, however many rows each has.
    """
    if data.time is not None or data.height < share * LONG_ROWS:
        return False
    for each in data.target_kind.split(data.take(columns=[])):
        rows = each.height if each.weights is None else count_effective_rows(each.weights)
        strata = each.target_kind.strata(each)
        if (
            rows < share * LONG_ROWS
            or (each.groups is not None and len(np.unique(each.groups)) < share * LONG_GROUPS)
            or (strata is not None and np.bincount(strata, minlength=2).min() < share * LONG_RAREST)
        ):
            return False
    return True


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
