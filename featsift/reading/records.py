"""Rows as dicts, as a service gets them from JSON."""

from collections.abc import Mapping
from typing import Any

from featsift.errors import FeatsiftError
from featsift.messages.text import counted
from featsift.reading.sparse import is_sparse
from featsift.reading.table import Expected


def are_records(source: object) -> bool:
    """Whether it is one row as a dict, a list of those, or a dict of columns."""
    if isinstance(source, list | tuple):
        return all(isinstance(row, Mapping) for row in source)
    return isinstance(source, Mapping) and not is_sparse(source)  # one of whose forms is a dict


def list_columns(source: Any, expected: Expected) -> tuple[dict[Any, list[Any]], list[str]]:
    """The values by column, and a note on each needed column that some rows lack."""
    if isinstance(source, Mapping) and source and all(map(_is_column, source.values())):
        if len(lengths := {len(values) for values in source.values()}) > 1:
            raise FeatsiftError(
                f"the dict's columns have from {min(lengths):,} to {max(lengths):,} values. "
                "Give each as many, with None for a missing one."
            )
        return {name: list(values) for name, values in source.items()}, []
    rows = [source] if isinstance(source, Mapping) else source
    needed = [*(expected.fitted or ()), *expected.codes]
    names = dict.fromkeys(name for row in rows for name in row) if rows else dict.fromkeys(needed)
    notes = [
        f"Column {name!r} is absent from {counted(absent, 'row')}, and was read as missing there."
        for name in names
        if expected.fitted is None or name in needed
        if (absent := sum(name not in row for row in rows))
    ]
    return {name: [row.get(name) for row in rows] for name in names}, notes


def _is_column(value: object) -> bool:
    """A list, an array or a series."""
    return isinstance(value, list | tuple) or len(getattr(value, "shape", ())) == 1
