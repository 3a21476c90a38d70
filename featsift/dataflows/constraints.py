"""Costs, and the previous selection."""

from typing import Any

import polars as pl
from hamilton.function_modifiers import config

from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.dataflows.artifact import artifact
from featsift.features.feature import from_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.selection.result import Selection, as_selection
from featsift.selectors.auto import costs
from featsift.selectors.auto import previous as earlier
from featsift.selectors.auto import refit as refitting
from featsift.selectors.auto.costs import Purchase
from featsift.selectors.auto.path import SearchPath
from featsift.selectors.auto.previous import Incumbents
from featsift.selectors.auto.refit import Refit
from featsift.selectors.auto.relevance import Relevance
from featsift.settings.auto import AutoConfig


def _is_priced(given: dict[str, Any]) -> bool:
    has_costs = bool(given.get("costs")) or given.get("max_cost") is not None
    return has_costs and given.get("preset") in ("auto", "staged")


_with_previous = config(lambda given: given.get("previous") is not None)
_without_previous = config(lambda given: given.get("previous") is None)


@config(_is_priced)
@artifact("base", internal=True)
def purchase__priced(
    search_evaluator: Evaluator,
    top_columns: list[str],
    importance_ranking: pl.DataFrame,
    relevance: Relevance,
    max_features: int | None,
    max_inputs: int | None,
    base_count: int | None,
    max_cost: float | None,
    auto_config: AutoConfig,
) -> Purchase:
    """The top columns that are not worth their price, and those that take their place."""
    most_columns = min(filter(None, (max_inputs, base_count)), default=None)
    limits = Limits(max_features, most_columns, max_cost, search_evaluator.data.costs)
    ranking = importance_ranking["feature"].to_list()
    return costs.purchase(search_evaluator, top_columns, ranking, relevance, limits, auto_config)


@config(lambda given: not _is_priced(given))
@artifact("base", internal=True)
def purchase__free() -> Purchase:
    """No change, since no column has a price."""
    return Purchase()


@_with_previous
@artifact("input", internal=True)
def previous_selection__given(previous: Any, checked_data: CheckedData) -> Selection:
    """The selection that `previous` names."""
    selection = as_selection(previous)
    earlier.require_same_target(selection, checked_data)
    return selection


@_with_previous
@artifact("input", internal=True)
def incumbents__given(
    previous_selection: Selection, checked_data: CheckedData, cross_fit: bool, seed: int, gap: int
) -> Incumbents:
    """The previous features, learned again on these rows."""
    return earlier.carry_over(previous_selection, checked_data, cross_fit, seed, gap)


@_with_previous
@artifact("previous", internal=True)
def refit__given(
    incumbents: Incumbents,  # first, so that a wrong file is refused before the search
    search_evaluator: Evaluator,
    rfecv_support: pl.DataFrame,
    feature_definitions: pl.DataFrame,
    relevance: Relevance,
    final_path: SearchPath,
    max_features: int | None,
    max_inputs: int | None,
    max_cost: float | None,
    auto_config: AutoConfig,
) -> Refit:
    """The previous features, changed only where the fresh ones clearly win."""
    return refitting.refit(
        search_evaluator,
        incumbents,
        rfecv_support,
        from_frame(feature_definitions),
        relevance,
        final_path.sufficient_size,
        Limits(max_features, max_inputs, max_cost, search_evaluator.data.costs),
        auto_config,
    )


@_without_previous
@artifact("previous", internal=True)
def refit__fresh(rfecv_support: pl.DataFrame, feature_definitions: pl.DataFrame) -> Refit:
    """The fresh features as they are."""
    return Refit(rfecv_support, from_frame(feature_definitions), [])
