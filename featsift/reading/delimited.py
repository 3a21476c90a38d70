"""CSV and its relatives: unpack, decode, find the separator, and split into cells of text."""

import contextlib
import csv
import gzip
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.messages.text import counted
from featsift.process import Shared
from featsift.reading import layout
from featsift.reading.body import Body, find_body, find_empty
from featsift.reading.options import ReadOptions
from featsift.reading.table import TOO_LARGE, Expected, Table, flag
from featsift.reading.values import is_value

GZIP = b"\x1f\x8b"
_SEPARATORS = "\t;|,"  # a tie goes to the earlier: commas are the likeliest to be part of a value
_OTHER_SUFFIXES = {".json", ".jsonl", ".ndjson", ".html", ".xml"}
_MARKUP = re.compile(rb"(?i)\s*<(\?xml|!doctype|html)")  # what some sites export as .xls
_COPIES = 3  # of the text, while it is decoded and split
_CELL_BYTES = 24  # as text and as a number
_SAMPLE_BYTES = 1_000_000


def read(path: Path, options: ReadOptions, expected: Expected) -> Table:
    """The table in a delimited text file."""
    data, notes = _as_utf8(_unpacked(path), options.encoding, path.name)
    shape = laid_out(data, options, path, expected)
    cells = split(data, shape, path.name)
    del data
    table = tidied(cells, shape, options, expected, path.name)
    return replace(table, notes=(*notes, *table.notes))


class Shape(NamedTuple):
    separator: str
    skipped: int  # the lines above the first row of data
    top: layout.Top


class ShortRow(NamedTuple):
    position: int
    line: int
    fields: int


class Cells(NamedTuple):
    """The rows under the header as columns of text, and those that lacked fields."""

    frame: pl.DataFrame
    short: Sequence[ShortRow] = ()


def laid_out(data: bytes, options: ReadOptions, path: Path, expected: Expected) -> Shape:
    if _OTHER_SUFFIXES.intersection(path.suffixes[-2:]) or _MARKUP.match(data):
        raise FeatsiftError(f"{path.name} holds JSON or markup. Save it as CSV or Parquet.")
    with _LONG_FIELDS:
        separator = options.separator or _separator(data)
        sample = _sample(data, separator)
    top = layout.find_top([row for _, row in sample], options.header, path.name, expected)
    return Shape(separator, sample[top.body - 1][0] if top.body else 0, top)


def tidied(
    cells: Cells, shape: Shape, options: ReadOptions, expected: Expected, file: str
) -> Table:
    empty_lines = [row.position for row in cells.short if not row.fields]
    body = find_body(cells.frame, shape.top.body, expected.every_row, empty_lines)
    body = Body(body.kept, [*body.notes, *_check_short_rows(cells, body, shape, file)])
    # Files with semicolons come from places that write 1.234 for a thousand and more.
    doubt = shape.separator == ";"
    return layout.tidy(cells.frame, body, shape.top, options, expected, doubt_points=doubt)


def _check_short_rows(cells: Cells, body: Body, shape: Shape, file: str) -> list[str]:
    """Some programs leave out a last field that is empty. Any other short row is refused."""
    frame, width = cells.frame, shape.top.width
    is_data = (body.kept & ~find_empty(frame)).to_list() if cells.short else []
    short = [row for row in cells.short if is_data[row.position]]
    if not short:
        return []
    last = frame[:, -1].drop_nulls().head(layout.SAMPLE_ROWS)
    # Alone among rows that end in a number, it has more likely lost a field.
    is_damaged = len(short) == 1 and any(map(is_value, last))
    for row in short:
        if row.fields < width - 1 or is_damaged or shape.separator == " ":
            raise _ragged(row.line, row.fields, shape, file)
    more = f" and {counted(len(short) - 1, 'other')}" if len(short) > 1 else ""
    return [f"Line {short[0].line} of {file}{more} had no last field, which was read as missing."]


def _ragged(line: int, fields: int, shape: Shape, file: str) -> FeatsiftError:
    return FeatsiftError(
        f"line {line} of {file} has {counted(fields, 'field')}, not {shape.top.width}. "
        f"Mend that line or, if {shape.separator!r} is not the separator, name the right one, "
        f"as with {flag('separator', ';' if shape.separator == ',' else ',')}."
    )


@contextlib.contextmanager
def _lift_field_limit() -> Iterator[None]:
    """The csv module's limit on a field holds for the whole process, so it is put back."""
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


_LONG_FIELDS = Shared(_lift_field_limit)


def bytes_needed(data: bytes) -> int:
    """Roughly the memory that reading this text takes."""
    cells = max(data.count(mark.encode()) for mark in _SEPARATORS) + data.count(b"\n")
    return _COPIES * len(data) + _CELL_BYTES * cells


def _unpacked(path: Path) -> bytes:
    packed_size = path.stat().st_size
    require_memory(_COPIES * packed_size, f"reading {path.name}", TOO_LARGE)
    data = path.read_bytes()
    if not data.startswith(GZIP):
        return data
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    with gzip.open(packed) as file:
        while unpacked.write(file.read(1 << 24)):
            # The size in a gzip trailer wraps at 4 GB, so go by the ratio seen so far.
            expected = unpacked.tell() * len(data) / packed.tell()
            if unpacked.tell() > 1 << 25:
                require_memory(_COPIES * expected, f"unpacking {path.name}", TOO_LARGE)
    return unpacked.getvalue()


def _as_utf8(data: bytes, encoding: str | None, file: str) -> tuple[bytes, list[str]]:
    """The text in UTF-8, with no byte-order mark and no lone carriage returns for line ends."""
    import chardet

    plain = data.isascii()
    seen = data[:100_000] if plain else data  # the one accented letter may be on the last line
    used = (
        encoding or chardet.detect(seen, max_bytes=len(seen) + 1, prefer_superset=True)["encoding"]
    )
    fix = f"name its encoding, as with {flag('encoding', 'cp1252')}."
    if used is None:
        raise FeatsiftError(f"{file} is not a table in a known format. If it is text, {fix}")
    notes = []
    if not (plain or encoding or used.lower().startswith("utf")):
        notes.append(f"{file} was read as {used}. If its letters look wrong, {fix}")
    if encoding or not plain or b"\0" in seen:
        try:
            data = data.decode(used).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise FeatsiftError(f"{file} is not {used} text ({error}). To read it, {fix}") from None
    start = data[:_SAMPLE_BYTES]
    if start.count(b"\r") > start.count(b"\r\n") + start.count(b"\n"):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data.rstrip(b"\r\n\x1a"), notes


def _records(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it ends on. An empty row comes last, unless a quote is open."""
    lines: Iterator[str] = map(bytes.decode, io.BytesIO(data))
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    rows = csv.reader(itertools.chain(lines, "\n"), delimiter=separator, skipinitialspace=True)
    return ((rows.line_num, row) for row in rows)


def _sample(data: bytes, separator: str) -> list[tuple[int, list[str]]]:
    sample, size = [], 0
    for record in itertools.islice(_records(data, separator), layout.SAMPLE_ROWS):
        sample.append(record)
        size += sum(map(len, record[1]))
        if size > _SAMPLE_BYTES and len(sample) > 20:
            break
    return sample


def _separator(data: bytes) -> str:
    """The candidate that splits the most lines into one same number of fields."""

    def agreeing(separator: str) -> int:
        lines: Counter[int] = Counter()  # not rows, which a wrong candidate cuts from quoted text
        for (start, _), (end, row) in itertools.pairwise([(0, []), *_sample(data, separator)]):
            if len(row) > 1 and end <= layout.SAMPLE_ROWS:
                lines[len(row)] += end - start
        return max(lines.values(), default=0)

    start = data[:_SAMPLE_BYTES]
    if candidates := [mark for mark in _SEPARATORS if mark.encode() in start]:
        return max(candidates, key=agreeing) if len(candidates) > 1 else candidates[0]
    rows = [row for _, row in _sample(data, " ") if row]
    aligned = len({len(row) for row in rows}) == 1 and any(map(is_value, rows[-1]))
    return " " if aligned else ","


def split(data: bytes, shape: Shape, file: str) -> Cells:
    """The rows of data, as columns of text."""
    separator, skipped, width = shape.separator, shape.skipped, shape.top.width
    mark = separator.encode()
    marks = data.count(mark)
    require_memory(
        _CELL_BYTES * (marks + data.count(b"\n")) + len(data), f"reading {file}", TOO_LARGE
    )
    schema = {str(i): pl.String for i in range(width)}
    above = b"".join(itertools.islice(io.BytesIO(data), skipped))
    quoted = data.find(b'"', len(above)) >= 0
    # Polars is fast but takes only strict quoting, and pads a short row without a word.
    if separator != " " and len(mark) == 1 and not (quoted and mark + b' "' in data):
        try:
            cells = pl.read_csv(
                data, has_header=False, separator=separator, skip_lines=skipped, schema=schema
            )
        except pl.exceptions.PolarsError:
            pass
        else:
            if not cells[:, -1].has_nulls():
                return Cells(cells)
            if quoted:
                inside = pl.all().str.count_matches(separator, literal=True).sum()
                marks -= sum(cells.select(inside).row(0))
            if marks - above.count(mark) == cells.height * (width - 1):
                return Cells(cells)
    short: list[ShortRow] = []
    rows = _padded_rows(data, shape, file, short)
    blocks = iter(lambda: list(itertools.islice(rows, 20_000)), [])
    with _LONG_FIELDS:
        frames = [pl.DataFrame(block, schema=schema, orient="row") for block in blocks]
    return Cells(pl.concat(frames) if frames else pl.DataFrame(schema=schema), short)


def _padded_rows(
    data: bytes, shape: Shape, file: str, short: list[ShortRow]
) -> Iterator[list[str | None]]:
    """The slow way to split, which knows each row's line. It adds to `short` as it goes."""
    start, last, width = shape.skipped + 1, data.count(b"\n") + 1, shape.top.width
    positions = itertools.count()
    for end, row in _records(data, shape.separator):
        if end > last and row:
            raise FeatsiftError(f"a quote on line {start} of {file} is never closed. Close it.")
        if not shape.skipped < end <= last:
            continue
        is_empty = not any(map(str.strip, row))
        if len(row) > width and not is_empty:
            raise _ragged(start, len(row), shape, file)
        position = next(positions)
        if len(row) < width:
            short.append(ShortRow(position, start, 0 if is_empty and len(row) < 2 else len(row)))
        yield [cell or None for cell in row[:width]] + [None] * (width - len(row))
        start = end + 1
