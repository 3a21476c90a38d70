"""From the representatives to the selection."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.execution.workers import Workers
from featsift.features.feature import from_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Curve, Elimination, Verdicts
from featsift.selection import Selection
from featsift.selectors import recipes, rfecv
from featsift.selectors.auto import final, refit
from featsift.selectors.auto.path import read_curve
from featsift.selectors.auto.previous import PreviousFeatures
from featsift.selectors.auto.result import SearchResult
from featsift.selectors.base_features import Account
from featsift.selectors.elimination import name_metric
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings
from featsift.settings.auto import AutoConfig


@artifact("rfecv", internal=True)
def finalists(candidates: CheckedData, cluster_representatives: pl.DataFrame) -> CheckedData:
    """The values of the representatives."""
    return result_frames.surviving(candidates, cluster_representatives)


@for_auto
@artifact("rfecv", Elimination)
def final_elimination(
    search_evaluator: Evaluator,
    finalists: CheckedData,
    feature_definitions: pl.DataFrame,
    max_features: int | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The representatives by how long each survives elimination, and the size rule's cut."""
    return final.eliminate_finalists(
        search_evaluator, finalists, feature_definitions, max_features, auto_config
    )


@for_auto
@artifact("rfecv", Curve)
def rfecv_curve__auto(search_evaluator: Evaluator, final_elimination: pl.DataFrame) -> pl.DataFrame:
    """The held-out score as the weakest features are eliminated."""
    return name_metric(read_curve(final_elimination)[0], search_evaluator)


@for_recipes
@artifact("rfecv", Curve)
def rfecv_curve__recipes(
    evaluator: Evaluator, finalists: CheckedData, preset: str, max_features: int | None
) -> pl.DataFrame:
    """The held-out score as the weakest features are eliminated."""
    sizes = recipes.elimination_sizes(finalists, preset, max_features)
    eliminator = recipes.eliminator(evaluator, finalists, preset)
    return name_metric(rfecv.trace(eliminator, sizes).curve(), eliminator)


@for_auto
@artifact("rfecv", Verdicts)
def rfecv_support__auto(
    search_evaluator: Evaluator,
    final_elimination: pl.DataFrame,
    rfecv_curve: pl.DataFrame,
    extended_data: CheckedData,
    feature_definitions: pl.DataFrame,
    max_features: int | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The representatives that recursive elimination keeps."""
    keep = extended_data.keeping_formulas().keep
    verdicts = final.support(final_elimination, rfecv_curve, keep, max_features)
    defined = from_frame(feature_definitions)
    return final.confirm(
        verdicts, search_evaluator, extended_data, defined, max_features, auto_config
    )


@for_recipes
@artifact("rfecv", Verdicts)
def rfecv_support__recipes(
    evaluator: Evaluator,
    finalists: CheckedData,
    rfecv_curve: pl.DataFrame,
    preset: str,
    max_features: int | None,
) -> pl.DataFrame:
    """The representatives that recursive elimination keeps."""
    return rfecv.support(
        recipes.eliminator(evaluator, finalists, preset), rfecv_curve, max_features
    )


@artifact("selection", internal=True)
def search_result(
    base_account: Account,
    correlation_pruned_set: pl.DataFrame,
    cluster_representatives: pl.DataFrame,
    refit_support: pl.DataFrame,
    feature_definitions: pl.DataFrame,
    previous_features: PreviousFeatures,
) -> SearchResult:
    """What every stage decided."""
    return SearchResult.of(
        base_account,
        previous_features.add_to(from_frame(feature_definitions)),
        [correlation_pruned_set, cluster_representatives, refit_support],
        refit.describe_changes(previous_features, refit_support),
    )


@config.when(flow="core", model="trees")
@artifact("selection")
def selection__core(
    workers: Workers,  # first, so that the time budget counts from the start
    extended_data: CheckedData,
    search_result: SearchResult,
    tracer: Tracer | None,  # an evaluation that needs no frontier overrides it
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen features, and the reason for every column and candidate."""
    return search_result.conclude(extended_data, data_warnings, settings, workers, tracer)
