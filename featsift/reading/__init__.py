"""Tables as they come, in memory or in files, turned into Polars frames."""

from featsift.reading.sources import (
    can_scan,
    explained,
    holds,
    is_file,
    is_pipe,
    load,
    read_table,
    scan,
)
from featsift.reading.table import ReadOptions, Source, Table

__all__ = [
    "ReadOptions",
    "Source",
    "Table",
    "can_scan",
    "explained",
    "holds",
    "is_file",
    "is_pipe",
    "load",
    "read_table",
    "scan",
]
