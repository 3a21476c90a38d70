"""Parquet and Arrow IPC files, which carry their own names and types."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from featsift import memory
from featsift.errors import FeatsiftError
from featsift.reading import arrow, columnar_size, frames, pandas_index
from featsift.reading.table import TOO_LARGE

_FILE = "\0file"  # a name that no file's column has
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
# Hive numbers its parts and gives them no suffix, or one such as .c000.
_PART_NAME = re.compile(
    r".*\.(parquet|parq|pq)(\.(gz|gzip|snappy|zstd?|lz4))?|(?!_)[^.]*\d[^.]*(\.c\d+)?",
    re.IGNORECASE,
)
_PART_TOO_LARGE = "Save it in smaller row groups or batches, and without very long texts."

_Parts = dict[Path, dict[str, Any]]  # each file in its order, with the keys of its folders


def scan(path: Path, kind: str, needed: Collection[str] | None = None) -> pl.LazyFrame:
    """An Arrow file or stream, or the Parquet files of a folder or glob, to be read in parts.

    If only some columns will be `needed`, no other is searched for text that would not fit.
    """
    return (_open_parquet if kind == "parquet" else _open_ipc)(path, needed, whole=False)


def read(path: Path, kind: str) -> pl.DataFrame:
    """The whole table, unless it would not fit."""
    return (_open_parquet if kind == "parquet" else _open_ipc)(path, None, whole=True).collect()


def list_index(path: Path, kind: str) -> tuple[str, ...]:
    """The columns that hold the index of the pandas frame that was written."""
    return pandas_index.list_index(_read_schema(next(iter(_list_parts(path))), kind))


def _open_parquet(path: Path, needed: Collection[str] | None, *, whole: bool) -> pl.LazyFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    parts = _list_parts(path)
    files = list(parts)
    rows = pl.scan_parquet(files, glob=False, hive_partitioning=False, include_file_paths=_FILE)
    is_foreign = any(map(arrow.is_foreign, _read_schema(files[0], "parquet")))
    sizes = [_measure_parquet(file, None if is_foreign else needed) for file in files]
    if whole or is_foreign:
        _require_room(sum(size.whole for size in sizes), path)
    else:
        largest = max((size.row_group for size in sizes), key=Counter.total)
        if not memory.fits(largest.total()):
            rows = _with_room_checked(rows, largest, path)
    if is_foreign:
        tables = [pq.ParquetFile(file).read() for file in files]
        names = pl.concat(
            pl.repeat(str(file), len(table), dtype=pl.String, eager=True)
            for file, table in zip(files, tables, strict=True)
        )
        rows = frames.from_arrow(pa.concat_tables(tables)).frame.lazy()
        rows = rows.with_columns(names.alias(_FILE))
    return _with_keys(rows, parts).drop(_FILE)


def _open_ipc(path: Path, needed: Collection[str] | None, *, whole: bool) -> pl.LazyFrame:
    import pyarrow as pa

    is_stream = not _is_ipc_file(path)
    schema = _read_schema(path, "ipc")
    is_foreign = any(map(arrow.is_foreign, schema))
    is_small = path.stat().st_size < columnar_size.SMALL_FILE
    if whole or is_stream or is_foreign:
        _require_room(columnar_size.measure_ipc(path), path)
    elif is_small and not memory.fits(size := columnar_size.measure_ipc(path)):
        _require_room(size / pa.ipc.open_file(path).num_record_batches, path, _PART_TOO_LARGE)
    if is_stream or is_foreign:
        reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(path)
        rows = frames.from_arrow(reader.read_all()).frame.lazy()
    else:
        rows = pl.scan_ipc(path, glob=False)
    if is_small:
        rows = rows.collect().lazy() if whole else rows
        _require_room(columnar_size.measure_ipc_text(rows, schema, needed), path)
    return rows


def _require_room(size: float, path: Path, fix: str = TOO_LARGE) -> None:
    memory.require_memory(size, f"reading {path.name}", fix)


def _with_room_checked(rows: pl.LazyFrame, sizes: Mapping[str, int], path: Path) -> pl.LazyFrame:
    """The same rows, refused if a query asks for more of these columns than fit."""
    schema = rows.collect_schema()

    def read_batches(
        names: list[str] | None, condition: pl.Expr | None, height: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        names = list(schema) if names is None else names
        _require_room(sum(sizes.get(name, 0) for name in names), path, _PART_TOO_LARGE)
        asked = rows.select(pl.selectors.by_name(names)).slice(0, height)
        yield from (asked if condition is None else asked.filter(condition)).collect_batches()

    return register_io_source(read_batches, schema=schema)


def _is_ipc_file(path: Path) -> bool:
    """Whether it has the file form of Arrow IPC, and not the stream form, which has no footer."""
    import pyarrow as pa

    try:
        pa.ipc.open_file(path)
    except pa.ArrowNotImplementedError:  # Polars has types of its own
        return True
    except (pa.ArrowInvalid, OSError):
        return False
    return True


def _read_schema(file: Path, kind: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if kind == "parquet":
            return pq.read_schema(file)
        return (pa.ipc.open_file if _is_ipc_file(file) else pa.ipc.open_stream)(file).schema
    except pa.ArrowNotImplementedError:  # Polars has types of its own
        return pa.schema([])
    except (FileNotFoundError, PermissionError):
        raise
    except (pa.ArrowInvalid, OSError) as error:
        raise _misnamed(file, kind) from error


def _measure_parquet(file: Path, needed: Collection[str] | None) -> columnar_size.ParquetSize:
    import pyarrow as pa

    try:
        return columnar_size.measure_parquet(file, needed)
    except pa.ArrowNotImplementedError:  # Polars has types of its own
        return columnar_size.ParquetSize(file.stat().st_size, Counter())
    except pa.ArrowInvalid as error:
        raise _misnamed(file, "parquet") from error


def _misnamed(file: Path, kind: str) -> FeatsiftError:
    return FeatsiftError(
        f"can't read {file.name}: it is not {'Parquet' if kind == 'parquet' else 'Arrow IPC'}, or "
        "is damaged. Give it the suffix of its format, such as .csv, or write it again."
    )


def _with_keys(rows: pl.LazyFrame, parts: _Parts) -> pl.LazyFrame:
    """With a column for each key of the folders, unless the files have one of that name."""
    keys = pl.DataFrame(list(parts.values()), infer_schema_length=None)
    if not keys.width:
        return rows
    text = keys.write_csv(null_value=_NO_KEY).encode()  # PyArrow infers only integers and text
    keys = pl.read_csv(text, null_values=_NO_KEY, infer_schema_length=None, try_parse_dates=True)
    files, held = pl.Series(map(str, parts)), rows.collect_schema()
    return rows.with_columns(
        pl.col(_FILE).replace_strict(files, values, return_dtype=values.dtype).alias(values.name)
        for values in keys
        if values.name not in held
    )


def _list_parts(path: Path) -> _Parts:
    if path.is_file():
        return {path: {}}
    if path.is_dir():
        found = _discover(path)
    else:
        found = {Path(name): {} for name in glob.glob(str(path), recursive=True)}
    if files := sorted(filter(_is_part, found), key=_in_counting_order):
        return {file: found[file] for file in files}
    raise FeatsiftError(f"no Parquet files in {path}. For any other format, name one file.")


def _discover(folder: Path) -> _Parts:
    """The files below a folder, less Spark's and Delta's bookkeeping.

    Polars' own discovery reads `_delta_log`, puts part-10 before part-2, and lets a key replace
    a file's column.
    """
    from pyarrow import dataset, fs

    hive = dataset.HivePartitioning.discover(null_fallback="\0")  # it refuses a key of only nulls
    factory = dataset.FileSystemDatasetFactory(
        fs.LocalFileSystem(),
        fs.FileSelector(folder.absolute().as_posix(), recursive=True),
        dataset.ParquetFileFormat(),
        dataset.FileSystemFactoryOptions(partitioning=hive),
    )
    keys = factory.inspect(fragments=0)
    parts = {}
    for file in factory.finish(keys).get_fragments():
        values = dataset.get_partition_keys(file.partition_expression)
        parts[Path(file.path)] = {name: values.get(name) for name in keys.names}
    return parts


def has_part_name(name: str) -> bool:
    return bool(_PART_NAME.fullmatch(name))


def _is_part(file: Path) -> bool:
    return has_part_name(file.name) and file.is_file()


def _in_counting_order(file: Path) -> str:
    """A sort key that puts part-2 before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))
