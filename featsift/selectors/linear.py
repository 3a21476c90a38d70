"""Least squares, the lasso and ridge, or their logistic forms, as rankings of the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from joblib import effective_n_jobs

from featsift.data import result_frames
from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample_rows
from featsift.execution.workers import Deadline, Workers
from featsift.models import regularization
from featsift.models.boosting import among_all_classes
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.oversampling import oversampled
from featsift.models.regularization import Line, Problem
from featsift.models.scaling import Design, require_copies, scales

LOGISTIC_CELLS, FEWEST_LOGISTIC_ROWS = 5_000_000, 20_000  # a longer table of classes is sampled
PATIENCE = 6  # ever smaller penalties that score worse, after which a logistic path stops


@dataclass(frozen=True)
class LinearFit:
    """Each matrix has a row for each column, and a column for each of `outcomes`."""

    target: str
    outcomes: tuple[str | None, ...]  # the classes that the slopes speak for; None for regression
    columns: tuple[Column, ...]
    fitted: np.ndarray
    raw: np.ndarray
    standardized: np.ndarray
    intercepts: np.ndarray  # that go with `raw`
    levels: dict[int, np.ndarray]  # the number that stands for each level of a text column
    has_gaps: np.ndarray
    varies: np.ndarray
    alpha: float | None


def least_squares(data: CheckedData, learner: Learner) -> LinearFit:
    return _fit(data, "none", 0.0, True, learner)


def penalised(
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
        alphas = regularization.grid(_problem(data, standardize, learner)[1], penalty)
        shared = (data, penalty, alphas, standardize, learner, workers.deadline)
        scores = np.array(workers.map(_fold_scores, enumerate(folds), *shared))
        scores = scores[np.isfinite(scores).any(axis=1)]
        means = np.nan_to_num(scores.mean(axis=0), nan=-np.inf) if len(scores) else None
        alpha = alphas[len(alphas) // 2 if means is None else means.argmax()]
    return _fit(data, penalty, float(alpha), standardize, learner)


def ranking(data: CheckedData, fit: LinearFit) -> pl.DataFrame:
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


def lightly_shrunk(train: CheckedData, seed: int) -> Fitted:
    """Ridge as a model, with just enough penalty to stand columns that repeat each other."""
    design = Design.learn(train)
    problem = _posed(train, design)
    alphas = np.array([problem.weights.mean()])
    return _as_model(next(regularization.path(problem, "ridge", alphas, 1e-4)), train, design)


def _fit(
    data: CheckedData, penalty: str, alpha: float, standardize: bool, learner: Learner
) -> LinearFit:
    require_copies(data, 5, "a linear fit")
    design, problem = _problem(data, standardize, learner)
    line = Line(np.zeros((data.width, 1)), np.zeros(1))
    if np.ptp(data.y):
        line = next(regularization.path(problem, penalty, np.array([alpha]), 1e-7))
    per_code = line.slopes / design.divisors[:, None]
    raw = per_code / scales(data)[:, None]
    offsets = np.array([column.offset for column in data.columns])
    labels = [str(data.classes[at]) for at in np.unique(data.y)] if data.classes else [None]
    return LinearFit(
        target=data.target,
        outcomes=tuple(labels[-line.slopes.shape[1] :]),
        columns=data.columns,
        fitted=line.slopes + 0.0,  # without negative zeros
        raw=raw + 0.0,
        standardized=per_code * design.spreads[:, None] + 0.0,
        intercepts=line.intercepts - design.centres @ per_code - offsets @ raw,
        levels=design.imputer.levels,
        has_gaps=np.isnan(data.X).any(axis=0),
        varies=design.spreads > 0,
        alpha=alpha or None,
    )


def _problem(train: CheckedData, standardize: bool, learner: Learner) -> tuple[Design, Problem]:
    if train.classes:
        most = max(FEWEST_LOGISTIC_ROWS, LOGISTIC_CELLS // train.width)
        train = _standing_for_all(
            train, subsample_rows(train, np.arange(train.height), most, learner.seed)
        )
        train = oversampled(train, learner.oversampling, learner.seed)
    design = Design.learn(train, standardize)
    return design, _posed(train, design)


def _standing_for_all(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """A sample in which each class weighs what it does in the whole."""
    if len(rows) == data.height:
        return data
    weights = np.ones(data.height) if data.weights is None else data.weights
    whole, part = np.bincount(data.y, weights), np.bincount(data.y[rows], weights[rows])
    labels = data.y[rows]
    return replace(data.take(rows), weights=weights[rows] * whole[labels] / part[labels])


def _posed(train: CheckedData, design: Design) -> Problem:
    y = np.unique(train.y, return_inverse=True)[1] if train.classes else train.y
    weights = np.ones(train.height) if train.weights is None else train.weights
    return Problem(design.apply(train.X), y, weights, bool(train.classes))


def _as_model(line: Line, train: CheckedData, design: Design) -> Fitted:
    def output(X: np.ndarray) -> np.ndarray:
        margins = design.apply(X) @ line.slopes + line.intercepts
        if not train.classes:
            return margins[:, 0]
        shares = regularization.probabilities(margins)
        return among_all_classes(shares, np.unique(train.y), len(train.classes))

    return Fitted(output, lambda: np.abs(line.slopes).max(axis=1), np.arange(len(train.classes)))


def _fold_scores(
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
    train, test = (
        data.take(train_rows),
        data.take(subsample_rows(data, test_rows, 5000, learner.seed)),
    )
    design, problem = _problem(train, standardize, learner)
    for step, line in enumerate(regularization.path(problem, penalty, alphas, 1e-4)):
        scores[step] = learner.metric(_as_model(line, train, design), test)
        worse = scores[: step + 1] < np.fmax.reduce(scores)
        if data.classes and step >= PATIENCE and (worse[-PATIENCE:].all() or deadline.passed):
            break
    return scores
