"""Where several methods agree."""

from collections.abc import Mapping

import numpy as np
import polars as pl
import scipy

from featsift.data import result_frames
from featsift.data.dataset import CheckedData


def ranking(data: CheckedData, results: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """By mean rank, as a score from 1 (first in all) to 0, beside each method's own rank."""
    places = {name: _places(data, frame) for name, frame in results.items()}
    table = np.array(list(places.values()))
    scores = 1 - (table.mean(axis=0) - 1) / max(1, data.width - 1)
    order = np.lexsort((table.max(axis=0), -scores))
    return result_frames.ranking(data, scores, order, spread=table.std(axis=0), **places)


def _places(data: CheckedData, frame: pl.DataFrame) -> np.ndarray:
    """Columns that a method cannot tell apart, such as the lasso's zeros, share their mean rank."""
    # Beside other rows, the core flow also ranks features that are no columns.
    usable = data.names if data.record else data.usable(frame["feature"])
    frame = frame.filter(pl.col("feature").is_in(usable))
    if "rank" in frame.columns:
        nothing = pl.col("score").fill_null(0) == 0
        tied = pl.when(nothing).then(pl.col("rank").filter(nothing).mean())
        order = frame.select(tied.otherwise("rank"))
    else:
        order = frame.select((~pl.col("kept")).cast(pl.Float64))
    keys = np.full(data.width, np.inf)
    keys[data.positions(frame["feature"])] = order.to_series().to_numpy()
    return scipy.stats.rankdata(keys)
