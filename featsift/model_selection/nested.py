"""Scoring on held-out rows, and how sure we can be that one model beats another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.features.feature import Feature
from featsift.model_selection.evaluator import Evaluator, Fold
from featsift.models.boosting import LightGBM
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner

MOST_TEST_ROWS = 100_000
TRAINING_CELLS = 20_000_000
PARTS = 10  # of a test set, whose scores stand in for those of folds
_PLAIN_NAMES = {
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_absolute_error": "MAE",
    "neg_brier_score": "Brier score",
    "r2": "R²",
}


class Scored(NamedTuple):
    score: float
    by_part: list[float]


class Comparison(NamedTuple):
    """A difference of mean scores, and its 95% interval."""

    difference: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        return "helped" if self.low > 0 else "hurt" if self.high < 0 else "no measurable difference"


def make_evaluator(evaluator: Evaluator, folds: Sequence[Split]) -> Evaluator:
    """For the outer folds, which are subsampled on a very large table."""
    data = evaluator.data
    outer = replace(evaluator, learner=_choose_learner(evaluator.learner, data), given_splits=folds)
    return outer.with_max_rows(train=max(10_000, TRAINING_CELLS // data.width), test=MOST_TEST_ROWS)


def score(evaluator: Evaluator, subsets: Sequence[Sequence[Feature]]) -> list[Scored]:
    """Each outer fold's score with the features that were chosen on its training rows."""
    return evaluator.map_folds(_score_fold, [tuple(subset) for subset in subsets])


def score_baselines(evaluator: Evaluator) -> tuple[list[Scored], list[Scored]]:
    """The scores with all the columns, and those of a constant prediction."""
    everything = evaluator.map_folds(_score_fold, evaluator.in_every_fold(evaluator.data.names))
    return everything, evaluator.map_folds(_score_fold, evaluator.in_every_fold([]))


def _choose_learner(learner: Learner, data: CheckedData) -> Learner:
    """The user's estimator, or a slower and better booster than any stage selects with."""
    parameters = {
        "learning_rate": 0.04,
        "num_leaves": 15 if data.height < 10_000 else 31,
        "min_data_in_leaf": int(np.clip(data.height // 10, 1, 10)),
        "feature_fraction": 0.7 if data.width < 1000 else 0.2,
        "bagging_fraction": 0.8 if data.height >= 40 else 1.0,
        "bagging_freq": 1,
        "max_bin": 255 if data.width < 1000 else 31,
    }
    return learner.by_default(LightGBM(parameters, rounds=250))


def _score_fold(fold: Fold) -> Scored:
    fitted = fold.learner.fit(fold.train)
    return Scored(fold.learner.metric(fitted, fold.test), _by_part(fold.learner, fitted, fold.test))


def beats_constant(
    ours: Sequence[Scored], constant: Sequence[Scored], folds: Sequence[Split]
) -> bool:
    # A t interval on two or three folds is so wide that it would call any signal chance.
    return compared(ours, constant, folds, fewest_folds=5).low > 0


def compared(
    ours: Sequence[Scored], theirs: Sequence[Scored], folds: Sequence[Split], fewest_folds: int = 2
) -> Comparison:
    """A paired t interval. Folds share training rows, so it is widened as Nadeau and Bengio do.

    With fewer than `fewest_folds`, the spread comes from parts of their test rows.
    """
    differences = np.array([a.score - b.score for a, b in zip(ours, theirs, strict=True)])
    differences = differences[np.isfinite(differences)]
    if not len(differences):
        return Comparison(np.nan, -np.inf, np.inf)
    difference = float(differences.mean())
    overlap = float(np.mean([len(test) / len(train) for train, test in folds]))
    widening = 1 + len(differences) * overlap * (len(folds) > 1)
    if len(folds) < fewest_folds:
        pairs = zip(ours, theirs, strict=True)
        differences = np.hstack([np.subtract(a.by_part, b.by_part) for a, b in pairs])
        differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return Comparison(difference, -np.inf, np.inf)
    error = (differences.var(ddof=1) / len(differences) * widening) ** 0.5
    reach = float(stats.t.ppf(0.975, len(differences) - 1) * error)
    return Comparison(difference, difference - reach, difference + reach)


def plain_name(metric: str) -> str:
    return _PLAIN_NAMES.get(metric, metric.removeprefix("neg_").replace("_", " "))


def decimals(scores: Mapping[str, float | None]) -> int:
    """Enough decimal places for four significant digits of the selection's score."""
    size = abs(scores["selected"] or scores["constant"] or 1.0)
    return int(np.clip(3 - np.floor(np.log10(size)), 0, 12))


def _by_part(learner: Learner, fitted: Fitted, test: CheckedData) -> list[float]:
    units = test.groups if test.groups is not None else np.arange(test.height)
    parts = np.unique(units, return_inverse=True)[1] % PARTS
    return [learner.metric(fitted, test.take(np.flatnonzero(parts == k))) for k in np.unique(parts)]
