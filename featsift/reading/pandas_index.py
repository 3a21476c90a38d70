"""The index that pandas writes among a table's columns. As in a pandas frame, it is no column."""

import json
import re
from collections.abc import Collection
from typing import Any, TypeVar

import polars as pl

from featsift.reading.table import Expected, find_column

Rows = TypeVar("Rows", pl.DataFrame, pl.LazyFrame)

_UNNAMED = re.compile(r"__index_level_\d+__|__null_dask_index__")


def list_index(schema: Any) -> list[str]:
    """The columns that an Arrow schema marks as the index."""
    try:
        index = json.loads(schema.metadata[b"pandas"])["index_columns"]
        return [name for name in index if isinstance(name, str)]  # a range is not stored
    except (KeyError, TypeError, ValueError):  # pandas did not write it
        return []


def drop_index(rows: Rows, index: Collection[str], expected: Expected) -> Rows:
    """The rows less the `index` and any unnamed one, unless an input or a key is asked for there.

    An unnamed index is known by its name, since other writers keep that and lose the mark.
    """
    names = rows.collect_schema().names() if isinstance(rows, pl.LazyFrame) else rows.columns
    if not (found := {name for name in names if name in index or _UNNAMED.fullmatch(name)}):
        return rows
    asked = {find_column(name, names) for name in (*(expected.fitted or ()), *expected.codes)}
    return rows.drop(pl.selectors.by_name(found - asked))
