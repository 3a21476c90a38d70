"""What each column of text holds: numbers, true and false, times, or just text."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.types import type_of
from featsift.reading import times, values
from featsift.reading.options import ReadOptions
from featsift.reading.spellings import apply_spelling
from featsift.reading.table import Expected, Spelling, Table, flag
from featsift.reading.values import MISSING, OTHER_MARK

_MOST_NOTES = 10
_FIRST_CELLS = 50
_SAMPLED_CELLS = 200


def read_columns(
    cells: pl.DataFrame,
    rows: pl.Series,
    expected: Expected,
    options: ReadOptions,
    *,
    native: Collection[str] = (),
    doubt_points: bool = False,
) -> Table:
    """Give each column of a file's text the type that its values share.

    `apply_spelling` reads further rows of the file by the table's `spellings`. The other arguments
    are those of `read_numbers`.
    """
    expected = expected.match(cells.columns)
    dated = times.list_like_numbers(cells, options.date_format, expected)
    as_text = replace(expected, text={*expected.text, *dated})
    table = read_numbers(
        cells, rows, as_text, options.decimal, native=native, doubt_points=doubt_points
    )
    return times.read_times(table, options.date_format, expected, rows=rows)


def read_numbers(
    cells: pl.DataFrame,
    rows: pl.Series,
    expected: Expected,
    decimal: str | None = None,
    *,
    native: Collection[str] = (),
    doubt_points: bool = False,
) -> Table:
    """Read the columns of numbers and of truth values, and strip the rest.

    `rows` numbers the rows for messages. In `native` columns, 1.234 was a number before it was
    text, whatever `decimal` says. With `doubt_points`, other cells must vouch for its point.
    """
    written = cells.to_dict()
    expected = expected.match(written)
    fitted = expected.fitted or {}
    free = {name: column for name, column in written.items() if not expected.covers(name, column)}
    notes = []
    for name in (name for name in free if name in fitted and fitted[name].missing):
        if (strays := _find_fitted_strays(free[name], fitted[name])).any():
            notes.append(values.describe_strays(free[name], strays, "numbers", rows))
            free[name] = free[name].set(strays, None)
    read, marks = _cast_plain_numbers(free, decimal, native)
    odd = {name: column for name, column in free.items() if name not in read}
    fits = {name: fit for name, column in odd.items() if (fit := _fits(column, name in native))}
    marks |= {name: mark for name, fit in fits.items() if (mark := _own_mark(fit))}
    shown = set(filter(None, marks.values()))
    rest = [column for name, column in written.items() if name not in read and name not in native]
    if expected.fitted is not None and not shown:  # the columns that are not needed show it too
        first = [column.head(_FIRST_CELLS) for column in rest if column.name not in free]
        shown = {mark for mark in ".," if values.shows_mark(first, mark)}
    of_file = Spelling(from_text=True, decimal=decimal or (min(shown) if len(shown) == 1 else None))

    spellings = dict.fromkeys(written, of_file)
    for name, column in odd.items():
        if name in fits:
            mark = decimal or marks.get(name) or _inherit_mark(of_file, fitted.get(name))
            marks[name] = mark or _assume_point(column, fits[name]["."], doubt_points, rows)
            spelling = replace(of_file, type="integer", decimal=marks[name])
            numbers, unread, _ = apply_spelling(column, spelling, native=name in native)
            are_numbers, more = _check_numbers(column, numbers, unread, rows)
            notes += more
            if are_numbers:
                read[name] = numbers
                if values.has_symbols(column.filter(numbers.is_not_null()), spelling.decimal):
                    spelling = replace(spelling, notation="symbols")
                spellings[name] = spelling.with_missing(values.known(column.filter(unread)))
        elif (truths := _as_truths(column)) is not None:
            read[name] = truths

    used = {name: decimal or marks.get(name) or of_file.decimal for name in read}
    others = {OTHER_MARK[mark] for mark in used.values() if mark}
    mixed = {OTHER_MARK[mark] for mark in others if mark in shown or values.shows_mark(rest, mark)}
    for name, column in written.items():
        if name in used:
            kind, mark = str(type_of(read[name].dtype)), used[name]
            spellings[name] = replace(
                spellings[name], type=kind, decimal=mark, both_marks=mark in mixed
            )
        else:
            read[name] = apply_spelling(column, of_file).values
            if (read[name] != column).any():
                spellings[name] = replace(of_file, notation="padding")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"The like holds for {len(notes) - _MOST_NOTES:,} more columns."]
    return Table(pl.DataFrame({name: read[name] for name in written}), tuple(notes), spellings)


def _find_fitted_strays(column: pl.Series, fitted: Spelling) -> pl.Series:
    """The cells that were missing in fitting. If too many were to save, any word may be one."""
    text = values.known(column)
    strays = text.is_in(list(fitted.missing))
    if fitted.has_unsaved_words:
        strays |= ~(values.are_numbers(text, ".") | values.are_numbers(text, ","))
    return strays.fill_null(False)


def _cast_plain_numbers(
    columns: Mapping[str, pl.Series], decimal: str | None, native: Collection[str]
) -> tuple[dict[str, pl.Series], dict[str, str | None]]:
    """The columns that one cast reads in full, as most are, and the decimal marks that they show.

    `apply_spelling` would give the same values, a column at a time.
    """
    likely = defaultdict(list)
    for name, column in columns.items():
        first = column.head(_FIRST_CELLS).to_list()
        if (mark := values.find_plain_mark(first, "." if name in native else decimal)) is not None:
            likely[mark].append(column)
    read: dict[str, pl.Series] = {}
    marks: dict[str, str | None] = {}
    for mark, group in likely.items():
        cells = pl.DataFrame(group)
        cells = cells.select(values.swap_marks(pl.all())) if mark == "," else cells
        cast = cells.cast(pl.Float64 if mark else pl.Int64, strict=False)
        for column, numbers in zip(group, cast, strict=True):
            numbers = numbers.fill_nan(None) if mark and math.isnan(numbers.sum()) else numbers
            if numbers.null_count() == column.null_count() or MISSING.issuperset(
                column.filter(numbers.is_null()).drop_nulls().unique()
            ):
                read[column.name] = numbers
                if mark and column.name not in native:
                    marks[column.name] = mark
    return read, marks


def _fits(column: pl.Series, native: bool) -> dict[str, pl.Series] | None:
    """For each decimal mark, the cells that it makes numbers of. None unless most are numbers."""
    sample = _list_known(column.sample(min(len(column), _SAMPLED_CELLS), seed=0))
    if len(sample) > _SAMPLED_CELLS / 4 and not any(map(values.is_number, sample)):
        return None  # as most columns of text show at once
    text = values.known(column)
    fits = {mark: values.are_numbers(text, mark) for mark in ".,"}
    if native:
        bare = text.cast(pl.Float64, strict=False).is_not_null()
        fits = {mark: fit | bare for mark, fit in fits.items()}
    return fits if 2 * (fits["."] | fits[","]).sum() > text.count() else None


def _list_known(cells: pl.Series) -> list[str]:
    return [cell for cell in map(str.strip, cells.drop_nulls().to_list()) if cell not in MISSING]


def _own_mark(fits: Mapping[str, pl.Series]) -> str | None:
    """The decimal mark that makes numbers of more cells than the other does."""
    points, commas = fits["."].sum(), fits[","].sum()
    return None if points == commas else "." if points > commas else ","


def _inherit_mark(of_file: Spelling, fitted: Spelling | None) -> str | None:
    """The fitted mark, unless the file shows one that the fitted file did not."""
    if fitted and fitted.decimal and (fitted.both_marks or not of_file.decimal):
        return fitted.decimal
    return of_file.decimal


def _assume_point(
    column: pl.Series, fits: pl.Series, doubt_points: bool, rows: pl.Series
) -> str | None:
    """The mark of a column that nothing settles, or None if its numbers have none."""
    text = values.known(column)
    doubtful = fits & text.str.contains("[.,]" if doubt_points else ",")
    if not doubtful.any():
        return "." if (fits & text.str.contains(".", literal=True)).any() else None
    at = doubtful.arg_true()[0]
    raise FeatsiftError(
        f"{text[at]!r} in column {column.name!r}, row {rows[at]}, may have a decimal mark or a "
        f"thousands separator. Name the decimal mark: {flag('decimal', ',')} or "
        f"{flag('decimal', '.')}."
    )


def _check_numbers(
    column: pl.Series, numbers: pl.Series, unread: pl.Series, rows: pl.Series
) -> tuple[bool, list[str]]:
    """Whether the column holds numbers, as it does not if its words are levels; and any notes."""
    text, notes = values.known(column), []
    words, amounts = text.filter(unread), text.filter(numbers.is_not_null())
    if len(words):
        if not values.is_rare(len(words), words.n_unique(), len(amounts), amounts.n_unique()):
            example = values.quote_example(column.name, words, words[0])
            return False, [
                f"Column {column.name!r} was read as text: beside numbers, it has {example} in row "
                f"{rows[unread.arg_true()[0]]}, and {len(words) - 1:,} more that are not numbers."
            ]
        notes.append(values.describe_strays(text, unread, "numbers", rows))
    return True, [*notes, *values.describe_units(amounts)]


def _as_truths(column: pl.Series) -> pl.Series | None:
    """The column as truth values, if every cell is one. A column without values holds numbers."""
    if not all(map(values.is_value, _list_known(column.head(_FIRST_CELLS)))):
        return None
    truths, unread, _ = apply_spelling(column, Spelling("boolean"))
    return None if unread.any() else truths if truths.count() else truths.cast(pl.Float64)
