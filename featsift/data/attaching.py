"""Values that come beside a table, such as a target or weights, as columns of it."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.target import is_present
from featsift.errors import FeatsiftError
from featsift.features.feature import make_distinct
from featsift.features.types import ARITHMETIC, as_floats, type_of
from featsift.memory import require_memory
from featsift.reading.sparse import SparseTable, is_sparse

_Table = reading.Table | SparseTable
_EVENT_NAME = re.compile("event|status|censor", re.IGNORECASE)
_TIME_NAME = re.compile("time|duration", re.IGNORECASE)


def attach(table: _Table, values: Any, argument: str) -> tuple[Any, str]:
    """The table with one more column, and that column's name, which no other column has."""
    columns = _to_columns(values, table.frame.height, argument, (), several=False)
    table, [name] = _append(table, columns)
    return table, name


def attach_target(
    table: _Table,
    values: Any,
    argument: str,
    default_names: Sequence[str],
    task: str | None,
    event: str | None,
) -> tuple[Any, str | list[str], str | None]:
    """The table with the target's columns, the name of each target, and that of the event."""
    columns = _to_columns(values, table.frame.height, argument, default_names, several=True)
    table, names = _append(table, columns)
    if len(names) == 1:
        return table, names[0], event
    if event is None:
        place = _find_event(columns, task, _is_structured(values))
    else:
        found = reading.find_column(event, columns.columns)
        place = None if found is None else columns.get_column_index(found)
    if place is not None:
        event = names.pop(place)
    return table, names, event


def name_target(
    data: Any, target: Any, default_names: Sequence[str], task: str | None, event: str | None
) -> tuple[Any, Any, str | None]:
    """The table, its target and its event. A matrix's target may come as positions, or values."""
    if is_sparse(data):
        data = SparseTable.of(data)
    elif not (isinstance(data, np.ndarray) and data.ndim == 2):
        return data, target, event
    height, width = data.matrix.shape if isinstance(data, SparseTable) else data.shape
    if isinstance(target, str | int | np.integer) or not hasattr(target, "__len__"):
        return data, _name_position(target, width), event
    if _are_columns(target, height, width):
        return data, [_name_position(each, width) for each in target], event
    table = data if isinstance(data, SparseTable) else reading.convert(data)
    return attach_target(table, target, "target", default_names, task, event)


def _name_position(target: Any, width: int) -> Any:
    if not isinstance(target, int | np.integer):
        return target
    if not -width <= target < width:
        raise FeatsiftError(
            f"the target cannot be column {target}: the columns are numbered 0 to {width - 1}."
        )
    return f"x{target % width}"


def _are_columns(target: Any, height: int, width: int) -> bool:
    """Whether it lists names or positions. Values of the wrong length would repeat themselves."""
    if not isinstance(target, list | tuple) or len(target) == height or len(target) >= width:
        return False
    return all(isinstance(each, str | int) for each in target) and len(set(target)) == len(target)


def _is_structured(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.names is not None


def _to_columns(
    values: Any, height: int, argument: str, default_names: Sequence[str], *, several: bool
) -> pl.DataFrame:
    """Named as they came; failing that by `default_names`, if those fit, or by the argument."""
    labels = list(getattr(values, "columns", ()))
    if len(labels) < 2:  # a frame of one column is named as an array is, which saved files rely on
        labels = [getattr(values, "name", None)]
    if _is_structured(values):
        labels = list(values.dtype.names)
        values = pl.DataFrame({name: values[name].copy() for name in labels})
    elif hasattr(values, "to_frame"):
        values = values.to_frame()
    elif not hasattr(values, "columns"):
        values = _to_array(values, argument)
        values = values.reshape(-1, 1) if values.ndim < 2 else values
    count = values.shape[1] if several else 1
    if not count or values.shape != (height, count):
        raise FeatsiftError(
            f"{argument} must have one value for each of the {height:,} rows of X, "
            f"but its shape is {values.shape}."
        )
    if len(set(labels)) != count or not all(each and isinstance(each, str) for each in labels):
        numbered = [argument] if count == 1 else [f"{argument}{at}" for at in range(count)]
        labels = list(default_names) if len(default_names) == count else numbered
    return pl.DataFrame(dict(zip(labels, reading.convert(values).frame, strict=True)))


def _to_array(values: Any, argument: str) -> np.ndarray:
    if not is_sparse(values):
        return np.asarray(values)
    what = f"making {argument} of shape {values.shape} dense"
    require_memory(8 * math.prod(values.shape), what, "Pass one column for each target.")
    return values.toarray()


def _append(table: _Table, columns: pl.DataFrame) -> tuple[Any, list[str]]:
    names = make_distinct(columns.columns, table.columns)
    renamed = [series.alias(name) for series, name in zip(columns, names, strict=True)]
    return replace(table, frame=table.frame.hstack(renamed)), names


def _find_event(columns: pl.DataFrame, task: str | None, is_structured: bool) -> int | None:
    """Of a time and an event that came together, the position of the event."""
    if columns.width != 2:
        return None
    if is_structured and columns.dtypes[0] == pl.Boolean:  # as scikit-survival has it
        return 0
    place = int(np.argmin([each.n_unique() for each in columns]))
    event, time = columns[:, place], columns[:, 1 - place]
    is_named = _EVENT_NAME.search(event.name) and _TIME_NAME.search(time.name)
    if task is None and (is_structured or is_named) and _could_be_survival(event, time):
        raise FeatsiftError(
            f"{event.name!r} and {time.name!r} look like an event and its survival time, but could "
            "be two targets. Pass task='survival', or for two targets, pass them as a plain "
            "two-dimensional array."
        )
    return place if task == "survival" else None


def _could_be_survival(event: pl.Series, time: pl.Series) -> bool:
    if type_of(time.dtype) not in {*ARITHMETIC, "duration"} or (as_floats(time) < 0).any():
        return False
    events, times = (each.filter(is_present(each)).n_unique() for each in (event, time))
    return events <= 2 < times
