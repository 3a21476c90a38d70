"""The Polars back end of expressions."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, assert_never

import polars as pl

from featsift.features.expression import (
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Operation,
)
from featsift.features.summation import sum_pairwise
from featsift.features.types import column, finite

# A term for each value is quick to run but slow to plan, so longer sums go in blocks of arrays.
MAX_SEPARATE_TERMS = 200
BLOCK_SIZE = 64
MAX_CACHED_COLUMNS = 8192


def to_polars(expression: Expression) -> pl.Expr:
    """Compile the expression to Polars."""
    match expression:
        case Column():
            return column(expression.name)
        case Call(arguments=(Column(),)):
            return _compile_conversion(expression)
        case Call():
            return _compile_call(expression)
        case Literal():
            return pl.lit(float(expression.value), pl.Float64)
        case Case():
            chain: Any = pl
            for condition, value in expression.branches:
                chain = chain.when(to_polars(condition)).then(to_polars(value))
            return chain
        case _:
            assert_never(expression)


def _compile_call(call: Call) -> pl.Expr:
    return _OPERATIONS[call.operation](*call.constants, *map(to_polars, call.arguments))


# Thousands of features may read the same columns, and Polars is slow to build an expression.
_compile_conversion = functools.lru_cache(MAX_CACHED_COLUMNS)(_compile_call)


def _to_number(value: pl.Expr) -> pl.Expr:
    double = value.cast(pl.Float64)
    return pl.when(double.is_finite()).then(double)


def _to_integer(value: pl.Expr) -> pl.Expr:
    """Widened to Int64 and not cast to it, which would cut off a fraction."""
    return pl.coalesce(finite(value), pl.lit(None, pl.Int64))


def _sum_weighted(centres: Sequence[float], weights: Sequence[float], *values: pl.Expr) -> pl.Expr:
    if len(values) <= MAX_SEPARATE_TERMS:
        terms = [
            ((value - centre) * weight).fill_null(0.0)
            for value, centre, weight in zip(values, centres, weights, strict=True)
        ]
    else:
        blocks = [slice(start, start + BLOCK_SIZE) for start in range(0, len(values), BLOCK_SIZE)]
        terms = [_sum_block(centres[block], weights[block], values[block]) for block in blocks]
    return sum_pairwise(terms, operator.add)


def _sum_block(
    centres: Sequence[float], weights: Sequence[float], values: Sequence[pl.Expr]
) -> pl.Expr:
    array = pl.Array(pl.Float64, len(values))
    centred = pl.concat_arr(values) - pl.lit(list(centres), array)
    return (centred * pl.lit(list(weights), array)).arr.sum()


# Each takes a call's constants, then its compiled arguments.
_OPERATIONS: dict[Operation, Callable[..., pl.Expr]] = {
    Operation.TO_NUMBER: _to_number,
    Operation.TO_INTEGER: _to_integer,
    Operation.TO_TEXT: lambda value: value.cast(pl.String),
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MULTIPLY: operator.mul,
    # Polars multiplies by the reciprocal of a constant divisor, so the last bit may differ in SQL.
    Operation.DIVIDE: operator.truediv,
    Operation.LESS: operator.lt,
    Operation.LESS_OR_EQUAL: operator.le,
    Operation.GREATER_OR_EQUAL: operator.ge,
    Operation.WEIGHTED_SUM: _sum_weighted,
}
