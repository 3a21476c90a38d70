"""The calls by which exported source takes a table's columns from a row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from featsift.errors import FeatsiftError
from featsift.features.expression import Column
from featsift.features.levels import match_numerals
from featsift.features.types import ARITHMETIC
from featsift.reading import zones
from featsift.reading.table import ISO, FormatParts, Spelling
from featsift.standalone.source import Source

_OFFSETS = range(-12 * zones.HOUR, 14 * zones.HOUR + 1, 15)  # minutes; those of every place


@dataclass(frozen=True)
class Reader:
    source: Source
    spellings: Mapping[str, Mapping[str, Any]]  # as they are saved
    clock: str | None = None  # a column of times for which dates will not do

    def __call__(self, column: Column) -> str:
        spelling = Spelling.from_saved(self.spellings.get(column.name, {}))
        options: dict[str, Any] = {}
        if column.type == "text":
            options["codes"] = self._add_codes(column.name, spelling)
        if column.type in ("date", "datetime"):
            options["date_format"] = (pattern := _find_pattern(spelling)) and repr(pattern)
        if column.type == "datetime":
            options["zone"] = spelling.zone and repr(spelling.zone)
            options["offsets"] = _list_offsets(column.name, spelling)
            options["needs_clock"] = column.name == self.clock
        given = "".join(f", {name}={value}" for name, value in options.items() if value)
        kind = "exact" if column.type in ARITHMETIC else column.type
        return f"read_{kind}(row, {column.name!r}{given})"

    def _add_codes(self, name: str, spelling: Spelling) -> str | None:
        truths = {code.lower(): code for code in spelling.codes if code.isalpha()}
        codes = match_numerals(spelling.codes) | truths
        items = [f"{value!r}: {level!r}" for value, level in codes.items() if value != level]
        return self.source.add_table(f"codes of {name}", "{", items, "}") if items else None


def _find_pattern(spelling: Spelling) -> str | None:
    """The fitted date format, if Python's `strptime` reads it as Polars does."""
    parts = FormatParts.of(spelling.date_format or ISO)
    is_plain = not re.search(r"%[^YymdHIMSpbB]|%.%|\[", parts.pattern)
    return parts.without_zone if is_plain and parts.pattern != ISO else None


def _list_offsets(name: str, spelling: Spelling) -> tuple[int, ...]:
    """Those that `transform` takes, if it refuses any."""

    def is_taken(offset: int) -> bool:
        try:
            zones.check_new(name, spelling, {offset}, has_utc=False)
        except FeatsiftError:
            return False
        return True

    taken = tuple(filter(is_taken, sorted({*_OFFSETS, *spelling.offsets})))
    return () if set(taken) >= set(_OFFSETS) else taken
