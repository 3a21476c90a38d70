"""A random forest's mean decrease in impurity."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.models.estimator import Estimator
from featsift.models.learner import Learner
from featsift.models.scaling import unit_target
from featsift.stats.correlation import explained_share

BATCHES, TREES = 4, 25
CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 3000, 20_000  # of the sample that each batch takes


def has_importances(model: Any) -> bool:
    """Whether the user's estimator is one, such as a tree model, that measures importance."""
    from sklearn.pipeline import Pipeline

    last = model[-1] if isinstance(model, Pipeline) else model
    return hasattr(type(last), "feature_importances_")


def ranking(data: CheckedData, learner: Learner, workers: Workers) -> pl.DataFrame:
    """Shares of the whole decrease. Columns that were never used follow, by their correlation."""
    if isinstance(learner.model, Estimator) and has_importances(learner.model.estimator):
        scores = learner.fit(data).importances
    else:
        targets = data.target_kind.split(data)
        scores = np.sum([_grow_forest(each, learner, workers) for each in targets], axis=0)
    alone = np.nan_to_num(explained_share(data))
    return result_frames.ranking(
        data, scores / (scores.sum() or 1.0), np.lexsort((-alone, -scores))
    )


def _grow_forest(data: CheckedData, learner: Learner, workers: Workers) -> np.ndarray:
    """The importances for one target, summed over the batches."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if data.classes:
        model = RandomForestClassifier(TREES, max_features="sqrt" if data.width > 25 else 0.4)
    elif data.task == "count":
        model = RandomForestRegressor(TREES, criterion="poisson", max_features=0.4)
    else:
        model = RandomForestRegressor(TREES, max_features=0.4)
        data = unit_target(data)
    shared = (data, replace(learner, model=Estimator(model)), workers.deadline)
    return np.sum(workers.map(_batch, range(BATCHES), *shared), axis=0)


def _batch(number: int, data: CheckedData, learner: Learner, deadline: Deadline) -> np.ndarray:
    if number and deadline.passed:
        return np.zeros(data.width)
    seed = (learner.seed * BATCHES + number) % 2**31
    rows = subsample(data, int(np.clip(CELLS // data.width, FEWEST_ROWS, MOST_ROWS)), seed)
    return replace(learner, seed=seed).fit(rows).importances
