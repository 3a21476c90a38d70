"""Recursive feature elimination with cross-validation, as scikit-learn's `RFECV` defines it.

Ours, because that one cannot keep named columns, weight its scores or oversample inside a fold.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.splits import Split
from featsift.execution.workers import Deadline, Workers
from featsift.messages import reasons
from featsift.models.fitted import Fitted
from featsift.models.learner import Learner

STAGE = "rfecv"


def sizes(data: CheckedData, step: float, fewest: int, limit: int | None) -> list[int]:
    """From all the features down. A step below 1 is a share of the starting number."""
    floor = min(data.width, max(min(fewest, limit or fewest), len(data.keep)))
    stride = max(1, int(step * data.width if step < 1 else step))
    return sorted({*range(data.width, floor, -stride), floor, min(limit or floor, data.width)})[
        ::-1
    ]


def path(
    train: CheckedData, counts: Sequence[int], learner: Learner
) -> Iterator[tuple[np.ndarray, Fitted]]:
    """At each count, the columns that are left, in the table's order, and the model on them."""
    columns = np.arange(train.width)
    for count, following in zip(counts, [*counts[1:], 0], strict=True):
        fitted = learner.fit(train.take(columns=columns))
        yield columns, fitted
        if following:
            worth = np.where(train.must_keep[columns], np.inf, np.abs(fitted.importances))
            columns = np.sort(columns[np.argsort(worth, kind="stable")[count - following :]])


def curve(
    data: CheckedData,
    counts: Sequence[int],
    folds: Sequence[Split],
    learner: Learner,
    workers: Workers,
) -> pl.DataFrame:
    scores = workers.map(_fold_scores, folds, data, counts, learner, workers.deadline)
    return result_frames.curve(counts, np.array(scores).T)


def support(
    data: CheckedData, curve: pl.DataFrame, learner: Learner, limit: int | None
) -> pl.DataFrame:
    """Verdicts in the table's order, at the best size within the limit (on a tie, the smaller)."""
    most = max(min(limit or data.width, data.width), len(data.keep))
    allowed = curve.filter(pl.col("size").is_between(len(data.keep), most)).sort("size")
    size = int(allowed["size"][int(allowed["score"].to_numpy().argmax())]) if len(allowed) else most
    counts = sorted({data.width, size, *(s for s in curve["size"] if size < s < data.width)})[::-1]
    scores, last_seen = np.zeros(data.width), np.zeros(data.width, int)
    for columns, fitted in path(data, counts, learner):
        importances = np.abs(fitted.importances)
        scores[columns], last_seen[columns] = importances / (importances.sum() or 1), len(columns)
    binding_limit = limit if limit and limit < data.width else None
    rows = []
    for name, share, seen in zip(data.names, scores, last_seen, strict=True):
        if name in data.keep:
            rows.append(result_frames.protected(name, STAGE))
        elif seen == size:
            rows.append(Verdict.of(name, STAGE, reasons.SurvivedElimination(share, size)))
        else:
            reason = reasons.Eliminated(share, seen, size, binding_limit)
            rows.append(Verdict.of(name, STAGE, reason))
    return result_frames.verdicts(rows).with_columns(score=pl.Series(scores, dtype=pl.Float64))


def _fold_scores(
    split: Split, data: CheckedData, counts: Sequence[int], learner: Learner, deadline: Deadline
) -> np.ndarray:
    scores = np.full(len(counts), np.nan)
    for step, (columns, fitted) in enumerate(path(data.take(split[0]), counts, learner)):
        scores[step] = learner.metric(fitted, data.take(split[1], columns))
        if deadline.passed:
            break
    return scores
