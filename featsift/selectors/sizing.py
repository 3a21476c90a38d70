"""How many features to keep: what held-out error a smaller set may cost."""

from typing import Any

import numpy as np
import polars as pl

DOUBT = 1.0  # standard errors counted against a smaller set
# The share of the error that is worth one feature fewer, and that is worth e times fewer.
PER_FEATURE, PER_FOLD = 0.001, 0.008
MOST_LOSS = 0.02  # as measured; with the doubt, twice this


def allowance(size: int, smaller: Any) -> Any:
    """The share by which the error may rise, doubt included, from one size to a smaller."""
    worth = PER_FEATURE * (size - smaller) + PER_FOLD * np.log(size / smaller)
    return np.minimum(worth, 2 * MOST_LOSS)


def best_size(curve: pl.DataFrame, most: int, thrift: float = 1.0) -> int:
    """The smallest size on a curve, within a limit, that is as good as the best."""
    curve = curve.filter(pl.col("size").is_between(1, most))
    if not curve.height:
        return most
    sizes, scores = curve["size"].to_numpy(), curve["score"].to_numpy()
    excess = feared = (scores.max() - scores) / (abs(scores.max()) or 1.0)
    if "excess" in curve.columns:  # as `Referee.curve` makes it
        excess = curve["excess"].to_numpy()
        feared = excess + DOUBT * curve["excess_error"].to_numpy()
    best = feared.argmin()
    cheap = feared - feared[best] <= thrift * allowance(sizes[best], sizes)
    return int(sizes[cheap & (excess - excess[best] <= thrift * MOST_LOSS)].min())
