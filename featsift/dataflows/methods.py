"""From one method to the selection."""

from typing import Any

import polars as pl
from hamilton.function_modifiers import config, group, inject, resolve_from_config, source

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.dataflows.edges import repeats
from featsift.dataflows.rerun import Rerun, RunningGraph
from featsift.execution.workers import Workers
from featsift.features.feature import from_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Ranking
from featsift.selection import Selection
from featsift.selectors import single_method
from featsift.selectors.auto.result import SearchResult
from featsift.selectors.base_features import Account
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings
from featsift.settings.registry import (
    COMPONENTS,
    CORE_STAGES,
    METHODS,
    SELECTORS,
    list_names,
    look_up,
)

_OWN_VARIANTS = list_names("components", "core_stage", "expansion", "test")


# Hamilton works out every variant's edges before it picks one, so these take any `method`.
def _stages_down_to(method: str | None) -> inject:
    count = CORE_STAGES.index(method) + 1 if method in CORE_STAGES else None
    return inject(results=group(*map(source, CORE_STAGES[:count])))


def _components_of(method: str | None) -> inject:
    definitions = look_up(str(method)).definitions
    return inject(values=source(str(method)), definitions=source(str(definitions)))


@artifact("input", internal=True)
def running_graph(settings: Settings) -> RunningGraph:
    """The graph whose nodes are run again. featsift's driver overrides it with its own."""
    return RunningGraph.of_our_nodes(settings)


@artifact("input", internal=True)
def rerun(running_graph: RunningGraph, workers: Workers) -> Rerun:
    """The way to make a method's artifact again on some of the rows."""
    return Rerun(running_graph.for_other_rows(), workers)


@config(lambda given: given.get("flow") == "method" and given.get("method") not in _OWN_VARIANTS)
@resolve_from_config(decorate_with=lambda method: inject(result=source(str(method))))
@artifact("selection")
def selection__method(
    evaluator: Evaluator,
    rerun: Rerun,
    checked_data: CheckedData,
    data_warnings: list[str],
    settings: Settings,
    result: Any,
) -> Selection:
    """The chosen features, and the reason for every column."""
    method = str(settings.method)
    frame = single_method.checked_result(method, result)
    repeat = rerun.make_repeat(method) if method in SELECTORS or method not in METHODS else None
    return single_method.conclude(
        checked_data, frame, evaluator, data_warnings, settings, repeat=repeat
    )


@config.when_in(flow=["method"], method=list(CORE_STAGES))
@resolve_from_config(decorate_with=_stages_down_to)
@artifact("selection")
def selection__core_stage(
    workers: Workers,
    extended_data: CheckedData,
    base_account: Account,
    feature_definitions: pl.DataFrame,
    results: list[pl.DataFrame],
    data_warnings: list[str],
    tracer: Tracer | None,
    settings: Settings,
) -> Selection:
    """The features that the core flow has kept so far, and the reason for every candidate."""
    found = SearchResult.of(base_account, from_frame(feature_definitions), results)
    return found.conclude(extended_data, data_warnings, settings, workers, tracer)


@config.when_in(flow=["method"], method=list(COMPONENTS))
@resolve_from_config(decorate_with=_components_of)
@artifact("selection")
def selection__components(
    evaluator: Evaluator,
    checked_data: CheckedData,
    variance_filtered_set: pl.DataFrame,
    definitions: pl.DataFrame,
    values: pl.DataFrame,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The components, and the reason for every column."""
    last = single_method.on_components(definitions, values)
    stages = [
        result_frames.verdicts_in(variance_filtered_set),
        single_method.on_inputs(checked_data, definitions),
    ]
    defined = from_frame(definitions)
    return single_method.conclude(
        checked_data, last, evaluator, data_warnings, settings, defined=defined, stages=stages
    )


@config.when(flow="method", method="expanded_features")
@repeats("lasso_coefficients")
@artifact("model", Ranking, internal=True)
def expanded_ranking__method(
    filtered_data: CheckedData, expanded_features: pl.DataFrame, rerun: Rerun
) -> pl.DataFrame:
    """The columns and their curved terms, by the lasso."""
    return rerun.compute_frame("lasso_coefficients", filtered_data.joined(expanded_features))


@config.when(flow="method", method="expanded_features")
@artifact("selection")
def selection__expanded(
    evaluator: Evaluator,
    rerun: Rerun,
    checked_data: CheckedData,
    variance_filtered_set: pl.DataFrame,
    expanded_definitions: pl.DataFrame,
    expanded_ranking: pl.DataFrame,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The columns and terms that a linear model needs, and the reason for every candidate."""
    return single_method.conclude(
        checked_data,
        expanded_ranking,
        evaluator,
        data_warnings,
        settings,
        defined=from_frame(expanded_definitions),
        stages=[result_frames.verdicts_in(variance_filtered_set)],
        repeat=rerun.make_repeat("expanded_ranking", "expanded_definitions"),
    )
