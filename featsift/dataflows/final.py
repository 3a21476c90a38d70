"""From the representatives to the selection."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.decisions import conclusion
from featsift.execution.workers import Workers
from featsift.features.feature import from_frame
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Curve, Verdicts
from featsift.selection import Selection
from featsift.selectors import recipes, rfecv
from featsift.selectors.auto import final
from featsift.selectors.auto.generation import Generated
from featsift.selectors.auto.path import SearchPath
from featsift.selectors.auto.refit import Refit
from featsift.selectors.elimination import name_metric
from featsift.selectors.frontier import Tracer
from featsift.settings import Settings
from featsift.settings.auto import AutoConfig


@artifact("rfecv", internal=True)
def finalists(candidates: CheckedData, cluster_representatives: pl.DataFrame) -> CheckedData:
    """The values of the representatives."""
    return result_frames.surviving(candidates, cluster_representatives)


@for_auto
@artifact("rfecv", internal=True)
def final_path(
    search_evaluator: Evaluator,
    finalists: CheckedData,
    feature_definitions: pl.DataFrame,
    generated: Generated,
    max_features: int | None,
    auto_config: AutoConfig,
) -> SearchPath:
    """Each fold's fits on ever fewer of the representatives."""
    return final.eliminate_finalists(
        search_evaluator,
        finalists,
        from_frame(feature_definitions),
        generated,
        max_features,
        auto_config,
    )


@for_auto
@artifact("rfecv", Curve)
def rfecv_curve__auto(search_evaluator: Evaluator, final_path: SearchPath) -> pl.DataFrame:
    """The held-out score as the weakest features are eliminated."""
    return name_metric(final_path.curve(), search_evaluator)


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
    final_path: SearchPath,
    rfecv_curve: pl.DataFrame,
    checked_data: CheckedData,
    feature_definitions: pl.DataFrame,
    max_features: int | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The representatives that recursive elimination keeps."""
    verdicts = final.support(search_evaluator, final_path, rfecv_curve, max_features, auto_config)
    defined = from_frame(feature_definitions)
    return final.confirm(
        verdicts, search_evaluator, checked_data, defined, max_features, auto_config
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


@config.when(flow="core")
@artifact("selection")
def selection__core(
    workers: Workers,  # first, so that the time budget counts from the start
    checked_data: CheckedData,
    refit: Refit,
    base_verdicts: list[Verdict],
    correlation_pruned_set: pl.DataFrame,
    cluster_representatives: pl.DataFrame,
    signal_found: bool,
    associated_columns: frozenset | None,
    tracer: Tracer | None,  # an evaluation that needs no frontier overrides it
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen features, and the reason for every column and candidate."""
    stages = [
        base_verdicts,
        result_frames.verdicts_in(correlation_pruned_set),
        result_frames.verdicts_in(cluster_representatives),
    ]
    return conclusion.conclude(
        checked_data,
        refit.defined,
        stages,
        refit.support,
        [*data_warnings, *refit.warnings],
        settings,
        workers,
        signal_found,
        tracer=tracer,
        associated=associated_columns,
    )
