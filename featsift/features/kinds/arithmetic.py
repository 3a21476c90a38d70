"""Raw columns, and the kinds of feature that are fixed arithmetic on numbers."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from featsift.features.expression import (
    Case,
    Column,
    Expression,
    Literal,
    sum_weighted,
    to_integer,
    to_number,
    to_text,
)
from featsift.features.kinds.protocol import Definition, Parameters, quote_inputs
from featsift.features.parameters import require_inputs, require_numbers, require_parameters

MAX_DEGREE = 5
MIN_EDGES = 2
MAX_EDGES = 100
MIN_SPAN = 1e-308  # the reciprocal of a narrower span may overflow


class RawColumn:
    """A column's own values, in the usual form of its type."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        (column,) = inputs
        convert = {"float": to_number, "integer": to_integer, "text": to_text}.get(column.type)
        return convert(column) if convert else column

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)

    def describe(self, feature: Definition) -> str:
        return f"the column {quote_inputs(feature)}"


@dataclass(frozen=True)
class Pair:
    """Arithmetic on two columns. `apply` takes expressions and NumPy arrays alike."""

    symbol: str
    apply: Callable[[Any, Any], Any]
    words: str

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return self.apply(*map(to_number, inputs))

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 2)
        require_parameters(parameters)

    def describe(self, feature: Definition) -> str:
        left, right = feature.inputs
        return f"`{left}` {self.words} `{right}`"


class Component:
    """A sum of columns less their `centres`, times their `weights`, as PCA and LDA give."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        values = [to_number(column) for column in inputs]
        return sum_weighted(values, parameters["centres"], parameters["weights"])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_parameters(parameters, "centres", "weights")
        for name, numbers in parameters.items():
            require_numbers(numbers, name, input_count)

    def describe(self, feature: Definition) -> str:
        return f"a weighted sum of {quote_inputs(feature)}"


class Power:
    """`(x − centre)` to the power `degree`. It is multiplied out, as SQLite may lack POWER."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        factor = to_number(inputs[0]) - parameters["centre"]
        return functools.reduce(operator.mul, [factor] * parameters["degree"])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "centre", "degree")
        require_numbers([parameters["centre"]], "centre")
        degree = parameters["degree"]
        if type(degree) is not int or not 1 <= degree <= MAX_DEGREE:
            raise ValueError(f"degree must be a whole number from 1 to {MAX_DEGREE}")

    def describe(self, feature: Definition) -> str:
        centre = feature.parameters["centre"]
        shift = f" {'minus' if centre > 0 else 'plus'} {abs(centre):.4g}," if centre else ""
        return f"{quote_inputs(feature)}{shift} to the power {feature.parameters['degree']}"


class Spline:
    """A polynomial between each two `edges`, and constant beyond the outer ones.

    Each of `pieces` lists coefficients, constant first, of the share of the way across its span.
    """

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        x = to_number(inputs[0])
        edges = parameters["edges"]
        pieces = parameters["pieces"]
        below = (x <= edges[0], Literal(pieces[0][0]))
        within = [
            (x < end, _build_polynomial((x - start) * (1 / (end - start)), piece))
            for (start, end), piece in zip(pairwise(edges), pieces, strict=True)
        ]
        above = (x >= edges[-1], Literal(sum(pieces[-1])))
        return Case((below, *within, above))

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "edges", "pieces")
        edges = parameters["edges"]
        pieces = parameters["pieces"]
        require_numbers(edges, "edges")
        rising = all(end - start > MIN_SPAN for start, end in pairwise(edges))
        if not rising or not MIN_EDGES <= len(edges) <= MAX_EDGES:
            raise ValueError(f"edges must be from {MIN_EDGES} to {MAX_EDGES} rising numbers")
        if not isinstance(pieces, list | tuple) or len(pieces) != len(edges) - 1:
            raise ValueError("pieces must hold a polynomial for each span between edges")
        for piece in pieces:
            require_numbers(piece, "a piece")
            if len(piece) > MAX_DEGREE + 1:
                raise ValueError(f"a piece's degree must be {MAX_DEGREE} at most")

    def describe(self, feature: Definition) -> str:
        first, *_, last = feature.parameters["edges"]
        return (
            f"a smooth curve (a spline) of {quote_inputs(feature)} from {first:.4g} to {last:.4g}"
        )


def _build_polynomial(x: Expression, coefficients: Sequence[float]) -> Expression:
    """By Horner's rule, from coefficients with the constant first."""
    value: Expression = Literal(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = value * x + coefficient
    return value


PAIRS = {
    "ratio": Pair("/", operator.truediv, "divided by"),
    "difference": Pair("-", operator.sub, "minus"),
    "product": Pair("*", operator.mul, "times"),
    "sum": Pair("+", operator.add, "plus"),
}
PAIR_KINDS = {pair.symbol: kind for kind, pair in PAIRS.items()}
