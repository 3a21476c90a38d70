"""The lasso on one half of the rows, quickly enough to be run a hundred times."""

from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.scaling import completed, divisors

WEAKNESS = 0.5  # what random scaling multiplies a column by
SPARE_STEPS = 2  # of the path, for columns that leave it again


@dataclass(frozen=True)
class SubsampleLasso:
    """Classes are fitted as indicators, by least squares: one path for two, else one for each."""

    # A column of ones, the columns and the targets, each row times the root of its weight.
    # For a long table, the products of those columns in each block of rows instead.
    values: np.ndarray
    width: int
    units: np.ndarray | None  # the size of each column's own unit; None to standardise
    count: int | None
    alpha: float | None
    random_scaling: bool

    @classmethod
    def of(
        cls,
        data: CheckedData,
        blocks: list[np.ndarray],
        count: int | None,
        alpha: float | None,
        standardize: bool,
        random_scaling: bool,
    ) -> "SubsampleLasso":
        targets = data.outcomes()[:, 1:] if len(data.classes) == 2 else data.outcomes()
        size = (float(data.y.std()) or 1.0) if data.target_kind.is_number else 1.0
        values = np.column_stack([np.ones(data.height), completed(data), targets / size])
        values[:, 1:] -= values[:, 1:].mean(axis=0)
        units = None
        if not standardize:
            units = divisors(data, values[:, 1 : 1 + data.width].std(axis=0), False)
        if data.weights is not None:
            values *= np.sqrt(data.weights / data.weights.mean())[:, None]
        if blocks:
            parts = (values.T.take(rows, axis=1) for rows in blocks)
            values = np.array([part @ part.T for part in parts])
        return cls(values, data.width, units, count, alpha and alpha / size, random_scaling)

    def picks(self, half: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The columns that these rows, or these blocks, pick: the first to enter comes first."""
        weakness = np.ones(self.width)
        if self.random_scaling:
            weakness[rng.random(self.width) < 0.5] = WEAKNESS
        limits = {
            "max_iter": self.count + SPARE_STEPS if self.count else 500,
            "alpha_min": self.alpha or 0.0,
            "method": "lasso",
        }
        trace = self._by_products if self.values.ndim == 3 else self._by_rows
        entry = np.zeros(self.width)  # the penalty at which each column enters
        for alphas, _, coefficients in trace(half, weakness, limits):
            used = coefficients != 0
            inside = used.any(axis=1) if self.count else used[:, -1]
            entry = np.maximum(entry, np.where(inside, alphas[used.argmax(axis=1) - 1], 0))
        order = np.argsort(-entry, kind="stable")[: self.count]
        return order[entry[order] > 0]

    def _by_rows(self, rows: np.ndarray, weakness: np.ndarray, limits: dict) -> list[tuple]:
        from sklearn.linear_model import lars_path

        root, values = self.values[rows, 0], self.values[rows, 1:]
        values, root = values / np.linalg.norm(root), root / np.linalg.norm(root)
        squares = np.einsum("ij,ij->j", values, values)
        values -= np.outer(root, means := root @ values)
        factors = self._factors(squares, squares - means**2, weakness)
        values *= factors * len(rows) ** 0.5
        X, targets = values[:, : self.width], values[:, self.width :]
        return [lars_path(X, y, **limits) for y in targets.T if y.any()]

    def _by_products(self, blocks: np.ndarray, weakness: np.ndarray, limits: dict) -> list[tuple]:
        from sklearn.linear_model import lars_path_gram

        total = self.values[blocks[0]].copy()
        for block in blocks[1:]:
            total += self.values[block]
        total /= total[0, 0]
        means, products = total[0, 1:], total[1:, 1:]
        squares = products.diagonal().copy()
        products = products - np.outer(means, means)
        factors = self._factors(squares, products.diagonal(), weakness)
        products *= factors
        products *= factors[:, None]
        gram, pulls = products[: self.width, : self.width], products[self.width :, : self.width]
        return [lars_path_gram(Xy, gram, n_samples=1, **limits) for Xy in pulls if Xy.any()]

    def _factors(
        self, squares: np.ndarray, variances: np.ndarray, weakness: np.ndarray
    ) -> np.ndarray:
        """What to multiply each column and target by: 0 if it varies only by rounding here."""
        varies = variances > 1e-12 * squares
        factors = varies.astype(float)
        spreads = np.sqrt(np.where(varies, variances, 1.0)[: self.width])
        factors[: self.width] *= weakness / (spreads if self.units is None else self.units)
        if self.count:  # the path's order is the same at any common scale, but its tolerance isn't
            factors[: self.width] /= (factors[: self.width] * spreads).max() or 1.0
        return factors
