"""The typed expression tree that says how a value follows from the columns of one row.

A node checks its arguments' types when it is made, so the back ends see valid trees only.

Besides the types of raw columns there are two types of double. A `NUMBER` is finite or missing.
Arithmetic gives an `UNCHECKED` value, since it may overflow or divide by zero, and engines
disagree on whether that is infinity, NaN or null. `to_number` makes all three missing. An operation
that would expose the difference, such as a comparison, takes a `NUMBER` only.
"""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, cast

from featsift.errors import FeatsiftError
from featsift.features.types import ARITHMETIC

NUMBER = "number"
UNCHECKED = "unchecked number"


class ExpressionError(FeatsiftError):
    """An expression that is wrongly typed or malformed."""


class Operation(StrEnum):
    """What a `Call` does. The value names it in errors."""

    TO_NUMBER = "conversion to a number"
    TO_INTEGER = "conversion to an integer"
    TO_TEXT = "conversion to text"
    ADD = "addition"
    SUBTRACT = "subtraction"
    MULTIPLY = "multiplication"
    DIVIDE = "division"
    LESS = "the comparison <"
    LESS_OR_EQUAL = "the comparison <="
    GREATER_OR_EQUAL = "the comparison >="
    WEIGHTED_SUM = "a weighted sum"


class _Accepted(NamedTuple):
    """The types that an argument may have."""

    description: str
    types: frozenset[str]


class _Signature(NamedTuple):
    arguments: tuple[_Accepted, ...]
    result: str
    variadic: bool = False  # takes its one argument any number of times


_NUMERIC = _Accepted("numbers", ARITHMETIC | {NUMBER, UNCHECKED})
_DOUBLE = _Accepted("converted numbers", frozenset({NUMBER, UNCHECKED}))
_FINITE = _Accepted("finite numbers", frozenset({NUMBER}))
_INTEGER = _Accepted("integers", frozenset({"integer"}))
_TEXT = _Accepted("text", frozenset({"text"}))
_BOOLEAN = _Accepted("booleans", frozenset({"boolean"}))

_SIGNATURES = {
    Operation.TO_NUMBER: _Signature((_NUMERIC,), NUMBER),
    Operation.TO_INTEGER: _Signature((_INTEGER,), "integer"),
    Operation.TO_TEXT: _Signature((_TEXT,), "text"),
    Operation.ADD: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.SUBTRACT: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.MULTIPLY: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.DIVIDE: _Signature((_DOUBLE, _FINITE), UNCHECKED),
    Operation.LESS: _Signature((_FINITE, _FINITE), "boolean"),
    Operation.LESS_OR_EQUAL: _Signature((_FINITE, _FINITE), "boolean"),
    Operation.GREATER_OR_EQUAL: _Signature((_FINITE, _FINITE), "boolean"),
    Operation.WEIGHTED_SUM: _Signature((_FINITE,), UNCHECKED, variadic=True),
}


class _Operators:
    """Lets Python's operators build calls, as in `(x - 1.0) * y`."""

    __slots__ = ()

    def __add__(self, other: "Expression | float") -> "Call":
        return _call(Operation.ADD, self, other)

    def __sub__(self, other: "Expression | float") -> "Call":
        return _call(Operation.SUBTRACT, self, other)

    def __mul__(self, other: "Expression | float") -> "Call":
        return _call(Operation.MULTIPLY, self, other)

    def __truediv__(self, other: "Expression | float") -> "Call":
        return _call(Operation.DIVIDE, self, other)

    def __lt__(self, other: "Expression | float") -> "Call":
        return _call(Operation.LESS, self, other)

    def __le__(self, other: "Expression | float") -> "Call":
        return _call(Operation.LESS_OR_EQUAL, self, other)

    def __ge__(self, other: "Expression | float") -> "Call":
        return _call(Operation.GREATER_OR_EQUAL, self, other)


@dataclass(frozen=True, slots=True)
class Column(_Operators):
    """A raw column as it is stored. Its `type` is a key of `DTYPES`."""

    name: str
    type: str


@dataclass(frozen=True, slots=True)
class Literal(_Operators):
    """A finite number."""

    value: float

    def __post_init__(self) -> None:
        if not abs(self.value) <= sys.float_info.max:
            raise ExpressionError(f"a constant must be finite, not {self.value}")

    @property
    def type(self) -> str:
        return NUMBER


@dataclass(frozen=True, slots=True)
class Call(_Operators):
    """An operation on `arguments`, which vary by row, with `constants`, which do not."""

    operation: Operation
    arguments: tuple["Expression", ...]
    constants: tuple[Hashable, ...] = ()

    def __post_init__(self) -> None:
        signature = _SIGNATURES[self.operation]
        expected = signature.arguments
        count = len(self.arguments)
        if signature.variadic and count:
            expected *= count
        if count != len(expected):
            raise ExpressionError(f"{self.operation} has the wrong number of arguments: {count}")
        for argument, accepted in zip(self.arguments, expected, strict=True):
            _require_type(argument, accepted, self.operation)

    @property
    def type(self) -> str:
        return _SIGNATURES[self.operation].result


@dataclass(frozen=True, slots=True)
class Case(_Operators):
    """The value of the first `(condition, value)` whose condition holds, or else missing."""

    branches: tuple[tuple["Expression", "Expression"], ...]

    def __post_init__(self) -> None:
        if not self.branches:
            raise ExpressionError("a case needs at least one branch")
        for condition, value in self.branches:
            _require_type(condition, _BOOLEAN, "a case's condition")
            _require_type(value, _DOUBLE, "a case's value")

    @property
    def type(self) -> str:
        return UNCHECKED


Expression = Column | Literal | Call | Case


def to_number(value: Expression) -> Call:
    """The value as a double, and missing unless it is finite."""
    return Call(Operation.TO_NUMBER, (value,))


def to_integer(value: Expression) -> Call:
    """The value with all its digits, and missing unless it is finite.

    It is not rounded: a column that held integers when fitted may hold a fraction later.
    """
    return Call(Operation.TO_INTEGER, (value,))


def to_text(value: Expression) -> Call:
    """The value as a string, however its levels are stored."""
    return Call(Operation.TO_TEXT, (value,))


def sum_weighted(
    values: Sequence[Expression], centres: Sequence[float], weights: Sequence[float]
) -> Call:
    """The sum of `(value − centre) × weight`, where a missing value adds 0.

    It is one operation so that a back end can treat thousands of terms together.
    """
    if not len(values) == len(centres) == len(weights):
        raise ExpressionError("a weighted sum needs a centre and a weight for each value")
    return Call(Operation.WEIGHTED_SUM, tuple(values), (tuple(centres), tuple(weights)))


def _call(operation: Operation, *operands: _Operators | float) -> Call:
    arguments = (each if isinstance(each, _Operators) else Literal(each) for each in operands)
    return Call(operation, cast(tuple[Expression, ...], tuple(arguments)))


def _require_type(argument: Expression, accepted: _Accepted, user: str) -> None:
    if argument.type not in accepted.types:
        place = f" in {argument.name!r}" if isinstance(argument, Column) else ""
        raise ExpressionError(
            f"{user} needs {accepted.description}{place}, not values of type {argument.type}"
        )
