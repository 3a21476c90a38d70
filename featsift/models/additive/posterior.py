"""Normal posteriors of coefficients, whose prior variances are estimated from the data."""

from typing import NamedTuple

import numpy as np
import scipy

_JITTER = 1e-10  # relative to a diagonal: it keeps a matrix positive definite despite rounding


class Posterior(NamedTuple):
    covariance: np.ndarray
    log_shrinkage: float  # the log determinant of the prior covariance over this one

    @classmethod
    def of(cls, information: np.ndarray, variances: np.ndarray) -> "Posterior":
        """From the likelihood's information matrix, and the prior variance of each coefficient."""
        scales = np.outer(np.sqrt(variances), np.sqrt(variances))
        precision = information * scales
        precision[np.diag_indices_from(precision)] += 1
        root = factorize(precision)
        lower = scipy.linalg.lapack.dpotri(root, lower=True, overwrite_c=False)[0]
        inverse = lower + lower.T
        inverse[np.diag_indices_from(inverse)] /= 2
        return cls(inverse * scales, 2 * float(np.log(root.diagonal()).sum()))


class Prior(NamedTuple):
    """How the prior variances of some coefficients are estimated."""

    families: np.ndarray  # the coefficients of one family share a variance
    prices: np.ndarray  # for each coefficient, the degrees of freedom that its family forfeits
    smallest: float
    largest: float
    outputs: int  # how many independent sets of coefficients there are

    def update(
        self, variances: np.ndarray, coefficients: np.ndarray, covariance: np.ndarray
    ) -> np.ndarray:
        """One of MacKay's fixed-point steps toward the variances with the most evidence."""
        freedom = np.bincount(self.families, 1 - covariance.diagonal() / variances)[self.families]
        squares = np.bincount(self.families, np.square(coefficients).sum(axis=1))[self.families]
        freedom = freedom.clip(_JITTER)
        estimate = squares / (self.outputs * (freedom + self.prices * freedom.clip(max=1)))
        return estimate.clip(self.smallest, self.largest)


def factorize(matrix: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor, with as much more on the diagonal as rounding has made needful."""
    jitter = _JITTER
    root, failed = scipy.linalg.lapack.dpotrf(matrix, lower=True)
    while failed and jitter < 1 / _JITTER:
        padded = matrix + np.eye(len(matrix)) * jitter * (np.abs(matrix).max() or 1)
        root, failed = scipy.linalg.lapack.dpotrf(padded, lower=True)
        jitter *= 100
    return root


def constrain(
    coefficients: np.ndarray, covariance: np.ndarray, constraints: np.ndarray
) -> tuple[np.ndarray, float]:
    """The likeliest coefficients for which no constraint is negative, and the log density lost.

    It solves the dual of that quadratic program by non-negative least squares.
    """
    slack = constraints @ coefficients[:, 0]
    if not (slack < 0).any():
        return coefficients, 0.0
    pull = covariance @ constraints.T
    spread = constraints @ pull
    scales = np.sqrt(spread.diagonal())
    root = factorize(spread / np.outer(scales, scales) + _JITTER * np.eye(len(scales)))
    wanted = -scipy.linalg.solve_triangular(root, slack / scales, lower=True)
    forces = scipy.optimize.nnls(root.T, wanted, maxiter=100 * len(scales))[0] / scales
    return coefficients + (pull @ forces)[:, None], float(forces @ spread @ forces) / 2
