"""How much a model's held-out score falls when a column is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split, holdout, make_folds, subsample, subsample_rows
from featsift.execution.workers import Deadline, Workers
from featsift.memory import require_memory
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner
from featsift.selectors.referee import working_learner
from featsift.stats.correlation import correlation_matrix, explained_share

REPEATS, TEST_SHARE = 10, 0.3
TRAINING_ROWS, TEST_ROWS = 20_000, 2000
NEAR_ZERO = 0.05  # a base score below this is no yardstick, so drops are absolute


def splits(data: CheckedData, cv: Any, seed: int, gap: int) -> list[Split]:
    """Random 70/30 splits, unless `cv` says otherwise."""
    folds = make_folds(data, cv, seed=seed, gap=gap)  # also refuses what cannot be split at all
    rng = np.random.default_rng(seed)
    return [holdout(data, TEST_SHARE, rng, gap) for _ in range(REPEATS)] if cv is None else folds


def ranking(
    data: CheckedData,
    folds: Sequence[Split],
    threshold: float | None,
    learner: Learner,
    workers: Workers,
) -> pl.DataFrame:
    """The mean drop, and its `spread` over the splits. Columns shuffled as one share a score."""
    families = np.arange(data.width)
    if threshold is not None:
        what = f"the correlation matrix of {data.width:,} columns"
        require_memory(48 * data.width**2, what, "Unset shuffle_threshold, or use preset staged.")
        alike = np.abs(correlation_matrix(subsample(data, 5000, learner.seed), by_rank=True))
        families = connected_components(alike > threshold, directed=False)[1]
    shared = (data, families, working_learner(learner, data), workers.deadline)
    trials = np.ma.masked_invalid(workers.map(_trial, enumerate(folds), *shared))
    base, drops = trials[:, 0], trials[:, 1:][:, families]
    relative = bool(base.count() and base.mean() > NEAR_ZERO)
    if relative:
        drops = drops / base.mean()
    scores, spread = drops.mean(axis=0).filled(np.nan), drops.std(axis=0, ddof=1).filled(np.nan)
    more = {"spread": spread, "relative": np.full(data.width, relative)}
    more |= {} if threshold is None else {"group": families}
    order = np.lexsort((-np.nan_to_num(explained_share(data)), -scores))
    return result_frames.ranking(data, scores, order, **more)


def _trial(
    fold: tuple[int, Split],
    data: CheckedData,
    families: np.ndarray,
    learner: Learner,
    deadline: Deadline,
) -> np.ndarray:
    """The base score, then each family's drop."""
    number, (train_rows, test_rows) = fold
    result = np.full(families.max() + 2, np.nan)
    if number and deadline.passed:
        return result
    fitted = learner.fit(data.take(subsample_rows(data, train_rows, TRAINING_ROWS, learner.seed)))
    test = data.take(subsample_rows(data, test_rows, TEST_ROWS, learner.seed))
    variance = np.average(Fitted.constant(data).squared_errors(data), weights=data.weights)

    def score(X: np.ndarray) -> float:
        rows = replace(test, X=X)
        if learner.metric.scorer is not None:
            return learner.metric(fitted, rows)
        return 1 - np.average(fitted.squared_errors(rows), weights=test.weights) / variance

    X, rng = np.array(test.X, order="C"), np.random.default_rng([learner.seed, number])
    result[0] = score(X)
    result[1:] = result[0] * 0  # undefined if the base score is
    # Our booster's output cannot depend on a column that it never split on.
    for family in np.unique(families if learner.users_model else families[fitted.importances > 0]):
        members = np.flatnonzero(families == family)
        X[:, members] = test.X[np.ix_(rng.permutation(test.height), members)]
        result[1 + family] = result[0] - score(X)
        X[:, members] = test.X[:, members]
    return result
