"""Agreement among subsamples, and among methods."""

from functools import partial

import polars as pl
from hamilton.function_modifiers import config, group, inject, resolve_from_config, source

from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.dataflows.edges import repeats
from featsift.dataflows.rerun import Rerun, check_method
from featsift.execution.workers import Workers
from featsift.schemas import Ranking
from featsift.schemas.paths import StabilityPath
from featsift.selectors import consensus, stability
from featsift.selectors.stability_path import trace


@config.when(stability_method=None)
@artifact("stability", Ranking, unscreened_for="stability_scores")
def stability_scores__lasso(
    checked_data: CheckedData,
    max_false_positives: float,
    lasso_alpha: float | None,
    standardize: bool,
    random_scaling: bool,
    seed: int,
    workers: Workers,
) -> pl.DataFrame:
    """The columns by how often the lasso picks each in half of the rows."""
    return stability.by_lasso(
        checked_data, max_false_positives, lasso_alpha, standardize, random_scaling, seed, workers
    )


@config.when_not(stability_method=None)
@resolve_from_config(decorate_with=lambda stability_method: repeats(stability_method))
@artifact("stability", Ranking, unscreened_for="stability_scores")
def stability_scores__ranking(
    checked_data: CheckedData,
    max_false_positives: float,
    stability_method: str,
    seed: int,
    rerun: Rerun,
    workers: Workers,
) -> pl.DataFrame:
    """The columns by how often a ranking of half of the rows has each at its top."""
    ranker = partial(rerun.in_one_thread().compute_ranking, stability_method)
    return stability.by_ranking(checked_data, max_false_positives, ranker, seed, workers)


@artifact("stability", StabilityPath, unscreened_for="stability_path")
def stability_path(
    checked_data: CheckedData, standardize: bool, random_scaling: bool, seed: int, workers: Workers
) -> pl.DataFrame:
    """How often the lasso picks each column in half of the rows, at each penalty."""
    return trace(checked_data, standardize, random_scaling, seed, workers)


@resolve_from_config(
    decorate_with=lambda consensus_methods: inject(
        results=group(**{name: source(name) for name in consensus_methods})
    )
)
@artifact("consensus", Ranking)
def consensus_ranking(checked_data: CheckedData, results: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """The columns by their mean rank over the chosen methods."""
    votes = {name: check_method(name, result) for name, result in results.items()}
    return consensus.ranking(checked_data, votes)
