"""Tables that are already in memory: Polars, pandas, Arrow and NumPy."""

import sys
from typing import Any

import polars as pl

from featsift.errors import FeatsiftError
from featsift.reading.layout import unique_names
from featsift.reading.table import AsWritten, Table
from featsift.reading.values import typed


def convert(source: Any, text: AsWritten) -> Table:
    """The source as a Polars frame. The source itself is never changed."""
    if isinstance(source, pl.DataFrame):
        return Table(source)
    if isinstance(source, pl.LazyFrame):
        return Table(source.collect())
    if _is(source, "pandas", "DataFrame"):
        return _from_pandas(source, text)
    if _is(source, "numpy", "ndarray"):
        return _from_numpy(source, text)
    if _is(source, "pyarrow", "Table") or _is(source, "pyarrow", "RecordBatch"):
        names, notes = unique_names(source.column_names)
        return Table(pl.DataFrame(source.rename_columns(names)), tuple(notes))
    raise FeatsiftError(
        f"can't read a table from {type(source).__name__}. Pass a Polars or pandas frame, "
        "an Arrow table, a 2-D NumPy array or a path."
    )


def _is(source: object, module: str, kind: str) -> bool:
    """isinstance, without importing a library that the caller has not imported."""
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


def _from_pandas(frame: Any, text: AsWritten) -> Table:
    names, notes = unique_names([_label(label) for label in frame.columns])
    if not all(isinstance(label, str) for label in frame.columns):
        notes.insert(0, f"Column labels were turned into text, such as {names[0]!r}.")
    return _assembled(names, [column for _, column in frame.items()], text, notes)


def _label(label: object) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return "_".join(str(level) for level in levels if level is not None and str(level))


def _from_numpy(array: Any, text: AsWritten) -> Table:
    if array.ndim != 2:
        raise FeatsiftError(f"the array has shape {array.shape}; a table needs rows × columns.")
    if _is(array, "numpy", "matrix"):
        array = array.A
    return _assembled([f"x{i}" for i in range(array.shape[1])], list(array.T), text, [])


def _assembled(names: list[str], arrays: list[Any], text: AsWritten, notes: list[str]) -> Table:
    """A frame of these arrays. One that mixes types is read as a file's column would be."""
    columns, mixed = {}, {}
    for name, array in zip(names, arrays, strict=True):
        if hasattr(array, "sparse"):
            array = array.sparse.to_dense()
        if (column := _series(array)) is None:
            cells = [None if _is_missing(value) else str(value) for value in array]
            column = mixed[name] = pl.Series(cells, dtype=pl.String)
        columns[name] = column
    if mixed:
        rows = pl.int_range(1, len(arrays[0]) + 1, eager=True)
        table = typed(pl.DataFrame(mixed), rows, text, native=mixed)
        columns |= table.frame.to_dict()
        notes = [*notes, *table.notes]
    return Table(pl.DataFrame(columns), tuple(notes))


def _series(array: Any) -> pl.Series | None:
    """The array as one Polars type, if it has one."""
    import pyarrow as pa

    try:
        values = pa.array(array, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return None
    kind = getattr(values.type, "value_type", values.type)
    if isinstance(kind, pa.BaseExtensionType):  # periods and intervals
        return None
    column = pl.Series(values)
    if pa.types.is_dictionary(values.type) and column.dtype.is_nested():
        return None
    return column.cast(pl.Float32) if column.dtype == pl.Float16 else column


def _is_missing(value: object) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))
