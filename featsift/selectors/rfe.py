"""Recursive feature elimination down to one column, as a ranking."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.execution.workers import Deadline
from featsift.models.boosting import LightGBM
from featsift.models.estimator import Estimator
from featsift.models.learner import Learner
from featsift.models.scaling import scales
from featsift.selectors.impurity import has_importances
from featsift.selectors.referee import working_learner
from featsift.stats.correlation import explained_share

# Columns go one at a time once this few are left, and a share at a time until then.
SINGLY, SINGLY_BY_USERS_MODEL, SHARE = 15, 100, 0.25
BOOSTED_ROWS = 20_000


def ranking(
    data: CheckedData, learner: Learner, standardize: bool, deadline: Deadline
) -> pl.DataFrame:
    """The score is the share of the columns that were still there when this one went."""
    singly, rows, units = SINGLY, subsample(data, BOOSTED_ROWS, learner.seed), np.ones(data.width)
    if isinstance(learner.model, Estimator):
        singly, rows = SINGLY_BY_USERS_MODEL, data
        units = units if standardize or has_importances(learner.model.estimator) else scales(data)
        learner = replace(learner, model=replace(learner.model, standardize=standardize))
    quick, thorough = working_learner(learner, rows), learner.by_default(_on_every_column(rows))
    alone = np.nan_to_num(explained_share(rows))
    order, size, floor = np.arange(data.width), data.width, max(1, int(data.must_keep.sum()))
    while True:
        left = np.sort(order[:size])
        fitted = (thorough if size <= SINGLY else quick).fit(rows.take(columns=left))
        worth = np.abs(fitted.importances) / units[left]
        order[:size] = left[np.lexsort((-alone[left], -worth, ~data.must_keep[left]))]
        size = size - 1 if size <= singly else max(singly, int(size * (1 - SHARE)))
        if size <= floor or deadline.passed:
            break
    return result_frames.ranking(data, 1 - np.argsort(order) / data.width, order)


def _on_every_column(data: CheckedData) -> LightGBM:
    """A tree that is offered only some of the last few columns credits whichever it is given."""
    leaf = int(np.clip(data.height // 12, 1, 8))
    parameters = {"learning_rate": 0.2, "num_leaves": 12, "min_data_in_leaf": leaf, "max_bin": 63}
    return LightGBM(parameters, rounds=40)
