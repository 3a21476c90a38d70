"""Methods that ask a fitted model which columns it needs."""

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.model_selection.evaluator import Evaluator
from featsift.models.learner import Learner
from featsift.schemas import Ranking, Verdicts
from featsift.selectors import boruta, impurity, permutation, rfe


@artifact("model", Ranking)
def impurity_importance(
    checked_data: CheckedData, learner: Learner, workers: Workers
) -> pl.DataFrame:
    """The columns by a forest's mean decrease in impurity, which favours high cardinality."""
    return impurity.ranking(checked_data, learner, workers)


@artifact("model", Ranking)
def permutation_importance(
    evaluator: Evaluator, shuffle_threshold: float | None, permutation_splits: int
) -> pl.DataFrame:
    """The columns by how far the held-out score falls when each is shuffled."""
    return permutation.ranking(evaluator, shuffle_threshold, permutation_splits)


@artifact("model", Ranking)
def rfe_ranking(evaluator: Evaluator, standardize: bool) -> pl.DataFrame:
    """The columns by how long each survives refitting and dropping the weakest."""
    return rfe.ranking(evaluator, standardize)


@artifact("model", Verdicts, unscreened_for="shadow_test")
def shadow_test(checked_data: CheckedData, learner: Learner, workers: Workers) -> pl.DataFrame:
    """Every column that matters more than shuffled copies do."""
    return boruta.verdicts(checked_data, learner, workers)
