"""The linear or logistic model that `model="linear"` is scored by, on features or raw columns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import make_folds
from featsift.data.target import winsorize
from featsift.errors import FeatsiftError
from featsift.models import regularization
from featsift.models.boosting import among_all_classes
from featsift.models.fitted import Fitted
from featsift.models.regularization import LinearModel, Problem
from featsift.models.scaling import moments
from featsift.stats.levels import level_codes

MAX_LEVELS = 100  # of one column, the commonest, that get an indicator
MAX_INDICATOR_CELLS = 20_000_000
FOLDS = 10  # with fewer, the penalty would suit a much shorter table
TESTED_ROWS = 1000  # no more folds are fitted than it takes to test so many
PENALTIES = np.logspace(5, -2, 15)
OVERFIT = 1.05  # times the least error so far, at which smaller penalties are not tried
_TOLERANCE = 1e-4

Predictor = Callable[[np.ndarray], np.ndarray]


def fit_tuned_ridge(train: CheckedData, seed: int) -> Fitted:
    """Ridge as a careful user fits it, with the penalty that does best on held-out rows.

    Numbers are winsorized, imputed and standardised. Levels and missing values get indicators.
    """
    preparation = _Preparation.learn(train)
    X = preparation.apply(train.X)
    weights = np.ones(train.height) if train.weights is None else train.weights
    problem = Problem(X, train.y, weights / weights.mean(), bool(train.classes))
    penalty = _choose_penalty(problem, train, seed)
    predict = next(_fit_each(problem, np.arange(train.height), train, np.array([penalty])))

    def output(rows: np.ndarray) -> np.ndarray:
        predicted = predict(preparation.apply(rows))
        return predicted if train.classes else predicted[:, 0]

    def measure_importances() -> np.ndarray:
        """The spread of each column's effect on the predictions."""
        whole = predict(X)
        without = (predict(X * (preparation.owners != at)) for at in range(train.width))
        return np.array([np.sqrt(np.square(whole - each).mean()) for each in without])

    return Fitted(output, measure_importances, np.arange(len(train.classes)))


@dataclass(frozen=True)
class _Preparation:
    numbers: np.ndarray  # the positions of the numeric columns
    bounds: np.ndarray  # their lowest values, medians and highest values
    spreads: np.ndarray
    incomplete: np.ndarray  # the positions of those with missing values
    levels: dict[int, tuple[int, np.ndarray]]  # a text column's count of levels, and common codes

    @classmethod
    def learn(cls, train: CheckedData) -> "_Preparation":
        numbers = np.flatnonzero(~train.is_text)
        bounds = np.zeros((3, len(numbers)))
        for at, values in enumerate(train.X.T[numbers]):
            if len(present := values[~np.isnan(values)]):
                bounds[:, at] = np.quantile(winsorize(present), [0, 0.5, 1])
        spreads = moments(_complete(train.X[:, numbers], bounds), train.weights)[1]
        text = np.flatnonzero(train.is_text).tolist()
        most = np.clip(MAX_INDICATOR_CELLS // (train.height * max(1, len(text))), 2, MAX_LEVELS)
        levels = {}
        for position in text:
            count = len(train.columns[position].levels)
            sizes = np.bincount(level_codes(train.X[:, position], count))
            common = np.argsort(-sizes, kind="stable")[:most]
            levels[position] = (count, common[sizes[common] > 0])
        incomplete = numbers[np.isnan(train.X[:, numbers]).any(axis=0)]
        return cls(numbers, bounds, np.where(spreads > 0, spreads, np.inf), incomplete, levels)

    @property
    def owners(self) -> np.ndarray:
        """The column that each prepared one comes from."""
        of_text = (np.full(len(common), at) for at, (_, common) in self.levels.items())
        return np.concatenate([self.numbers, self.incomplete, *of_text])

    def apply(self, X: np.ndarray) -> np.ndarray:
        numbers = (_complete(X[:, self.numbers], self.bounds) - self.bounds[1]) / self.spreads
        indicators = (
            level_codes(X[:, at], count)[:, None] == common
            for at, (count, common) in self.levels.items()
        )
        return np.hstack([numbers, np.isnan(X[:, self.incomplete]), *indicators])


def _complete(X: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    low, medians, high = bounds
    return np.where(np.isnan(X), medians, X).clip(low, high)


def _choose_penalty(problem: Problem, train: CheckedData, seed: int) -> float:
    try:
        folds = make_folds(replace(train, is_part=True), None, default=FOLDS, seed=seed)
    except FeatsiftError:  # too few rows, groups or times to split again
        return 1.0
    folds = folds[-math.ceil(TESTED_ROWS / len(folds[-1][1])) :]
    outcomes = train.outcomes()
    errors: list[float] = []
    for models in zip(*(_fit_each(problem, a, train, PENALTIES) for a, _ in folds), strict=True):
        error = 0.0
        for predict, (_, test) in zip(models, folds, strict=True):
            residuals = outcomes[test] - predict(problem.X[test])
            error += float(problem.weights[test] @ np.square(residuals).sum(axis=1))
        errors.append(error)
        if error > OVERFIT * min(errors):
            break
    return float(PENALTIES[np.argmin(errors)])


def _fit_each(
    problem: Problem, rows: np.ndarray, train: CheckedData, penalties: np.ndarray
) -> Iterator[Predictor]:
    """For each penalty, a function from prepared rows to a column for each outcome."""
    X, y, weights = problem.X[rows], problem.y[rows], problem.weights[rows]
    if not np.ptp(y):
        mean = train.outcomes()[rows[:1]]
        yield from [lambda new: np.repeat(mean, len(new), axis=0)] * len(penalties)
        return
    centres = np.average(X, axis=0, weights=weights)
    seen, codes = np.unique(y, return_inverse=True)
    part = Problem(X - centres, codes if train.classes else y, weights, problem.is_classes)

    def predict(model: LinearModel, new: np.ndarray) -> np.ndarray:
        margins = (new - centres) @ model.coefficients + model.intercepts
        if not train.classes:
            return margins
        return among_all_classes(regularization.probabilities(margins), seen, len(train.classes))

    for model in regularization.path(part, "ridge", penalties, _TOLERANCE):
        yield partial(predict, model)
