"""Linear and logistic fits on centred columns, for a falling series of penalties."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy


class Problem(NamedTuple):
    X: np.ndarray  # centred with the weights
    y: np.ndarray  # values, or class numbers 0, 1, ... that all occur
    weights: np.ndarray
    is_classes: bool

    def targets(self) -> np.ndarray:
        """A column for each set of coefficients: one, unless there are three or more classes."""
        several = self.is_classes and self.y.max() > 1
        return np.eye(self.y.max() + 1)[self.y] if several else self.y[:, None].astype(float)


class LinearModel(NamedTuple):
    coefficients: np.ndarray  # a row for each column, a column for each of `Problem.targets`
    intercepts: np.ndarray


def probabilities(margins: np.ndarray) -> np.ndarray:
    return scipy.special.softmax(
        margins if margins.shape[1] > 1 else np.c_[np.zeros(len(margins)), margins], 1
    )


def grid(problem: Problem, penalty: str) -> np.ndarray:
    """The penalties worth trying, from one that leaves next to nothing."""
    X, _, weights, is_classes = problem
    if penalty == "ridge":
        sizes = np.einsum("i,ij,ij->j", weights, X, X)
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        return usual * np.logspace(2, -5, 11 if is_classes else 29)
    targets, share = problem.targets(), weights / weights.sum()
    largest = np.abs(X.T @ ((targets - share @ targets) * share[:, None])).max() or 1.0
    return largest * np.logspace(0, -2 if X.shape[1] >= len(X) else -3, 20 if is_classes else 40)


def path(
    problem: Problem, penalty: str, alphas: np.ndarray, tolerance: float
) -> Iterator[LinearModel]:
    """The fit at each penalty, which is on the scale of scikit-learn's `Lasso` or `Ridge`."""
    from sklearn.linear_model import LinearRegression, lasso_path

    if problem.is_classes:
        solver = _sparse_logistic if penalty == "lasso" else _logistic
        return solver(problem, alphas, tolerance)
    X, y, weights, _ = problem
    mean, root = np.average(y, weights=weights), np.sqrt(weights / weights.mean())
    spread = np.abs(y - mean).max()
    X, y = X * root[:, None], (y - mean) / spread * root
    if penalty == "lasso":
        passes = 1000 if tolerance >= 1e-4 else 10_000
        coefficients = lasso_path(X, y, alphas=alphas / spread, tol=tolerance, max_iter=passes)[1].T
    elif penalty == "ridge":
        coefficients = _ridge(X, y, alphas / weights.mean())
    else:
        coefficients = [LinearRegression(fit_intercept=False).fit(X, y).coef_]
    return (LinearModel(each[:, None] * spread, np.array([mean])) for each in coefficients)


def _ridge(X: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> list[np.ndarray]:
    """Every penalty from one decomposition."""
    left, sizes, right = np.linalg.svd(X, full_matrices=False)
    along = sizes * (left.T @ y)
    return [right.T @ (along / (sizes**2 + alpha)) for alpha in alphas]


def _logistic(problem: Problem, alphas: np.ndarray, tolerance: float) -> Iterator[LinearModel]:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=500, tol=tolerance, warm_start=True)
    for alpha in alphas:
        model.set_params(C=1 / alpha if alpha else np.inf)
        model.fit(problem.X, problem.y, problem.weights)
        yield LinearModel(model.coef_.T.copy(), model.intercept_.copy())


def _sparse_logistic(
    problem: Problem, alphas: np.ndarray, tolerance: float
) -> Iterator[LinearModel]:
    """Solved on the few columns that can be in use, until no other wants to come in.

    Of scikit-learn's L1 solvers, saga is too slow on wide tables, and liblinear shares one random
    state among threads.
    """
    X, targets, share = problem.X, problem.targets(), problem.weights / problem.weights.sum()
    # The solver converges slowly on columns of unlike sizes, so their penalties differ instead.
    sizes = np.sqrt(np.einsum("i,ij,ij->j", share, X, X))[:, None]
    sizes[sizes == 0] = 1
    X, base = X / sizes.T, share @ targets
    coefficients = np.zeros((X.shape[1], targets.shape[1]))
    intercepts = np.log(base if len(base) > 1 else base / (1 - base))
    for alpha in alphas:
        active, solved = np.asarray(coefficients.any(axis=1)), False
        while True:
            errors = _loss(X[:, active] @ coefficients[active] + intercepts, targets, share)[1]
            pull = np.where(active, 0, (np.abs(X.T @ errors) * sizes).max(axis=1))
            strongest = np.argsort(-pull, kind="stable")[: max(20, active.sum())]
            entering = strongest[pull[strongest] > alpha * (1 + 1e-9)]
            if not entering.size and (solved or not active.any()):
                break
            active[entering], solved = True, True
            start, costs = LinearModel(coefficients[active], intercepts), alpha / sizes[active]
            coefficients[active], intercepts = _solve(
                X[:, active], targets, share, costs, start, tolerance
            )
        yield LinearModel(coefficients / sizes, intercepts)


def _loss(margins: np.ndarray, targets: np.ndarray, share: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean log loss, and its gradient by the margins."""
    if targets.shape[1] == 1:
        losses, fitted = np.logaddexp(0, margins) - targets * margins, scipy.special.expit(margins)
    else:
        logs = scipy.special.log_softmax(margins, axis=1)
        losses, fitted = -targets * logs, np.exp(logs)
    return float((share @ losses).sum()), (fitted - targets) * share[:, None]


def _solve(
    X: np.ndarray,
    targets: np.ndarray,
    share: np.ndarray,
    costs: np.ndarray,
    start: LinearModel,
    tolerance: float,
) -> LinearModel:
    """Each coefficient is a positive part less a negative part, so the L1 penalty is smooth."""
    count, width = X.shape[1], targets.shape[1]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        parts = flat.reshape(-1, width)
        up, down = parts[:count], parts[count:-1]
        loss, errors = _loss(X @ (up - down) + parts[-1], targets, share)
        pull = X.T @ errors
        gradient = np.vstack([costs + pull, costs - pull, errors.sum(axis=0)])
        return loss + (costs * (up + down)).sum(), gradient.ravel()

    first = np.vstack([start.coefficients.clip(0), (-start.coefficients).clip(0), start.intercepts])
    bounds = [(0, None)] * (2 * count * width) + [(None, None)] * width
    options = {"gtol": tolerance, "ftol": tolerance**2, "maxiter": 500}
    found = scipy.optimize.minimize(
        objective, first.ravel(), (), "L-BFGS-B", True, bounds=bounds, options=options
    )
    parts = found.x.reshape(-1, width)
    return LinearModel(parts[:count] - parts[count:-1], parts[-1])
