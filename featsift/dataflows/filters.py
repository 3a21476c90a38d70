"""Methods that fit no model."""

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.execution.workers import Workers
from featsift.schemas import Ranking, Verdicts
from featsift.selectors import mrmr, univariate, variance


@artifact("filter", Verdicts)
def variance_filtered_set(
    checked_data: CheckedData, variance_threshold: float | None
) -> pl.DataFrame:
    """The columns, less those that hardly vary."""
    return variance.filtered(checked_data, variance_threshold)


@artifact("filter", Ranking)
def univariate_scores(
    checked_data: CheckedData,
    univariate_test: str,
    false_discovery_rate: float,
    seed: int,
    workers: Workers,
) -> pl.DataFrame:
    """The columns by a test of each alone against the target."""
    return univariate.ranking(checked_data, univariate_test, false_discovery_rate, seed, workers)


@artifact("filter", Ranking)
def mrmr_ranking(checked_data: CheckedData, seed: int, workers: Workers) -> pl.DataFrame:
    """The columns by relevance to the target over redundancy with those before."""
    return mrmr.ranking(checked_data, seed, workers.deadline)
