"""The way in: tell what kind of source this is, and hand it to its reader."""

import contextlib
import glob
import os
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from featsift.errors import FeatsiftError, did_you_mean
from featsift.reading import columnar, delimited, excel, frames, streamed
from featsift.reading.table import AsWritten, ReadOptions, Source, Table

_UNSAID = ReadOptions()
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "ipc", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
_SIGNATURES |= {b"\xff\xff\xff\xff": "ipc stream"}
_SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
_SUFFIXES |= dict.fromkeys((".arrow", ".feather", ".ipc"), "ipc")


def read_table(
    source: object,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
) -> pl.DataFrame:
    """Read a table as the command line does, and return a Polars frame.

    `source` is a Polars or pandas frame, a LazyFrame, an Arrow table, a 2-D NumPy array, or a
    local path to CSV or TSV (gzipped or not), xlsx, xls, Arrow IPC or Parquet (also a folder or a
    glob). Each option is worked out from the file when it is None:

    - `separator`: the character between fields.
    - `decimal`: "." or ",", the mark before the fraction.
    - `encoding`: the name of a Python codec.
    - `sheet`: a sheet's name, or its number counted from 1.
    - `header`: whether the first row holds the column names.

    Whatever was skipped, renamed or read as missing is reported with `warnings.warn`. A file that
    is ambiguous or unreadable raises `FeatsiftError`.

    >>> import numpy as np
    >>> read_table(np.eye(2)).columns
    ['x0', 'x1']
    """
    table = load(source, ReadOptions(separator, decimal, encoding, sheet, header))
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table.frame


def load(
    source: object,
    options: ReadOptions = _UNSAID,
    *,
    text: Collection[str] = (),
    codes: Collection[str] = (),
) -> Table:
    """The whole table, in memory.

    Columns named in `text` are not read as numbers or dates, nor are those in `codes` if a value
    has leading zeros.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, Source):
        options, source = source.options, source.data
    with explained(source):
        if not isinstance(source, str | os.PathLike):
            return frames.convert(source, AsWritten(frozenset(text)))
        path, kind = _located(source)
        if kind not in ("xlsx", "xls", "text"):
            return Table(columnar.read(path, kind))
        read = delimited.read if kind == "text" else excel.read
        return read(path, options, AsWritten(frozenset(text), frozenset(codes)))


def scan(
    source: object, *, text: Collection[str] = (), codes: Collection[str] = ()
) -> pl.LazyFrame:
    """The table as a LazyFrame, which holds none of it in memory if `can_scan` says so."""
    if not can_scan(source):
        return load(source, text=text, codes=codes).frame.lazy()
    lazy = _bare(source)
    with explained(source):
        if is_file(source):
            path, kind = _located(lazy)
            options = source.options if isinstance(source, Source) else _UNSAID
            if kind == "text":
                return streamed.scan(path, options, AsWritten(frozenset(text), frozenset(codes)))
            lazy = columnar.scan(path, kind)
        lazy.collect_schema()  # a damaged file fails here, where it can be explained
        return lazy


def can_scan(source: object) -> bool:
    """Whether the table is read in parts: Parquet, Arrow IPC, a LazyFrame or very large text."""
    data = _bare(source)
    with explained(data):
        if is_file(data):
            path, kind = _located(data)
            return kind in ("parquet", "ipc") or (kind == "text" and streamed.is_needed(path))
    return isinstance(data, pl.LazyFrame)


def is_file(source: object) -> bool:
    return isinstance(_bare(source), str | os.PathLike)


def is_pipe(source: object) -> bool:
    """Whether the table can be read only once."""
    return is_file(source) and Path(os.fsdecode(_bare(source))).expanduser().is_fifo()


def holds(source: object, file: Path) -> bool:
    """Whether writing this file would change the table."""
    if not is_file(source):
        return False
    path, written = Path(os.fsdecode(_bare(source))).expanduser(), file.resolve()
    if path.is_dir():
        return path.resolve() in written.parents
    parts = [str(path)] if path.exists() else glob.iglob(str(path), recursive=True)
    return written.exists() and any(written.samefile(part) for part in parts)


def _bare(source: object) -> Any:
    return source.data if isinstance(source, Source) else source


def _located(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """The path, and its format: by content first, since files are often misnamed."""
    name = os.fsdecode(source)
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise FeatsiftError(f"{name} is a URL, and only local files are read. Download it first.")
    if not name:
        raise FeatsiftError("the path to the table is empty.")
    path = Path(name).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(8)
        if not start:
            raise FeatsiftError(f"{path.name} is empty.")
        kinds = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
        return path, next(kinds, _SUFFIXES.get(path.suffix.lower(), "text"))
    if path.is_dir():
        return path, "parquet"
    if path.exists():  # a pipe, which can be read only once
        return path, "text"
    if next(glob.iglob(str(path), recursive=True), None):
        return path, "parquet"
    beside = os.listdir(path.parent) if path.parent.is_dir() else []
    raise FeatsiftError(f"no such file: {name}.{did_you_mean(path.name, beside)}")


@contextlib.contextmanager
def explained(source: object) -> Iterator[None]:
    """Turn what the parsers raise on damaged input, which has no common base, into our error."""
    try:
        yield
    except FeatsiftError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        data = _bare(source)
        name = data if is_file(data) else f"the {type(data).__name__}"
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise FeatsiftError(f"can't read {name}: {cause.splitlines()[0][:300]}") from error
