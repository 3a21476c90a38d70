"""The columns of new rows, read as the fitted rows were read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.features.levels import as_levels, match_numerals
from featsift.features.types import ARITHMETIC, DTYPES, column, type_of
from featsift.messages.text import counted
from featsift.reading import time_formats, times
from featsift.reading.table import Expected, Spelling
from featsift.reading.values import is_rare, typed
from featsift.reading.zones import localize

_INSPECTED_ROWS = 100_000
_NUMBER_OR_TRUTH = re.compile(r"(?i)[+-]?\d+(\.\d*)?|true|false", re.ASCII)
# The words that pandas.read_csv takes for missing.
_MISSING_TO_PANDAS = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan")
)
_EXAMPLES = {"time": "13:30:00", "duration": "26:30:00"}

Reading = tuple[pl.Expr | None, list[str]]  # the column's new values, if any, and notes


def settle(
    spelling: Spelling, kind: str, zone: str | None, levels: Sequence[str], has_missing: bool
) -> Spelling:
    """All that new rows need to know of a fitted column, given how it was read."""
    markers = [level for level in levels if level in _MISSING_TO_PANDAS]
    is_marker_sure = spelling.from_text and len(markers) == 1 and not has_missing
    return replace(
        spelling,
        decimal=spelling.decimal if kind in ARITHMETIC else None,
        zone=zone,
        codes=tuple(filter(_NUMBER_OR_TRUTH.fullmatch, levels)),
        missing_level=markers[0] if is_marker_sure else None,
    )


@dataclass(frozen=True)
class NewColumn:
    """One input among new rows, and what is known of it."""

    rows: pl.LazyFrame
    name: str
    dtype: pl.DataType
    kind: str  # the type that was fitted
    spelling: Spelling | None  # None if the selection has saved none
    date_format: str | None  # as the user gave it for these rows
    is_typed: bool  # the source tells text from numbers
    is_pandas: bool

    def read(self) -> Reading:
        found = type_of(self.dtype)
        if found is None or self.dtype == pl.Null:
            return None, []
        if self.kind == "text":
            return self._read_levels()
        if self.kind in ARITHMETIC:
            return self._read_numbers() if found == "text" else (None, [])
        if found == "text" or (self.dtype.is_numeric() and self._is_format_of_digits):
            return self._read_times()
        return self._move_to_zone() if found == "datetime" else (None, [])

    @property
    def _saved(self) -> Spelling:
        return self.spelling or Spelling()

    @property
    def _is_format_of_digits(self) -> bool:
        return times.is_of_digits(self.date_format or self._saved.date_format)

    def _read_levels(self) -> Reading:
        """A number is the level that it spells, where only one does."""
        saved = self._saved
        if self.dtype.is_temporal():
            return None, []
        levels = as_levels(column(self.name), self.dtype).cast(pl.String)
        if saved.from_text and self.is_pandas:
            levels = levels.str.strip_chars().replace("", None)
        numerals = match_numerals(saved.codes)
        if self.dtype == pl.Boolean:
            levels = levels.replace({each.lower(): each for each in saved.codes})
        elif self.dtype.is_numeric():
            levels = levels.replace(numerals)
        elif numerals and not self.is_typed:
            number = levels.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
            if not saved.from_text and set(numerals) == set(saved.codes):  # fitted as numbers
                number = number.str.replace(r"^0+([0-9])", "${1}")
            matched = number.replace_strict(numerals, default=levels, return_dtype=pl.String)
            levels = pl.when(levels.is_in(list(saved.codes))).then(levels).otherwise(matched)
        if not (saved.missing_level and self.is_pandas and self._has(levels.is_null())):
            return levels, []
        note = (
            f"Missing values in column {self.name!r} were read as its level "
            f"{saved.missing_level!r}, which pandas reads as missing."
        )
        return levels.fill_null(saved.missing_level), [note]

    def _read_numbers(self) -> Reading:
        """Text that another reader left as it was in the file, such as $12."""
        if not (self._saved.from_text and self.is_typed):
            return None, []
        text = column(self.name).cast(pl.String)
        cells = self._collect(self.rows.select(text))
        rows = pl.int_range(1, cells.height + 1, eager=True)
        table = typed(cells, rows, Expected(fitted={self.name: self._saved}))
        written, numbers = cells.to_series(), table.frame.to_series()
        if not numbers.count():
            numbers = numbers.cast(DTYPES[self.kind])
        first = written.is_first_distinct()
        values = text.replace_strict(
            written.filter(first), numbers.filter(first), return_dtype=numbers.dtype
        )
        return values, list(table.notes)

    def _read_times(self) -> Reading:
        saved, name = self._saved, self.name
        date_format = self.date_format or saved.date_format
        text = times.present(column(name), self.dtype, date_format).alias("text")
        first = self._collect(self.rows.select(text).drop_nulls().head(_INSPECTED_ROWS))
        dtype = DTYPES[self.kind]
        notes = []
        if self.kind in ("date", "datetime"):
            date_format = self._choose_format(first)
        if self.kind == "datetime":
            stamps = time_formats.parse_stamp(pl.col("text"), date_format or time_formats.ISO)
            stamps = stamps.struct.unnest()
            offsets = first.select(stamps).drop_nulls("local")["offset"]
            zone = saved.zone or ("UTC" if self.spelling is None and offsets.count() else None)
            dtype = pl.Datetime("us", zone)
            if offsets.null_count() if zone else offsets.count():
                notes.append(self._describe_shift(zone))
        values = time_formats.parse(text, dtype, date_format or time_formats.ISO)
        unread = self.rows.filter(text.is_not_null() & values.is_null()).group_by(text).len()
        if (words := self._collect(unread).sort("text")).height:
            notes.append(self._check_unread(words, text, date_format))
        return values, notes

    def _choose_format(self, first: pl.DataFrame) -> str:
        """The fitted format, unless these values are plainly in another."""
        usual = self._saved.date_format or time_formats.ISO
        for each in filter(None, (self.date_format, usual)):
            read = first.select(time_formats.parse(pl.col("text"), pl.Date(), each)).to_series()
            if 2 * read.count() >= len(read):
                return each
        found = times.detect(first.to_series(), self.name)
        if found.dtype is None or times.are_rivals(found.date_format, usual):
            return self.date_format or usual
        return found.date_format

    def _check_unread(self, words: pl.DataFrame, text: pl.Expr, date_format: str | None) -> str:
        """A note on the stray words among times. More than a few are refused."""
        new = words.filter(~pl.col("text").is_in(list(self._saved.missing)))
        count = int(new["len"].sum())
        values = self._collect(self.rows.select(text.count())).item() - int(words["len"].sum())
        levels = 0 if new["text"].str.contains("[0-9]").any() else values
        if count and (count >= values or not is_rare(count, new.height, values, levels)):
            if self.kind in _EXAMPLES:
                advice = f"Write such values as in {_EXAMPLES[self.kind]}, or leave them empty."
            else:
                advice = (
                    f"That is not {date_format!r}. Mend such values or, if the format is another, "
                    f"name it, as with {times.advise(self.name, times.suggest(new['text']))}."
                )
            raise FeatsiftError(
                f"column {self.name!r} held {self.kind} values when the selection was made, and "
                f"now holds text such as {new['text'][0]!r:.60}. {advice}"
            )
        return (
            f"Column {self.name!r} holds dates or times, so {listed(words['text'])} in "
            f"{counted(int(words['len'].sum()), 'row')} was read as missing."
        )

    def _move_to_zone(self) -> Reading:
        values, zone = column(self.name), self._saved.zone
        own_zone = getattr(self.dtype, "time_zone", None)
        if self.kind == "date":
            return values.dt.date(), []
        if self.kind != "datetime" or self.spelling is None or zone == own_zone:
            return None, []
        if zone and own_zone:
            return values.dt.convert_time_zone(zone), []
        notes = [self._describe_shift(zone)] if self._has(values.is_not_null()) else []
        return (localize(values, zone) if zone else values.dt.replace_time_zone(None)), notes

    def _describe_shift(self, zone: str | None) -> str:
        if zone:
            return (
                f"Column {self.name!r} has times without a zone, which were read in {zone}, the "
                "zone that the selection was made in."
            )
        return (
            f"Column {self.name!r} had no time zone when the selection was made, so its times "
            "were read as their own clocks show them."
        )

    def _has(self, condition: pl.Expr) -> bool:
        return bool(self._collect(self.rows.head(_INSPECTED_ROWS).select(condition.any())).item())

    @staticmethod
    def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.collect(engine="streaming")
