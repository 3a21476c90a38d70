"""Tables that are already in memory: Polars, pandas, Arrow, NumPy and SciPy."""

import sys
from datetime import date, datetime
from typing import Any

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.levels import match_numerals
from featsift.reading import arrow, records
from featsift.reading.columns import read_numbers
from featsift.reading.layout import unique_names
from featsift.reading.sparse import SparseTable, is_sparse
from featsift.reading.table import Expected, Table


def convert(source: Any, expected: Expected) -> Table:
    """The source as a Polars frame. The source itself is never changed."""
    if isinstance(source, pl.DataFrame):
        return Table(source)
    if isinstance(source, pl.LazyFrame):
        return Table(source.collect())
    if is_instance(source, "pandas", "DataFrame"):
        return _from_pandas(source, expected)
    if is_instance(source, "numpy", "ndarray"):
        return _from_numpy(source, expected)
    if is_arrow(source):
        return from_arrow(source)
    if is_sparse(source):
        return _from_sparse(SparseTable.of(source))
    if records.are_records(source):
        return _from_records(source, expected)
    raise FeatsiftError(
        f"can't read a table from {type(source).__name__}. Pass a Polars or pandas frame, "
        "an Arrow table or stream, a 2-D NumPy array, a list of dicts or a path."
    )


def is_instance(source: object, module: str, kind: str) -> bool:
    """isinstance, without importing a library that the caller has not imported."""
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


def is_arrow(source: object) -> bool:
    return is_instance(source, "pyarrow", "Table") or is_instance(source, "pyarrow", "RecordBatch")


def from_arrow(table: Any) -> Table:
    import pyarrow as pa

    names, notes = unique_names(table.column_names)
    table = pa.table(table.rename_columns(names))
    columns = list(map(arrow.with_extension_type, table.columns, table.schema))
    return _assembled(names, columns, Expected(), notes)


def _from_pandas(frame: Any, expected: Expected) -> Table:
    names, notes = unique_names([_label(label) for label in frame.columns])
    if not all(isinstance(label, str) for label in frame.columns):
        notes.insert(0, f"Column labels were turned into text, such as {names[0]!r}.")
    return _assembled(names, [column for _, column in frame.items()], expected, notes)


def _label(label: object) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return "_".join(str(level) for level in levels if level is not None and str(level))


def _from_numpy(array: Any, expected: Expected) -> Table:
    if array.ndim != 2:
        raise FeatsiftError(f"the array has shape {array.shape}; a table needs rows × columns.")
    if is_instance(array, "numpy", "matrix"):
        array = array.A
    return _assembled([f"x{i}" for i in range(array.shape[1])], list(array.T), expected, [])


def _from_records(source: Any, expected: Expected) -> Table:
    import numpy as np

    columns, absent = records.list_columns(source, expected)
    names, notes = unique_names([_label(label) for label in columns])
    arrays = [np.fromiter(values, object) for values in columns.values()]
    return _assembled(names, arrays, expected, [*notes, *absent])


def _from_sparse(table: SparseTable) -> Table:
    if not table.is_small:
        height, width = table.matrix.shape
        raise FeatsiftError(
            f"a sparse matrix of {height:,} rows and {width:,} columns is too large to make dense. "
            "Pass it to select, evaluate or a FeatureSifter as it is, or pass fewer columns."
        )
    return Table(table.to_frame(table.names))


def _assembled(names: list[str], arrays: list[Any], expected: Expected, notes: list[str]) -> Table:
    """A frame of these arrays. One that mixes types is read as a file's column would be."""
    columns, mixed, categories = {}, {}, set()
    for name, array in zip(names, arrays, strict=True):
        if hasattr(array, "sparse"):
            array = array.sparse.to_dense()
        values = _to_arrow(array)
        if values is None or (column := arrow.to_series(values)) is None:
            cells = _write_cells(array, name, expected)
            column = mixed[name] = pl.Series(cells, dtype=pl.String)
        elif arrow.holds_codes(values):
            categories.add(name)
        columns[name] = column
    spellings = {}
    if mixed:
        rows = pl.int_range(1, len(arrays[0]) + 1, eager=True)
        table = read_numbers(pl.DataFrame(mixed), rows, expected, native=mixed)
        columns |= table.frame.to_dict()
        notes = [*notes, *table.notes]
        spellings = {name: each for name, each in table.spellings.items() if each.type != "text"}
    return Table(pl.DataFrame(columns), tuple(notes), spellings, frozenset(categories))


def _to_arrow(array: Any) -> Any:
    """The array as one Arrow type, if it has one."""
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        return array
    if is_instance(getattr(array.dtype, "categories", None), "pandas", "IntervalIndex"):
        array = array.cat.rename_categories(str)  # the bins of pandas.cut, in their order
    try:
        if array.dtype == object and _mixes_times(array):
            return None
        values = pa.array(array, from_pandas=True)
        return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    except (pa.ArrowException, OverflowError, TypeError):
        return None


def _mixes_times(values: Any) -> bool:
    """PyArrow would give all the type and the zone of the first. As text, each keeps its own."""
    present = (value for value in values if not _is_missing(value))
    if not isinstance(first := next(present, None), date):
        return False

    def describe(value: Any) -> tuple[bool, bool, str]:
        zone = getattr(value, "tzinfo", None)  # whose name is the same in summer and in winter
        return isinstance(value, date), isinstance(value, datetime), str(zone)

    usual = describe(first)
    return any(describe(value) != usual for value in present)


def _write_cells(values: Any, name: str, expected: Expected) -> list[str | None]:
    """In a fitted category, a number among text is the level that it would be by itself."""
    is_category = name in (expected.fitted or ()) and name in expected.text
    levels = match_numerals(expected.fitted[name].codes) if expected.fitted and is_category else {}

    def write(value: Any) -> str:
        if isinstance(value, str) or not is_category:
            return str(value)
        text = str(value).removesuffix(".0")
        return levels.get(text, text)

    return [None if _is_missing(value) else write(value) for value in values]


def _is_missing(value: object) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))
