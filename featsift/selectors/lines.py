"""Least squares, as `auto` uses it: to pick among many columns, and to second-guess the trees."""

from collections.abc import Callable, Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.fitted import Fitted

BINS = 12
SMALL_SET = 16  # up to this size, a line is a fair guide to which set is best
RIDGES = np.logspace(-5, 1, 13)


def taming(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Learns from these rows to clip outliers, fill gaps with the median and scale to about 1."""
    sample = np.sort(values[:: max(1, len(values) // 400)], axis=0)
    last, columns = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0), np.arange(values.shape[1])
    low, middle, high = (
        np.nan_to_num(sample[np.round(last * share).astype(int), columns])
        for share in (0.01, 0.5, 0.99)
    )
    flat = low == high  # a rare value is all that such a column has to say
    low[flat] = np.nan_to_num(np.fmin.reduce(values[:, flat]))
    high[flat] = np.nan_to_num(np.fmax.reduce(values[:, flat]))
    scale = 1 / np.maximum(high - low, 1e-300)

    def tamed(rows: np.ndarray) -> np.ndarray:
        result = np.minimum(np.maximum(rows, low), high)
        result -= middle
        result *= scale
        result = result.astype(np.float32)
        result[np.isnan(result)] = 0
        return result

    return tamed


def by_value(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Unit columns for least squares, as a linear model sees the values."""
    return _units(taming(values)(values), weights)


def by_rank(codes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Unit columns from `BINS` quantile bins: like a tree, they see only the values' order."""
    result = codes.astype(np.float32)
    result[codes == BINS] = (BINS - 1) / 2
    return _units(result, weights)


def _units(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    share = np.ones(len(values)) if weights is None else weights / weights.mean()
    values -= (share / len(values)).astype(np.float32) @ values
    if weights is not None:
        values *= np.sqrt(share).astype(np.float32)[:, None]
    norms = np.sqrt(np.einsum("ij,ij->j", values, values))
    values /= np.where(norms > 1e-3, norms, np.inf)
    return values


class Stepwise:
    """Picks unit columns that explain the targets. One that `is_pair` must clearly gain more."""

    def __init__(self, units: np.ndarray, targets: np.ndarray, is_pair: np.ndarray) -> None:
        self.units, self.is_pair = units, is_pair
        self.total, self.fits = float((targets**2).sum()), units.T @ targets
        self.products: dict[int, np.ndarray] = {}

    def gains(self, chosen: Sequence[int]) -> np.ndarray:
        """What each column adds to the chosen ones, in chi-squared units."""
        fits, free, left = self.fits, np.ones(len(self.fits)), self.total
        if chosen := list(chosen):
            for column in set(chosen) - self.products.keys():
                self.products[column] = self.units[:, column] @ self.units
            products = np.array([self.products[column] for column in chosen], float)
            root = np.linalg.cholesky(products[:, chosen] + 1e-4 * np.eye(len(chosen)))
            whitening = np.linalg.inv(root)
            basis, fitted = whitening @ products, whitening @ fits[chosen]
            fits, free = fits - basis.T @ fitted, 1 - np.einsum("ij,ij->j", basis, basis)
            left -= float((fitted**2).sum())
        explained = np.where(free > 1e-3, (fits**2).sum(axis=1) / np.maximum(free, 1e-3), 0.0)
        unexplained = np.maximum(1 - explained / (max(left, 0) + 1e-4 * self.total + 1e-20), 1e-9)
        scale = max(1, len(self.units) - len(chosen) - 2) * max(1, fits.shape[1] - 1)
        gains = -scale * np.log(unexplained)
        gains[chosen] = -np.inf
        return gains

    def best_next(self, chosen: Sequence[int]) -> tuple[int, float]:
        gains = self.gains(chosen)
        best = int(np.where(self.is_pair, 0.95 * gains - np.log(len(self.units)), gains).argmax())
        return best, float(gains[best])

    def forward(self, most: int, start: Sequence[int] = (), least: float = 2) -> dict[int, float]:
        """Columns in the order in which they join those to start with, each with its gain."""
        entered = dict.fromkeys(start, np.inf)
        while len(entered) < min(most, len(self.fits), max(2, len(self.units) // 4)):
            column, gain = self.best_next(list(entered))
            if gain < least:
                break
            entered[column] = gain
        return entered

    def best_set(self, size: int, start: Sequence[int] = ()) -> dict[int, float]:
        """A forward choice, each of whose members is twice swapped for the best in its place."""
        chosen = self.forward(size, start, -np.inf)
        for _ in range(2):
            for column in list(chosen)[len(start) :]:
                del chosen[column]
                chosen.update([self.best_next(list(chosen))])
        return chosen


def ridge(train: CheckedData) -> Fitted:
    """Ridge regression with the penalty of least generalised cross-validation error.

    A column's importance is the error that dropping it would add.
    """
    tamed = taming(train.X)
    share = np.ones(train.height) if train.weights is None else train.weights
    share = (share / share.sum())[:, None]
    X, outcomes = tamed(train.X).astype(float), train.outcomes()
    centre, mean = share.T @ X, share.T @ outcomes
    X, Y = (X - centre) * share**0.5, (outcomes - mean) * share**0.5
    norms = np.sqrt(np.einsum("ij,ij->j", X, X)) + 1e-9
    sizes, axes = np.linalg.eigh(X.T @ X / norms / norms[:, None])
    sizes, along = np.maximum(sizes, 0), axes.T @ (X.T @ Y / norms[:, None])
    inverses = 1 / (sizes + RIDGES[:, None])
    left = (Y**2).sum() - (inverses * (2 - sizes * inverses)) @ (along**2).sum(axis=1)
    freedom = np.maximum(train.height - 1 - 1.4 * inverses @ sizes, 1e-9)
    inverse = inverses[(np.maximum(left, 1e-12 * (Y**2).sum()) / freedom**2).argmin()]
    slopes = axes @ (along * inverse[:, None])

    def output(rows: np.ndarray) -> np.ndarray:
        values = (tamed(rows) - centre) @ (slopes / norms[:, None]) + mean
        return values.clip(0, 1) if train.classes else values[:, 0]

    drops = (slopes**2).sum(axis=1) / (axes**2 @ inverse)
    return Fitted(output, lambda: drops, np.arange(len(train.classes)))
