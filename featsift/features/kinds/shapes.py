"""The kinds of feature for a linear model: fitted curves, pooled levels and two-way tables.

A shape has one axis, or two for a table. An axis reads some of the feature's `inputs`, by position:

- `{"name", "inputs", "kind", "parameters", "knots"}` is a number, computed as a feature of that
  kind is. It has a cell for each knot, then one for a missing value.
- `{"name", "inputs", "levels"}` is a category. It has a cell for each level, then one for the rest.

`values` has a number for each cell, or for each cell of the first axis a list for the second.
"""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from featsift.features.expression import (
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Lookup,
    Operation,
    to_finite,
)
from featsift.features.kinds.categories import Count
from featsift.features.kinds.protocol import Definition, Kind, Parameters, quote_inputs
from featsift.features.kinds.times import MILLISECONDS_IN, count_milliseconds, require_zone
from featsift.features.parameters import (
    require_choice,
    require_inputs,
    require_numbers,
    require_parameters,
)
from featsift.features.summation import sum_pairwise

MAX_CELLS = 1000  # of a curve or a table, each of which is a branch of its expression
LARGEST = 1e150  # of a knot or a value, so that no interpolation overflows


class Elapsed:
    """The time since 1970 in a `unit`, or since midnight for a time of day."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        (milliseconds,) = count_milliseconds(inputs, [parameters["zone"]])
        return milliseconds * (1 / MILLISECONDS_IN[parameters["unit"]])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "unit", "zone")
        require_choice(parameters["unit"], "unit", MILLISECONDS_IN)
        require_zone(parameters["zone"])

    def describe(self, feature: Definition) -> str:
        unit = feature.parameters["unit"]
        return f"{quote_inputs(feature)} in {unit} since {'1970' if unit == 'days' else 'midnight'}"


class _Source(NamedTuple):
    inputs: tuple[str, ...]
    parameters: Parameters


@dataclass(frozen=True)
class Shape:
    """Straight between knots and level beyond the outer ones, along each of `axis_count` axes."""

    axis_count: int
    sources: Mapping[str, Kind]  # the kinds that a numeric axis may be computed by

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        axes = parameters["axes"]
        values = parameters["values"]
        inner = self._read(axes[-1], inputs)
        if self.axis_count == 1:
            return follow(axes[0], inner, values)
        rows = [follow(axes[1], inner, row) for row in values]
        return _blend(axes[0], self._read(axes[0], inputs), rows)

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_parameters(parameters, "axes", "values")
        axes = parameters["axes"]
        if not isinstance(axes, list | tuple) or len(axes) != self.axis_count:
            raise ValueError(f"axes must be a list of {self.axis_count}")
        counts = [self._check_axis(axis, input_count) for axis in axes]
        rows = [parameters["values"]] if self.axis_count == 1 else parameters["values"]
        height = 1 if self.axis_count == 1 else counts[0]
        if not isinstance(rows, list | tuple) or len(rows) != height:
            raise ValueError("values must hold a list for each cell of the first axis")
        if height * counts[-1] > MAX_CELLS and (self.axis_count == 2 or "knots" in axes[0]):
            raise ValueError(f"it may have {MAX_CELLS:,} cells at most")
        for row in rows:
            _require_moderate(row, "values", counts[-1])

    def describe(self, feature: Definition) -> str:
        phrases = [self._describe_axis(axis, feature) for axis in feature.parameters["axes"]]
        if self.axis_count == 2:
            return f"a fitted value for each combination of {' and '.join(phrases)}"
        if "levels" in feature.parameters["axes"][0]:
            return f"a fitted value for each level of {phrases[0]}, with rare levels pooled"
        if phrases[0].startswith("whether "):
            return f"a fitted value for {phrases[0]}"
        return f"a fitted curve of {phrases[0]}"

    def _describe_axis(self, axis: Parameters, feature: Definition) -> str:
        source = _Source(
            tuple(feature.inputs[at] for at in axis["inputs"]), axis.get("parameters", {})
        )
        if axis.get("kind", "column") in ("column", "elapsed"):
            return quote_inputs(source)
        return self.sources[axis["kind"]].describe(source)

    def _read(self, axis: Parameters, inputs: Sequence[Column]) -> Expression:
        """The number along the axis, or the column of its levels."""
        columns = [inputs[at] for at in axis["inputs"]]
        if "levels" in axis:
            return columns[0]
        if axis["kind"] == "column":
            return to_finite(columns[0])
        return to_finite(self.sources[axis["kind"]].build(columns, axis["parameters"]))

    def _check_axis(self, axis: Any, input_count: int) -> int:
        """The number of its cells."""
        is_category = isinstance(axis, Mapping) and "levels" in axis
        others = ["levels"] if is_category else ["kind", "parameters", "knots"]
        require_parameters(axis, "name", "inputs", *others)
        positions = axis["inputs"]
        require_numbers(positions, "an axis's inputs")
        if not all(type(at) is int and 0 <= at < input_count for at in positions):
            raise ValueError("an axis's inputs must be positions among the feature's inputs")
        if not isinstance(axis["name"], str):
            raise ValueError("an axis's name must be text")
        if is_category:
            require_inputs(len(positions), 1)
            count = len(axis["levels"]) if isinstance(axis["levels"], list | tuple) else 0
            Count().check(1, {"levels": [axis["levels"]], "values": [0] * count, "default": 0})
            return count + 1
        require_choice(axis["kind"], "an axis's kind", self.sources)
        self.sources[axis["kind"]].check(len(positions), axis["parameters"])
        _require_moderate(axis["knots"], "knots")
        if not all(end - start > 1 / LARGEST for start, end in pairwise(axis["knots"])):
            raise ValueError("knots must rise")
        return len(axis["knots"]) + 1


def _require_moderate(numbers: Any, name: str, count: int | None = None) -> None:
    require_numbers(numbers, name, count)
    if max(map(abs, numbers)) > LARGEST:
        raise ValueError(f"{name} must lie within ±{LARGEST:g}")


def follow(axis: Parameters, x: Expression, values: Sequence[float]) -> Expression:
    """The value at `x`, given one for each cell of the axis."""
    *own, rest = values
    if "levels" in axis:
        assert isinstance(x, Column)
        return Lookup((x,), (tuple(axis["levels"]),), tuple(own), rest)
    knots = axis["knots"]
    spans = [
        (x - start) * ((high - low) / (end - start)) + low if high != low else Literal(low)
        for (start, end), (low, high) in zip(pairwise(knots), pairwise(own), strict=True)
    ]
    below = (x <= knots[0], Literal(own[0]))
    within = [(x < end, span) for end, span in zip(knots[1:], spans, strict=True)]
    above = (x >= knots[-1], Literal(own[-1]))
    return Case((below, *within, above), Literal(rest))


def _blend(axis: Parameters, x: Expression, rows: Sequence[Expression]) -> Expression:
    """As `follow`, where each cell's value depends on the other axis."""
    *own, rest = rows
    if "levels" in axis:
        cell = follow(axis, x, [float(at) for at in range(len(rows))])
        tests = (Call(Operation.EQUAL, (cell, Literal(float(at)))) for at in range(len(own)))
        return Case(tuple(zip(tests, own, strict=True)), rest) if own else rest
    knots = axis["knots"]
    # Each row counts by how near its knot is, so that it is written only once.
    terms = [row * _find_share(x, knots, cell) for cell, row in enumerate(own)]
    total = sum_pairwise(terms, operator.add)
    return Case(((Call(Operation.IS_MISSING, (x,)), rest),), total)


def _find_share(x: Expression, knots: Sequence[float], cell: int) -> Expression:
    """1 at this knot, falling to 0 at its neighbours."""
    near = range(max(cell - 1, 0), min(cell + 2, len(knots)))
    values = [float(at == cell) for at in near]
    return follow({"knots": [knots[at] for at in near]}, x, [*values, 0.0])
