"""Parquet and Arrow IPC files, which carry their own names and types."""

import glob
import mmap
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.reading import arrow, frames, pandas_index
from featsift.reading.table import TOO_LARGE

_FILE = "\0file"  # a name that no file's column has
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
# A compressed IPC buffer is its unpacked length, in 8 bytes, and then a Zstandard or LZ4 frame.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)")


def scan(path: Path, kind: str) -> pl.LazyFrame:
    """A file, or the Parquet files of a folder or glob, with `key=value` folders as columns."""
    parts = _parts(path)
    if _needs_conversion(parts[0], kind):
        _require_room(path, kind)
        rows = _convert(parts, kind).lazy()
    elif kind == "ipc":
        return pl.scan_ipc(path, glob=False)
    else:
        rows = pl.scan_parquet(parts, glob=False, hive_partitioning=False, include_file_paths=_FILE)
    held = rows.collect_schema()
    keys = _read_keys(parts, path) if path.is_dir() else pl.DataFrame()
    files = pl.Series(map(str, parts))
    return rows.with_columns(
        pl.col(_FILE).replace_strict(files, values, return_dtype=values.dtype).alias(values.name)
        for values in keys
        if values.name not in held
    ).drop(_FILE)


def read(path: Path, kind: str) -> pl.DataFrame:
    """The whole table, unless its metadata shows that it would not fit."""
    _require_room(path, kind)
    if kind == "ipc stream":
        return _convert([path], kind).drop(_FILE)
    return scan(path, kind).collect()


def list_index(path: Path, kind: str) -> tuple[str, ...]:
    """The columns that hold the index of the pandas frame that was written."""
    return pandas_index.list_index(_read_schema(_parts(path)[0], kind))


def _require_room(path: Path, kind: str) -> None:
    needed = sum(map(_parquet_size, _parts(path))) if kind == "parquet" else _ipc_size(path)
    require_memory(needed, f"reading {path.name}", TOO_LARGE)


def _needs_conversion(file: Path, kind: str) -> bool:
    return any(map(arrow.is_foreign, _read_schema(file, kind)))


def _read_schema(file: Path, kind: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if kind == "parquet":
            return pq.read_schema(file)
        return (pa.ipc.open_file if kind == "ipc" else pa.ipc.open_stream)(file).schema
    except pa.ArrowException:  # Polars has types of its own, and reports damage itself
        return pa.schema([])


def _convert(parts: list[Path], kind: str) -> pl.DataFrame:
    """The files by way of PyArrow, whole, with each row's file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if kind == "parquet":
        tables = [pq.ParquetFile(part).read() for part in parts]
    else:
        tables = [(pa.ipc.open_file if kind == "ipc" else pa.ipc.open_stream)(parts[0]).read_all()]
    files = pl.concat(
        pl.repeat(str(part), len(table), dtype=pl.String, eager=True)
        for part, table in zip(parts, tables, strict=True)
    )
    return frames.from_arrow(pa.concat_tables(tables)).frame.with_columns(files.alias(_FILE))


def _read_keys(parts: list[Path], root: Path) -> pl.DataFrame:
    """For each file, the values of the `key=value` folders between the root and it."""
    folders = (part.parent.relative_to(root).parts for part in parts)
    keys = pl.DataFrame(
        [dict(unquote(name).split("=", 1) for name in each if "=" in name) for each in folders],
        infer_schema_length=None,
    )
    if not keys.width:
        return keys
    text = keys.write_csv(null_value=_NO_KEY).encode()  # so that Polars infers the types
    return pl.read_csv(text, null_values=_NO_KEY, infer_schema_length=None, try_parse_dates=True)


def _parts(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(str(path))}/**/[!_]*" if path.is_dir() else str(path)
    found = map(Path, sorted(glob.glob(pattern, recursive=True), key=_in_counting_order))
    if parts := [part for part in found if part.is_file() and _is_part(part, path)]:
        return parts
    raise FeatsiftError(f"no Parquet files in {path}. For any other format, name one file.")


def _in_counting_order(name: str) -> str:
    """A sort key that puts part-2 before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _is_part(file: Path, root: Path) -> bool:
    if root.is_dir() and any(name.startswith("_") for name in file.relative_to(root).parts):
        return False  # Spark's and Delta's bookkeeping
    with file.open("rb") as opened:
        return file.suffix == ".parquet" or opened.read(4) == b"PAR1"


def _parquet_size(file: Path) -> int:
    """Bytes once decoded, when a run of equal values no longer takes next to none."""
    import pyarrow.parquet as pq

    meta = pq.read_metadata(file)
    widths = {"BOOLEAN": 0.25, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}
    groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
    decoded = 0.0
    for i, column in enumerate(meta.schema):
        nested = column.max_repetition_level
        values = sum(group.column(i).num_values for group in groups) if nested else meta.num_rows
        decoded += values * widths.get(column.physical_type, 16)
    return max(int(decoded), sum(group.total_byte_size for group in groups))


def _ipc_size(file: Path) -> int:
    """Bytes once unpacked. Neither Polars nor PyArrow tells this without unpacking."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [found.start() - 5 for found in _PACKED_BUFFER.finditer(data)]
        lengths = (int.from_bytes(data[at : at + 8], "little") for at in starts if at % 8 == 0)
        return max(len(data), sum(lengths))
