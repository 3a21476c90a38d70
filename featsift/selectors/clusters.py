"""Hierarchical clusters of features by rank correlation, and one representative of each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.messages.reasons import Reason
from featsift.selectors.redundancy import PRECEDENCE_WORDS, Precedence
from featsift.stats.correlation import correlation_matrix

STAGE = "cluster"


@dataclass(frozen=True)
class Representative(Reason):
    code = "representative"
    kept = True
    cluster: int
    size: int

    def __str__(self) -> str:
        if self.size == 1:
            return "alone in its cluster"
        return f"represents a correlation cluster of {self.size:,} features (number {self.cluster})"


@dataclass(frozen=True)
class Clustered(Reason):
    code = "clustered"
    cluster: int
    leader: str
    precedence: Precedence

    @property
    def related(self) -> str:
        return self.leader

    def __str__(self) -> str:
        return (
            f"its correlation cluster (number {self.cluster}) is represented by "
            f"`{self.leader}`, which {PRECEDENCE_WORDS[self.precedence]}"
        )


def tree(data: CheckedData, *, by_profile: bool = False) -> np.ndarray:
    """Ward linkage on 1 − |Spearman|, or on the distances between rows of the signed matrix."""
    if data.width < 2:
        return np.empty((0, 4))
    matrix = correlation_matrix(data, by_rank=True)
    if by_profile:
        squares = np.einsum("ij,ij->i", matrix, matrix)
        distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * matrix @ matrix.T, 0))
    else:
        distances = 1 - np.abs(matrix)
    return scipy.cluster.hierarchy.ward(scipy.spatial.distance.squareform(distances, checks=False))


def cut(data: CheckedData, linkage: np.ndarray, distance: float | None) -> pl.DataFrame:
    """A Clusters frame, which records the distance as `cut`. With none, each feature is alone."""
    labels = np.arange(1, data.width + 1)
    if distance is not None and data.width > 1:
        labels = scipy.cluster.hierarchy.fcluster(linkage, distance, criterion="distance")
    return pl.DataFrame(
        {"feature": data.names, "cluster": labels, "cut": [distance or 0.0] * data.width},
        {"feature": pl.String, "cluster": pl.Int64, "cut": pl.Float64},
    )


def representatives(
    clusters: pl.DataFrame, keep: frozenset[str], relevance: Mapping[str, float] | None = None
) -> pl.DataFrame:
    """Of each cluster, in the order of their labels, its first or its most relevant member."""
    members: dict[int, list[str]] = {}
    for name, label in clusters.select("feature", "cluster").iter_rows():
        members.setdefault(label, []).append(name)
    leadership: Precedence = "position" if relevance is None else "importance"
    rows = []
    for label, names in sorted(members.items()):
        leader = max(names, key=lambda name: (name in keep, (relevance or {}).get(name, 0.0)))
        for name in names:
            if name in keep:
                rows.append(result_frames.protected(name, STAGE))
            elif name == leader:
                rows.append(Verdict.of(name, STAGE, Representative(label, len(names))))
            else:
                reason = Clustered(label, leader, "keep" if leader in keep else leadership)
                rows.append(Verdict.of(name, STAGE, reason))
    return result_frames.verdicts(rows)
