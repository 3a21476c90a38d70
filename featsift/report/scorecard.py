"""The artifact `scorecard` as tables that a person can add up by hand."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.features.notation import show_knots
from featsift.models.additive.listing import BASE, MISSING, Scale, list_cells
from featsift.models.equation import MAX_LISTED

_PRECISION = 0.01  # of the gap to the next knot, and of the points that double the odds
_DOUBLINGS = (-4, -2, -1, 0, 1, 2, 4)


class Table(NamedTuple):
    """A feature's points, by one input or by two."""

    feature: str
    inputs: list[str]
    columns: list[str]  # the values of the second input, if there is one
    rows: list[tuple[str, list[str]]]  # none if the values are hidden
    left_out: int


class Odds(NamedTuple):
    total: str
    odds: str
    probability: str


class Card(NamedTuple):
    event: str
    start: str
    base_points: str
    base_odds: str
    points_to_double: str
    odds: list[Odds]
    tables: list[Table]


def lay_out(points: pl.DataFrame, features: Sequence[Feature], data: CheckedData) -> Card:
    scale = Scale(*points.select(Scale._fields).row(0))
    decimals = max(0, -math.floor(math.log10(_PRECISION * scale.points_to_double)))
    texts = [_with_minus(f"{each:+z,.{decimals}f}") for each in points["points"]]
    points = points.with_columns(points=pl.Series(texts))
    return Card(
        event=str(data.classes[1]),
        start=points.filter(feature=BASE)["points"][0].removeprefix("+"),
        base_points=_show(scale.base_points),
        base_odds=_show_odds(scale.base_odds),
        points_to_double=_show(scale.points_to_double),
        odds=[_find_odds(scale, doublings) for doublings in _DOUBLINGS],
        tables=[_tabulate(each, points.filter(feature=each.name), data.types) for each in features],
    )


def _tabulate(feature: Feature, points: pl.DataFrame, types: Mapping[str, str]) -> Table:
    axes = feature.parameters.get("axes", ())
    inputs = [axis["name"] for axis in axes] or [feature.name]
    about = (feature.name, inputs)
    if points.is_empty():
        return Table(*about, [], [], 0)
    if axes:
        down, *across = (_label_axis(feature, axis, types) for axis in axes)
    elif points["at"].count():
        down, across = _round_knots(points["at"].to_list()), []
    else:
        down, across = points["level"].to_list(), []
    cells = np.reshape(points["points"].to_list(), (len(down), -1)).tolist()
    rows = list(zip(down, cells, strict=True))
    del rows[MAX_LISTED - 1 : -1]
    return Table(*about, across[0] if across else [], rows, len(down) - len(rows))


def _label_axis(feature: Feature, axis: Mapping[str, Any], types: Mapping[str, str]) -> list[str]:
    if "knots" not in axis:
        return [str(cell.level) for cell in list_cells(axis)]
    labels = show_knots(feature, axis, types)
    are_numbers = labels == [f"{knot:.10g}" for knot in axis["knots"]]
    return [*(_round_knots(axis["knots"]) if are_numbers else labels), MISSING]


def _round_knots(knots: Sequence[float]) -> list[str]:
    """Each so closely that the points between it and its neighbours hardly change."""
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    return [
        _show(round(knot, -math.floor(math.log10(_PRECISION * gap))) if gap < np.inf else knot)
        for knot, gap in zip(knots, np.minimum(gaps[:-1], gaps[1:]), strict=True)
    ]


def _find_odds(scale: Scale, doublings: int) -> Odds:
    odds = scale.base_odds * 2.0**doublings
    total = scale.base_points + doublings * scale.points_to_double
    return Odds(_show(total), _show_odds(odds), f"{100 / (1 + odds):.3g}%")


def _show_odds(odds: float) -> str:
    larger = _show(float(f"{max(odds, 1 / odds):.4g}"))
    return f"{larger} to 1" if odds >= 1 else f"1 to {larger}"


def _show(number: float) -> str:
    separator = "," if abs(number) >= 1e4 else ""  # not in a year
    return _with_minus(f"{number:z{separator}.15g}")


def _with_minus(number: str) -> str:
    return number.replace("-", "−")
