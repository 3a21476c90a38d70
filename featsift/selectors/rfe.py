"""Recursive feature elimination down to one column, as a ranking."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.model_selection.evaluator import CVResult, Evaluator
from featsift.models.estimator import Estimator
from featsift.models.fitted import Fitted
from featsift.models.scaling import scales
from featsift.models.trees.catalogue import QuickTrees, make_elimination_trees
from featsift.selectors.elimination import eliminate
from featsift.selectors.impurity import has_importances
from featsift.stats.correlation import explained_share

# Columns go one at a time once this few are left, and a share at a time until then.
SINGLY = 15
SINGLY_BY_USERS_MODEL = 100
SHARE = 0.25
BOOSTED_ROWS = 20_000


def ranking(evaluator: Evaluator, standardize: bool) -> pl.DataFrame:
    """The score is the share of the columns that were still there when this one went."""
    data = evaluator.data
    learner = evaluator.learner
    units = np.ones(data.width)
    if isinstance(learner.model, Estimator):
        singly = SINGLY_BY_USERS_MODEL
        rows = data
        if not standardize and not has_importances(learner.model.estimator):
            units = scales(data)
        learner = replace(learner, model=replace(learner.model, standardize=standardize))
    else:
        singly = SINGLY
        rows = subsample(data, BOOSTED_ROWS, learner.seed)
        learner = learner.by_default(_Booster(rows.height))
    correlations = np.nan_to_num(explained_share(rows))

    def criterion(step: CVResult, fold: int, size: int) -> np.ndarray:
        columns = data.positions(feature.name for feature in step.subsets[fold])
        importances = step.importances[fold] / units[columns]
        return np.lexsort((-correlations[columns], -importances, ~data.must_keep[columns]))

    on_all_rows = replace(evaluator, data=rows, learner=learner, given_splits=[], refit=True)
    sizes = _shrink(data.width, singly, floor=max(1, int(data.must_keep.sum())))
    path = eliminate(on_all_rows, on_all_rows.in_every_fold(data.names), sizes, criterion)
    order = data.positions(path.order)
    return result_frames.ranking(data, 1 - np.argsort(order) / data.width, order)


def _shrink(size: int, singly: int, floor: int) -> Iterator[int]:
    while size > floor:
        yield size
        size = size - 1 if size <= singly else max(singly, int(size * (1 - SHARE)))


@dataclass(frozen=True)
class _Booster:
    """Quick trees, until so few columns are left that each tree should see them all."""

    rows: int

    def __call__(self, train: CheckedData, seed: int) -> Fitted:
        if train.width > SINGLY:
            return QuickTrees(self.rows)(train, seed)
        return make_elimination_trees(self.rows)(train, seed)
