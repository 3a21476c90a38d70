"""Codes for the levels of text columns that do not depend on what the levels are called."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.stats.blocks import list_blocks


@dataclass(frozen=True)
class LevelCoding:
    """Replaces the alphabetical codes of the checked data, whose order a model would pick up.

    A level's new code is its place by frequency, then by first appearance. Unseen levels share the
    last. The levels of all the text columns are in one list, each column's followed by NaN.
    """

    positions: np.ndarray  # of the text columns
    starts: np.ndarray  # of each one's levels in `ranks`, and then the end
    ranks: np.ndarray

    @classmethod
    def learn(cls, train: CheckedData) -> "LevelCoding":
        positions = np.flatnonzero(train.is_text)
        counts = np.array([len(train.columns[at].levels) + 1 for at in positions], np.intp)
        starts = np.r_[0, counts.cumsum()]
        coding = cls(positions, starts, np.empty(starts[-1]))
        sizes, firsts = np.zeros(starts[-1], np.intp), np.full(starts[-1], train.X.size)
        for _, places in coding._locate(train.X):
            np.add.at(sizes, places.ravel(), 1)
            np.minimum.at(firsts, places.ravel(), np.arange(places.size))
        sizes[starts[1:] - 1] = 0
        column = np.arange(len(positions)).repeat(counts)
        coding.ranks[np.lexsort((firsts, -sizes, column))] = np.arange(starts[-1]) - starts[column]
        np.minimum(coding.ranks, np.bincount(column, sizes > 0)[column], out=coding.ranks)
        coding.ranks[starts[1:] - 1] = np.nan
        return coding

    def apply(self, X: np.ndarray) -> np.ndarray:
        recoded = np.array(X, order="K")
        for positions, places in self._locate(X):
            recoded.T[positions] = self.ranks[places]
        return recoded

    def _locate(self, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some text columns at a time, and for each a row with its values' places in `ranks`."""
        for block in list_blocks(len(self.positions), len(X)):
            places = X.T[self.positions[block]] + self.starts[:-1][block, None]
            np.fmin(places, self.starts[1:][block, None] - 1.0, out=places)
            yield self.positions[block], places.astype(np.intp)


def level_codes(codes: np.ndarray, level_count: int) -> np.ndarray:
    """Text codes as integers, with missing as one more level."""
    return np.where(np.isnan(codes), level_count, codes).astype(np.intp)


def rank_levels(train: CheckedData, position: int) -> np.ndarray:
    """The code that `LevelCoding` gives each level of one column."""
    return LevelCoding.learn(train.take(columns=[position])).ranks[:-1]


def median_level_sizes(X: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """For each of these columns of codes, how many rows the median row's level has."""
    sizes = np.empty(len(positions))
    for block in list_blocks(len(positions), len(X)):
        sizes[block] = _find_median_sizes(X.T[positions[block]].T)
    return sizes


def _find_median_sizes(X: np.ndarray) -> np.ndarray:
    codes = np.fmax(X.T + 1, 0).astype(np.intp)
    counts = codes.max(axis=1, initial=0) + 1
    codes += (counts.cumsum() - counts)[:, None]
    sizes = np.bincount(codes.ravel())
    sizes = sizes[np.lexsort((sizes, np.arange(len(counts)).repeat(counts)))]
    middles = np.add.outer(len(X) * np.arange(len(counts)), [(len(X) - 1) // 2, len(X) // 2])
    return sizes[np.searchsorted(sizes.cumsum(), middles, "right")].sum(axis=1) / 2
