"""A smooth curve of one feature: the model by which a formula is tested as a law."""

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.models.fitted import Fitted

DEGREE = 5  # of the polynomial in the feature's rank
_QUANTILES = np.linspace(0, 1, 33)


def fit_curve(train: CheckedData, seed: int) -> Fitted:
    """Least squares on the first feature and on powers of its rank. Missing is the median."""
    present = train.X[np.isfinite(train.X[:, 0]), 0]
    if not len(present) or not np.ptp(present):
        return Fitted.constant(train)
    knots = np.quantile(present, _QUANTILES)
    median = np.median(present)

    def expand(X: np.ndarray) -> np.ndarray:
        values = np.nan_to_num(X[:, 0], nan=median)
        ranks = np.interp(values, knots, 2 * _QUANTILES - 1)
        return np.c_[(values - median) / np.ptp(present), np.vander(ranks, DEGREE + 1)]

    roots = np.ones(train.height) if train.weights is None else np.sqrt(train.weights)
    coefficients = np.linalg.lstsq(expand(train.X) * roots[:, None], train.y * roots)[0]
    return Fitted(lambda X: expand(X) @ coefficients, lambda: np.eye(train.width)[0], np.empty(0))
