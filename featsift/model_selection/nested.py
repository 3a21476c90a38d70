"""Scoring on held-out rows, and how sure we can be that one model beats another."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, subsample_rows
from featsift.data.target_kinds import Several
from featsift.data.units import is_long
from featsift.execution.budget import NEVER, ending_by, get_deadline
from featsift.features.feature import Feature
from featsift.messages.text import find_sign
from featsift.model_selection import intervals
from featsift.model_selection.evaluator import Evaluator, Fold, Subset, as_subset
from featsift.model_selection.scoring_trees import ScoringTrees
from featsift.model_selection.subsampling import map_sampled_folds
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.models.metrics import Metric, UndefinedScoreError
from featsift.models.ridge import fit_tuned_ridge
from featsift.models.trees.booster import Booster

MOST_TEST_ROWS = 100_000
CURVE_ROWS = 20_000
TRAINING_CELLS = 20_000_000
# A t interval on fewer folds is so wide that it would call any signal chance.
FEWEST_FOLDS = 5
_LARGE_TEST_SHARE = 0.25  # of a long table: under a third, as groups make uneven folds
_USUAL_AGGREGATES = 25  # in a selection
_SIZING_FITS = 6  # about as long as it takes to choose the smaller model's capacity
_TRIAL_CELLS, _TRIAL_ROUNDS = 100_000, 3  # of the fit that is timed
_PLAIN_NAMES = {
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_absolute_error": "MAE",
    "neg_brier_score": "Brier score",
    "neg_mean_poisson_deviance": "Poisson deviance",
    "roc_auc": "ROC AUC",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "mean_r2": "mean R²",
}


class Scored(NamedTuple):
    score: float
    pseudo_values: intervals.PseudoValues  # empty where the folds are enough for an interval
    by_target: tuple["Scored", ...] = ()  # of several targets
    is_large: bool = False  # whether the test rows are enough to tell their own variance
    sized: ScoringTrees | None = None  # the default model with its capacity, for a single target


class Comparison(NamedTuple):
    """A difference of mean scores, and its 95% interval."""

    difference: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        return "helped" if self.low > 0 else "hurt" if self.high < 0 else "no measurable difference"

    def is_conclusive(self, margin: float) -> bool:
        """Whether the interval excludes either 0 or every difference beyond the margin."""
        return self.low > 0 or self.high < 0 or max(-self.low, self.high) <= margin


def make_evaluator(evaluator: Evaluator, folds: Sequence[Split], models: int) -> Evaluator:
    """For the outer folds, in each of which so many models are to be scored.

    A fit that is cut short could not be compared with another. So where the usual model would
    take more than the time that is left, a smaller one takes its place.
    """
    workers = replace(evaluator.workers.for_coarse_work(), deadline=NEVER)
    evaluator = replace(evaluator, given_splits=folds, workers=workers)
    learner = evaluator.learner
    if learner.users_model or learner.model is fit_tuned_ridge:  # that is for linear features
        return evaluator
    data = evaluator.data
    usual = ScoringTrees(data.height, data.width, evaluator.gap, is_long(data))
    deadline = get_deadline()
    if deadline.passed or (
        deadline != NEVER
        and models * _predict_seconds(evaluator, usual.make_booster()) > deadline.seconds_left
    ):
        usual = replace(usual, is_quick=True)
    return replace(evaluator, learner=learner.by_default(usual))


def is_quick(evaluator: Evaluator) -> bool:
    """Whether `make_evaluator` took the smaller model, for lack of time."""
    return isinstance(model := evaluator.learner.model, ScoringTrees) and model.is_quick


def predict_fold_seconds(evaluator: Evaluator, models: int) -> float:
    """About how long it takes to score so many models in a fold, or 0 if that is no concern.

    `make_evaluator` has timed the usual model. The user's estimator is not timed: the selections
    fit it too, and stop when time is short.
    """
    model, deadline = evaluator.learner.model, get_deadline()
    if deadline == NEVER or deadline.passed:
        return 0.0
    seconds = 0.0
    if isinstance(model, ScoringTrees) and model.is_quick:
        _, one = _time_fits(evaluator, [evaluator.learner] * 2)  # the first loads the kernels
        seconds = (models + _SIZING_FITS) * one
    elif model is fit_tuned_ridge:
        seconds = models * _time_fits(evaluator, [evaluator.learner])[0]
    return seconds / len(evaluator.splits)


def _predict_seconds(evaluator: Evaluator, booster: Booster) -> float:
    """About how long the booster would take in all the folds, from a few rounds on a sample."""
    trials = (1, 1, 1 + _TRIAL_ROUNDS)  # the first loads the library
    learners = [replace(evaluator.learner, model=replace(booster, rounds=each)) for each in trials]
    _, one, more = _time_fits(evaluator, learners)
    return one + max(0, more - one) * booster.rounds / _TRIAL_ROUNDS


def _time_fits(evaluator: Evaluator, learners: Sequence[Learner]) -> list[float]:
    """About how long each would take in all the folds, from one fit on a sample."""
    data, (train, _) = evaluator.data, evaluator.splits[-1]
    rows = min(len(train), _count_training_rows(data))
    cells = max(1, data.width) * max(1, len(data.classes) - 1)  # in a row, for each output
    sample = subsample_rows(data, train, max(200, _TRIAL_CELLS // cells), 0)
    part, seconds = data.take(sample), []
    for learner in learners:
        start = time.perf_counter()
        with ending_by(NEVER):
            learner.fit(part)
        seconds.append(time.perf_counter() - start)
    batches = -(-len(evaluator.splits) // evaluator.workers.count_threads())
    return [each * rows / len(sample) * batches for each in seconds]


def score(
    evaluator: Evaluator, subsets: Sequence[Sequence[Feature]], everything: Sequence[Scored] = ()
) -> list[Scored]:
    """Each outer fold's score with the features that were chosen on its training rows.

    If time is short, a fold's model takes the capacity that was best for `everything`, its columns.
    """
    sized = [each.sized for each in everything] if is_quick(evaluator) else []
    return _score_folds(evaluator, [tuple(subset) for subset in subsets], sized)


def score_quickly(evaluator: Evaluator, subsets: Sequence[Subset]) -> np.ndarray:
    """As `score`, for a curve of many sizes: on fewer rows of a long table, with no interval."""
    scored = map_sampled_folds(
        evaluator, _score_fold, subsets, 0, train=CURVE_ROWS, test=CURVE_ROWS
    )
    return np.array([each.score for each in scored])


def score_baselines(
    evaluator: Evaluator, names: Sequence[Sequence[str]]
) -> tuple[list[Scored], list[Scored]]:
    """The scores with all of each fold's columns, and those of a constant prediction."""
    everything = _score_folds(evaluator, [as_subset(each) for each in names])
    evaluator.learner.metric.require_defined([each.score for each in everything], evaluator.data)
    return everything, _score_folds(evaluator, evaluator.in_every_fold([]))


def _score_folds(
    evaluator: Evaluator, subsets: Sequence[Subset], sized: Sequence[ScoringTrees | None] = ()
) -> list[Scored]:
    """With few folds, by parts too. A very large table's folds are subsampled."""
    train = _count_training_rows(evaluator.data)
    if is_quick(evaluator):
        train = min(train, CURVE_ROWS)
    parts = intervals.PARTS // len(subsets) if len(subsets) < FEWEST_FOLDS else 0
    return map_sampled_folds(
        evaluator, _score_fold, subsets, parts, sized, train=train, test=MOST_TEST_ROWS
    )


def _count_training_rows(data: CheckedData) -> int:
    """The same with and without the features from other rows that the folds have chosen."""
    own = sum(name not in data.derived for name in data.names)
    return max(
        10_000, TRAINING_CELLS // max(1, own + _USUAL_AGGREGATES * bool(data.summary.catalog))
    )


def _fit(
    learner: Learner, train: CheckedData, sized: ScoringTrees | None = None
) -> tuple[Fitted, ScoringTrees | None]:
    """The default scoring model is first sized for each target by itself, unless it is given."""
    if not isinstance(learner.model, ScoringTrees) or not train.X.size:
        return learner.fit(train), None
    if isinstance(kind := train.target_kind, Several):
        return Fitted.join(
            [_fit(learner, each)[0] for each in kind.split(train)], train, kind
        ), None
    sized = sized or learner.model.sized_for(train, learner.seed)
    return learner.by_default(sized).fit(train), sized


def _score_fold(fold: Fold, parts: int, sized: Sequence[ScoringTrees | None] = ()) -> Scored:
    metric, test = fold.learner.metric, fold.test
    fitted, model = _fit(fold.learner, fold.train, sized[fold.number] if sized else None)
    fitted = fitted.fix_output(test)
    scored = _score_model(fitted, test, metric, parts)._replace(sized=model)
    if not isinstance(kind := test.target_kind, Several):
        return scored
    by_target = (
        _score_model(*each, metric, parts) if each else Scored(np.nan, {})
        for each in fitted.split(test, kind)
    )
    return scored._replace(by_target=tuple(by_target))


def _score_model(fitted: Fitted, test: CheckedData, metric: Metric, parts: int) -> Scored:
    predicted = fitted.output(test.X)
    if not metric.reads_columns:
        test = test.take(columns=[])

    def score_rows(rows: np.ndarray) -> float:
        part = test.take(rows)

        def output(X: np.ndarray) -> np.ndarray:
            return predicted[rows] if X is part.X else fitted.output(X)

        return metric(replace(fitted, output=output), part)

    def score_rest(rows: np.ndarray) -> float:
        try:
            return score_rows(rows)
        except UndefinedScoreError:
            return np.nan

    whole = score_rows(np.arange(test.height))
    if not parts:
        return Scored(whole, {})
    pseudo_values = intervals.jackknife(score_rest, test, parts)
    return Scored(whole, pseudo_values, is_large=is_long(test, _LARGE_TEST_SHARE))


def beats_constant(
    evaluator: Evaluator,
    subsets: Sequence[Sequence[Feature]],
    ours: Sequence[Scored],
    constant: Sequence[Scored],
) -> bool:
    """By squared error, if the metric is one such as a correlation, which no constant has."""
    if np.isnan([each.score for each in constant]).all():
        evaluator = replace(evaluator, learner=replace(evaluator.learner, metric=Metric()))
        ours, constant = score(evaluator, subsets), score(evaluator, [()] * len(subsets))
    return compared(ours, constant, evaluator.splits, FEWEST_FOLDS).low > 0


def compared(
    ours: Sequence[Scored], theirs: Sequence[Scored], folds: Sequence[Split], fewest_folds: int = 2
) -> Comparison:
    """A paired t interval. Folds share training rows, so it is widened as Nadeau and Bengio do.

    With fewer than `fewest_folds`, the spread comes from parts of their test rows. A few large
    folds, whose own spread would give a needlessly wide interval, use both.
    """
    differences = np.array([a.score - b.score for a, b in zip(ours, theirs, strict=True)])
    differences = differences[np.isfinite(differences)]
    if not len(differences):
        return Comparison(np.nan, -np.inf, np.inf)
    parts = [each.pseudo_values for each in ours], [each.pseudo_values for each in theirs]
    if len(folds) < fewest_folds:
        reach = intervals.reach_of_difference(*parts)
    elif len(differences) == len(folds) < FEWEST_FOLDS and all(each.is_large for each in ours):
        reach = intervals.reach_of_few_folds(differences, *parts)
    else:
        reach = intervals.reach_of_mean(differences)
    if len(folds) > 1:
        overlap = float(np.mean([len(test) / len(train) for train, test in folds]))
        reach *= (1 + len(differences) * overlap) ** 0.5
    difference = float(differences.mean())
    return Comparison(difference, difference - reach, difference + reach)


def plain_name(metric: str) -> str:
    return _PLAIN_NAMES.get(metric, metric.removeprefix("neg_").replace("_", " "))


def decimals(scores: Mapping[str, float | None]) -> int:
    """Enough decimal places for four significant digits of the selection's score."""
    size = abs(scores["selected"] or scores["constant"] or 1.0)
    return int(np.clip(3 - np.floor(np.log10(size)), 0, 12))


def show_scores(means: Mapping[str, float | None], metric: str) -> dict[str, str]:
    """The three models' mean scores as text, with an error as a positive number."""
    sign = find_sign(metric)
    return {
        model: "undefined"
        if (mean := means[model]) is None
        else f"{sign * mean:,.{decimals(means)}f}"
        for model in ("selected", "all", "constant")
    }
