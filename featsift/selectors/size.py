"""The one rule that picks a size: the smallest whose error is within a tolerance."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData


def smallest_size(
    sizes: Sequence[int] | np.ndarray, excess: np.ndarray, tolerance: float | np.ndarray
) -> int:
    """The smallest size whose `excess` error over a reference is within its tolerance.

    The reference is among the sizes, so there always is one. Each preset sets the tolerance.
    """
    return int(np.asarray(sizes)[excess <= tolerance].min())


def smallest_size_on(curve: pl.DataFrame, tolerance: float = 0.0) -> int:
    """The same for a Curve, whose best score is the reference."""
    scores = curve["score"].to_numpy()
    return smallest_size(curve["size"].to_numpy(), scores.max() - scores, tolerance)


def take_top(data: CheckedData, ranking: pl.DataFrame, count: int) -> list[str]:
    """`count` columns in the ranking's order: those named in `keep`, and the best of the others."""
    names = data.usable([*ranking["feature"], *(name for name in data.names if name in data.keep)])
    free = [name for name in names if name not in data.keep][: max(0, count - len(data.keep))]
    chosen = {*free, *data.keep}
    return [name for name in names if name in chosen]
