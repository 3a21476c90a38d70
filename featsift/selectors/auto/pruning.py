"""The third stage of `auto`: drop near-duplicates, and the generated features that lost."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.splits import subsample
from featsift.model_selection.evaluator import Evaluator
from featsift.selectors import clusters, redundancy
from featsift.selectors.auto.generation import explain_losers
from featsift.settings.auto import AutoConfig
from featsift.stats.correlation import correlation_matrix
from featsift.stats.dependence import measure_conditional_dependence


def measure_importances(
    evaluator: Evaluator, candidates: CheckedData, definitions: pl.DataFrame
) -> dict[str, float]:
    """The share of importance of each candidate that the search has not turned down.

    The columns come first, in the table's order.
    """
    losers = explain_losers(definitions)
    columns = [name for name in evaluator.data.names if name in candidates.types]
    names = [name for name in dict.fromkeys([*columns, *candidates.names]) if name not in losers]
    on_all_rows = replace(evaluator, data=candidates, given_splits=[])
    result = on_all_rows.cross_validate(on_all_rows.in_every_fold(names), importances=True)
    return dict(zip(names, result.importances[-1].tolist(), strict=True))


def prune(
    candidates: CheckedData,
    importances: dict[str, float],
    definitions: pl.DataFrame,
    threshold: float | None,
    config: AutoConfig,
    seed: int,
) -> pl.DataFrame:
    """Verdicts on the candidates. Every drop for correlation names a partner that stays here.

    A threshold of the user's is on Pearson's correlation, and the more important feature stays.
    """
    data = candidates.only(importances)
    if threshold is None:
        verdicts = _prune_near_duplicates(subsample(data, config.screen_rows, seed), config, seed)
    else:
        matrix = correlation_matrix(data)
        order = result_frames.best_first(np.array(list(importances.values())))
        strengths = np.abs(matrix) * _covers(data, config)
        partners = redundancy.greedy_partners(strengths, order, threshold, data.must_keep)
        verdicts = redundancy.verdicts(data, matrix, partners, threshold, "importance")
    by_name = {verdict.feature: verdict for verdict in verdicts}
    for name, reason in explain_losers(definitions).items():
        by_name[name] = Verdict.of(name, redundancy.STAGE, reason)
    return result_frames.verdicts(by_name[name] for name in candidates.names)


def cluster(
    data: CheckedData, linkage: np.ndarray, distance: float | None, config: AutoConfig
) -> pl.DataFrame:
    """A Clusters frame. By default only duplicates share a cluster, and only in complete data."""
    if distance is None and not np.isnan(data.X).any():
        distance = 1 - config.duplicate
    return clusters.cut(data, linkage, distance)


def _prune_near_duplicates(data: CheckedData, config: AutoConfig, seed: int) -> list[Verdict]:
    """Of features that rank the rows almost alike, the earliest stays.

    In a spectrum the signal lies in the small differences between such features. So if they say
    anything beyond their partners, only exact duplicates go.
    """
    matrix = correlation_matrix(data, by_rank=True)
    strengths = np.abs(matrix) * _covers(data, config)
    order = np.arange(data.width)
    threshold = config.near_duplicate
    partners = redundancy.greedy_partners(strengths, order, threshold, data.must_keep)
    if (dropped := np.flatnonzero(partners >= 0)).size:
        involved = np.union1d(dropped, partners[dropped])
        part = data.take(columns=involved)
        tests = measure_conditional_dependence(part, partners[involved] < 0, data.outcomes(), seed)
        if tests.any_significant(config.level):
            threshold = config.duplicate
            partners = redundancy.greedy_partners(strengths, order, threshold, data.must_keep)
    return redundancy.verdicts(data, matrix, partners, threshold, "position", by_rank=True)


def _covers(data: CheckedData, config: AutoConfig) -> np.ndarray:
    """For each feature, whether each other one is present in nearly all the rows where it is."""
    present = ~np.isnan(data.X)
    if present.all():
        return np.ones((1, 1), bool)
    counts = present.astype(np.float32)
    return counts.T @ counts >= config.coverage * counts.sum(axis=0)[:, None]
