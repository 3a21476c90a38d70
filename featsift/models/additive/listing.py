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


class Scale(NamedTuple):
    """A total of `base_points` means odds of `base_odds` to 1 against the event."""

    base_points: float
    base_odds: float
    points_to_double: float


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
    if "terms" in parameters:  # a curve of a score, which is never missing
        yield from (
            ((Cell(at=at),), value) for at, value in zip(*parameters["fit"]["curve"], strict=True)
        )
        return
    for *levels, value in zip(*parameters["levels"], parameters["values"], strict=True):
        yield (Cell(level=", ".join(map(_spell, levels))),), value
    yield (Cell(level=OTHER),), parameters["default"]


def make_scorecard(
    features: Sequence[Feature], intercept: float, event: object, scale: Scale
) -> pl.DataFrame:
    """The intercept and the features add up to the log-odds of `event`, which points lower."""
    factor = scale.points_to_double / np.log(2)
    base = scale.base_points - factor * (intercept + np.log(scale.base_odds))
    rows: list[tuple] = [(BASE, *Cell(), *Cell(), base)]
    for feature in features:
        for (first, *second), value in list_values(feature):
            points = 0.0 - factor * value  # never a negative zero
            rows.append((feature.name, *first, *(second[0] if second else Cell()), points))
    stated = {name: pl.lit(float(value)) for name, value in scale._asdict().items()}
    card = pl.DataFrame(rows, _SCORECARD, orient="row")
    return card.with_columns(event=pl.lit(str(event)), **stated)


def _spell(level: object) -> str:
    """A real level that is spelled like one of our own labels is put in quotes."""
    if level is None:
        return MISSING
    return repr(level) if level in (MISSING, OTHER) else str(level)
