"""The third stage of `auto`: drop each feature that is a copy of another, or a noisy copy."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.splits import subsample
from featsift.features.feature import from_frame
from featsift.messages import reasons
from featsift.model_selection.evaluator import CVResult, Evaluator
from featsift.selectors import clusters, redundancy
from featsift.selectors.auto.generation import Generated
from featsift.settings.auto import AutoConfig
from featsift.stats.correlation import correlation_matrix
from featsift.stats.dependence import conditional_p_value

DUPLICATE = 0.9999  # columns whose ranks correlate above this are the same to a tree
TEST_ROWS = 5000


def measure_importances(
    evaluator: Evaluator, candidates: CheckedData, definitions: pl.DataFrame, generated: Generated
) -> dict[str, float]:
    """The share of importance of each candidate that the search has not turned down.

    A column's is from a model of the columns alone, since a feature made of it would take it over.
    """
    losers = _explain_losers(definitions, generated)
    names = [name for name in candidates.names if name not in losers]
    columns = [name for name in evaluator.data.names if name in candidates.types]
    result = evaluator.cross_validate(evaluator.in_every_fold(columns), importances=True)
    importances = dict(zip(columns, np.mean(result.importances, axis=0).tolist(), strict=True))
    if len(names) > len(columns):
        on_all_rows = replace(evaluator, data=candidates, given_splits=[])
        result = on_all_rows.cross_validate(on_all_rows.in_every_fold(names), importances=True)
        for name, share in zip(names, result.importances[-1].tolist(), strict=True):
            importances.setdefault(name, share)
    return importances


def prune(
    evaluator: Evaluator,
    candidates: CheckedData,
    importances: dict[str, float],
    definitions: pl.DataFrame,
    generated: Generated,
    threshold: float | None,
    config: AutoConfig,
) -> pl.DataFrame:
    """Verdicts on the candidates. Every drop for correlation names a partner that is kept."""
    data = candidates.only(importances)
    shares = np.array(list(importances.values()))
    if threshold is None:
        verdicts = _prune_copies(evaluator, data, shares, config)
    else:
        matrix = correlation_matrix(data)
        strengths = np.abs(matrix) * _covers(data)
        order = result_frames.best_first(shares)
        partners = redundancy.greedy_partners(strengths, order, threshold, data.must_keep)
        verdicts = redundancy.verdicts(data, matrix, partners, threshold, "kept")
    by_name = {verdict.feature: verdict for verdict in verdicts}
    by_name |= _explain_losers(definitions, generated)
    return result_frames.verdicts(by_name[name] for name in candidates.names)


def cluster(data: CheckedData, linkage: np.ndarray, distance: float | None) -> pl.DataFrame:
    """A Clusters frame. By default only duplicates share a cluster, and only in complete data."""
    if distance is None and not np.isnan(data.X).any():
        distance = 1 - DUPLICATE
    return clusters.cut(data, linkage, distance)


def _prune_copies(
    evaluator: Evaluator, data: CheckedData, shares: np.ndarray, config: AutoConfig
) -> list[Verdict]:
    """A column is a noisy copy if it adds nothing to a more important one that it correlates with.

    That is an approximate Markov blanket (Yu and Liu, 2004). But noisy measures of one cause can
    help together though none does alone, so they all stay if cross-validation clearly misses them.
    """
    data = subsample(data, TEST_ROWS, evaluator.learner.seed)
    matrix = correlation_matrix(data, by_rank=True)
    strengths = np.abs(matrix) * _covers(data)
    is_column = np.array([name in evaluator.data.types for name in data.names], bool)
    strengths[np.ix_(is_column, ~is_column)] = 0  # elimination decides between these
    # Duplicates split their importance at random. Pooled, it ties, and the earlier one stays.
    pooled = ((strengths > DUPLICATE) & (strengths.T > DUPLICATE)) @ shares
    order = result_frames.best_first(pooled.round(9))

    def adds_nothing(feature: int, partner: int) -> bool:
        if strengths[feature, partner] > DUPLICATE:
            return True
        return (
            is_column[feature] and conditional_p_value(data, feature, partner) > config.copy_level
        )

    def cross_validate(staying: np.ndarray) -> CVResult:
        names = (data.names[at] for at in np.flatnonzero(staying & is_column))
        return evaluator.cross_validate(evaluator.in_every_fold(names), importances=True)

    def is_missed(staying: np.ndarray) -> bool:
        excess = evaluator.compare(cross_validate(staying), cross_validate(is_column))
        return excess.lower(config.z) > 0

    threshold = config.redundant_correlation
    partners = redundancy.greedy_partners(strengths, order, threshold, data.must_keep, adds_nothing)
    duplicates = redundancy.greedy_partners(strengths, order, DUPLICATE, data.must_keep)
    if (partners != duplicates).any() and (evaluator.deadline.passed or is_missed(partners < 0)):
        partners = duplicates
    return redundancy.verdicts(data, matrix, partners, None, "sufficient")


def _covers(data: CheckedData) -> np.ndarray:
    """For each feature, whether each other one is present in nearly all the rows where it is."""
    present = ~np.isnan(data.X)
    if present.all():
        return np.ones((1, 1), bool)
    counts = present.astype(np.float32)
    return counts.T @ counts >= 0.95 * counts.sum(axis=0)[:, None]


def _explain_losers(definitions: pl.DataFrame, generated: Generated) -> dict[str, Verdict]:
    """Verdicts on the features that the search turned down. A user's own are not among them."""
    defined = set(from_frame(definitions))
    causes = [
        *((each, reasons.NoHeldOutGain(each.inputs)) for each in generated.rejected),
        *((each, reasons.NoGainOverInputs(each.inputs)) for each in generated.runners_up),
    ]
    return {
        feature.name: Verdict.of(feature.name, redundancy.STAGE, reason)
        for feature, reason in causes
        if feature in defined
    }
