"""A fitted feature as rows that a person can read: its value at each knot and level."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.features.feature import Feature

MISSING = "(missing)"
OTHER = "(other)"
BASE = "(base)"
_SCORECARD = {
    "feature": pl.String,
    "at": pl.Float64,
    "level": pl.String,
    "by_at": pl.Float64,
    "by_level": pl.String,
    "points": pl.Float64,
}


class Cell(NamedTuple):
    """A place along an axis: a number's knot, or else a level."""

    at: float | None = None
    level: str | None = None


def list_cells(axis: Mapping[str, Any]) -> list[Cell]:
    if "knots" in axis:
        return [*map(Cell, axis["knots"]), Cell(level=MISSING)]
    return [*(Cell(level=_spell(level)) for level in axis["levels"]), Cell(level=OTHER)]


def list_values(feature: Feature) -> Iterator[tuple[tuple[Cell, ...], float]]:
    """The feature's value in each cell, or in each pair of cells of a table."""
    parameters = feature.parameters
    if "axes" in parameters:
        cells = product(*map(list_cells, parameters["axes"]))
        yield from zip(cells, np.ravel(parameters["values"]).tolist(), strict=True)
        return
    for *levels, value in zip(*parameters["levels"], parameters["values"], strict=True):
        yield (Cell(level=", ".join(map(_spell, levels))),), value
    yield (Cell(level=OTHER),), parameters["default"]


def make_scorecard(
    features: Sequence[Feature], intercept: float, points_to_double: float, base_points: float
) -> pl.DataFrame:
    """A row's points add up to `base_points` + `points_to_double` × log₂ of its odds."""
    factor = points_to_double / np.log(2)
    rows: list[tuple] = [(BASE, *Cell(), *Cell(), base_points + factor * intercept)]
    for feature in features:
        for (first, *second), value in list_values(feature):
            rows.append((feature.name, *first, *(second[0] if second else Cell()), factor * value))
    return pl.DataFrame(rows, _SCORECARD, orient="row")


def _spell(level: object) -> str:
    """A real level that is spelled like one of our own labels is put in quotes."""
    if level is None:
        return MISSING
    return repr(level) if level in (MISSING, OTHER) else str(level)
