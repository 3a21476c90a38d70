"""A feature of two columns as a shaded grid of both. The page's template draws it."""

from typing import NamedTuple

import numpy as np

from featsift.messages.text import width
from featsift.report.axes import Axis
from featsift.report.labels import shortened_apart
from featsift.report.relations import Crossing
from featsift.report.sparkline import LONGEST_LEVEL, Measure

_LETTERS_ACROSS = 32  # the room that the columns' headings share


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
    note: str
    form: str = "grid"


def lay_out(measure: Measure, crossing: Crossing) -> Grid:
    values, axes = measure.means.values, (crossing.down, crossing.across)
    shades = ((values - values.min()) / (np.ptp(values) or 1.0)).round(2).tolist()
    cells = dict(zip(crossing.cells, map(Cell, measure.show(values), shades), strict=True))
    names, headings = map(_label, axes)
    rows = [
        (name, [cells.get((row, column)) for column in range(len(headings))])
        for row, name in enumerate(names)
    ]
    needed = sum(max(map(width, each.split()), default=0) for each in headings)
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
    return Grid(
        measure.title, down, across, headings, rows, needed > _LETTERS_ACROSS, " ".join(notes)
    )


def _label(axis: Axis) -> list[str]:
    names = [axis.name_run(at, at, is_brief=True) for at in range(len(axis))]
    return shortened_apart(names, LONGEST_LEVEL) + ["(missing)"] * axis.has_missing
