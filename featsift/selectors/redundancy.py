"""Correlation pruning: dropping each feature that another all but repeats."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.messages.reasons import Reason
from featsift.stats.correlation import correlation_matrix, explained_share

STAGE = "correlation"


Precedence = Literal["keep", "relevance", "position", "importance"]  # why the partner went first
PRECEDENCE_WORDS = {
    "keep": "is named in keep",
    "relevance": "is more strongly related to the target",
    "position": "comes earlier",
    "importance": "ranks higher by importance",
}


@dataclass(frozen=True)
class Correlated(Reason):
    code = "correlated"
    partner: str
    correlation: float
    precedence: Precedence
    by_rank: bool = False

    @property
    def related(self) -> str:
        return self.partner

    def __str__(self) -> str:
        digits = 2 if abs(self.correlation) < 0.985 else 4
        return (
            f"has a {'rank ' * self.by_rank}correlation of {self.correlation:.{digits}f} with "
            f"`{self.partner}`, which {PRECEDENCE_WORDS[self.precedence]}"
        )


@dataclass(frozen=True)
class Distinct(Reason):
    code = "distinct"
    kept = True
    threshold: float

    def __str__(self) -> str:
        return f"not redundant at a correlation threshold of {self.threshold:g}"


def prune_by_target(data: CheckedData, threshold: float) -> pl.DataFrame:
    """Of every pair above the threshold, drop the one less correlated with the target."""
    relevance = np.nan_to_num(explained_share(data)).round(12)
    return _prune_all_pairs(data, threshold, result_frames.best_first(relevance), "relevance")


def prune_later(data: CheckedData, threshold: float) -> pl.DataFrame:
    """Of every pair above the threshold, drop the later."""
    return _prune_all_pairs(data, threshold, np.arange(data.width), "position")


def _prune_all_pairs(
    data: CheckedData, threshold: float, order: np.ndarray, precedence: Precedence
) -> pl.DataFrame:
    """A feature falls to any partner before it in the order, even one that is dropped too."""
    matrix, partners = correlation_matrix(data), np.full(data.width, -1)
    order = order[np.argsort(~data.must_keep[order], kind="stable")]
    for place, position in enumerate(order):
        strengths = np.abs(matrix[position, order[:place]])
        if place and strengths.max() > threshold and not data.must_keep[position]:
            partners[position] = order[strengths.argmax()]
    return result_frames.verdicts(verdicts(data, matrix, partners, threshold, precedence))


def greedy_partners(
    strengths: np.ndarray, order: np.ndarray, threshold: float, protected: np.ndarray
) -> np.ndarray:
    """For each feature, the kept one before it in the order that it repeats; -1 if it is kept."""
    partners = np.full(len(order), -1)
    kept = np.zeros(len(order), bool)
    for position in order[np.argsort(~protected[order], kind="stable")]:
        closeness = np.where(kept, strengths[position], -1.0)
        if closeness.max() > threshold and not protected[position]:
            partners[position] = closeness.argmax()
        else:
            kept[position] = True
    return partners


def verdicts(
    data: CheckedData,
    matrix: np.ndarray,
    partners: np.ndarray,
    threshold: float,
    precedence: Precedence,
    *,
    by_rank: bool = False,
) -> list[Verdict]:
    rows = []
    for position, (name, partner) in enumerate(zip(data.names, partners, strict=True)):
        if partner >= 0:
            other = data.names[partner]
            why = "keep" if other in data.keep else precedence
            reason = Correlated(other, matrix[position, partner], why, by_rank)
            rows.append(Verdict.of(name, STAGE, reason))
        elif name in data.keep:
            rows.append(result_frames.protected(name, STAGE))
        else:
            rows.append(Verdict.of(name, STAGE, Distinct(threshold)))
    return rows
