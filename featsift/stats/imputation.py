"""Complete numbers for models that take no missing values or text, learned on training rows."""

from dataclasses import dataclass

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.stats.levels import level_codes, rank_levels


@dataclass(frozen=True)
class Imputer:
    """A missing number becomes the median. A text column stays one column: see `level_values`."""

    medians: np.ndarray
    levels: dict[int, np.ndarray]

    @classmethod
    def learn(cls, train: CheckedData) -> "Imputer":
        medians = np.median(train.X, axis=0) if train.width else np.empty(0)
        for position in np.flatnonzero(np.isnan(medians)):
            present = train.X[:, position][~np.isnan(train.X[:, position])]
            medians[position] = np.median(present) if len(present) else 0.0
        text = np.flatnonzero(train.is_text).tolist()
        return cls(medians, {position: level_values(train, position) for position in text})

    def apply(self, X: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(X), self.medians, X)
        for position, values in self.levels.items():
            filled[:, position] = values[level_codes(X[:, position], len(values) - 1)]
        return filled


def impute(data: CheckedData) -> np.ndarray:
    """The matrix with no missing values and no text, learned from these same rows."""
    return Imputer.learn(data).apply(data.X)


def level_values(train: CheckedData, position: int) -> np.ndarray:
    """A number for each level of a text column, the last for missing: its effect on the target.

    Level means always fit their own rows, even for noise. So unless the levels differ clearly
    (F-test, p < 0.001), their ranks by frequency are used, which know nothing of the target.
    """
    sizes, sums, total = _sum_by_level(train, position)
    count = len(sizes)
    seen = int((sizes > 0).sum())
    between = (sums[sizes > 0] ** 2 / sizes[sizes > 0, None]).sum()
    if seen <= 2:
        return np.arange(count, dtype=float)
    by_frequency = np.r_[rank_levels(train, position), count - 1]
    if seen >= train.height or not total:
        return by_frequency
    ratio = between / (seen - 1) / max((total - between) / (train.height - seen), total * 1e-12)
    if scipy.stats.f.sf(ratio, seen - 1, train.height - seen) >= 1e-3:
        return by_frequency
    return level_means(train, position)


def level_means(train: CheckedData, position: int) -> np.ndarray:
    """Each level's mean target, shrunk toward 0. For classes, along their main contrast."""
    sizes, sums, _ = _sum_by_level(train, position)
    effects = sums / (sizes[:, None] + 2)
    direction = np.linalg.svd(effects * np.sqrt(sizes)[:, None], full_matrices=False)[2][0]
    return effects @ (direction * np.sign(direction[np.abs(direction).argmax()]))


def _sum_by_level(train: CheckedData, position: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Each level's weight and its sums of the centred outcomes, and their total sum of squares."""
    count = len(train.columns[position].levels) + 1
    codes = level_codes(train.X[:, position], count - 1)
    weights = (
        np.ones(train.height) if train.weights is None else train.weights / train.weights.mean()
    )
    outcomes = train.outcomes()
    outcomes = outcomes - np.average(outcomes, axis=0, weights=weights)
    sums = np.column_stack([np.bincount(codes, weights * each, count) for each in outcomes.T])
    return np.bincount(codes, weights, count), sums, float((weights @ outcomes**2).sum())
