"""Recursive feature elimination with cross-validation, as scikit-learn's `RFECV` defines it.

Ours, because that one cannot keep named columns, weight its scores or oversample inside a fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.messages import reasons
from featsift.messages.reasons import Reason
from featsift.messages.text import counted
from featsift.model_selection.evaluator import CVResult, Evaluator
from featsift.selectors.elimination import Path, eliminate
from featsift.selectors.size import smallest_size_on

STAGE = "rfecv"


@dataclass(frozen=True)
class Eliminated(Reason):
    code = "eliminated"
    importance_share: float
    among: int
    best_size: int
    limit: int | None  # None unless it ruled out some sizes

    def __str__(self) -> str:
        within = f" within max_features={self.limit}" if self.limit else ""
        return (
            f"eliminated with {self.importance_share:.1%} of the importance in a model of "
            f"{counted(self.among, 'feature')}, as a model of {self.best_size:,} scored best"
            f"{within}"
        )


def list_sizes(data: CheckedData, step: float, fewest: int, limit: int | None) -> list[int]:
    """From all the features down. A step below 1 is a share of the starting number."""
    floor = min(data.width, max(min(fewest, limit or fewest), len(data.keep)))
    stride = max(1, int(step * data.width if step < 1 else step))
    sizes = {*range(data.width, floor, -stride), floor, min(limit or floor, data.width)}
    return sorted(sizes, reverse=True)


def trace(evaluator: Evaluator, sizes: Sequence[int], reach: int | None = None) -> Path:
    """Elimination of all the evaluator's columns by the model's importances."""
    data = evaluator.data
    criterion = partial(_rank_by_importance, data.keep)
    path = eliminate(evaluator, evaluator.in_every_fold(data.names), sizes, criterion, reach=reach)
    if data.width:
        evaluator.learner.metric.require_defined(path.steps[0].scores, data)
    return path


def support(evaluator: Evaluator, curve: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """Verdicts in the table's order, at the best size within the limit (on a tie, the smaller)."""
    data = evaluator.data
    largest = max(min(limit or data.width, data.width), len(data.keep))
    allowed = curve.filter(pl.col("size").is_between(len(data.keep), largest))
    size = smallest_size_on(allowed) if allowed.height else largest
    on_all_rows = replace(evaluator, given_splits=[], refit=True)
    path = trace(on_all_rows, [size, *(each for each in curve["size"] if each > size)], size)
    last_fit = {
        feature.name: (share, step.size)
        for step in path.steps
        for feature, share in zip(step.subsets[-1], step.importances[-1], strict=True)
    }

    binding_limit = limit if limit and limit < data.width else None
    rows = []
    for name in data.names:
        share, among = last_fit[name]
        reason: reasons.Reason
        if name in data.keep:
            reason = reasons.NamedInKeep()
        elif among == size:
            reason = reasons.SurvivedElimination(share, size)
        else:
            reason = Eliminated(share, among, size, binding_limit)
        rows.append(Verdict.of(name, STAGE, reason))
    shares = pl.Series([last_fit[name][0] for name in data.names], dtype=pl.Float64)
    return result_frames.verdicts(rows).with_columns(score=shares)


def _rank_by_importance(keep: frozenset[str], step: CVResult, fold: int, size: int) -> np.ndarray:
    """Of equally important features, the earlier is dropped first, as in scikit-learn."""
    forced = [feature.name in keep for feature in step.subsets[fold]]
    return np.argsort(np.where(forced, np.inf, step.importances[fold]), kind="stable")[::-1]
