"""A delimited file that is too large to read whole, as a LazyFrame.

Its first part is read as any file is, which settles the layout and what each column holds. One pass
over the rest then makes sure that a plain conversion reads every value.
"""

import codecs
import mmap
from dataclasses import replace
from pathlib import Path

import polars as pl

from featsift import memory
from featsift.errors import FeatsiftError
from featsift.reading import delimited
from featsift.reading.body import EMPTY_ROWS_KEPT
from featsift.reading.options import ReadOptions
from featsift.reading.spellings import apply_spelling
from featsift.reading.table import Expected, Scan, Spelling
from featsift.reading.values import MISSING

START_BYTES = 8_000_000


def is_needed(path: Path) -> bool:
    if (size := path.stat().st_size) <= START_BYTES:
        return False
    start = _start(path)
    needed = delimited.bytes_needed(start) * size / len(start)
    return not start.startswith(delimited.GZIP) and needed > memory.free_memory()


def scan(path: Path, options: ReadOptions, expected: Expected) -> Scan:
    start = _start(path).removeprefix(codecs.BOM_UTF8).rpartition(b"\n")[0]
    if start.count(b'"') % 2:  # cut within a quoted value
        start = _before_the_open_quote(start)
    try:
        is_utf8 = start.decode() == start.decode(options.encoding or "utf-8")
    except UnicodeError:
        is_utf8 = False
    if not is_utf8 or not start or b"\0" in start:
        raise _untidy(path, "it is not lines of UTF-8 text")
    separator, skipped, top = shape = delimited.laid_out(start, options, path, expected)
    first = delimited.split(start, shape, path.name)
    table = delimited.tidied(first, shape, options, expected, path.name)
    known = table.frame
    if known.width != top.width or separator == " ":
        raise _untidy(path, "it has empty unnamed columns, or spaces between its columns")
    schema = {str(place): pl.String for place in range(top.width)}
    cells = pl.scan_csv(
        path, has_header=False, separator=separator, skip_lines=skipped, schema=schema, glob=False
    ).select(pl.all().str.strip_chars().replace("", None))
    notes: tuple[str, ...] = ()
    bare_row = separator.encode() * (top.width - 1)
    if expected.every_row and (last_lines := _count_empty_lines_after(path, bare_row)) is not None:
        height = cells.select(pl.len()).collect(engine="streaming").item()
        cells = cells.head(height - last_lines)
        notes = (f"{path.name} has rows without values. {EMPTY_ROWS_KEPT}",)
    else:
        cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    labels = expected.match(known.columns).labels
    choices = {
        place: _conversions(place, series, table.spellings[series.name], series.name in labels)
        for place, series in zip(schema, known, strict=True)
    }
    chosen = _first_that_read_all(cells, choices)
    for (place, tried), name in zip(choices.items(), known.columns, strict=True):
        if place not in chosen:
            unread = cells.filter(_lost(place, tried[-1])).select(place).head(1)
            value = unread.collect(engine="streaming").item()
            raise _untidy(path, f"column {name!r} holds {value!r:.60}, which is not a plain value")
    rows = cells.select(chosen[p].alias(n) for p, n in zip(schema, known.columns, strict=True))
    return Scan(rows, notes, table.spellings)


def _count_empty_lines_after(path: Path, bare_row: bytes) -> int | None:
    """The empty lines that end the file, if it has this row, which Polars reads as one."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if all(data.find(b"\n" + bare_row + end) < 0 for end in (b"\n", b"\r")):
            return None
        end = data[-START_BYTES:]
        return max(end[len(end.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(START_BYTES)


def _before_the_open_quote(start: bytes) -> bytes:
    end, quotes = len(start), 1
    while quotes % 2 and (cut := start.rfind(b"\n", 0, end)) > 0:
        end, quotes = cut, quotes + start.count(b'"', cut, end)
    return start if quotes % 2 else start[:end]


def _present(place: str) -> pl.Expr:
    return pl.when(~pl.col(place).is_in(sorted(MISSING))).then(pl.col(place))


def _conversions(place: str, known: pl.Series, spelling: Spelling, is_label: bool) -> list[pl.Expr]:
    """The ways to read a column that begins as `known`, narrowest first."""
    written, cells = pl.col(place), _present(place)
    if known.dtype == pl.Boolean:
        truths = {"true": True, "false": False}
        return [cells.str.to_lowercase().replace_strict(truths, default=None)]
    if known.dtype.is_temporal() and is_label:
        exact = replace(spelling, type="datetime")
        times = cells.map_batches(
            lambda part: apply_spelling(part, exact).values,
            pl.Datetime("us", spelling.zone),
            is_elementwise=True,
        )
        days = pl.when(times.dt.date() == times).then(times.dt.date())
        return [days, times, written] if known.dtype == pl.Date else [times, written]
    if known.dtype == pl.String or known.dtype.is_temporal():  # later rows may settle the format
        return [written]
    if spelling.decimal == ",":  # a point becomes a comma, and so fails the cast
        cells = cells.str.replace_many([",", "."], [".", ","])
    whole = [cells.cast(known.dtype, strict=False)] if known.dtype.is_integer() else []
    return [*whole, cells.cast(pl.Float64, strict=False), *([] if known.count() else [written])]


def _lost(place: str, conversion: pl.Expr) -> pl.Expr:
    return conversion.is_null() & _present(place).is_not_null()


def _first_that_read_all(
    cells: pl.LazyFrame, choices: dict[str, list[pl.Expr]]
) -> dict[str, pl.Expr]:
    trials = [(place, each) for place, tried in choices.items() for each in reversed(tried)]
    losses = cells.select(_lost(*trial).any().alias(str(n)) for n, trial in enumerate(trials))
    failed = losses.collect(engine="streaming").row(0)
    return {place: each for (place, each), lost in zip(trials, failed, strict=True) if not lost}


def _untidy(path: Path, cause: str) -> FeatsiftError:
    return FeatsiftError(
        f"{path.name} is too large to read whole, and cannot be read in parts: {cause}. "
        "Mend that, or save the table as Parquet."
    )
