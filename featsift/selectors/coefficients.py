"""Rankings by the coefficients of a linear model, and the choice of its penalty."""

import numpy as np
import polars as pl
from joblib import effective_n_jobs

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.model_selection.evaluator import Evaluator, Fold
from featsift.model_selection.subsampling import map_sampled_folds
from featsift.models import linear, regularization
from featsift.models.linear import LinearFit
from featsift.models.metrics import UndefinedScoreError
from featsift.models.scaling import require_copies

TEST_ROWS = 5000  # of a fold, on which each penalty is scored
PATIENCE = 6  # ever smaller penalties that score worse, after which a logistic path stops


def fit_penalised(
    evaluator: Evaluator, penalty: str, alpha: float | None, standardize: bool
) -> LinearFit:
    """The lasso or ridge, at the given penalty or else the one that scores best on the folds."""
    data = evaluator.data
    learner = evaluator.learner
    if alpha is None:
        at_once = min(len(evaluator.splits), effective_n_jobs(evaluator.workers.n_jobs))
        require_copies(data, 5 * at_once, "a linear fit")
        alphas = regularization.grid(linear.pose_problem(data, standardize, learner)[1], penalty)
        subsets = evaluator.in_every_fold(data.names)
        shared = (penalty, alphas, standardize)
        scores = np.array(
            map_sampled_folds(evaluator, _score_path, subsets, *shared, test=TEST_ROWS)
        )
        if np.ptp(data.y):
            learner.metric.require_defined(scores.ravel(), data)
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


def _score_path(fold: Fold, penalty: str, alphas: np.ndarray, standardize: bool) -> np.ndarray:
    """The fold's score at each penalty."""
    train = fold.train
    scores = np.full(len(alphas), np.nan)
    if (fold.number and fold.deadline.passed) or not np.ptp(train.y):
        return scores
    design, problem = linear.pose_problem(train, standardize, fold.learner)
    for step, model in enumerate(regularization.path(problem, penalty, alphas, 1e-4)):
        try:
            predictor = linear.make_predictor(model, train, design)
            scores[step] = fold.learner.metric(predictor, fold.test)
        except UndefinedScoreError as error:
            raise error.with_fix(f"Pass another metric, or set {penalty}_alpha.") from None
        worse = scores[: step + 1] < np.fmax.reduce(scores)
        if train.classes and step >= PATIENCE and (worse[-PATIENCE:].all() or fold.deadline.passed):
            break
    return scores
