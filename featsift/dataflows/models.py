"""Methods that ask a fitted model which columns it needs."""

from typing import Any

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.models.learner import Learner
from featsift.schemas import Ranking, Verdicts
from featsift.selectors import boruta, impurity, permutation, rfe


@artifact("model", Ranking)
def impurity_importance(
    checked_data: CheckedData, learner: Learner, workers: Workers
) -> pl.DataFrame:
    """The columns by a forest's impurity. Correlated ones share credit; many-valued gain it."""
    return impurity.ranking(checked_data, learner, workers)


@artifact("model", Ranking)
def permutation_importance(
    checked_data: CheckedData,
    shuffle_threshold: float | None,
    cv: Any,
    gap: int,
    learner: Learner,
    workers: Workers,
) -> pl.DataFrame:
    """The columns by how far the held-out score falls when each is shuffled."""
    splits = permutation.splits(checked_data, cv, learner.seed, gap)
    return permutation.ranking(checked_data, splits, shuffle_threshold, learner, workers)


@artifact("model", Ranking)
def rfe_ranking(
    checked_data: CheckedData, standardize: bool, learner: Learner, workers: Workers
) -> pl.DataFrame:
    """The columns by how long each survives refitting and dropping the weakest."""
    return rfe.ranking(checked_data, learner, standardize, workers.deadline)


@artifact("model", Verdicts)
def shadow_test(checked_data: CheckedData, learner: Learner, workers: Workers) -> pl.DataFrame:
    """Every column that matters more than shuffled copies do."""
    return boruta.verdicts(checked_data, learner, workers)
