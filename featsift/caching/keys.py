"""A digest of any value's content, which is the same in every process.

A pickle will not do: it varies with Polars' chunks, with the order of sets and with which equal
strings are one object, and it names a function without saying what the function does.
"""

import dataclasses
import hashlib
import re
import weakref
from collections.abc import Iterator
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import polars as pl

from featsift.aggregates.values import Record
from featsift.caching import code
from featsift.data.dataset import CheckedData
from featsift.dataflows.rerun import RunningGraph
from featsift.execution.workers import Workers
from featsift.selection.result import WHERE_IT_RUNS, Selection
from featsift.settings import Settings
from featsift.settings.other_rows import Related

# A result that the time budget cut short is never stored, so the budget changes none that is.
_UNKEYED = WHERE_IT_RUNS | {"time_budget"}
_PLAIN = (type(None), type(...), bool, int, float, complex, str, range)
_TABLES: weakref.WeakKeyDictionary[CheckedData, bytes] = weakref.WeakKeyDictionary()


class Key:
    """The digest of some values, and the workers that were among them.

    A value whose content cannot be known raises an error, of whatever kind pickling it would.
    """

    def __init__(self, *values: Any) -> None:
        self.workers: list[Workers] = []
        self._open: dict[int, int] = {}
        self._code: dict[Any, bytes] = {}
        self.text = self._digest(values).hex()

    def _digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(ascii(value).encode()).digest()
        if id(value) in self._open:  # it holds itself
            return self._digest(f"\0cycle {len(self._open) - self._open[id(value)]}")
        is_code = isinstance(value, FunctionType | type | ModuleType)
        memo: Any = _TABLES if isinstance(value, CheckedData) else self._code if is_code else None
        if memo is not None and value in memo:
            return memo[value]
        self._open[id(value)] = len(self._open)
        digest = hashlib.sha256(type(value).__name__.encode())
        for part in self._parts(value):
            digest.update(
                hashlib.sha256(part).digest() if type(part) is memoryview else self._digest(part)
            )
        del self._open[id(value)]
        if memo is not None:
            memo[value] = digest.digest()
        return digest.digest()

    def _parts(self, value: Any) -> Iterator[Any]:
        """What the value is made of: other values, and raw bytes as memoryviews."""
        if isinstance(value, Workers):
            self.workers.append(value)
        elif isinstance(value, RunningGraph):
            if value.runs_users_code():
                raise TypeError("a node of the user's may depend on more than its arguments")
            yield value.settings
        elif isinstance(value, Settings):
            yield {name: each for name, each in value if name not in _UNKEYED}
            yield value._own_config
        elif isinstance(value, Record):
            yield value.fingerprint, value.catalog
        elif isinstance(value, Related):  # its rows reach a node only within the checked data
            yield value.key, value.time
        elif isinstance(value, Selection):
            yield value._substance()
        elif isinstance(value, bytes):
            yield memoryview(value)
        elif isinstance(value, PurePath | re.Pattern | pl.DataType):
            yield repr(value)
        elif type(value) in (list, tuple):
            yield from value
        elif type(value) is dict:
            yield from value.items()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self._digest, value))
        elif type(value) is np.ndarray or isinstance(value, np.generic):
            yield from _array_parts(np.asarray(value))
        elif isinstance(value, pl.DataFrame):
            yield from (value.height, *value)
        elif isinstance(value, pl.Series):
            yield from _series_parts(value)
        elif isinstance(value, pl.LazyFrame):
            raise TypeError("the rows of a LazyFrame are not known")
        elif isinstance(value, code.KINDS):
            yield from code.parts(value)
        elif dataclasses.is_dataclass(value) and code.is_ours(type(value).__module__):
            yield type(value)  # fields alone, since a cached property may or may not be there
            yield from (getattr(value, field.name) for field in dataclasses.fields(value))
        else:
            yield from _pickled_parts(value)


def _array_parts(array: np.ndarray) -> Iterator[Any]:
    yield from (str(array.dtype), array.shape)
    if array.dtype.hasobject:
        yield array.tolist()
    else:  # by columns, which is how the checked data lies
        yield array.ravel(order="F").view(np.uint8).data


def _series_parts(series: pl.Series) -> Iterator[Any]:
    yield from (series.name, repr(series.dtype))
    values = series.alias("")
    if values.dtype.is_float() or values.dtype in (pl.Int64, pl.Boolean):
        yield from (values.is_null().to_numpy(), values.fill_null(strategy="zero").to_numpy())
    else:
        yield values.to_list()


def _pickled_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ufunc):
        yield value.__name__, value.types
    elif isinstance(recipe := value.__reduce_ex__(4), str):  # a library's own, known by name
        yield getattr(value, "__module__", None), recipe
    else:
        yield type(value)
        yield from (list(each) if isinstance(each, Iterator) else each for each in recipe)
