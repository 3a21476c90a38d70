"""From the representatives to the selection."""

import polars as pl
from hamilton.function_modifiers import config

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import Split
from featsift.dataflows.artifact import artifact, for_auto, for_recipes
from featsift.decisions import conclusion
from featsift.execution.workers import Workers
from featsift.features.feature import from_frame
from featsift.models.learner import Learner
from featsift.schemas import Curve, Verdicts
from featsift.selection import Selection
from featsift.selectors import finals, recipes, rfecv, screening
from featsift.selectors.referee import Referee
from featsift.settings import Settings


@artifact("rfecv", internal=True)
def finalists(candidates: CheckedData, cluster_representatives: pl.DataFrame) -> CheckedData:
    """The values of the representatives."""
    return result_frames.surviving(candidates, cluster_representatives)


@for_auto
@artifact("rfecv", Curve)
def rfecv_curve__auto(
    finalists: CheckedData,
    working_data: CheckedData,
    feature_definitions: pl.DataFrame,
    pair_screens: list[list[screening.Proposal]],
    referee: Referee,
    feature_limit: int,
) -> pl.DataFrame:
    """The held-out score as the weakest features are eliminated."""
    return finals.curve(
        finalists, working_data, feature_definitions, pair_screens, referee, feature_limit
    )


@for_recipes
@artifact("rfecv", Curve)
def rfecv_curve__recipes(
    finalists: CheckedData,
    folds: list[Split],
    learner: Learner,
    workers: Workers,
    preset: str,
    max_features: int | None,
) -> pl.DataFrame:
    """The held-out score as the weakest features are eliminated."""
    sizes = recipes.elimination_sizes(finalists, preset, max_features)
    model = recipes.eliminator(learner, finalists, preset)
    return rfecv.curve(finalists, sizes, folds, model, workers)


@for_auto
@artifact("rfecv", Verdicts)
def rfecv_support__auto(
    finalists: CheckedData,
    feature_definitions: pl.DataFrame,
    rfecv_curve: pl.DataFrame,
    referee: Referee,
    feature_limit: int,
) -> pl.DataFrame:
    """The representatives that recursive elimination keeps."""
    return finals.support(finalists, feature_definitions, rfecv_curve, referee, feature_limit)


@for_recipes
@artifact("rfecv", Verdicts)
def rfecv_support__recipes(
    finalists: CheckedData,
    rfecv_curve: pl.DataFrame,
    learner: Learner,
    preset: str,
    max_features: int | None,
) -> pl.DataFrame:
    """The representatives that recursive elimination keeps."""
    model = recipes.eliminator(learner, finalists, preset)
    return rfecv.support(finalists, rfecv_curve, model, max_features)


@config.when(flow="core")
@artifact("selection")
def selection__core(
    workers: Workers,  # first, so that the time budget counts from the start
    checked_data: CheckedData,
    feature_definitions: pl.DataFrame,
    importance_ranking: pl.DataFrame,
    base_features: list[str],
    correlation_pruned_set: pl.DataFrame,
    cluster_representatives: pl.DataFrame,
    rfecv_support: pl.DataFrame,
    signal_found: bool,
    data_warnings: list[str],
    settings: Settings,
) -> Selection:
    """The chosen features, and the reason for every column and candidate."""
    stages = [
        conclusion.on_base(checked_data, base_features, importance_ranking, signal_found),
        result_frames.verdicts_in(correlation_pruned_set),
        result_frames.verdicts_in(cluster_representatives),
    ]
    defined = from_frame(feature_definitions)
    return conclusion.conclude(
        checked_data, defined, stages, rfecv_support, data_warnings, settings, workers, signal_found
    )
