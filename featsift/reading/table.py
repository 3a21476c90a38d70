"""What a reader is told, and what it gives back."""

from dataclasses import dataclass

import polars as pl

from featsift.errors import FeatsiftError

TOO_LARGE = "Use fewer rows or columns, or a machine with more memory."


def flag(name: str, value: str) -> str:
    """A reading option, spelled for the command line and for Python."""
    return f"--{name} {value!r} ({name}={value!r} in Python)"


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a file. None leaves it to be worked out."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None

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
        if not isinstance(self.header, bool | None):
            raise FeatsiftError(f"header must be True, False or None, not {self.header!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, TypeError, ValueError):
                raise FeatsiftError(
                    f"no encoding named {self.encoding!r}. Try utf-8, cp1252 or shift_jis."
                ) from None


@dataclass(frozen=True)
class AsWritten:
    """Columns that stay text: `always`, or `if_padded` with zeros as postcodes and IDs are."""

    always: frozenset[str] = frozenset()
    if_padded: frozenset[str] = frozenset()

    def covers(self, name: str, cells: pl.Series) -> bool:
        meant = any(name.casefold() == typed.strip().casefold() for typed in self.if_padded)
        padded = meant and cells.str.contains(r"^\s*0[0-9]+\s*$").any()
        return padded or name in self.always


@dataclass(frozen=True)
class Source:
    """A table that is yet to be read, with what the user has said about it."""

    data: object
    options: ReadOptions = ReadOptions()


@dataclass(frozen=True)
class Table:
    """A frame, and the sentences that tell the user what was done to get it."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
