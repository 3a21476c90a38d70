"""A feature of two columns as a shaded grid of both. The page's template draws it."""

from typing import NamedTuple

import numpy as np

from featsift.messages.text import width
from featsift.report.axes import Axis
from featsift.report.labels import shortened_apart
from featsift.report.relations import Crossing
from featsift.report.sparkline import LONGEST_LEVEL, MISSING_LABEL, Measure

# In letters: the room of a row, that which the headings share, and the most that a name takes.
_ROW, _HEADINGS, _NAME = 48, 32, 17
_MULTIPLES = {"billions": 1e9, "millions": 1e6, "thousands": 1e3}
_FEWEST_MULTIPLES = 100  # that the largest value must reach for the cells to count in them


class Cell(NamedTuple):
    value: str
    shade: float  # from 0 for the least value to 1 for the greatest


class Grid(NamedTuple):
    title: str
    down: str  # what the rows are of
    across: str
    headings: list[str]
    rows: list[tuple[str, list[Cell | None]]]
    turns_headings: bool  # on their side, since they would break within words
    stacks_names: bool  # each above its row's cells, since there is no room beside them
    note: str
    form: str = "grid"


def lay_out(measure: Measure, crossing: Crossing) -> Grid:
    values, axes = measure.means.values, (crossing.down, crossing.across)
    shades = ((values - values.min()) / (np.ptp(values) or 1.0)).round(2).tolist()
    title, shown = _show_briefly(measure)
    cells = dict(zip(crossing.cells, map(Cell, shown, shades), strict=True))
    names, headings = map(_label, axes)
    rows = [
        (name, [cells.get((row, column)) for column in range(len(headings))])
        for row, name in enumerate(names)
    ]
    needed = sum(map(_measure_longest_word, headings))
    notes = [
        *(
            f"Only the commonest levels of {a.subject} are shown."
            for a in axes
            if a.has_rare_levels
        ),
        *(f"The values of {a.subject} are hidden, and numbered." for a in axes if a.is_hidden),
        *["An empty cell has too few rows."] * (len(cells) < len(names) * len(headings)),
    ]
    down, across = (axis.subject for axis in axes)
    row_length = min(max(map(width, names)), _NAME) + len(headings) * (max(map(len, shown)) + 1)
    stacks = row_length > _ROW or max(map(_measure_longest_word, names)) > _NAME
    return Grid(title, down, across, headings, rows, needed > _HEADINGS, stacks, " ".join(notes))


def _show_briefly(measure: Measure) -> tuple[str, list[str]]:
    """The title and the values, of which large ones count in thousands or more."""
    values = measure.means.values
    for name, multiple in _MULTIPLES.items():
        if np.abs(values).max() >= _FEWEST_MULTIPLES * multiple:
            return f"{measure.title}, in {name}", measure.show(values / multiple)
    return measure.title, measure.show(values)


def _measure_longest_word(text: str) -> int:
    return max(map(width, text.split()), default=0)


def _label(axis: Axis) -> list[str]:
    names = [axis.name_run(at, at, is_brief=True) for at in range(len(axis))]
    return shortened_apart(names, LONGEST_LEVEL) + [MISSING_LABEL] * axis.has_missing
