"""Rankings by the coefficients of a linear model, and the choice of its penalty."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from joblib import effective_n_jobs

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample_rows
from featsift.execution.workers import Deadline, Workers
from featsift.models import linear, regularization
from featsift.models.learner import Learner
from featsift.models.linear import LinearFit
from featsift.models.scaling import require_copies

TEST_ROWS = 5000  # of a fold, on which each penalty is scored
PATIENCE = 6  # ever smaller penalties that score worse, after which a logistic path stops


def fit_penalised(
    data: CheckedData,
    penalty: str,
    alpha: float | None,
    standardize: bool,
    folds: Sequence[Split],
    learner: Learner,
    workers: Workers,
) -> LinearFit:
    """The lasso or ridge, at the given penalty or else the one that scores best on the folds."""
    if alpha is None:
        at_once = min(len(folds), effective_n_jobs(workers.n_jobs))
        require_copies(data, 5 * at_once, "a linear fit")
        alphas = regularization.grid(linear.pose_problem(data, standardize, learner)[1], penalty)
        shared = (data, penalty, alphas, standardize, learner, workers.deadline)
        scores = np.array(workers.map(_score_fold, enumerate(folds), *shared))
        scores = scores[np.isfinite(scores).any(axis=1)]
        means = np.nan_to_num(scores.mean(axis=0), nan=-np.inf) if len(scores) else None
        alpha = alphas[len(alphas) // 2 if means is None else means.argmax()]
    return linear.fit(data, penalty, float(alpha), standardize, learner)


def rank(data: CheckedData, fit: LinearFit) -> pl.DataFrame:
    """By size as fitted, though least squares' `coefficient` is in the column's own units."""
    rows, largest = np.arange(data.width), np.abs(fit.fitted).argmax(axis=1)
    as_fitted, raw, standardized = (
        each[rows, largest] for each in (fit.fitted, fit.raw, fit.standardized)
    )
    more = {
        "coefficient": as_fitted if fit.alpha else raw,
        "raw": raw,
        "standardized": standardized,
        "intercept": fit.intercepts[largest],
    }
    if data.classes:
        more["class"] = np.array(fit.outcomes)[largest]
    if fit.alpha:
        more["alpha"] = np.full(data.width, fit.alpha)
    return result_frames.ranking(data, np.where(fit.varies, np.abs(as_fitted), np.nan), **more)


def _score_fold(
    fold: tuple[int, Split],
    data: CheckedData,
    penalty: str,
    alphas: np.ndarray,
    standardize: bool,
    learner: Learner,
    deadline: Deadline,
) -> np.ndarray:
    number, (train_rows, test_rows) = fold
    scores = np.full(len(alphas), np.nan)
    if (number and deadline.passed) or not np.ptp(data.y[train_rows]):
        return scores
    train = data.take(train_rows)
    test = data.take(subsample_rows(data, test_rows, TEST_ROWS, learner.seed))
    design, problem = linear.pose_problem(train, standardize, learner)
    for step, model in enumerate(regularization.path(problem, penalty, alphas, 1e-4)):
        scores[step] = learner.metric(linear.make_predictor(model, train, design), test)
        worse = scores[: step + 1] < np.fmax.reduce(scores)
        if data.classes and step >= PATIENCE and (worse[-PATIENCE:].all() or deadline.passed):
            break
    return scores
