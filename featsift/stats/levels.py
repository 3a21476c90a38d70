"""Codes for the levels of text columns that do not depend on what the levels are called."""

from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData


@dataclass(frozen=True)
class LevelCoding:
    """Replaces the alphabetical codes of the checked data, whose order a model would pick up."""

    ranks: dict[int, np.ndarray]  # for each text column, the new code of each old one

    @classmethod
    def learn(cls, train: CheckedData) -> "LevelCoding":
        text = np.flatnonzero(train.is_text).tolist()
        return cls({position: rank_levels(train, position) for position in text})

    def apply(self, X: np.ndarray) -> np.ndarray:
        recoded = np.array(X, order="K")
        for position, ranks in self.ranks.items():
            recoded[:, position] = np.append(ranks, np.nan)[level_codes(X[:, position], len(ranks))]
        return recoded


def level_codes(codes: np.ndarray, level_count: int) -> np.ndarray:
    """Text codes as integers, with missing as one more level."""
    return np.where(np.isnan(codes), level_count, codes).astype(np.intp)


def rank_levels(train: CheckedData, position: int) -> np.ndarray:
    """Each level's place by frequency, then by first appearance. Unseen levels share the last."""
    count = len(train.columns[position].levels)
    codes = level_codes(train.X[:, position], count)
    sizes, first_rows = np.bincount(codes, minlength=count)[:count], np.full(count + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    seen = np.flatnonzero(sizes)
    ranks = np.full(count, float(len(seen)))
    ranks[seen[np.lexsort((first_rows[seen], -sizes[seen]))]] = np.arange(len(seen))
    return ranks


def median_level_size(codes: np.ndarray) -> float:
    """How many rows the median row's level has."""
    sizes = np.sort(np.bincount(np.fmax(codes + 1, 0).astype(np.intp)))
    middle = np.searchsorted(sizes.cumsum(), [(len(codes) - 1) // 2, len(codes) // 2], "right")
    return float(sizes[middle].sum() / 2)
