"""The previous selection, and what a refit changes of it."""

from typing import Any

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.dataflows.artifact import artifact
from featsift.features.feature import from_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.models.additive.model import AdditiveModel
from featsift.schemas import Verdicts
from featsift.selection.result import as_selection
from featsift.selectors.auto import refit
from featsift.selectors.auto.previous import PreviousFeatures, carry_over
from featsift.selectors.auto.ranking import Evidence
from featsift.settings.auto import AutoConfig


@artifact("previous", internal=True)
def previous_features(
    previous: Any,
    extended_data: CheckedData,
    additive_model: AdditiveModel | None,
    cross_fit: bool,
    seed: int,
    gap: int,
) -> PreviousFeatures:
    """The features of `previous`, learned again on these rows."""
    if previous is None:
        return PreviousFeatures()
    return carry_over(as_selection(previous), extended_data, additive_model, cross_fit, seed, gap)


@config.when_not(previous=None)
@artifact("previous", Verdicts)
def refit_support__given(
    previous_features: PreviousFeatures,
    search_evaluator: Evaluator,
    rfecv_support: pl.DataFrame,
    feature_definitions: pl.DataFrame,
    ranking_evidence: Evidence,
    final_elimination: pl.DataFrame,
    max_features: int | None,
    max_inputs: int | None,
    max_cost: float | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The features of `previous`, changed only where those of `rfecv_support` clearly win."""
    return refit.refit(
        search_evaluator,
        previous_features,
        rfecv_support,
        from_frame(feature_definitions),
        ranking_evidence.relevance,
        final_elimination,
        Limits(max_features, max_inputs, max_cost, search_evaluator.data.costs),
        auto_config,
    )


@config.when(previous=None)
@artifact("previous", Verdicts)
def refit_support__fresh(rfecv_support: pl.DataFrame) -> pl.DataFrame:
    """The features of `previous`, changed only where those of `rfecv_support` clearly win."""
    return rfecv_support
