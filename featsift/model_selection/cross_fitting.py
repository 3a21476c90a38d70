"""The values of finished features on the rows that they were fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, distinctly_named, inputs_of
from featsift.features.types import ARITHMETIC
from featsift.models.encoders.relearning import FROM_TARGET
from featsift.selection import recognition
from featsift.selection.fitted_rows import OutOfFold, find_cross_fitted

FEWEST_VALUES = 20  # of a sketched number. With fewer, its checksums could give a row's value away


def find_out_of_fold(data: CheckedData, features: Sequence[Feature]) -> OutOfFold:
    values = {
        each.name: FROM_TARGET[each.kind].behind(each).encode_out_of_fold(data)
        for each in find_cross_fitted(features)
    }
    return OutOfFold(pl.Series(data.rows, dtype=pl.Int64), pl.DataFrame(values))


def compute_for_training(data: CheckedData, features: Sequence[Feature]) -> pl.DataFrame:
    """As `CheckedData.compute`, with out-of-fold values for the cross-fitted features."""
    return data.compute(features).with_columns(find_out_of_fold(data, features).values)


def mark_fitted_rows(
    data: CheckedData, offered: Sequence[Feature], chosen: Sequence[Feature]
) -> dict[str, Any]:
    """What a selection saves so that it can warn when it is given these rows again.

    `offered` starts with `chosen`, and goes on with the frontier. Its features may share a name,
    as a shape does that is fitted again at each size.
    """
    if not (means := recognition.list_sketched(offered)):
        return {}
    first = data.take(np.arange(min(data.height, recognition.MARKED_ROWS)))
    marks = first.compute(distinctly_named(recognition.list_marks(offered, data.types), []))
    sketches = [
        {"keys": list(mean.inputs), "kind": mean.kind, "number": number}
        | recognition.make_sketch(
            data.compute(recognition.list_parts(mean, number)),
            are_texts=mean.inputs[0] in data.free_text,
        )
        for mean in means
        for number in (*_find_telling_number(data, mean, chosen), None)
    ]
    return {"fitted_rows": recognition.mark(first.rows.tolist(), marks) | {"sketches": sketches}}


def _find_telling_number(data: CheckedData, mean: Feature, chosen: Sequence[Feature]) -> list[str]:
    """The numeric input that best tells the rows of a level apart, if any does.

    One that is constant in each level would make a level's new rows look like its fitted ones.
    """
    names = [name for name in inputs_of(chosen) if data.types[name] in ARITHMETIC]
    level = data.compute(recognition.list_parts(mean, None)).to_series()
    distinct = {}
    for name, position in zip(names, data.positions(names), strict=True):
        values = pl.Series("values", data.X[:, position])
        if values.n_unique() >= FEWEST_VALUES:
            distinct[name] = pl.DataFrame([level, values]).n_unique()
    best = max(distinct, key=distinct.__getitem__, default=None)
    return [best] if best is not None and distinct[best] > level.n_unique() else []
