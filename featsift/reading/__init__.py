"""Tables as they come, in memory or in files, turned into Polars frames."""

from featsift.reading.sources import load, read_table, scan
from featsift.reading.table import ReadOptions, Table

__all__ = ["ReadOptions", "Table", "load", "read_table", "scan"]
