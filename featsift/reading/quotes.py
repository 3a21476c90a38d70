"""Stray quotes, which would join the lines between them into one cell."""

from collections.abc import Sequence

from featsift.errors import FeatsiftError
from featsift.reading.grid import Rows, find_value_columns, is_word
from featsift.settings.lines import Lines

IF_TEXT = "If this file's quotes are plain text, pass --no-quotes (quotes=False in Python)."


def never_closed(line: int, file: str) -> FeatsiftError:
    return FeatsiftError(f"a quote on line {line} of {file} is never closed. Close it. {IF_TEXT}")


def check(rows: Rows, separator: str, file: str) -> tuple[str, ...]:
    """Refuse a quoted cell whose lines look like rows of their own.

    Text with line breaks can look so by chance. So where most such cells do not, and no whole row
    with its numbers lies inside, this gives a note instead.
    """
    width, numeric = rows.cells.width, find_value_columns(rows.cells)

    def fits(fields: Sequence[str], first: int) -> bool:
        """Whether these could be a row's fields from this column on."""
        return not any(is_word(cell) for at, cell in enumerate(fields, first) if at in numeric)

    count, joined = 0, []
    for place, column in enumerate(rows.cells if width > 1 else ()):
        found = column.str.contains("\n", literal=True).arg_true()
        count += len(found)
        for at, cell in zip(found, column.gather(found), strict=True):
            first, *middle, last = (line.split(separator) for line in cell.split("\n"))
            starts = len(first) == width - place and fits(first, place)
            ends = len(last) == place + 1 and fits(last, 0)
            inside = sum(len(each) == width and fits(each, 0) for each in middle)
            if (starts and (ends or rows.fields[at] < width)) or 2 * inside > len(middle) > 0:
                lines = Lines.between(rows.lines[at], rows.lines[at] + len(middle) + 1)
                has_numbers = bool(inside and {*numeric} - {place})
                joined.append((has_numbers, starts, lines))
    if not joined:
        return ()
    has_numbers, starts, lines = max(joined, key=lambda each: each[:2])
    cause = f"quotes join {lines.describe('line')} of {file} into one row"
    if has_numbers or (starts and 2 * len(joined) >= count):
        raise FeatsiftError(
            f"{cause}, though they look like rows of their own. {IF_TEXT} If they are one row, "
            "pass --quotes (quotes=True in Python)."
        )
    return (f"Q{cause[1:]}, though they could be rows of their own. {IF_TEXT}",)
