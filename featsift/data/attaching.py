"""Values that come beside a table, such as a target or weights, as columns of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from featsift import reading
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, distinctly_named
from featsift.reading.sparse import SparseTable, is_sparse


def attach(
    table: reading.Table | SparseTable, values: Any, argument: str, default_name: str | None = None
) -> tuple[Any, str]:
    """The table with one more column, and that column's name, which no other column has."""
    frame = table.frame
    label = getattr(values, "name", None) or default_name
    if hasattr(values, "to_frame"):
        values = values.to_frame()
    elif not hasattr(values, "columns"):
        values = np.asarray(values)
        values = values.reshape(-1, 1) if values.ndim < 2 else values
    if values.shape != (frame.height, 1):
        raise FeatsiftError(
            f"{argument} must have one value for each of the {frame.height:,} rows of X, "
            f"but its shape is {values.shape}."
        )
    wanted = Feature.raw(label if label and isinstance(label, str) else argument)
    [named] = distinctly_named([wanted], table.columns)
    column = reading.convert(values).frame.to_series().alias(named.name)
    return replace(table, frame=frame.hstack([column])), named.name


def name_target(data: Any, target: Any, default_name: str | None) -> tuple[Any, Any]:
    """The table and its target's name. That of a matrix may come as a position, or as values."""
    if is_sparse(data):
        data = SparseTable.of(data)
    elif not (isinstance(data, np.ndarray) and data.ndim == 2):
        return data, target
    height, width = data.matrix.shape if isinstance(data, SparseTable) else data.shape
    if isinstance(target, int | np.integer):
        if not -width <= target < width:
            raise FeatsiftError(
                f"the target cannot be column {target}: the columns are numbered 0 to {width - 1}."
            )
        return data, f"x{target % width}"
    if isinstance(target, str) or not hasattr(target, "__len__") or _are_names(target, height):
        return data, target
    table = data if isinstance(data, SparseTable) else reading.convert(data)
    return attach(table, target, "target", default_name)


def _are_names(target: Any, height: int) -> bool:
    is_list = isinstance(target, list | tuple) and len(target) != height
    return is_list and all(isinstance(each, str) for each in target)
