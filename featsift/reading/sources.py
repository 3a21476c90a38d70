"""The way in: tell what kind of source this is, and hand it to its reader."""

import contextlib
import glob
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from featsift.addresses import Address
from featsift.errors import FeatsiftError, did_you_mean, hide_credentials
from featsift.features.levels import with_levels
from featsift.files import PathOrAddress, is_path, is_stream, locate, require_no_scheme
from featsift.process import require_working_polars
from featsift.reading import columnar, frames, pandas_index, streamed, zones
from featsift.reading.copies import Download, copying_once, share
from featsift.reading.files import LaidOutFile
from featsift.reading.options import ReadOptions, Source
from featsift.reading.streams import copy_stream
from featsift.reading.table import DateFormat, Expected, Scan, Table
from featsift.reading.times import read_times

_UNSAID = ReadOptions()
_UNKNOWN = Expected()
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "ipc"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_NOT_READ = {".json", ".jsonl", ".ndjson", ".html", ".xml"}


def read_table(
    source: object,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    date_format: DateFormat = None,
    header_row: int | None = None,
    data_rows: str | tuple[int, int | None] | range | None = None,
    quotes: bool | None = None,
) -> pl.DataFrame:
    r"""Read a table as `select` and the command line do.

    Each option that is None is inferred from the file.

    Parameters
    ----------
    source : path, DataFrame or array
        A Polars or pandas frame, a LazyFrame, an Arrow table, a 2-D NumPy array, an Arrow stream
        such as a DuckDB relation, or the path or address (`s3://...`) of CSV or TSV (gzipped or
        not), xlsx, xls, Arrow IPC or Parquet (also a folder or a glob). A file's suffix gives its
        format.
    separator : str, default=None
        The character between fields, or `"tab"`.
    decimal : str, default=None
        The decimal mark: `"."` or `","`.
    encoding : str, default=None
        The name of a Python codec, such as `"cp1252"`.
    sheet : str or int, default=None
        A sheet's name, or its number counted from 1.
    header : bool, default=None
        Whether the first row holds the column names.
    date_format : str or dict of str to str, default=None
        A strptime format such as `"%d/%m/%Y"`: one for all columns, or one for each by name.
    header_row : int, default=None
        The line of the column names, or the sheet's row, counted from 1.
    data_rows : str, tuple or range, default=None
        The lines of the data, counted from 1 and with both ends: `"7-246"` or `(7, 246)`, `"7-"`
        to read to the end, or several as in `"2-50,52-99"`.
    quotes : bool, default=None
        Whether `"` encloses values. If False, it is text like any other.

    Returns
    -------
    polars.DataFrame
        The whole table. An array's columns are named `x0`, `x1`, ...

    Raises
    ------
    FeatsiftError
        If the file is absent, unreadable or ambiguous.

    Warns
    -----
    UserWarning
        For whatever was skipped, renamed or read as missing.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import featsift
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "sales.csv")
    ...     _ = path.write_text("sold;price\n31.01.2024;9,5\n29.02.2024;12,25\n")
    ...     table = featsift.read_table(path)
    >>> table.row(0)
    (datetime.date(2024, 1, 31), 9.5)
    """
    require_working_polars()
    options = ReadOptions(
        separator, decimal, encoding, sheet, header, date_format, header_row, data_rows, quotes
    )
    table = zones.restore_offsets(load(source, options))
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return with_levels(table.frame, table.categories)


def with_options(source: object, options: ReadOptions | Mapping[str, Any]) -> Source:
    """The source with these options, which may be a caller's keywords, over its own."""
    if isinstance(options, Mapping):
        if unknown := [name for name in options if name not in vars(_UNSAID)]:
            known = list(vars(_UNSAID))
            hint = did_you_mean(unknown[0], known) or f" They are {', '.join(known)}."
            raise FeatsiftError(f"no reading option named {unknown[0]!r}.{hint}")
        options = ReadOptions(**options)
    return Source(_bare(source), options.over(options_of(source)))


def options_of(source: object) -> ReadOptions:
    return source.options if isinstance(source, Source) else _UNSAID


@copying_once()
def load(source: object, options: ReadOptions = _UNSAID, expected: Expected = _UNKNOWN) -> Table:
    """The whole table, in memory."""
    data, options = _bare(source), options.over(options_of(source))
    with explained(data):
        if isinstance(data, Table):
            if data.has_times_read:
                return data
            table = data
        elif is_stream(data):
            table = share(data, copy_stream).read()
        elif not is_file(data):
            table = frames.convert(data, expected)
        else:
            path, kind = _located(data)
            if kind in ("workbook", "text"):
                lay_out = LaidOutFile.of_text if kind == "text" else LaidOutFile.of_sheet
                return lay_out(path, options, expected).read()
            table = Table(columnar.read(path, kind))
        table = replace(table, frame=pandas_index.drop_unnamed_index(table.frame, expected))
        return replace(read_times(table, options.date_format, expected), index=list_index(data))


@copying_once()
def list_index(source: object) -> tuple[str, ...]:
    """The columns that were the index of a pandas frame, before it became Parquet or Arrow."""
    data = _bare(source)
    if isinstance(data, Table):
        return data.index
    if is_stream(data):
        return share(data, copy_stream).index
    if frames.is_arrow(data):
        return pandas_index.list_index(data.schema)
    return columnar.list_index(*_located(data)) if is_file(data) and is_typed(data) else ()


def collect(source: Any) -> Any:
    """A LazyFrame as a frame, a stream as an Arrow table, and anything else as it is."""
    if is_stream(source):
        with explained(source):
            return share(source, copy_stream).to_arrow()
    return source.collect() if isinstance(source, pl.LazyFrame) else source


def convert(source: object, expected: Expected = _UNKNOWN) -> Table:
    """A table in memory as a Polars frame, whose dates as text are left for `load` to read."""
    with explained(source):
        return frames.convert(source, expected)


@copying_once()
def scan(source: object, expected: Expected = _UNKNOWN) -> Scan:
    """The table as a LazyFrame, which holds none of it in memory if `can_scan` says so.

    Then dates as text are left for `load` to read, once the rows that are wanted are collected.
    """
    if not can_scan(source):
        return load(source, expected=expected).lazy()
    data = _bare(source)
    with explained(data):
        if is_stream(data):
            found = share(data, copy_stream).scan()
        elif not is_file(data):
            found = Scan(data)
        else:
            found = _scan_file(*_located(data), options_of(source), expected)
            if isinstance(address := locate(data), Address):
                found = found._replace(rows=share(address, Download).kept_by(found.rows))
        found.rows.collect_schema()  # a damaged file fails here, where it can be explained
        return found._replace(rows=pandas_index.drop_unnamed_index(found.rows, expected))


def _scan_file(path: Path, kind: str, options: ReadOptions, expected: Expected) -> Scan:
    if kind == "text":
        return streamed.scan(path, options, expected)
    needed = None if expected.fitted is None else [*expected.fitted, *expected.codes]
    return Scan(columnar.scan(path, kind, needed))


@copying_once()
def is_typed(source: object) -> bool:
    """Whether the source tells text from numbers, as delimited text and workbooks do not."""
    data = _bare(source)
    return not is_file(data) or _located(data)[1] not in ("workbook", "text")


def is_pandas(source: object) -> bool:
    return frames.is_instance(_bare(source), "pandas", "DataFrame")


@copying_once()
def can_scan(source: object) -> bool:
    """Whether the table is read in parts: Parquet, IPC, a LazyFrame, a long stream or text."""
    data = _bare(source)
    with explained(data):
        if is_stream(data):
            return share(data, copy_stream).is_long
        if is_file(data):
            path, kind = _located(data)
            return kind in ("parquet", "ipc") or (kind == "text" and streamed.is_needed(path))
    return isinstance(data, pl.LazyFrame)


def is_file(source: object) -> bool:
    return is_path(_bare(source))


def _bare(source: object) -> Any:
    return source.data if isinstance(source, Source) else source


def _located(source: PathOrAddress) -> tuple[Path, str]:
    """The local path, and the format that its suffix names. A file of any other suffix is text.

    The copy of a remote file lasts until the end of `copying_once`.
    """
    if not source:
        raise FeatsiftError("the path to the table is empty.")
    path = locate(source)
    if isinstance(path, Address):
        path = share(path, Download).path
    if path.is_file():
        if not path.stat().st_size:
            raise FeatsiftError(f"{path.name} is empty.")
        if _NOT_READ.intersection(path.suffixes[-2:]):
            raise FeatsiftError(f"{path.name} holds JSON or markup. Save it as CSV or Parquet.")
        return path, _FORMATS.get(path.suffix.lower(), "text")
    if path.is_dir():
        return path, "parquet"
    if path.exists():  # a pipe, which can be read only once
        return path, "text"
    if next(glob.iglob(str(path), recursive=True), None):
        return path, "parquet"
    require_no_scheme(path)
    beside = os.listdir(path.parent) if path.parent.is_dir() else []
    raise FeatsiftError(f"no such file: {source}.{did_you_mean(path.name, beside)}")


@contextlib.contextmanager
def explained(source: object) -> Iterator[None]:
    """Turn what the parsers raise on damaged input, which has no common base, into our error."""
    try:
        yield
    except FeatsiftError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        data = _bare(source)
        name = locate(data) if is_file(data) else f"the {type(data).__name__}"
        said = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        cause = hide_credentials(said)  # a query or a LazyFrame may have read an address
        message = f"can't read {name}: {cause.splitlines()[0][:300]}"
        raise FeatsiftError(message) from (error if cause == said else None)
