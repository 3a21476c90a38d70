"""Curved terms of one column: a power, and a spline's basis function."""

import functools
import operator
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import polars as pl

from featsift.features.parameters import literal, require_inputs, require_numbers

HIGHEST_DEGREE = 5


class Power:
    """`(x − centre)` to the power `degree`. It is multiplied out, as SQLite may lack POWER."""

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr:
        factor = inputs[0] - parameters["centre"]
        return functools.reduce(operator.mul, [factor] * parameters["degree"])

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str:
        factor = f"({inputs[0]} - {literal(parameters['centre'])})"
        return " * ".join([factor] * parameters["degree"])

    def check(self, input_count: int, parameters: Mapping[str, Any]) -> None:
        require_inputs(input_count, 1, parameters, "centre", "degree")
        require_numbers([parameters["centre"]], "centre")
        if type(degree := parameters["degree"]) is not int or not 1 <= degree <= HIGHEST_DEGREE:
            raise ValueError(f"degree must be a whole number from 1 to {HIGHEST_DEGREE}")


class Spline:
    """A polynomial between each two `edges`, and constant beyond the outer ones.

    Each of `pieces` lists coefficients, constant first, of the share of the way across its span.
    """

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr:
        x, edges, pieces = inputs[0], parameters["edges"], parameters["pieces"]
        cases: Any = pl.when(x <= edges[0]).then(float(pieces[0][0]))
        for start, end, coefficients in _spans(parameters):
            across, value = (x - start) * (1 / (end - start)), pl.lit(coefficients[-1], pl.Float64)
            for coefficient in coefficients[-2::-1]:
                value = value * across + coefficient
            cases = cases.when(x < end).then(value)
        return cases.when(x >= edges[-1]).then(float(sum(pieces[-1])))

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str:
        x, edges, pieces = inputs[0], parameters["edges"], parameters["pieces"]
        cases = [f"WHEN {x} <= {literal(edges[0])} THEN {literal(pieces[0][0])}"]
        for start, end, coefficients in _spans(parameters):
            across = f"(({x} - {literal(start)}) * {literal(1 / (end - start))})"
            value = literal(coefficients[-1])
            for coefficient in coefficients[-2::-1]:
                value = f"({value} * {across} + {literal(coefficient)})"
            cases.append(f"WHEN {x} < {literal(end)} THEN {value}")
        cases.append(f"WHEN {x} >= {literal(edges[-1])} THEN {literal(sum(pieces[-1]))}")
        return f"CASE {' '.join(cases)} END"

    def check(self, input_count: int, parameters: Mapping[str, Any]) -> None:
        require_inputs(input_count, 1, parameters, "edges", "pieces")
        edges, pieces = parameters["edges"], parameters["pieces"]
        require_numbers(edges, "edges")
        if not 2 <= len(edges) <= 100 or any(not b - a > 1e-308 for a, b in pairwise(edges)):
            raise ValueError("edges must be from 2 to 100 rising numbers")
        if not isinstance(pieces, list | tuple) or len(pieces) != len(edges) - 1:
            raise ValueError("pieces must hold a polynomial for each span between edges")
        for piece in pieces:
            require_numbers(piece, "a piece")
            if len(piece) > HIGHEST_DEGREE + 1:
                raise ValueError(f"a piece's degree must be {HIGHEST_DEGREE} at most")


def _spans(parameters: Mapping[str, Any]) -> Iterator[tuple[float, float, Sequence[float]]]:
    for (start, end), piece in zip(
        pairwise(parameters["edges"]), parameters["pieces"], strict=True
    ):
        yield start, end, piece
