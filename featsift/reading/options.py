"""What the user can say about how a table is written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from featsift.errors import FeatsiftError
from featsift.reading.table import DateFormat, find_format_fault
from featsift.settings.lines import Lines
from featsift.settings.shared import as_boolean


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a file. None leaves it to be worked out."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    date_format: DateFormat = None
    header_row: Any = None  # a number, once checked
    data_rows: Any = None  # the text of `Lines`, once checked
    quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.separator in ("\\t", "tab"):  # a real tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise FeatsiftError(f"separator must be one character, or 'tab', not {mark!r}.")
        if self.decimal not in (None, ".", ","):
            raise FeatsiftError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if isinstance(self.sheet, bool) or not isinstance(self.sheet, str | int | None):
            raise FeatsiftError(f"sheet must be a name or a number from 1, not {self.sheet!r}.")
        for name, value in {"header": self.header, "quotes": self.quotes}.items():
            if isinstance(value, str):
                object.__setattr__(self, name, as_boolean(name, value))
            elif not isinstance(value, bool | None):
                raise FeatsiftError(f"{name} must be True, False or None, not {value!r}.")
        self._check_lines()
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise FeatsiftError(
                    f"no encoding named {self.encoding!r}. Try utf-8, cp1252 or shift_jis."
                ) from None
        by_column = self.date_format if isinstance(self.date_format, Mapping) else {}
        for each in by_column.values() or [self.date_format or "%Y"]:
            if fault := find_format_fault(each):
                raise FeatsiftError(f"date_format is {each!r}: {fault}.")

    def _check_lines(self) -> None:
        if self.header_row is not None:
            if not str(self.header_row).isdecimal() or int(self.header_row) < 1:
                raise FeatsiftError(
                    f"header_row must be a line's number, counted from 1, not {self.header_row!r}."
                )
            if self.header is False:
                raise FeatsiftError("header=False says that there is no header_row. Unset one.")
            object.__setattr__(self, "header_row", int(self.header_row))
        if self.data_rows is not None:
            try:
                lines = Lines.parse(self.data_rows)
            except ValueError as error:
                raise FeatsiftError(f"data_rows is {self.data_rows!r:.60}: {error}.") from None
            if lines.first <= (self.header_row or 0):
                raise FeatsiftError(
                    f"data_rows must start below header_row, at {self.header_row + 1} or later."
                )
            object.__setattr__(self, "data_rows", str(lines))

    def without_lines(self) -> "ReadOptions":
        """For a further file of the same kind, to which the first's line numbers do not apply."""
        return replace(self, header_row=None, data_rows=None)

    def over(self, other: "ReadOptions") -> "ReadOptions":
        """These options, and the other's where these say nothing."""
        return replace(other, **{k: v for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True)
class Source:
    """A table that is yet to be read, with what the user has said about it."""

    data: object
    options: ReadOptions = ReadOptions()
