"""The filter that drops columns which hardly vary. It never looks at the target."""

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict

STAGE = "filter"
NEAR_CONSTANT = 0.99


def filtered(data: CheckedData, threshold: float | None) -> pl.DataFrame:
    """By variance in the column's own units, or with no threshold by its commonest value."""
    weights = np.ones(data.height) if data.weights is None else data.weights
    rows = []
    for column, values in zip(data.columns, data.X.T, strict=True):
        if column.name in data.keep:
            rows.append(result_frames.protected(column.name, STAGE))
            continue
        if threshold is None or column.type == "text":
            share = _commonest_share(values, weights)
            kept = threshold is not None or share <= NEAR_CONSTANT
            reason = f"its commonest value fills {share:.1%} of the rows"
        else:
            spread = _spread(values, weights) * column.scale
            kept = spread > threshold**0.5
            side = "above" if kept else "not above"
            reason = f"its variance, {spread * spread:.4g}, is {side} {threshold:g}"
        code = "varies" if kept else "near_constant"
        rows.append(Verdict(column.name, bool(kept), STAGE, code, None, reason))
    return result_frames.verdicts([*rows, *result_frames.unscorable(data)])


def _commonest_share(values: np.ndarray, weights: np.ndarray) -> float:
    """Missing counts as one value."""
    return np.bincount(np.unique(values, return_inverse=True)[1], weights).max() / weights.sum()


def _spread(values: np.ndarray, weights: np.ndarray) -> float:
    present = ~np.isnan(values)
    if not present.any() or not np.ptp(values[present]):
        return 0.0
    return float(np.cov(values[present], aweights=weights[present], ddof=0)) ** 0.5
