"""The kinds of feature. Each checks its parameters and builds an expression from its inputs."""

import operator

from featsift.features.kinds.aggregates import FromOtherRows
from featsift.features.kinds.arithmetic import (
    PAIR_KINDS,
    PAIRS,
    Component,
    Power,
    RawColumn,
    Spline,
)
from featsift.features.kinds.categories import Count, GroupComparison, GroupRank, TargetMean
from featsift.features.kinds.formula import Formula
from featsift.features.kinds.protocol import Kind
from featsift.features.kinds.shapes import Elapsed, Shape
from featsift.features.kinds.text import TEXT_KINDS
from featsift.features.kinds.times import Calendar, Span

__all__ = ["ALL_KINDS", "KINDS", "PAIRS", "PAIR_KINDS", "Kind"]

# The kinds of computed feature, by their names in a saved selection.
KINDS: dict[str, Kind] = {
    **PAIRS,
    "component": Component(),
    "power": Power(),
    "spline": Spline(),
    "calendar": Calendar(),
    "span": Span(),
    "count": Count(),
    "target_mean": TargetMean(),
    "group_ratio": GroupComparison(operator.truediv, "divided by"),
    "group_difference": GroupComparison(operator.sub, "minus"),
    "group_rank": GroupRank(),
    "formula": Formula(),
    "nested": Formula(),
    "elapsed": Elapsed(),
    **TEXT_KINDS,
}
_SOURCES: dict[str, Kind] = {"column": RawColumn(), **KINDS}
KINDS |= {"shape": Shape(1, _SOURCES), "table": Shape(2, _SOURCES)}
ALL_KINDS: dict[str, Kind] = {"column": RawColumn(), **KINDS, "aggregate": FromOtherRows()}
