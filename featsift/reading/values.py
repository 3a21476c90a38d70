"""What the text in a column means: numbers, true and false, or just text."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from featsift.errors import FeatsiftError, listed
from featsift.features.identifiers import may_identify
from featsift.messages.text import counted
from featsift.reading.table import Expected, Spelling, Table, flag

_MARKERS = ("NA", "N/A", "N.A.", "NaN", "null", "None", "nil", "missing", "<NA>", "NaT", "\\N")
_SIGNS = ("", "?", "-", "--", "–", "—", ".", "..")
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
_MOST_NOTES = 10


def _number(decimal: str) -> str:
    """A pattern for a number written with this decimal mark."""
    group = f"[{',' if decimal == '.' else '.'}{_SPACERS}]"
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


def typed(
    cells: pl.DataFrame,
    rows: pl.Series,
    expected: Expected,
    decimal: str | None = None,
    *,
    native: Collection[str] = (),
    doubt_points: bool = False,
) -> Table:
    """Give each column of text the type that its values share. Times are left to `read_times`.

    `rows` numbers the rows for messages. In `native` columns, 1.234 was a number before it was
    text, whatever `decimal` says. With `doubt_points`, other cells must vouch for its point.
    """
    written = cells.to_dict()
    expected = expected.match(written)
    fitted = expected.fitted or {}
    free = {name: column for name, column in written.items() if not expected.covers(name, column)}
    notes = []
    for name in (name for name in free if name in fitted and fitted[name].missing):
        strays = free[name].str.strip_chars().is_in(list(fitted[name].missing)).fill_null(False)
        if strays.any():
            notes.append(describe_strays(free[name], strays, "numbers", rows))
            free[name] = free[name].set(strays, None)
    done, shown = _plain_numbers(free, decimal, native)
    values = {name: _known(column) for name, column in free.items() if name not in done}
    fits = {name: fit for name, column in values.items() if (fit := _fits(column, name in native))}

    marks = shown | {mark for fit in fits.values() if (mark := _own_mark(fit))}
    if expected.fitted is not None:  # the columns that are not needed show the file's mark too
        unread = (written[name].head(50).to_list() for name in written.keys() - {*free, *native})
        marks = marks or {mark for first in unread if (mark := _likely_mark(first, None))}
    marks = marks or {each.decimal for each in fitted.values() if each.decimal}
    of_file = Spelling(from_text=True, decimal=decimal or (min(marks) if len(marks) == 1 else None))
    spellings = dict.fromkeys(written, of_file)
    for name, column in values.items():
        if name in fits:
            mark = decimal or _decimal_mark(column, fits[name], marks, doubt_points, rows)
            read, note = _as_numbers(column, fits[name][mark], mark, name in native, rows)
            notes += note
            if read is not None:
                own = replace(of_file, decimal=_own_mark(fits[name]) or of_file.decimal)
                spellings[name] = own.with_missing(column.filter(~fits[name][mark]))
        else:
            read = _as_truths(column)
        if read is not None:
            done[name] = read
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"The like holds for {len(notes) - _MOST_NOTES:,} more columns."]
    columns = {name: done[name] if name in done else _stripped(written[name]) for name in written}
    return Table(pl.DataFrame(columns), tuple(notes), spellings)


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


def _plain_numbers(
    columns: dict[str, pl.Series], decimal: str | None, native: Collection[str]
) -> tuple[dict[str, pl.Series], set[str]]:
    """The columns that one cast reads in full, as most are, and the decimal marks they show."""
    likely = defaultdict(list)
    for name, column in columns.items():
        first = column.head(50).to_list()
        if (mark := _likely_mark(first, "." if name in native else decimal)) is not None:
            likely[mark].append(column)
    done, marks = {}, set()
    for mark, group in likely.items():
        cells = pl.DataFrame(group)
        if mark == ",":  # a point becomes a comma, and so fails the cast
            cells = cells.select(pl.all().str.replace_many([",", "."], [".", ","]))
        numbers = cells.cast(pl.Float64 if mark else pl.Int64, strict=False)
        for column, read in zip(group, numbers, strict=True):
            if read.null_count() == column.null_count() or MISSING.issuperset(
                column.filter(read.is_null()).drop_nulls().to_list()
            ):
                done[column.name] = read.fill_nan(None) if mark and math.isnan(read.sum()) else read
                if mark and column.name not in native:
                    marks.add(mark)
    return done, marks


def _likely_mark(first: list[str | None], decimal: str | None) -> str | None:
    """The decimal mark that these cells leave in no doubt, or "" if they are whole numbers."""
    known = [cell for cell in first if cell and cell not in MISSING]
    if not known or not is_value(known[0]):
        return None
    for mark in decimal or ".,":
        other = _GRAMMAR["," if mark == "." else "."]
        if any(mark in cell and (decimal or not other.match(cell)) for cell in known):
            return mark
    return "" if "".join(known).replace("-", "").isdecimal() else None


def _stripped(column: pl.Series) -> pl.Series:
    column = column.str.strip_chars()
    return column.set(column == "", None)


def _known(column: pl.Series) -> pl.Series:
    column = column.str.strip_chars().str.replace_many(
        list("０１２３４５６７８９．，－"), list("0123456789.,-")
    )
    return column.set(column.is_in(list(MISSING)), None)


def _fits(column: pl.Series, native: bool) -> dict[str, pl.Series] | None:
    """For each decimal mark, the cells that it makes numbers of. None unless most are numbers."""
    fits = {mark: column.str.contains(pattern) for mark, pattern in _NUMBER.items()}
    if native:
        bare = column.cast(pl.Float64, strict=False).is_not_null()
        fits = {mark: fit | bare for mark, fit in fits.items()}
    return fits if 2 * (fits["."] | fits[","]).sum() > column.count() else None


def _own_mark(fits: dict[str, pl.Series]) -> str | None:
    """The decimal mark that makes numbers of more cells than the other does."""
    points, commas = fits["."].sum(), fits[","].sum()
    return None if points == commas else "." if points > commas else ","


def _decimal_mark(
    column: pl.Series,
    fits: dict[str, pl.Series],
    marks: set[str],
    doubt_points: bool,
    rows: pl.Series,
) -> str:
    """The mark that the column shows, or else the one that the rest of the file shows."""
    if mark := _own_mark(fits) or (min(marks) if len(marks) == 1 else None):
        return mark
    doubtful = fits["."] & column.str.contains("[.,]" if doubt_points else ",")
    if not doubtful.any():
        return "."
    at = doubtful.arg_true()[0]
    raise FeatsiftError(
        f"{column[at]!r} in column {column.name!r}, row {rows[at]}, may have a decimal mark or a "
        f"thousands separator. Name the decimal mark: {flag('decimal', ',')} or "
        f"{flag('decimal', '.')}."
    )


def _as_numbers(
    column: pl.Series, fits: pl.Series, mark: str, native: bool, rows: pl.Series
) -> tuple[pl.Series | None, list[str]]:
    """The column as numbers, or None if its words are levels rather than slips; and any notes."""
    notes = []
    if not fits.all():
        words, at = column.filter(~fits), (~fits).arg_true()[0]
        example = f"{quote_example(column.name, words, column[at])} in row {rows[at]}"
        numbers = column.filter(fits)
        if not is_rare(len(words), words.n_unique(), len(numbers), numbers.n_unique()):
            kept = f"Column {column.name!r} was read as text: beside numbers, it has {example}"
            return None, [f"{kept}, and {len(words) - 1:,} more that are not numbers."]
        notes.append(describe_strays(column, ~fits, "numbers", rows))
        column = column.set(~fits.fill_null(False), None)
    if column.str.ends_with("%").any():
        notes.append(f"Percentages in column {column.name!r} were read as fractions: 5% is 0.05.")
    currencies = column.str.extract(f"({_LETTERED})").drop_nulls().unique().sort()
    if len(currencies) > 1:
        notes.append(f"Column {column.name!r} mixes {listed(currencies)}, and none was converted.")
    bare = _to_bare(column, mark)
    if native and mark == ",":
        bare = column.zip_with(column.cast(pl.Float64, strict=False).is_not_null(), bare)
    for dtype in (pl.Int64, pl.Int128, pl.Float64):
        if (read := bare.cast(dtype, strict=False)).null_count() == bare.null_count():
            break
    return read, notes


def read_amounts(column: pl.Series, mark: str) -> pl.Series:
    """The cells that are numbers with this decimal mark, as floats."""
    return _to_bare(column.str.strip_chars(), mark).cast(pl.Float64, strict=False)


def _to_bare(column: pl.Series, mark: str) -> pl.Series:
    """Numbers without currencies and separators, as a cast takes them."""
    group = "," if mark == "." else "."
    signed = column.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")  # as accountants write them
    return signed.str.replace_all(_LETTERED, "").str.replace_many(
        [mark, "−", "%", *group, *_SPACERS, *_CURRENCIES],
        [".", "-", "e-2", *[""] * (1 + len(_SPACERS) + len(_CURRENCIES))],
    )


def _as_truths(column: pl.Series) -> pl.Series | None:
    """The column as truth values, if every cell is one. A column without values holds numbers."""
    if not (known := column.drop_nulls()).len():
        return column.cast(pl.Float64)
    if is_value(known[0]) and known.str.contains("^(?i:true|false)$").all():
        return column.str.to_lowercase() == "true"
    return None
