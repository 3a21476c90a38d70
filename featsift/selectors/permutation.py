"""How much a model's held-out score falls when a column is shuffled."""

from dataclasses import replace

import numpy as np
import polars as pl
import scipy

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, holdout, subsample
from featsift.memory import require_memory
from featsift.model_selection.evaluator import Evaluator, Fold, require_every_target
from featsift.model_selection.subsampling import map_sampled_folds
from featsift.models.fitted import Fitted
from featsift.models.trees.catalogue import QuickTrees
from featsift.stats.correlation import correlation_matrix, explained_share

TEST_SHARE = 0.3
TRAINING_ROWS, TEST_ROWS = 20_000, 2000
NEAR_ZERO = 0.05  # a base score below this is no yardstick, so drops are absolute


def ranking(evaluator: Evaluator, threshold: float | None, splits: int) -> pl.DataFrame:
    """The mean drop, and its `spread` over the splits. Columns shuffled as one share a score."""
    data = evaluator.data
    families = np.arange(data.width)
    if threshold is not None:
        what = f"the correlation matrix of {data.width:,} columns"
        fix = "Unset shuffle_threshold, or leave columns out with exclude."
        require_memory(48 * data.width**2, what, fix)
        alike = np.abs(
            correlation_matrix(subsample(data, 5000, evaluator.learner.seed), by_rank=True)
        )
        families = scipy.sparse.csgraph.connected_components(alike > threshold, directed=False)[1]
    evaluator = replace(
        evaluator,
        learner=evaluator.learner.by_default(QuickTrees(data.height)),
        given_splits=_split(replace(evaluator, shuffle=True), splits),
    )
    require_every_target(data, evaluator.splits)
    # In these units, a split that lacks one of several targets is on the scale of the others.
    units = data.target_kind.measure_null_loss(data) if data.task == "multioutput" else 1.0
    null_loss = _measure_loss(Fitted.constant(data), data, units)
    subsets, shared = evaluator.in_every_fold(data.names), (families, units, null_loss)
    measured = map_sampled_folds(
        evaluator, _measure_drops, subsets, *shared, train=TRAINING_ROWS, test=TEST_ROWS
    )
    evaluator.learner.metric.require_defined([each[0] for each in measured], data)
    trials = np.ma.masked_invalid(measured)
    base, drops = trials[:, 0], trials[:, 1:][:, families]
    relative = bool(base.count() and base.mean() > NEAR_ZERO)
    if relative:
        drops = drops / base.mean()
    scores, spread = drops.mean(axis=0).filled(np.nan), drops.std(axis=0, ddof=1).filled(np.nan)
    more = {"spread": spread, "relative": np.full(data.width, relative)}
    more |= {} if threshold is None else {"group": families}
    order = np.lexsort((-np.nan_to_num(explained_share(data)), -scores))
    return result_frames.ranking(data, scores, order, **more)


def _split(evaluator: Evaluator, count: int) -> list[Split]:
    """Random 70/30 splits, unless `cv` says otherwise."""
    folds = evaluator.splits  # also refuses what cannot be split at all
    if evaluator.cv is not None:
        return folds
    rng = np.random.default_rng(evaluator.learner.seed)
    return [holdout(evaluator.data, TEST_SHARE, rng, evaluator.gap) for _ in range(count)]


def _measure_loss(fitted: Fitted, rows: CheckedData, units: float | np.ndarray) -> float:
    losses = fitted.losses(rows) / np.where(units, units, 1.0)
    return float(np.average(rows.target_kind.pool(rows, losses), weights=rows.weights))


def _measure_drops(
    fold: Fold, families: np.ndarray, units: float | np.ndarray, null_loss: float
) -> np.ndarray:
    """The base score, then each family's drop."""
    result = np.full(families.max() + 2, np.nan)
    if fold.number and fold.deadline.passed:
        return result
    learner = fold.learner
    test = fold.test
    fitted = learner.fit(fold.train)

    def score(X: np.ndarray) -> float:
        rows = replace(test, X=X)
        if learner.metric.scorer is not None:
            return learner.metric(fitted, rows)
        return 1 - _measure_loss(fitted, rows, units) / null_loss

    X = np.array(test.X, order="C")
    rng = np.random.default_rng([learner.seed, fold.number])
    result[0] = score(X)
    result[1:] = result[0] * 0  # undefined if the base score is
    # Our booster's output cannot depend on a column that it never split on.
    for family in np.unique(families if learner.users_model else families[fitted.importances > 0]):
        members = np.flatnonzero(families == family)
        X[:, members] = test.X[np.ix_(rng.permutation(test.height), members)]
        result[1 + family] = result[0] - score(X)
        X[:, members] = test.X[:, members]
    return result
