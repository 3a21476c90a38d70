"""Stray quotes, which would join the lines between them into one cell."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from featsift.errors import FeatsiftError
from featsift.reading.grid import Rows, find_value_columns, is_word
from featsift.settings.lines import Lines

IF_TEXT = "If this file's quotes are plain text, pass --no-quotes (quotes=False in Python)."
_MANY_ROWS = 3  # in a cell, which hardly look like rows by chance


class _Joined(NamedTuple):
    """A cell whose lines look like rows. The more of these hold, the less that is chance."""

    has_whole_rows: bool  # between its first and its last line
    has_numbers: bool  # where the rows of the table have them
    lines: Lines


def never_closed(line: int, file: str) -> FeatsiftError:
    return FeatsiftError(f"a quote on line {line} of {file} is never closed. Close it. {IF_TEXT}")


def require_closed_at_ends(
    rows: Rows, joined: Mapping[int, str], separator: str, file: str
) -> None:
    """Each of the `joined` lines starts within quotes, which may close only at a field's end."""
    closes_within = re.compile(rf'(?:[^"]++|"")*+" *+[^\n{re.escape(separator)}]')
    for number, line in joined.items():
        if separator != " " and closes_within.match(line):
            first = rows.lines[rows.lines < number][-1]
            raise FeatsiftError(
                f"a quote on line {first} of {file} is not closed until the middle of a value on "
                f"line {number}. Close it. {IF_TEXT}"
            )


def check(rows: Rows, separator: str, file: str) -> tuple[str, ...]:
    """Refuse a quoted cell whose lines look like rows of their own.

    Text with line breaks can look so by chance, so weak evidence gives a note instead.
    """
    width, numeric = rows.cells.width, find_value_columns(rows.cells)
    complete = {at for at in numeric if not rows.cells[:, at].has_nulls()}

    def fits(fields: Sequence[str], first: int, last: int) -> bool:
        """Whether these could be a row's fields, from one column to another."""
        cells = (each for each in enumerate(fields, first) if each[0] in numeric)
        is_odd = (is_word(cell) if cell.strip() else at in complete for at, cell in cells)
        return len(fields) == last - first + 1 and not any(is_odd)

    count, joined = 0, []
    for place, column in enumerate(rows.cells):
        found = column.str.contains("\n", literal=True).arg_true()
        count += len(found)
        for at, cell in zip(found, column.gather(found), strict=True):
            first, *middle, last = (line.split(separator) for line in cell.split("\n"))
            ends = fits(last, 0, place) or rows.fields[at] < width
            inside = sum(fits(each, 0, width - 1) for each in middle)
            if (ends and fits(first, place, width - 1)) or 2 * inside > len(middle) > 0:
                has_rows = inside >= (1 if numeric else max(_MANY_ROWS, len(middle) - 1))
                lines = Lines.between(rows.lines[at], rows.lines[at] + len(middle) + 1)
                joined.append(_Joined(has_rows, bool(numeric), lines))
    if not joined:
        return ()
    worst = max(joined, key=lambda each: each[:2])
    cause = (
        f"join {worst.lines.describe('line')} of {file} into one row, though they look like rows"
    )
    fixes = f"{IF_TEXT} If they are one row, pass --quotes (quotes=True in Python)."
    if worst.has_whole_rows or (worst.has_numbers and 2 * len(joined) >= count):
        raise FeatsiftError(f"quotes {cause} of their own. {fixes}")
    return (f"Quotes {cause} of their own. {fixes}",)
