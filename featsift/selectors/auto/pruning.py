"""The third stage of `auto`: drop duplicates, and the generated features that did not pay."""

from dataclasses import replace

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.features.feature import from_frame
from featsift.messages import reasons
from featsift.model_selection.evaluator import Evaluator
from featsift.selectors import clusters, redundancy
from featsift.selectors.auto.generation import Generated
from featsift.stats.correlation import correlation_matrix

DUPLICATE = 0.9999  # columns whose ranks correlate above this are the same to a tree


def measure_importances(
    evaluator: Evaluator, candidates: CheckedData, definitions: pl.DataFrame, generated: Generated
) -> dict[str, float]:
    """The share of importance of each candidate that the search has not turned down.

    The columns come first, in the table's order.
    """
    losers = _explain_losers(definitions, generated)
    columns = [name for name in evaluator.data.names if name in candidates.types]
    names = [name for name in dict.fromkeys([*columns, *candidates.names]) if name not in losers]
    on_all_rows = replace(evaluator, data=candidates, given_splits=[])
    result = on_all_rows.cross_validate(on_all_rows.in_every_fold(names), importances=True)
    return dict(zip(names, result.importances[-1].tolist(), strict=True))


def prune(
    candidates: CheckedData,
    importances: dict[str, float],
    definitions: pl.DataFrame,
    generated: Generated,
    threshold: float | None,
) -> pl.DataFrame:
    """Verdicts on the candidates. Every drop for correlation names a partner that is kept.

    With a threshold it is on Pearson's correlation, and the more important feature stays. With
    none, only features that rank the rows alike are duplicates, and the earlier one stays.
    """
    data = candidates.only(importances)
    if threshold is None:
        threshold = DUPLICATE
        matrix = correlation_matrix(data, by_rank=True)
        order = np.arange(data.width)
    else:
        matrix = correlation_matrix(data)
        order = result_frames.best_first(np.array(list(importances.values())))
    strengths = np.abs(matrix) * _covers(data)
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
