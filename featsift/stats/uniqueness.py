"""How much of a feature the other features cannot reproduce."""

import numpy as np

_RIDGE = 0.01
# In an ordering, a strong feature that others reproduce exactly must still outrank noise.
_ORDERING_RIDGE = 0.05


def precision_matrix(correlations: np.ndarray, ridge: float) -> np.ndarray:
    """The inverse, with a ridge: correlations taken on different rows need not be consistent."""
    ridge -= min(0.0, np.linalg.eigvalsh(correlations)[0])
    return np.linalg.inv(correlations + ridge * np.eye(len(correlations)))


def uniqueness(correlations: np.ndarray, given: np.ndarray, rows: int) -> np.ndarray:
    """1 − adjusted R² of each other feature on those that are `given`, which is a mask.

    With fewer than two rows for each given feature, R² says nothing, and the result is 1.
    """
    count = int(given.sum())
    if not count or rows <= 2 * count:
        return np.ones(len(given) - count)
    cross = correlations[np.ix_(given, ~given)]
    precision = precision_matrix(correlations[np.ix_(given, given)], _RIDGE)
    explained = (cross * (precision @ cross)).sum(axis=0)
    return np.clip((1 - explained) * rows / (rows - count), 0, 1)


def order_by_unique_importance(
    importances: np.ndarray, correlations: np.ndarray, size: int, power: float
) -> np.ndarray:
    """Positions, best first: the `size` to keep, and then the others, last dropped first.

    Correlated features share their importance, so by importance alone a whole family can be
    dropped together, or fill every place. Here the feature with the least importance ×
    uniqueness^power goes, and hands the rest of its importance to those that reproduce it.
    """
    precision = precision_matrix(correlations, _ORDERING_RIDGE)
    importances = importances.copy()
    remaining = np.ones(len(importances), bool)
    dropped: list[int] = []
    for _ in range(len(importances) - size):
        diagonal = np.where(remaining, np.diag(precision), 1.0)
        unique = np.minimum(1 / diagonal, 1.0)
        worth = np.where(remaining, importances * unique**power, np.inf)
        worst = len(worth) - 1 - int(worth[::-1].argmin())  # on a tie, the later
        remaining[worst] = False
        links = precision[:, worst].copy()
        partial = np.where(remaining, links**2 / diagonal, 0.0)
        importances += importances[worst] * (1 - unique[worst]) * partial / (partial.sum() or 1.0)
        precision -= np.outer(links, links / links[worst])
        dropped.append(worst)
    staying = np.flatnonzero(remaining)
    staying = staying[np.argsort(-importances[staying], kind="stable")]
    return np.r_[staying, dropped[::-1]].astype(np.intp)
