"""Values on their way to a cluster, pickled so that a table travels once, whatever holds it."""

import io
import pickle
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError

_LARGE_BYTES = 2**16  # a smaller array is not worth a task of its own

# For a table that a worker can make of another: the function, and its arguments.
_recipes: weakref.WeakKeyDictionary[CheckedData, tuple[Any, ...]] = weakref.WeakKeyDictionary()


def derive(function: Callable[..., CheckedData], data: CheckedData, *more: Any) -> CheckedData:
    """`function(data, *more)`. A cluster that has `data` is sent this call, and not its result."""
    if (derived := function(data, *more)) is not data:
        _recipes[derived] = function, (data, *more)
    return derived


def is_table(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.nbytes >= _LARGE_BYTES
    return isinstance(value, CheckedData | pl.DataFrame)


def pack(value: Any) -> tuple[bytes, list[Any]]:
    """The value's pickle, and the tables inside it, which the pickle only refers to."""
    import cloudpickle

    tables: dict[int, tuple[int, Any]] = {}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if part is value or not is_table(part):
                return None
            return tables.setdefault(id(part), (len(tables), part))[0]

        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CheckedData) and part in _recipes:
                return _recipes[part]
            return super().reducer_override(part)

    try:
        Pickler(buffer := io.BytesIO()).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise FeatsiftError(
            f"the work cannot be sent to the cluster ({error}). Use an estimator, a metric, nodes "
            "and inputs that can be pickled, or leave scheduler out."
        ) from error
    return buffer.getvalue(), [table for _, table in tables.values()]


def unpack(pickled: bytes, *tables: Any) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return tables[place]

    return Unpickler(io.BytesIO(pickled)).load()
