"""How many features to keep: what held-out error a smaller set may cost."""

from typing import Any

import numpy as np
import polars as pl

DOUBT = 1.0  # standard errors counted against a smaller set
# The share of the error that is worth one feature fewer, and that is worth e times fewer.
PER_FEATURE, PER_E_FOLD = 0.001, 0.016
MOST_LOSS = 0.015  # as measured; with the doubt, twice this


def allowance(size: int, smaller: Any) -> Any:
    """The share by which the error may rise, doubt included, from one size to a smaller."""
    worth = PER_FEATURE * (size - smaller) + PER_E_FOLD * np.log(size / smaller)
    return np.minimum(worth, 2 * MOST_LOSS)


def best_size(
    curve: pl.DataFrame,
    most: int,
    thrift: float = 1.0,
    noise_after: float = np.inf,
    benefit: float = 1.0,
) -> int:
    """The smallest size on a curve, within a limit, that is as good as the best.

    A size that drops only what looks like noise gets the `benefit` of so many standard errors.
    """
    curve = curve.filter(pl.col("size").is_between(1, most))
    if not curve.height:
        return most
    sizes, scores = curve["size"].to_numpy(), curve["score"].to_numpy()
    excess = feared = (scores.max() - scores) / (abs(scores.max()) or 1.0)
    if "excess" in curve.columns:  # as `Referee.curve` makes it
        excess, errors = curve["excess"].to_numpy(), curve["excess_error"].to_numpy()
        harmless = sizes >= noise_after
        excess = np.where(harmless, excess - benefit * errors, _steadied(excess, errors))
        feared = np.where(harmless, excess, excess + DOUBT * errors)
    best = feared.argmin()
    cheap = feared - feared[best] <= thrift * allowance(sizes[best], sizes)
    return int(sizes[cheap & (excess - excess[best] <= thrift * MOST_LOSS)].min())


def _steadied(excess: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Each size drawn towards its neighbours, within their error, so that no lucky dip decides."""
    reach = 2 * np.maximum(errors[:-1], errors[1:])
    pull = np.clip(np.diff(excess), -reach, reach) / 4
    return excess + np.r_[pull, 0] - np.r_[0, pull]
