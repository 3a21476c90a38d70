"""Least squares, the lasso and ridge, or their logistic forms, fitted at a given penalty."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample_rows
from featsift.models import regularization
from featsift.models.boosting import among_all_classes
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.oversampling import oversampled
from featsift.models.regularization import LinearModel, Problem
from featsift.models.scaling import Design, require_copies, scales

LOGISTIC_CELLS, FEWEST_LOGISTIC_ROWS = 5_000_000, 20_000  # a longer table of classes is sampled


@dataclass(frozen=True)
class LinearFit:
    """Each matrix has a row for each column, and a column for each of `outcomes`."""

    target: str
    outcomes: tuple[
        str | None, ...
    ]  # the classes that the coefficients speak for; None for regression
    columns: tuple[Column, ...]
    fitted: np.ndarray
    raw: np.ndarray
    standardized: np.ndarray
    intercepts: np.ndarray  # that go with `raw`
    levels: dict[int, np.ndarray]  # the number that stands for each level of a text column
    has_missing: np.ndarray
    varies: np.ndarray
    alpha: float | None


def fit_least_squares(data: CheckedData, learner: Learner) -> LinearFit:
    return fit(data, "none", 0.0, True, learner)


def fit_light_ridge(train: CheckedData, seed: int) -> Fitted:
    """Ridge as a model, with just enough penalty to stand columns that repeat each other."""
    design = Design.learn(train)
    problem = _apply_design(train, design)
    alphas = np.array([problem.weights.mean()])
    return make_predictor(next(regularization.path(problem, "ridge", alphas, 1e-4)), train, design)


def fit(
    data: CheckedData, penalty: str, alpha: float, standardize: bool, learner: Learner
) -> LinearFit:
    require_copies(data, 5, "a linear fit")
    design, problem = pose_problem(data, standardize, learner)
    model = LinearModel(np.zeros((data.width, 1)), np.zeros(1))
    if np.ptp(data.y):
        model = next(regularization.path(problem, penalty, np.array([alpha]), 1e-7))
    per_code = model.coefficients / design.divisors[:, None]
    raw = per_code / scales(data)[:, None]
    offsets = np.array([column.offset for column in data.columns])
    labels = [str(data.classes[at]) for at in np.unique(data.y)] if data.classes else [None]
    return LinearFit(
        target=data.target,
        outcomes=tuple(labels[-model.coefficients.shape[1] :]),
        columns=data.columns,
        fitted=model.coefficients + 0.0,  # without negative zeros
        raw=raw + 0.0,
        standardized=per_code * design.spreads[:, None] + 0.0,
        intercepts=model.intercepts - design.centres @ per_code - offsets @ raw,
        levels=design.imputer.levels,
        has_missing=np.isnan(data.X).any(axis=0),
        varies=design.spreads > 0,
        alpha=alpha or None,
    )


def pose_problem(train: CheckedData, standardize: bool, learner: Learner) -> tuple[Design, Problem]:
    if train.classes:
        max_samples = max(FEWEST_LOGISTIC_ROWS, LOGISTIC_CELLS // train.width)
        train = _reweight_sample(
            train, subsample_rows(train, np.arange(train.height), max_samples, learner.seed)
        )
        train = oversampled(train, learner.oversampling, learner.seed)
    design = Design.learn(train, standardize)
    return design, _apply_design(train, design)


def _reweight_sample(data: CheckedData, rows: np.ndarray) -> CheckedData:
    """A sample in which each class weighs what it does in the whole."""
    if len(rows) == data.height:
        return data
    weights = np.ones(data.height) if data.weights is None else data.weights
    whole, part = np.bincount(data.y, weights), np.bincount(data.y[rows], weights[rows])
    labels = data.y[rows]
    return replace(data.take(rows), weights=weights[rows] * whole[labels] / part[labels])


def _apply_design(train: CheckedData, design: Design) -> Problem:
    y = np.unique(train.y, return_inverse=True)[1] if train.classes else train.y
    weights = np.ones(train.height) if train.weights is None else train.weights
    return Problem(design.apply(train.X), y, weights, bool(train.classes))


def make_predictor(model: LinearModel, train: CheckedData, design: Design) -> Fitted:
    def output(X: np.ndarray) -> np.ndarray:
        margins = design.apply(X) @ model.coefficients + model.intercepts
        if not train.classes:
            return margins[:, 0]
        shares = regularization.probabilities(margins)
        return among_all_classes(shares, np.unique(train.y), len(train.classes))

    return Fitted(
        output, lambda: np.abs(model.coefficients).max(axis=1), np.arange(len(train.classes))
    )
