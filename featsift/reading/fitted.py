"""The columns of new rows, read as the fitted rows were read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.features.levels import (
    ROUNDED_CODE,
    as_levels,
    collect_long_codes,
    match_numerals,
    require_exact_codes,
)
from featsift.features.types import ARITHMETIC, DTYPES, column, type_of
from featsift.messages.text import counted
from featsift.reading import times, zones
from featsift.reading.columns import read_numbers
from featsift.reading.spellings import apply_spelling
from featsift.reading.table import ISO, Expected, FormatParts, Spelling
from featsift.reading.time_formats import as_text, is_of_digits
from featsift.reading.values import is_rare

_INSPECTED_ROWS = 100_000
_NUMBER_OR_TRUTH = re.compile(rf"(?i)[+-]?\d+(\.\d*)?|{ROUNDED_CODE}|true|false", re.ASCII)
_LONG_CODE = 12  # digits, from which a spreadsheet rounds a code
# The words that pandas.read_csv takes for missing.
_MISSING_TO_PANDAS = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", "NaN", "nan")
)
_EXAMPLES = {"time": "13:30:00", "duration": "26:30:00"}
# What a column of new times holds, in so few distinct rows that any length can be surveyed.
_SEEN = pl.Struct(
    {
        "is_read": pl.Boolean,
        "word": pl.String,
        "year": pl.Date,
        "offset": pl.Int16,
        "is_utc": pl.Boolean,
    }
)

Change = tuple[pl.Expr | None, list[str]]  # the column's new values, if any, and notes


def settle(
    spelling: Spelling, kind: str, zone: str | None, levels: Sequence[str], has_missing: bool
) -> Spelling:
    """All that new rows need to know of a fitted column, given how it was read."""
    markers = [level for level in levels if level in _MISSING_TO_PANDAS]
    is_marker_sure = spelling.from_text and len(markers) == 1 and not has_missing
    is_time = kind not in {*ARITHMETIC, "text"}
    return replace(
        spelling,
        decimal=spelling.decimal if kind in ARITHMETIC else None,
        date_format=spelling.date_format if is_time else None,
        zone=zone,
        offsets=(spelling.offsets or zones.list_fixed_offsets(zone)) if is_time else (),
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
    needs_clock: bool = False  # it times the rows that other rows may see

    def read(self) -> Change:
        found = type_of(self.dtype)
        if found is None or self.dtype == pl.Null:
            return None, []
        if self.kind == "text":
            return self._read_levels()
        if self.kind in ARITHMETIC:
            return self._read_numbers() if found == "text" else (None, [])
        has_digits = is_of_digits(self.date_format or self._saved.date_format)
        if found == "text" or (self.dtype.is_numeric() and has_digits):
            return self._read_times()
        if (found, self.kind) == ("date", "datetime"):
            return self._read_midnights()
        return self._move_to_zone() if found == "datetime" else (None, [])

    @property
    def _saved(self) -> Spelling:
        return self.spelling or Spelling()

    @property
    def _named_zone(self) -> str | None:
        return FormatParts.of(self.date_format or "").zone

    def _read_levels(self) -> Change:
        """A number is the level that it spells, where only one does."""
        saved = self._saved
        if self.dtype.is_temporal():
            return None, []
        had_long_codes = any(len(code) >= _LONG_CODE and code.isdecimal() for code in saved.codes)
        if self.dtype.is_float() or had_long_codes:
            require_exact_codes(collect_long_codes(self.rows, self.name), known=saved.codes)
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

    def _read_numbers(self) -> Change:
        """Text that another reader left as it was in the file, such as $12."""
        if not (self._saved.from_text and self.is_typed):
            return None, []
        text = column(self.name).cast(pl.String)
        cells = self._collect(self.rows.select(text))
        rows = pl.int_range(1, cells.height + 1, eager=True)
        table = read_numbers(cells, rows, Expected(fitted={self.name: self._saved}))
        written, numbers = cells.to_series(), table.frame.to_series()
        if not numbers.count():
            numbers = numbers.cast(DTYPES[self.kind])
        first = written.is_first_distinct()
        values = text.replace_strict(
            written.filter(first), numbers.filter(first), return_dtype=numbers.dtype
        )
        return values, list(table.notes)

    def _read_times(self) -> Change:
        spelling, seen = self._choose_format()
        notes = self._check_unread(seen, spelling.date_format)
        if doubt := times.describe_century(self.name, seen["year"], spelling.date_format or ISO):
            notes.append(f"Column {doubt} They were read as 1970 to 2069.")
        if self.kind != "datetime":
            zone = None
        elif self.spelling is None and seen["offset"].count():
            zone = "UTC"
        else:
            zone = self._named_zone or self._saved.zone
            notes += self._check_offsets(seen)
        dtype = pl.Datetime("us", zone) if zone else DTYPES[self.kind]

        def read(cells: pl.Series) -> pl.Series:
            return apply_spelling(cells, replace(spelling, zone=zone)).values.cast(dtype)

        values = column(self.name).map_batches(read, dtype, is_elementwise=True)
        return (self._to_fitted_zone(values, zone) if zone and self.spelling else values), notes

    def _choose_format(self) -> tuple[Spelling, pl.DataFrame]:
        """The format that is given or was fitted, unless these values are plainly in another.

        With it comes the survey of the values in that format.
        """
        given = FormatParts.of(self.date_format or "").without_zone
        usual = self._saved.date_format or ISO
        for each in filter(None, (given, usual)):
            spelling, seen = self._survey_text(each)
            is_new = ~pl.col("word").is_in(list(self._saved.missing))
            read, unread = (seen.filter(rows)["len"].sum() for rows in (pl.col("is_read"), is_new))
            if read >= unread or self.kind in _EXAMPLES:
                return spelling, seen
        cells = self.rows.select(column(self.name)).drop_nulls().head(_INSPECTED_ROWS)
        found = times.detect(self._collect(cells).to_series()).spelling.date_format
        if found and not times.are_rivals(found, usual):
            return self._survey_text(found)
        return self._survey_text(given or usual)

    def _survey_text(self, date_format: str) -> tuple[Spelling, pl.DataFrame]:
        spelling = Spelling(self.kind, date_format=date_format)

        def survey(cells: pl.Series) -> pl.Series:
            values, unread, offsets = apply_spelling(cells, spelling)
            words = as_text(cells, date_format).set(~unread, None) if unread.any() else None
            return _survey(values, offsets, words)

        return spelling, self._count(survey)

    def _check_unread(self, seen: pl.DataFrame, date_format: str | None) -> list[str]:
        """A note on the stray words among times. More than a few new ones are refused."""
        words = seen.drop_nulls("word").group_by("word").agg(pl.sum("len")).sort("word")
        if words.is_empty():
            return []
        new = words.filter(~pl.col("word").is_in(list(self._saved.missing)))
        if self._saved.has_unsaved_words:
            new = new.filter(pl.col("word").str.contains("[0-9]"))
        count = int(new["len"].sum())
        values = int(seen.filter("is_read")["len"].sum())
        levels = 0 if new["word"].str.contains("[0-9]").any() else values
        if count and (count >= values or not is_rare(count, new.height, values, levels)):
            if self.kind in _EXAMPLES:
                advice = f"Write such values as in {_EXAMPLES[self.kind]}, or leave them empty."
            else:
                advice = (
                    f"That is not {date_format!r}. Mend such values or, if the format is another, "
                    f"name it, as with {times.advise(self.name, times.suggest(new['word']))}."
                )
            raise FeatsiftError(
                f"column {self.name!r} held {self.kind} values when the selection was made, and "
                f"now holds text such as {new['word'][0]!r:.60}. {advice}"
            )
        return [
            f"Column {self.name!r} holds dates or times, so {listed(words['word'])} in "
            f"{counted(int(words['len'].sum()), 'row')} was read as missing."
        ]

    def _read_midnights(self) -> Change:
        if self.needs_clock:
            raise FeatsiftError(
                f"{self.name!r} had times of day when the selection was made, and now has dates, "
                "which cannot tell what came before a row. Pass its times."
            )
        midnights, zone = column(self.name).cast(DTYPES["datetime"]), self._saved.zone
        return zones.localize(midnights, zone) if zone else midnights, []

    def _move_to_zone(self) -> Change:
        values, own_zone = column(self.name), getattr(self.dtype, "time_zone", None)
        if self.kind == "date":
            return values.dt.date(), []
        if self.kind != "datetime" or self.spelling is None:
            return None, []
        if zone := self._named_zone:
            return self._to_fitted_zone(zones.move(values, own_zone, zone), zone), []
        if own_zone == self._saved.zone:
            return None, []
        seen = self._count(lambda cells: _survey(*zones.to_stamps(cells)))
        return self._to_fitted_zone(values, own_zone), self._check_offsets(seen)

    def _to_fitted_zone(self, values: pl.Expr, own_zone: str | None) -> pl.Expr:
        zone = self._saved.zone
        return values if zone == own_zone else zones.move(values, own_zone, zone)

    def _check_offsets(self, seen: pl.DataFrame) -> list[str]:
        """What the user must know of times that have a zone or offsets unlike the fitted ones."""
        saved, offsets = self._saved, seen.filter("is_read")["offset"]
        if self._named_zone:
            return []
        notes = zones.check_new(self.name, saved, set(offsets.drop_nulls()), seen["is_utc"].any())
        if saved.zone and offsets.null_count():
            notes.append(
                f"Column {self.name!r} has times without a zone, which were read in {saved.zone}, "
                "the zone that the selection was made in."
            )
        elif not (saved.zone or saved.offsets) and offsets.count():
            notes.append(
                f"Column {self.name!r} had no time zone when the selection was made, so its times "
                "were read as their own clocks show them."
            )
        return notes

    def _count(self, survey: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
        surveyed = column(self.name).map_batches(survey, _SEEN, is_elementwise=True)
        seen = self.rows.select(seen=surveyed).unnest("seen")
        return self._collect(seen.group_by(pl.all()).len())

    def _has(self, condition: pl.Expr) -> bool:
        return bool(self._collect(self.rows.head(_INSPECTED_ROWS).select(condition.any())).item())

    @staticmethod
    def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.collect(engine="streaming")


def _survey(
    values: pl.Series, offsets: pl.Series | None, words: pl.Series | None = None
) -> pl.Series:
    """A row of `_SEEN` for each of these times, which are as their clocks show them."""
    local = values if offsets is not None else pl.Series(dtype=pl.Date).clear(len(values))
    stamps = pl.select(is_read=values.is_not_null(), word=words, local=local, offset=offsets)
    year = pl.col("local").dt.date().dt.truncate("1y")
    seen = pl.struct("is_read", "word", year.alias("year"), "offset", is_utc=zones.IS_UTC_IN_SUMMER)
    return stamps.select(seen.cast(_SEEN)).to_series()
