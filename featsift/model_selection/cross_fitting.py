"""The values of finished features on the rows that they were fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, distinctly_named
from featsift.models.encoders.target_mean import TargetMean
from featsift.selection import fitted_rows
from featsift.selection.fitted_rows import OutOfFold, find_cross_fitted


def find_out_of_fold(data: CheckedData, features: Sequence[Feature]) -> OutOfFold:
    values = {
        each.name: TargetMean.behind(each).encode_out_of_fold(data)
        for each in find_cross_fitted(features)
    }
    return OutOfFold(pl.Series(data.rows, dtype=pl.Int64), pl.DataFrame(values))


def compute_for_training(data: CheckedData, features: Sequence[Feature]) -> pl.DataFrame:
    """As `CheckedData.compute`, with out-of-fold values for the cross-fitted features."""
    return data.compute(features).with_columns(find_out_of_fold(data, features).values)


def mark_fitted_rows(data: CheckedData, features: Sequence[Feature]) -> dict[str, Any]:
    """What a selection saves so that it can warn when it is given these rows again.

    Features may share a name, as a shape does that is fitted again at each size of the frontier.
    """
    if not find_cross_fitted(features):
        return {}
    first = data.take(np.arange(min(data.height, fitted_rows.MARKED_ROWS)))
    marks = first.compute(distinctly_named(fitted_rows.list_marks(features, data.types), []))
    return {"fitted_rows": fitted_rows.mark(first.rows.tolist(), marks)}
