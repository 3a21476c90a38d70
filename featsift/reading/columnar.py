"""Parquet and Arrow IPC files, which carry their own names and types."""

import glob
import mmap
import re
from pathlib import Path

import polars as pl

from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.reading.table import TOO_LARGE

# A compressed IPC buffer is its unpacked length, in 8 bytes, and then a Zstandard or LZ4 frame.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)")


def scan(path: Path, kind: str) -> pl.LazyFrame:
    """A file, or the Parquet files of a folder or glob, with `key=value` folders as columns."""
    if kind == "ipc":
        return pl.scan_ipc(path, glob=False)
    parts = _parts(path)
    partitioned = path.is_dir() and "=" in str(parts[0].parent.relative_to(path))
    return pl.scan_parquet(parts, glob=False, hive_partitioning=partitioned)


def read(path: Path, kind: str) -> pl.DataFrame:
    """The whole table, unless its metadata shows that it would not fit."""
    needed = sum(map(_parquet_size, _parts(path))) if kind == "parquet" else _ipc_size(path)
    require_memory(needed, f"reading {path.name}", TOO_LARGE)
    return pl.read_ipc_stream(path) if kind == "ipc stream" else scan(path, kind).collect()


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
