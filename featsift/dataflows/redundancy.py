"""From the candidates to one representative of each family of them."""

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact, for_auto, for_classic, for_paper, for_recipes
from featsift.model_selection.evaluator import Evaluator
from featsift.schemas import Clusters, Verdicts
from featsift.selectors import clusters, redundancy
from featsift.selectors.auto import pruning
from featsift.settings.auto import AutoConfig


@for_auto
@artifact("correlation", internal=True)
def candidate_importances(
    search_evaluator: Evaluator,
    candidates: CheckedData,
    feature_definitions: pl.DataFrame,
) -> dict[str, float]:
    """How much a model uses each candidate that is still in the running."""
    return pruning.measure_importances(search_evaluator, candidates, feature_definitions)


@for_auto
@artifact("correlation", Verdicts)
def correlation_pruned_set__auto(
    candidates: CheckedData,
    candidate_importances: dict[str, float],
    feature_definitions: pl.DataFrame,
    correlation_threshold: float | None,
    auto_config: AutoConfig,
    seed: int,
) -> pl.DataFrame:
    """The candidates, less each one that repeats a better candidate."""
    return pruning.prune(
        candidates,
        candidate_importances,
        feature_definitions,
        correlation_threshold,
        auto_config,
        seed,
    )


@for_classic
@artifact("correlation", Verdicts)
def correlation_pruned_set__classic(
    candidates: CheckedData, correlation_threshold: float
) -> pl.DataFrame:
    """The candidates, less each one that repeats a better candidate."""
    return redundancy.prune_by_target(candidates, correlation_threshold)


@for_paper
@artifact("correlation", Verdicts)
def correlation_pruned_set__paper(
    candidates: CheckedData, correlation_threshold: float
) -> pl.DataFrame:
    """The candidates, less each one that repeats a better candidate."""
    return redundancy.prune_later(candidates, correlation_threshold)


@artifact("cluster", internal=True)
def pruned_candidates(candidates: CheckedData, correlation_pruned_set: pl.DataFrame) -> CheckedData:
    """The values of the features that pruning kept."""
    return result_frames.surviving(candidates, correlation_pruned_set)


@artifact("cluster", internal=True)
def feature_tree(pruned_candidates: CheckedData, preset: str) -> np.ndarray:
    """The dendrogram of the pruned set, as a SciPy linkage matrix."""
    return clusters.tree(pruned_candidates, by_profile=preset == "paper")


@for_auto
@artifact("cluster", Clusters)
def feature_clusters__auto(
    pruned_candidates: CheckedData,
    feature_tree: np.ndarray,
    cluster_distance: float | None,
    auto_config: AutoConfig,
) -> pl.DataFrame:
    """The families of features that rank the rows alike."""
    return pruning.cluster(pruned_candidates, feature_tree, cluster_distance, auto_config)


@for_recipes
@artifact("cluster", Clusters)
def feature_clusters__recipes(
    pruned_candidates: CheckedData, feature_tree: np.ndarray, cluster_distance: float
) -> pl.DataFrame:
    """The families of features that rank the rows alike."""
    return clusters.cut(pruned_candidates, feature_tree, cluster_distance)


@for_auto
@artifact("cluster", Verdicts)
def cluster_representatives__auto(
    feature_clusters: pl.DataFrame, candidates: CheckedData, candidate_importances: dict[str, float]
) -> pl.DataFrame:
    """One feature of each cluster."""
    return clusters.representatives(feature_clusters, candidates.keep, candidate_importances)


@for_recipes
@artifact("cluster", Verdicts)
def cluster_representatives__recipes(
    feature_clusters: pl.DataFrame, checked_data: CheckedData
) -> pl.DataFrame:
    """One feature of each cluster."""
    return clusters.representatives(feature_clusters, checked_data.keeping_formulas().keep)
