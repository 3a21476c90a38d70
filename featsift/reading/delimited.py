"""CSV and its relatives: find the separator, and split lines into cells of text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any

import numpy as np
import polars as pl

from featsift.memory import require_memory
from featsift.reading import quotes
from featsift.reading.grid import SAMPLE_ROWS, Rows, Sample, are_wanted, make_sample
from featsift.reading.table import TOO_LARGE
from featsift.reading.text import TextFile
from featsift.reading.values import is_value
from featsift.settings.lines import Lines

PART_CHARACTERS = 8_000_000
PART_CHARACTERS_PER_COLUMN = 1000  # at least, since each part costs some time for each column
_SEPARATORS = "\t;|,"  # a tie goes to the earlier: commas are the likeliest to be part of a value
_CELL_BYTES = 24  # as text and as a number
_SAMPLE_CHARACTERS = 1_000_000
_FEWEST_LINES = 20  # of a sample, however long they are
_LONGEST_ROW = 250_000_000  # characters
_STAND_IN = "\x1f"  # for a separator that is not ASCII, which PyArrow refuses
_QUOTED = r'("(?:[^"]|"")*+")'


@dataclass(frozen=True)
class TextGrid:
    file: TextFile
    separator: str
    quotes: bool | None
    unit = "line"
    merged = ()

    @property
    def name(self) -> str:
        return self.file.path.name

    def sample(self, wanted: Lines) -> Sample:
        lines, numbers = _read_start(self.file, wanted)
        rows, count = self._split(lines, numbers, None)
        if lines and not count:  # a title may have a stray quote. Among the data, `read` refuses it
            return replace(self, quotes=False).sample(wanted)
        cells = [row[:n] for row, n in zip(rows.cells.rows(), rows.fields, strict=True)]
        starts = [*rows.lines.tolist(), int(numbers[:count].max(initial=0)) + 1]
        return make_sample(cells[:SAMPLE_ROWS], starts[: SAMPLE_ROWS + 1])

    def read(self, wanted: Lines, width: int) -> Iterator[Rows]:
        """Every wanted line becomes a row, or part of one, in exactly one of these parts."""
        lines: list[str] = []  # at first those of a quoted value that the last part left open
        numbers = np.empty(0, int)
        for block, first, file_end in _read_blocks(self.file, width):
            own = np.arange(first, first + len(block))
            is_wanted = are_wanted(own, wanted)
            lines += block if is_wanted.all() else compress(block, is_wanted)
            numbers = np.append(numbers, own[is_wanted])
            rows, count = self._split(lines, numbers, width)
            if self.quotes is None and len(rows.lines) < count:
                joined = {
                    numbers[at]: lines[at]
                    for at in np.flatnonzero(~np.isin(numbers[:count], rows.lines))
                }
                quotes.require_closed_at_ends(rows, joined, self.separator, self.name)
                rows = replace(rows, notes=quotes.check(rows, self.separator, self.name))
            lines, numbers = lines[count:], numbers[count:]
            if lines and (file_end is not None or sum(map(len, lines)) > _LONGEST_ROW):
                raise quotes.never_closed(numbers[0], self.name)
            yield replace(rows, file_end=file_end)

    def _split(self, lines: list[str], numbers: np.ndarray, width: int | None) -> tuple[Rows, int]:
        """The rows, and how many of the lines they take: all, unless a quote is still open.

        Without a `width`, the rows are as wide as the widest.
        """
        # The empty line at the end becomes a last row, unless an open quote takes it in.
        text = self._standardize("".join([*lines, "\n"]))
        cells, uneven = self._parse(text, width or 1, len(lines))
        fields = np.full(cells.height + len(uneven), cells.width)
        if uneven:
            cells = self._put_back(cells, uneven, len(fields), width)
            fields[[row.number - 1 for row in uneven]] = [row.actual_columns for row in uneven]
        cells, fields = cells.head(len(fields) - 1), fields[:-1]
        spans = np.ones(len(fields), int)
        if len(fields) < len(lines):
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            spans += cells.select(breaks).to_series().to_numpy()
        starts = np.cumsum(spans) - spans
        for at in cells[:, 0].is_null().arg_true():  # PyArrow pads an empty line
            if lines[starts[at]] == "\n":
                fields[at] = 1
        return Rows(cells, numbers[starts], fields), int(spans.sum())

    def _put_back(
        self, cells: pl.DataFrame, uneven: Sequence[Any], height: int, width: int | None
    ) -> pl.DataFrame:
        """The cells, with the rows of another length in their places, less the very last row."""
        uneven = [row for row in uneven if row.number < height]
        widest = max([cells.width, *(row.actual_columns for row in uneven)])
        _require_room(len(uneven), widest, self.name)
        padded = (row.text + self._delimiter * (widest - row.actual_columns) for row in uneven)
        more, _ = self._parse("\n".join([*padded, "\n"]), widest, len(uneven))
        if width and widest > width:  # the last cell takes the rest, so that none is lost
            rest = pl.concat_str(more.columns[width - 1 :], separator=" ", ignore_nulls=True)
            more = more.select(*more.columns[: width - 1], rest)
        is_uneven = np.isin(np.arange(1, height), [row.number for row in uneven])
        places = np.where(is_uneven, cells.height + is_uneven.cumsum(), (~is_uneven).cumsum()) - 1
        return pl.concat([cells, more], how="diagonal")[places]

    def _parse(self, text: str, width: int, lines: int) -> tuple[pl.DataFrame, list[Any]]:
        """The rows that have `width` fields, and PyArrow's record of each other one."""
        import pyarrow as pa
        from pyarrow import csv

        uneven = []

        def set_aside(row: Any) -> str:
            uneven.append(row)
            return "skip"

        _require_room(lines, width, self.name)
        data, names = text.encode(), list(map(str, range(width)))
        table = csv.read_csv(
            pa.py_buffer(data),
            # Only on one thread does it number the rows that it sets aside.
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char=self.quotes is not False and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        cells = pl.DataFrame(table)
        if self._delimiter != self.separator:
            cells = cells.select(pl.all().str.replace_all(_STAND_IN, self.separator, literal=True))
        return cells, uneven

    @property
    def _delimiter(self) -> str:
        return self.separator if self.separator.isascii() else _STAND_IN

    def _standardize(self, text: str) -> str:
        """Without spaces that align columns or precede a quote, and with quotes escaped as ""."""
        text, mark = text.replace(self.separator, self._delimiter), re.escape(self._delimiter)
        start, end = rf"(?<![^{mark}\n])", rf"(?=[{mark}\n])"
        has_quotes = self.quotes is not False and '"' in text
        if has_quotes and r"\"" in text:  # only in a value that is not sound as it stands
            escaped = rf'{start}(?:{_QUOTED}|("(?:[^"\\\n]|\\.)*+")){end}'
            text = re.sub(escaped, lambda cell: cell[1] or _double_quotes(cell[2]), text)
        if self.separator == " ":
            return re.sub(rf"{start}{_QUOTED}|{start} +| ++(?=\n)", r"\1", text)
        if has_quotes and re.search(f'{mark} +"[^"\n{mark}]', text):
            return re.sub(rf"{start} *+{_QUOTED}", r"\1", text)
        return text


def _double_quotes(cell: str) -> str:
    return re.sub(r'\\([\\"])', lambda escape: escape[1].replace('"', '""'), cell)


def find_separator(file: TextFile, wanted: Lines, quotes: bool | None) -> str:
    """The candidate that splits the most lines into one same number of fields."""

    def count_agreeing(separator: str) -> int:
        grid = TextGrid(file, separator, quotes)
        rows, _ = grid._split(lines, np.arange(len(lines)), None)
        # By lines and not rows, which a wrong candidate cuts from quoted text.
        covered = np.bincount(rows.fields, np.diff(rows.lines, append=len(lines)))
        return int(covered[2:].max(initial=0))

    lines = _read_start(file, wanted)[0][:SAMPLE_ROWS]
    having = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    is_rare = 2 * max(having.values()) < sum(not line.isspace() for line in lines)
    if is_rare and _is_aligned(TextGrid(file, " ", quotes).sample(wanted)):
        return " "
    candidates = [mark for mark in having if having[mark]] or [","]
    return max(candidates, key=count_agreeing) if len(candidates) > 1 else candidates[0]


def _is_aligned(sample: Sample) -> bool:
    """Whether spaces make a table of the lines, and don't just cut up one column's values."""
    rows = [row for row in sample.rows if any(row)]
    if not rows:
        return False
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    has_values = [any(map(is_value, row)) for row in rows if len(row) == width]
    has_header = not all(has_values)
    return width > 1 and has_values[-1] and (count == len(rows) or has_header)


def estimate_memory(file: TextFile) -> float:
    """Roughly the bytes that reading the whole file takes."""
    with file.read() as text:
        start = text.read(PART_CHARACTERS)
    cells = max(map(start.count, _SEPARATORS)) + start.count("\n")
    return file.size * (2 + _CELL_BYTES * cells / max(1, len(start)))


def _require_room(lines: int, width: int, name: str) -> None:
    require_memory(_CELL_BYTES * lines * width, f"reading {name}", TOO_LARGE)


def _read_start(file: TextFile, wanted: Lines) -> tuple[list[str], np.ndarray]:
    """The first of the wanted lines, enough for a sample even if values hold line breaks."""
    lines: list[str] = []
    numbers, size = [], 0
    with file.read() as text:
        found = ((n, line) for n, line in enumerate(text, 1) if n in wanted or n > wanted.last)
        for number, line in islice(found, 5 * SAMPLE_ROWS):
            if number > wanted.last or (size > _SAMPLE_CHARACTERS and len(lines) > _FEWEST_LINES):
                break
            lines.append(_end_line(line))
            numbers.append(number)
            size += len(line)
    return lines, np.array(numbers, int)


def _read_blocks(file: TextFile, width: int) -> Iterator[tuple[list[str], int, int | None]]:
    """Lines, the first one's number and, at the end, the last number that is not an empty line."""
    size = max(PART_CHARACTERS, PART_CHARACTERS_PER_COLUMN * width)
    with file.read() as text:
        block, first = text.readlines(size), 1
        while following := text.readlines(size):
            if sum(map(len, following)) < size:  # the last, which may hold only the totals
                block += following
            else:
                yield block, first, None
                block, first = following, first + len(block)
    while block and _end_line(block[-1]) == "\n":
        block.pop()
    yield [*block[:-1], *map(_end_line, block[-1:])], first, first + len(block) - 1


def _end_line(line: str) -> str:
    """The last line may have no line break, or DOS's mark for the end of a file."""
    return line.rstrip("\n\x1a") + "\n"
