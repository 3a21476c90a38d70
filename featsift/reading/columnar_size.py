"""The memory that a Parquet or Arrow file takes once decoded, told without decoding it."""

import mmap
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from featsift import memory
from featsift.reading.table import find_column

SMALL_FILE = 100e6  # bytes. A larger file is not searched for repeated text, which takes a pass
_ORDINARY_TEXT = 200  # bytes a value, which sampling allows for
_TEXT_COPIES = 4  # Polars shares a repeated text among its rows only until the column is changed
_WIDTHS = {"BOOLEAN": 0.25, "INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}
_VIEW_BYTES = 16
# A compressed IPC buffer is its unpacked length, in 8 bytes, and then a Zstandard or LZ4 frame.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)")


class ParquetSize(NamedTuple):
    """Bytes. Both count all of the file's long repeated text."""

    whole: int
    row_group: Counter[str]  # of the longest row group, by column


class _Text(NamedTuple):
    width: float  # bytes a value, as soon as it is read
    excess: int  # bytes in all, once long repeated values are copied


def measure_parquet(path: Path, needed: Collection[str] | None) -> ParquetSize:
    """A run of equal values takes next to no room in the file, but its full width once decoded."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        meta, names = file.metadata, [steps[0] for steps in file.reader.column_paths]
    groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
    longest = max((group.num_rows for group in groups), default=0)
    searched = _find_places(names, needed) if path.stat().st_size < SMALL_FILE else []
    texts = _measure_parquet_text(path, meta, searched)
    whole, row_group = 0, Counter[str]()
    for place, (name, column) in enumerate(zip(names, meta.schema, strict=True)):
        values, most = meta.num_rows, longest
        if column.max_repetition_level and groups:
            counts = [group.column(place).num_values for group in groups]
            values, most = sum(counts), max(counts)
        text = texts.get(place, _Text(0, 0))
        width = _WIDTHS.get(column.physical_type) or max(column.length, _VIEW_BYTES) + text.width
        whole += int(values * width) + text.excess
        row_group[name] += int(most * width) + text.excess
    return ParquetSize(max(whole, sum(group.total_byte_size for group in groups)), row_group)


def measure_ipc(path: Path) -> int:
    """Bytes once unpacked. Neither Polars nor PyArrow tells this without unpacking."""
    with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [found.start() - 5 for found in _PACKED_BUFFER.finditer(data)]
        lengths = (int.from_bytes(data[at : at + 8], "little") for at in starts if at % 8 == 0)
        return max(len(data), sum(lengths))


def measure_ipc_text(rows: pl.LazyFrame, schema: Any, needed: Collection[str] | None) -> int:
    """Bytes that the long texts of dictionaries and views take when each row has its own copy."""
    kinds = rows.collect_schema().dtypes()
    lengths = [
        _measure_values(pl.nth(place), kinds[place]).cast(pl.Int64).sum()
        for place in _find_places(schema.names, needed)
        if re.match("dictionary|string_view|binary_view", str(schema.field(place).type))
        and kinds[place] in (pl.String, pl.Binary, pl.Categorical, pl.Enum)
    ]
    if not lengths:
        return 0
    totals = rows.select(*lengths, pl.len().alias("\0rows")).collect(engine="streaming")
    *sizes, height = totals.row(0)
    return sum(_excess(size, height) for size in sizes)


def _find_places(names: list[str], needed: Collection[str] | None) -> list[int]:
    known = dict.fromkeys(names)
    found = known if needed is None else {find_column(name, known) for name in needed}
    return [place for place, name in enumerate(names) if name in found]


def _measure_values(values: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Binary:
        return values.bin.size()
    return values.str.len_bytes() if kind == pl.String else values.cat.len_bytes()


def _excess(size: int, values: int) -> int:
    return _TEXT_COPIES * max(size - _ORDINARY_TEXT * values, 0)


def _measure_parquet_text(path: Path, meta: Any, places: list[int]) -> dict[int, _Text]:
    """By the column's place, the text that dictionaries and shared prefixes keep out of the file.

    Each step is dearer than the last, and is taken only if the last one's bound would not fit.
    """
    import pyarrow.parquet as pq

    texts = [i for i in places if meta.schema.column(i).physical_type == "BYTE_ARRAY"]
    groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
    chunks = {place: [group.column(place) for group in groups] for place in texts}
    stored = {place: sum(c.total_uncompressed_size for c in chunks[place]) for place in texts}
    room = max(memory.free_memory(), memory.ALWAYS_ALLOWED) if texts else 0
    bounds = (c.num_values * c.total_uncompressed_size for place in texts for c in chunks[place])
    if _TEXT_COPIES * sum(bounds) <= room:
        return {}
    prefixed = [i for i in texts if any("DELTA_BYTE_ARRAY" in c.encodings for c in chunks[i])]
    coded = [
        place
        for place in texts
        if place not in prefixed and any(c.has_dictionary_page for c in chunks[place])
    ]
    measured = {}
    with pq.ParquetFile(path, metadata=meta, read_dictionary=coded, buffer_size=2**16) as file:
        for place in (*prefixed, *(i for i in coded if _find_longest(file, i) > _ORDINARY_TEXT)):
            values = max(sum(chunk.num_values for chunk in chunks[place]), 1)
            enough = room + stored[place] + _ORDINARY_TEXT * values
            # Values that share a prefix are written out as they are read, so few go at a time.
            few = min(max(int(room / 4 / max(stored[place], 1)), 256), 2**16)
            size = _count_text(file, place, few if place in prefixed else 2**20, enough)
            width = size / values if place in prefixed else 0
            measured[place] = _Text(width, _excess(size - stored[place], values))
    return measured


def _find_longest(file: Any, place: int) -> int:
    """The longest text in a column's dictionaries, each of which comes with its first row."""
    import pyarrow.compute as pc

    groups = range(file.num_row_groups)
    firsts = (next(_read_values(file, place, 1, [group]), None) for group in groups)
    levels = [getattr(first, "dictionary", first) for first in firsts if first is not None]
    return max((pc.max(pc.binary_length(each)).as_py() or 0 for each in levels), default=0)


def _count_text(file: Any, place: int, batch_size: int, enough: float) -> int:
    """The bytes of a column's values, counted no further than `enough`."""
    import pyarrow.compute as pc

    size = 0
    for group in range(file.num_row_groups):
        for values in _read_values(file, place, batch_size, [group]):
            if hasattr(values, "dictionary"):
                size += (
                    pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
                )
            else:
                size += values.nbytes
            if size > enough:
                return size
    return size


def _read_values(file: Any, place: int, batch_size: int, groups: list[int]) -> Iterator[Any]:
    """A column's values in batches, without the lists and structs around them."""
    for batch in file.reader.iter_batches(batch_size, groups, [place], use_threads=False):
        values = batch.column(0)
        while (values := getattr(values, "storage", values)).type.num_fields:
            values = values.values if hasattr(values, "values") else values.field(0)
        yield values
