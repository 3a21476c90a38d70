"""Least squares, the lasso and ridge, or their logistic forms, fitted at a given penalty."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.data.class_shares import count_classes, reweight
from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.models import regularization
from featsift.models.boosting import among_all_classes
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.oversampling import oversampled
from featsift.models.regularization import LinearModel, Problem
from featsift.models.scaling import Design, moments, require_copies, scales
from featsift.stats.imputation import level_means
from featsift.stats.levels import level_codes

LOGISTIC_CELLS, FEWEST_LOGISTIC_ROWS = 5_000_000, 20_000  # a longer table of classes is sampled
ONE_HOT_CELLS = 5_000_000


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
    effects: dict[int, np.ndarray]  # of text columns in use: a row for each level, then missing
    has_missing: np.ndarray
    varies: np.ndarray
    alpha: float | None


def fit_least_squares(data: CheckedData, standardize: bool, learner: Learner) -> LinearFit:
    """With no penalty, units change no prediction, so it is always solved on standard ones."""
    result = fit(data, "none", 0.0, True, learner)
    if standardize:
        return result
    return replace(result, fitted=np.where(data.is_text[:, None], result.fitted, result.raw))


def fit_light_ridge(train: CheckedData, seed: int) -> Fitted:
    """Ridge as a model, with just enough penalty to stand columns that repeat each other."""
    design = Design.learn(train)
    problem = _apply_design(train, design)
    alphas = np.array([problem.weights.mean()])
    return make_predictor(next(regularization.path(problem, "ridge", alphas, 1e-4)), train, design)


def fit(
    data: CheckedData, penalty: str, alpha: float, standardize: bool, learner: Learner
) -> LinearFit:
    """The model at this penalty, with an effect for each level of a text column.

    Those effects fit their own rows the better the more levels there are. So a text column's
    coefficients, by which it is ranked, are those of a first fit on `level_values`.
    """
    require_copies(data, 5, "a linear fit")
    rows = _prepare_rows(data, learner)
    design = Design.learn(rows, standardize)
    first = _solve(_apply_design(rows, design), penalty, alpha)
    coefficients = first.coefficients
    intercepts = first.intercepts
    effects: dict[int, np.ndarray] = {}
    in_use = (np.abs(coefficients).sum(axis=1) if penalty == "lasso" else design.spreads) > 0
    if (in_use & data.is_text).any():
        refit, effects = _refit_levels(rows, design, in_use, penalty, alpha)
        coefficients = np.where(data.is_text[:, None], coefficients, refit.coefficients)
        intercepts = refit.intercepts
    if learner.oversampling == "none":  # which else sets the shares by itself
        intercepts = intercepts - _measure_sampling_shift(data)
    per_code = coefficients / design.divisors[:, None]
    raw = per_code / scales(data)[:, None]
    centres = np.where(data.is_text, 0.0, design.centres)
    offsets = np.array([column.offset for column in data.columns])
    labels = [str(data.classes[at]) for at in np.unique(data.y)] if data.classes else [None]
    return LinearFit(
        target=data.target,
        outcomes=tuple(labels[-coefficients.shape[1] :]),
        columns=data.columns,
        fitted=coefficients + 0.0,  # without negative zeros
        raw=raw + 0.0,
        standardized=per_code * design.spreads[:, None] + 0.0,
        intercepts=intercepts - centres @ per_code - offsets @ raw,
        effects=effects,
        has_missing=np.isnan(data.X).any(axis=0),
        varies=design.spreads > 0,
        alpha=alpha or None,
    )


def _measure_sampling_shift(data: CheckedData) -> np.ndarray | float:
    """How far `max_rows` moved the intercepts, by favouring a rare class. It moves no slope."""
    if (enrichment := data.summary.enrichment) is None:
        return 0.0
    shifts = np.log(enrichment)[np.unique(data.y)]
    return np.diff(shifts) if len(shifts) == 2 else shifts


def _solve(problem: Problem, penalty: str, alpha: float) -> LinearModel:
    if not np.ptp(problem.y):
        return LinearModel(np.zeros((problem.X.shape[1], 1)), np.zeros(1))
    return next(regularization.path(problem, penalty, np.array([alpha]), 1e-7))


def _refit_levels(
    rows: CheckedData, design: Design, in_use: np.ndarray, penalty: str, alpha: float
) -> tuple[LinearModel, dict[int, np.ndarray]]:
    """The model on the columns in use, and what each level of a text column adds to it.

    Text is one-hot coded. For the lasso, which must keep or drop a column whole, and where the
    levels are too many to hold, it is coded by its levels' mean target.
    """
    numbers = np.flatnonzero(in_use & ~rows.is_text)
    text = np.flatnonzero(in_use & rows.is_text).tolist()
    counts = {at: len(rows.columns[at].levels) + 1 for at in text}
    one_hot = penalty != "lasso" and sum(counts.values()) * rows.height <= ONE_HOT_CELLS
    problem = _apply_design(rows, design)
    blocks = [problem.X[:, numbers]]
    codings = []  # for each text column, the design's values for each of its levels
    for position, count in counts.items():
        codes = level_codes(rows.X[:, position], count - 1)
        coding = np.eye(count) if one_hot else level_means(rows, position)[:, None]
        centres, spreads = moments(coding[codes], rows.weights)
        if one_hot:  # ridge then penalises the effects' variance, as for a standardised column
            spreads = np.sqrt(centres)
        codings.append((coding - centres) / np.where(spreads > 0, spreads, np.inf))
        blocks.append(codings[-1][codes])
    model = _solve(problem._replace(X=np.hstack(blocks)), penalty, alpha)
    ends = np.cumsum([block.shape[1] for block in blocks])
    of_numbers, *of_text = np.split(model.coefficients, ends[:-1])
    coefficients = np.zeros((rows.width, of_numbers.shape[1]))
    coefficients[numbers] = of_numbers
    effects = {at: coding @ own for at, coding, own in zip(text, codings, of_text, strict=True)}
    return LinearModel(coefficients, model.intercepts), effects


def pose_problem(train: CheckedData, standardize: bool, learner: Learner) -> tuple[Design, Problem]:
    train = _prepare_rows(train, learner)
    design = Design.learn(train, standardize)
    return design, _apply_design(train, design)


def _prepare_rows(train: CheckedData, learner: Learner) -> CheckedData:
    """Of a long table of classes, a sample that weighs what the whole does. Then oversampling."""
    if not train.classes:
        return train
    max_samples = max(FEWEST_LOGISTIC_ROWS, LOGISTIC_CELLS // train.width)
    sample = subsample(train, max_samples, learner.seed)
    if sample.height < train.height:
        if learner.oversampling == "none":  # which else sets the shares by itself
            sample = reweight(sample, count_classes(train))
        weights = np.ones(sample.height) if sample.weights is None else sample.weights
        total = train.height if train.weights is None else train.weights.sum()
        sample = replace(sample, weights=weights * total / weights.sum())
    return oversampled(sample, learner.oversampling, learner.seed)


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
