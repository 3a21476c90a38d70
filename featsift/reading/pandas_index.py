"""The index that pandas writes among a table's columns."""

import json
import re
from typing import Any, TypeVar

import polars as pl

from featsift.reading.table import Expected, find_column

Rows = TypeVar("Rows", pl.DataFrame, pl.LazyFrame)

_UNNAMED = re.compile(r"__index_level_\d+__|__null_dask_index__")


def list_index(schema: Any) -> tuple[str, ...]:
    """The columns that an Arrow schema marks as the index."""
    try:
        index = json.loads(schema.metadata[b"pandas"])["index_columns"]
        return tuple(name for name in index if isinstance(name, str))  # a range is not stored
    except (KeyError, TypeError, ValueError):  # pandas did not write it
        return ()


def drop_unnamed_index(rows: Rows, expected: Expected) -> Rows:
    """The rows less an unnamed index, unless an input or a key is asked for there.

    It is known by the name that it is given, since other writers keep that and lose the mark.
    """
    names = rows.collect_schema().names() if isinstance(rows, pl.LazyFrame) else rows.columns
    if not (found := {name for name in names if _UNNAMED.fullmatch(name)}):
        return rows
    asked = {find_column(name, names) for name in (*(expected.fitted or ()), *expected.codes)}
    return rows.drop(pl.selectors.by_name(found - asked))
