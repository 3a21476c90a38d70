"""The filter that drops columns which hardly vary. It never looks at the target."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.messages import reasons
from featsift.messages.reasons import Reason

STAGE = "filter"
NEAR_CONSTANT = 0.99


@dataclass(frozen=True)
class _CommonestValue(Reason):
    share: float

    def __str__(self) -> str:
        return f"has its most frequent value in {self.share:.1%} of the rows"


class Varies(_CommonestValue):
    code = "varies"
    kept = True


class NearConstant(_CommonestValue):
    code = "near_constant"


@dataclass(frozen=True)
class HighVariance(Reason):
    code = "varies"
    kept = True
    variance: float
    threshold: float

    def __str__(self) -> str:
        return f"its variance, {self.variance:.4g}, is above {self.threshold:g}"


@dataclass(frozen=True)
class LowVariance(Reason):
    code = "near_constant"
    variance: float
    threshold: float

    def __str__(self) -> str:
        return f"its variance, {self.variance:.4g}, is not above {self.threshold:g}"


def filtered(data: CheckedData, threshold: float | None) -> pl.DataFrame:
    """By variance in the column's own units, or with no threshold by its commonest value."""
    weights = np.ones(data.height) if data.weights is None else data.weights
    rows = []
    for column, values in zip(data.columns, data.X.T, strict=True):
        reason: Reason
        if column.name in data.keep:
            reason = reasons.NamedInKeep()
        elif threshold is None or column.type == "text":
            share = _commonest_share(values, weights)
            varies = threshold is not None or share <= NEAR_CONSTANT
            reason = Varies(share) if varies else NearConstant(share)
        else:
            spread = _spread(values, weights) * column.scale
            outcome = HighVariance if spread > threshold**0.5 else LowVariance
            reason = outcome(spread * spread, threshold)
        rows.append(Verdict.of(column.name, STAGE, reason))
    return result_frames.verdicts([*rows, *result_frames.unscorable(data)])


def _commonest_share(values: np.ndarray, weights: np.ndarray) -> float:
    """Missing counts as one value."""
    return np.bincount(np.unique(values, return_inverse=True)[1], weights).max() / weights.sum()


def _spread(values: np.ndarray, weights: np.ndarray) -> float:
    present = ~np.isnan(values)
    if not present.any() or not np.ptp(values[present]):
        return 0.0
    return float(np.cov(values[present], aweights=weights[present], ddof=0)) ** 0.5
