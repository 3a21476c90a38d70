"""Tables as they come, in memory or in files, turned into Polars frames."""

from featsift.reading.copies import copying_once
from featsift.reading.options import ReadOptions, Source
from featsift.reading.sources import (
    can_scan,
    collect,
    convert,
    explained,
    is_file,
    is_pandas,
    is_typed,
    list_index,
    load,
    options_of,
    read_table,
    scan,
    with_options,
)
from featsift.reading.table import Expected, Layout, Spelling, Table, find_column

__all__ = [
    "Expected",
    "Layout",
    "ReadOptions",
    "Source",
    "Spelling",
    "Table",
    "can_scan",
    "collect",
    "convert",
    "copying_once",
    "explained",
    "find_column",
    "is_file",
    "is_pandas",
    "is_typed",
    "list_index",
    "load",
    "options_of",
    "read_table",
    "scan",
    "with_options",
]
