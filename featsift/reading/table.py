"""What a reader is told, and what it gives back."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import polars as pl

from featsift.features.kinds.times import require_zone
from featsift.features.parameters import with_tuples

TOO_LARGE = "Use fewer rows or columns, or a machine with more memory."
ISO = "%Y-%m-%d"
_MOST_SAVED_WORDS = 20
_FORMAT_PARTS = re.compile(r"(?s)(.*?)(?:\[(\d{4})-(\d{4})\])?(?:\[([A-Za-z][\w/+-]*)\])?")
_NOT_A_QUANTITY = r"^\s*(0[0-9]+|[0-9]{20,})\s*$"

DateFormat = str | Mapping[str, str] | None  # for every column that it fits, or by column


def flag(name: str, value: str | int | dict[str, str]) -> str:
    """A reading option, spelled for the command line and for Python."""
    return flags(**{name: value})


def flags(**options: str | int | dict[str, str]) -> str:
    def quote(value: str | int | dict[str, str]) -> str:
        word = "=".join(*value.items()) if isinstance(value, dict) else value
        if isinstance(word, int):
            return str(word)
        return shlex.quote(word) if "'" in word else f"'{word}'"

    words = (f"--{name.replace('_', '-')} {quote(value)}" for name, value in options.items())
    keywords = (f"{name}={value!r}" for name, value in options.items())
    return f"{' '.join(words)} ({', '.join(keywords)} in Python)"


def find_column(name: object, columns: Collection[str]) -> str | None:
    """The column meant by a name, which may differ in letter case if only one column fits."""
    wanted = str(name)
    if wanted in columns:
        return wanted
    fits = [each for each in columns if each.strip().casefold() == wanted.strip().casefold()]
    return fits[0] if len(fits) == 1 else None


class FormatParts(NamedTuple):
    """A date format, and what may follow it in brackets: `%d/%m/%y[1930-2029][Europe/Berlin]`."""

    pattern: str
    first_year: int | None = None  # of the hundred that two digits stand for
    zone: str | None = None

    @classmethod
    def of(cls, date_format: str) -> "FormatParts":
        pattern, first, last, zone = _FORMAT_PARTS.fullmatch(date_format).groups()  # type: ignore[union-attr]
        if first and int(last) != int(first) + 99:
            raise ValueError(f"two digits stand for 100 years, such as [{first}-{int(first) + 99}]")
        return cls(pattern, int(first) if first else None, zone)

    @property
    def without_zone(self) -> str:
        first = self.first_year
        return self.pattern + (f"[{first}-{first + 99}]" if first else "")


def find_format_fault(text: object) -> str | None:
    """What keeps this from being a date format, if anything does."""
    try:
        pattern, _, zone = FormatParts.of(text if isinstance(text, str) else "")
        require_zone(zone)
    except ValueError as error:
        return str(error)
    has_hour, has_minute = bool(re.search("%[HI]", pattern)), "%M" in pattern
    is_unknown = re.search("%([^YyGVumdejbBaAFDHIMSTRpfzZsq]|$)", pattern)
    if not re.search("%[YyGFDs]", pattern) or has_hour != has_minute or is_unknown:
        return "it must be a strptime format with a year, such as '%d/%m/%Y'"
    return None


def _read_fields(kind: Any, saved: Mapping[str, Any]) -> dict[str, Any]:
    known = {each.name: saved[each.name] for each in fields(kind) if each.name in saved}
    return with_tuples(known)


@dataclass(frozen=True)
class Spelling:
    """What was settled about one column when fitting, by which any further rows are read."""

    type: str = "text"  # one of `DTYPES`; a selection saves it with its inputs
    from_text: bool = False  # it came from delimited text or a workbook
    decimal: str | None = None
    both_marks: bool = False  # the file had the other decimal mark too
    notation: str | None = None  # what a database would misread: "symbols", "clock" or "padding"
    date_format: str | None = None  # set for every column of times that was text
    zone: str | None = None
    offsets: tuple[int, ...] = ()  # minutes from UTC, of times that came with these and no zone
    missing: tuple[str, ...] = ()  # stray words that were read as missing
    codes: tuple[str, ...] = ()  # the levels that another reader would take for numbers
    missing_level: str | None = None  # the level that pandas would take for missing

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> "Spelling":
        return cls(**_read_fields(cls, saved))

    def to_saved(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value and key != "type"}

    def with_missing(self, words: pl.Series) -> "Spelling":
        return replace(self, missing=tuple(words.unique().sort().head(_MOST_SAVED_WORDS)))

    @property
    def has_unsaved_words(self) -> bool:
        return len(self.missing) >= _MOST_SAVED_WORDS


@dataclass(frozen=True)
class Layout:
    """What was settled about a text file or a sheet when fitting, by which new files are read."""

    encoding: str | None = None  # unless it was Unicode
    separator: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    header_row: int | None = None
    width: int | None = None  # set if there was no header
    labels_above: tuple[str, ...] = ()  # digests, of the lines between the header and the data
    label_below: str | None = None  # of the line that started what was left out below the data
    repeats_header: bool = False  # and those lines were left out

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> "Layout":
        return cls(**_read_fields(cls, saved))

    def to_saved(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value != getattr(Layout, key)}


@dataclass(frozen=True)
class Expected:
    """What the caller knows of the columns."""

    text: Collection[str] = ()  # these stay as they are written
    codes: Collection[str] = ()  # so do these, if a number would lose zeros or digits
    targets: Collection[Any] = ()
    time: str | None = None
    # For new rows, the only columns beside `codes` that are needed.
    fitted: Mapping[str, Spelling] | None = None
    every_row: bool = False  # no row that may be data is dropped
    layout: Layout | None = None  # for new rows, that of the fitted file

    @property
    def labels(self) -> set[str | None]:
        """The columns that are no features, where 2024-01 or 10:30 may be just a name."""
        return {*self.codes, *self.targets} - {self.time}

    @property
    def may_have_units(self) -> bool:
        """New rows start right under the header, if the fitted ones did."""
        return self.layout is None or bool(self.layout.labels_above)

    def match(self, columns: Iterable[str]) -> "Expected":
        """The same, with each name as the table spells it."""
        known = dict.fromkeys(columns)

        def spell(name: Any) -> Any:
            return None if name is None else find_column(name, known) or name

        return Expected(
            frozenset(map(spell, self.text)),
            frozenset(map(spell, self.codes)),
            frozenset(spell(str(name)) for name in self.targets),
            spell(self.time),
            self.fitted and {spell(name): each for name, each in self.fitted.items()},
            self.every_row,
            self.layout,
        )

    def covers(self, name: str, cells: pl.Series) -> bool:
        """Whether a column stays as it is."""
        if name in self.text:
            return True
        if self.fitted is not None and name in self.fitted:
            return False
        if name in self.codes:
            return cells.dtype == pl.String and cells.str.contains(_NOT_A_QUANTITY).any()
        return self.fitted is not None


class Scan(NamedTuple):
    """As `Table`, for rows that may be read in parts."""

    rows: pl.LazyFrame
    notes: tuple[str, ...] = ()
    spellings: Mapping[str, Spelling] = {}
    layout: Layout | None = None
    categories: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Table:
    """A frame, and the sentences that tell the user what was done to get it."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    categories: frozenset[str] = frozenset()  # columns of numbers that pandas held as categories
    has_times_read: bool = False
    index: tuple[str, ...] = ()  # columns that were the index of a pandas frame
    layout: Layout | None = None
    # For times that were read by their clocks, each row's minutes from UTC.
    offsets: Mapping[str, pl.Series] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def lazy(self) -> Scan:
        return Scan(self.frame.lazy(), self.notes, self.spellings, self.layout, self.categories)
