"""How numbers, truth values and missing values are written."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from featsift.errors import listed
from featsift.features.identifiers import may_identify
from featsift.messages.text import counted

_MARKERS = ("NA", "N/A", "N.A.", "NaN", "null", "None", "nil", "missing", "<NA>", "NaT", "\\N")
_SIGNS = ("", "?", "-", "-nan", "--", "–", "—", ".", "..")
_EXCEL_ERRORS = ("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING = frozenset(
    spelling
    for marker in _MARKERS + _SIGNS + _EXCEL_ERRORS
    for spelling in (marker, marker.lower(), marker.upper(), marker.title())
)

_SPACERS = " '’\u00a0\u202f"
_CURRENCIES = "$€£¥₹"
_CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR"
_LETTERED = rf"[A-Z]{{1,3}}[$¥]|\b(?:{_CURRENCY_CODES})\b"  # US$, R$, CHF
_CURRENCY = f"(?:[{_CURRENCIES}]|{_LETTERED})"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DATETIME = _DATE + r"(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?"
_ZONE = r" ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)"
OTHER_MARK = {".": ",", ",": "."}

_Text = TypeVar("_Text", pl.Series, pl.Expr)


def _number(decimal: str) -> str:
    """A pattern for a number written with this decimal mark."""
    group = f"[{OTHER_MARK[decimal]}{_SPACERS}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    amount = rf"(?:{_CURRENCY}\s?-?)?{digits}(?:\s?(?:{_CURRENCY}|%))?"
    return rf"^(?:[+−-]?(?:{amount}|(?i:inf|infinity))|\({amount}\)|{amount}-)$"


_NUMBER = {decimal: _number(decimal) for decimal in ".,"}
_GRAMMAR = {decimal: re.compile(pattern) for decimal, pattern in _NUMBER.items()}
_VALUE = re.compile("|".join([*_NUMBER.values(), f"{_DATETIME}(?:{_ZONE})?$", "(?i:true|false)$"]))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, a date or a truth value, and so is unlikely to be a name."""
    return _VALUE.match(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    plain = unicodedata.normalize("NFKC", cell)
    return bool(_GRAMMAR["."].match(plain) or _GRAMMAR[","].match(plain))


def known(cells: pl.Series) -> pl.Series:
    """The cells stripped and in ASCII digits, with null for each marker of a missing value."""
    cells = cells.str.strip_chars().str.replace_many(
        list("０１２３４５６７８９．，－"), list("0123456789.,-")
    )
    return cells.set(cells.is_in(list(MISSING)), None)


def are_numbers(text: pl.Series, mark: str) -> pl.Series:
    return text.str.contains(_NUMBER[mark])


def shows_mark(columns: Sequence[pl.Series], mark: str) -> bool:
    """Whether some cell is a number with this decimal mark, and with no other."""
    cells = pl.concat([pl.Series(dtype=pl.String), *columns], rechunk=False)
    text = known(cells.filter(cells.str.contains(rf"^[^:/]*[{mark}][0-9]")))
    return (are_numbers(text, mark) & ~are_numbers(text, OTHER_MARK[mark])).any()


def find_plain_mark(first: list[str | None], decimal: str | None) -> str | None:
    """The decimal mark that these cells leave in no doubt, or "" if they are whole numbers."""
    cells = [cell for cell in first if cell and cell not in MISSING]
    if not cells or not is_number(cells[0]):
        return None
    for mark in decimal or ".,":
        other = _GRAMMAR[OTHER_MARK[mark]]
        if any(mark in cell and (decimal or not other.match(cell)) for cell in cells):
            return mark
    return "" if "".join(cells).replace("-", "").isdecimal() else None


def swap_marks(cells: _Text) -> _Text:
    """Decimal commas as a cast takes them. A point becomes a comma, and so fails the cast."""
    return cells.str.replace_many([",", "."], [".", ","])


def parse_numbers(cells: pl.Series, mark: str, native: bool = False) -> pl.Series:
    """The cells that are numbers with this decimal mark, in the narrowest type that holds all."""
    bare = swap_marks(cells) if mark == "," else cells.clone()
    if native and mark == ",":
        bare = cells.zip_with(cells.cast(pl.Float64, strict=False).is_not_null(), bare)
    odd = bare.cast(pl.Float64, strict=False).fill_nan(None).is_null() & cells.is_not_null()
    if odd.any():
        text = known(cells.filter(odd))
        amounts = text.set(~are_numbers(text, mark).fill_null(False), None)
        bare.scatter(odd.arg_true(), _to_bare(amounts, mark))
    for dtype in (pl.Int64, pl.Int128):
        if (whole := bare.cast(dtype, strict=False)).null_count() == bare.null_count():
            return whole
    return bare.cast(pl.Float64, strict=False)


def has_symbols(amounts: pl.Series, mark: str | None) -> bool:
    """Whether a cast would not do for these numbers, as for 5%, $12 or 1,250.5."""
    bare = (swap_marks(amounts) if mark == "," else amounts).str.strip_chars()
    return bare.cast(pl.Float64, strict=False).has_nulls()


def parse_truths(cells: pl.Series) -> pl.Series:
    words = cells.str.strip_chars().str.to_lowercase()
    return words.replace_strict({"true": True, "false": False}, default=None).cast(pl.Boolean)


def read_amounts(column: pl.Series, mark: str) -> pl.Series:
    """The cells that are numbers with this decimal mark, as floats."""
    return parse_numbers(column, mark).cast(pl.Float64)


def describe_units(amounts: pl.Series) -> list[str]:
    """The notes on a column's percentages and currencies."""
    notes, name = [], amounts.name
    if amounts.str.ends_with("%").any():
        notes.append(f"Percentages in column {name!r} were read as fractions: 5% is 0.05.")
    currencies = amounts.str.extract(f"({_LETTERED})").drop_nulls().unique().sort()
    if len(currencies) > 1:
        notes.append(f"Column {name!r} mixes {listed(currencies)}, and none was converted.")
    return notes


def describe_strays(
    column: pl.Series, strays: pl.Series, kind: str, rows: pl.Series | None = None
) -> str:
    """The note on the values of a column that were read as missing, which `strays` marks."""
    words, at = column.filter(strays), strays.arg_true()[0]
    if may_identify(column.name, words.unique()):
        first = at + 1 if rows is None else rows[at]
        return (
            f"Column {column.name!r} holds {kind}, so other text was read as missing in "
            f"{counted(len(words), 'row')}, starting at row {first}."
        )
    others = f", and so were {len(words) - 1:,} more: {listed(words.unique(maintain_order=True))}"
    return (
        f"Column {column.name!r} holds {kind}, so {column[at][:60]!r} in row "
        f"{at + 1 if rows is None else rows[at]} was read as missing"
        f"{others if len(words) > 1 else ''}."
    )


def quote_example(name: str, words: pl.Series, example: str) -> str:
    """One of a column's `words` for a note, unless it may be a person's: notes are saved."""
    return "other text" if may_identify(name, words.unique()) else repr(example[:60])


def is_rare(words: int, distinct_words: int, values: int, distinct_values: int) -> bool:
    """Whether so many words are slips among measurements, unlike "3+" among 0, 1 and 2."""
    share = words / (words + values)
    if words == 1 or share <= 0.01:
        return True
    measured = distinct_values > 10 or distinct_values > values / 2
    return measured and (share <= 0.05 or distinct_words <= 3)


def _to_bare(column: pl.Series, mark: str) -> pl.Series:
    """Numbers without currencies and separators, as a cast takes them."""
    signed = column.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")  # as accountants write them
    return signed.str.replace_all(_LETTERED, "").str.replace_many(
        [mark, "−", "%", OTHER_MARK[mark], *_SPACERS, *_CURRENCIES],
        [".", "-", "e-2", *[""] * (1 + len(_SPACERS) + len(_CURRENCIES))],
    )
