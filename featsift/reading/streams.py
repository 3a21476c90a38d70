"""Objects with the Arrow stream interface, such as a DuckDB relation or an ADBC result.

Readers take several passes, and a stream may allow only one, or give its rows in another order each
time. So it is read once, into memory if it is short and else into temporary files.
"""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.reading import arrow, frames, pandas_index
from featsift.reading.copies import filling_folder
from featsift.reading.table import TOO_LARGE, Scan, Table

PART_BYTES = 32e6
_ONLY_ONCE = "Some streams can be read only once: run the query again, or pass a frame."

# These go by an object's `id`, for as long as it lives.
_heights: dict[int, int | None] = {}  # the rows that each gave, or None if that broke off
_readers: dict[int, "StreamCopy"] = {}


def copy_stream(source: Any) -> "StreamCopy":
    """A reader keeps its copy, since it is known to have no more rows. Others are asked again."""
    if not frames.is_instance(source, "pyarrow", "RecordBatchReader"):
        return StreamCopy(source)
    if id(source) not in _readers:
        _remember(_readers, source, StreamCopy(source))
    return _readers[id(source)]


class StreamCopy:
    """All the rows of a stream, which can be read any number of times."""

    def __init__(self, source: Any) -> None:
        self._name = f"the {type(source).__name__}"
        self._files: list[Path] = []
        self._size = 0
        self._with_months: set[int] = set()  # the places of intervals that are no durations
        parts = _read_parts(source, self._name)
        first, second = next(parts), next(parts, None)
        self._held = first  # all the rows; or, if they are in files, one row of each
        if second is not None:
            with filling_folder(self) as folder:
                self._held = self._write(chain([first, second], parts), folder)
        self.index = pandas_index.list_index(self._held.schema)

    @property
    def is_long(self) -> bool:
        return bool(self._files)

    def to_arrow(self) -> Any:
        import pyarrow as pa

        if not self.is_long:
            return self._held
        require_memory(2 * self._size, f"reading {self._name}", TOO_LARGE)
        return pa.concat_tables(map(_read_file, self._files))

    def read(self) -> Table:
        table = frames.from_arrow(self.to_arrow())
        empty = [] if self._held.num_rows else [f"No rows came from {self._name}. {_ONLY_ONCE}"]
        return replace(table, notes=(*table.notes, *empty))

    def scan(self) -> Scan:
        sample = self._convert(self._held, range(self._held.num_columns))  # with all parts' levels
        schema = sample.frame.schema
        places = {name: place for place, name in enumerate(schema)}

        def generate(
            wanted: list[str] | None, predicate: pl.Expr | None, most: int | None, _: object
        ) -> Iterator[pl.DataFrame]:
            wanted = wanted or schema.names()
            names = sorted(wanted, key=places.__getitem__)
            count = 0
            for file in self._files:
                read = [places[name] for name in names]
                part = self._convert(_read_file(file, read), read).frame
                part = part[: None if most is None else most - count]
                part.columns = names
                part = pl.DataFrame({name: part[name].cast(schema[name]) for name in wanted})
                count += part.height
                yield part if predicate is None else part.filter(predicate)
                if count == most:
                    return

        rows = register_io_source(generate, schema=schema)
        return Scan(rows, sample.notes, categories=sample.categories)

    def _convert(self, part: Any, places: Iterable[int]) -> Table:
        """Some rows of these columns, with the types that all the rows have."""
        for at, place in enumerate(places):
            if place in self._with_months:
                part = part.set_column(at, part.field(at).name, arrow.split_intervals(part[at]))
        return frames.from_arrow(part)

    def _write(self, parts: Iterator[Any], folder: Path) -> Any:
        """Write a file for each part, and return the first row of each."""
        import pyarrow as pa

        options, firsts = pa.ipc.IpcWriteOptions(compression="lz4"), []
        for part in filter(len, parts):
            part = part.unify_dictionaries().combine_chunks()
            self._files.append(file := folder / f"{len(self._files)}.arrow")
            with pa.ipc.new_file(str(file), part.schema, options=options) as writer:
                writer.write_table(part)
            self._size += part.nbytes
            self._with_months |= {
                place
                for place, values in enumerate(part.columns)
                if arrow.exceeds_durations(values)
            }
            first = part.to_batches()[0].slice(0, 1)  # copied, or it would hold the whole part
            firsts.append(pa.concat_batches([first, first[:0]]))
        return pa.Table.from_batches(firsts)


def _read_parts(source: Any, name: str) -> Iterator[Any]:
    """Arrow tables, of which only the last is under `PART_BYTES`. That one may be empty."""
    import pyarrow as pa

    if (earlier := _heights.get(id(source), 0)) is None:
        raise FeatsiftError(f"an earlier read of {name} did not reach its end. {_ONLY_ONCE}")
    try:
        reader = pa.RecordBatchReader.from_stream(source)
    except pa.ArrowInvalid as error:
        if "released" not in str(error):
            raise
        raise FeatsiftError(f"{name} has been read already. {_ONLY_ONCE}") from None
    _remember(_heights, source, None)
    batches, size, height = [], 0, 0
    with reader:  # or a failure would leave the query open
        schema = reader.schema
        for batch in filter(len, reader):
            batches.append(batch)
            size, height = size + batch.nbytes, height + batch.num_rows
            if size >= PART_BYTES:
                yield pa.Table.from_batches(batches)
                batches, size = [], 0
    _remember(_heights, source, height or earlier)
    if earlier and not height:
        raise FeatsiftError(f"{name} gave rows before, and now gives none. {_ONLY_ONCE}")
    yield pa.Table.from_batches(batches, schema)


def _remember(memory: dict[int, Any], source: Any, value: Any) -> None:
    """A WeakKeyDictionary would compare its keys, which a table may do row by row."""
    with suppress(TypeError):  # it allows no weak reference, so it is not remembered
        if id(source) not in memory:
            weakref.finalize(source, memory.pop, id(source), None)
        memory[id(source)] = value


def _read_file(file: Path, places: list[int] | None = None) -> Any:
    import pyarrow as pa

    options = pa.ipc.IpcReadOptions(included_fields=places)
    with pa.OSFile(str(file)) as opened:
        return pa.ipc.open_file(opened, options=options).read_all()
