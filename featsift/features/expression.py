"""The typed expression tree that says how a value follows from the columns of one row.

A node checks its arguments' types when it is made, so the back ends see valid trees only.

Besides the types of raw columns there are two types of double. A `NUMBER` is finite or missing.
Arithmetic gives an `UNCHECKED` value, since it may overflow or divide by zero, and engines
disagree on whether that is infinity, NaN or null. `to_number` makes all three missing. An operation
that would expose the difference, such as a comparison, takes a `NUMBER` only.
"""

import math
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, cast

from featsift.errors import FeatsiftError
from featsift.features.types import ARITHMETIC, TEMPORAL

NUMBER = "number"
UNCHECKED = "unchecked number"
CONDITION = "condition"  # true, false or missing. A raw boolean may be stored as 0 and 1
WORDS = "words"  # text that is normalised, as `words.py` describes
LARGEST_EXPONENT = math.log(sys.float_info.max)

Level = str | int | bool | None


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
    GREATER = "the comparison >"
    GREATER_OR_EQUAL = "the comparison >="
    EQUAL = "the comparison ="
    SAME_TEXT = "the comparison of text"
    IS_IN = "IN"  # constant: the numbers
    IS_IN_TEXT = "IN for text"  # constant: the strings
    IS_MISSING = "IS NULL"
    AND = "AND"
    OR = "OR"
    NOT = "NOT"
    WEIGHTED_SUM = "a weighted sum"  # constants: the centres, the weights
    NEGATE = "negation"
    REMAINDER = "the remainder"  # a − b × trunc(a / b)
    WHOLE_POWER = "a whole power"  # constant: the exponent, 2 or more. It is multiplied out
    POWER = "POWER"
    LN = "LN"
    LOG10 = "LOG10"
    EXP = "EXP"
    SQRT = "SQRT"
    ABS = "ABS"
    SIGN = "SIGN"
    SIN = "SIN"
    COS = "COS"
    FLOOR = "FLOOR"
    CEIL = "CEIL"
    ROUND = "ROUND"  # halves go away from zero
    LEAST = "LEAST"  # of the values that are not missing
    GREATEST = "GREATEST"
    COALESCE = "COALESCE"
    NULLIF = "NULLIF"
    WORDS = "reading words"
    TERM_WEIGHTS = "a sum over terms"  # constants: the terms, the weights. Each counts once
    LENGTH = "the length of words"
    FIRST_NUMBER = "the first number"
    # These two read the wall clock in a zone, their first constant, or a naive value if it is None.
    CALENDAR_PART = "a calendar part"  # second constant: a `Part`
    MILLISECONDS = "a span of time"  # whole ones since 1970, or since midnight for a time of day


class Part(StrEnum):
    """The whole numbers that `CALENDAR_PART` reads."""

    YEAR = "year"
    QUARTER = "quarter"
    MONTH = "month"
    DAY = "day"
    DAY_OF_YEAR = "day_of_year"
    WEEKDAY = "weekday"  # Monday is 1
    DAYS_TO_MONTH_END = "days_to_month_end"
    HOUR = "hour"
    MINUTE = "minute"
    SECOND = "second"


class _Accepted(NamedTuple):
    """The types that an argument may have."""

    description: str
    types: frozenset[str]


class _Signature(NamedTuple):
    arguments: tuple[_Accepted, ...]
    result: str
    variadic: bool = False  # takes its one argument any number of times


_NUMERIC = _Accepted("numbers", ARITHMETIC | {NUMBER, UNCHECKED, CONDITION})
_DOUBLE = _Accepted("converted numbers", frozenset({NUMBER, UNCHECKED}))
_FINITE = _Accepted("finite numbers", frozenset({NUMBER}))
_INTEGER = _Accepted("integers", frozenset({"integer"}))
_TEXT = _Accepted("text", frozenset({"text"}))
_WORDS = _Accepted("words", frozenset({WORDS}))
_CONDITION = _Accepted("conditions", frozenset({CONDITION}))
_TEMPORAL = _Accepted("dates or times", TEMPORAL)
_KEY = _Accepted("text, integers or booleans", frozenset({"text", "integer", "boolean"}))
_NULLABLE = _Accepted("checked values", TEMPORAL | {NUMBER, "text", "duration"})
_LEVEL_TYPES = {"text": str, "integer": int, "boolean": bool}

_SIGNATURES = {
    Operation.TO_NUMBER: _Signature((_NUMERIC,), NUMBER),
    Operation.TO_INTEGER: _Signature((_INTEGER,), "integer"),
    Operation.TO_TEXT: _Signature((_TEXT,), "text"),
    Operation.ADD: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.SUBTRACT: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.MULTIPLY: _Signature((_DOUBLE, _DOUBLE), UNCHECKED),
    Operation.DIVIDE: _Signature((_DOUBLE, _FINITE), UNCHECKED),
    Operation.LESS: _Signature((_FINITE, _FINITE), CONDITION),
    Operation.LESS_OR_EQUAL: _Signature((_FINITE, _FINITE), CONDITION),
    Operation.GREATER: _Signature((_FINITE, _FINITE), CONDITION),
    Operation.GREATER_OR_EQUAL: _Signature((_FINITE, _FINITE), CONDITION),
    Operation.WEIGHTED_SUM: _Signature((_FINITE,), UNCHECKED, variadic=True),
    Operation.EQUAL: _Signature((_FINITE, _FINITE), CONDITION),
    Operation.SAME_TEXT: _Signature((_TEXT, _TEXT), CONDITION),
    Operation.IS_IN: _Signature((_FINITE,), CONDITION),
    Operation.IS_IN_TEXT: _Signature((_TEXT,), CONDITION),
    Operation.IS_MISSING: _Signature((_NULLABLE,), CONDITION),
    Operation.AND: _Signature((_CONDITION, _CONDITION), CONDITION),
    Operation.OR: _Signature((_CONDITION, _CONDITION), CONDITION),
    Operation.NOT: _Signature((_CONDITION,), CONDITION),
    Operation.NEGATE: _Signature((_FINITE,), NUMBER),
    Operation.REMAINDER: _Signature((_FINITE, _FINITE), UNCHECKED),
    Operation.WHOLE_POWER: _Signature((_DOUBLE,), UNCHECKED),
    Operation.POWER: _Signature((_FINITE, _FINITE), UNCHECKED),
    Operation.LN: _Signature((_FINITE,), NUMBER),
    Operation.LOG10: _Signature((_FINITE,), NUMBER),
    Operation.EXP: _Signature((_FINITE,), NUMBER),
    Operation.SQRT: _Signature((_FINITE,), NUMBER),
    Operation.ABS: _Signature((_FINITE,), NUMBER),
    Operation.SIGN: _Signature((_FINITE,), NUMBER),
    Operation.SIN: _Signature((_FINITE,), NUMBER),
    Operation.COS: _Signature((_FINITE,), NUMBER),
    Operation.FLOOR: _Signature((_FINITE,), NUMBER),
    Operation.CEIL: _Signature((_FINITE,), NUMBER),
    Operation.ROUND: _Signature((_FINITE,), NUMBER),
    Operation.LEAST: _Signature((_FINITE,), NUMBER, variadic=True),
    Operation.GREATEST: _Signature((_FINITE,), NUMBER, variadic=True),
    Operation.COALESCE: _Signature((_FINITE,), NUMBER, variadic=True),
    Operation.NULLIF: _Signature((_FINITE, _FINITE), NUMBER),
    Operation.WORDS: _Signature((_TEXT,), WORDS),
    Operation.TERM_WEIGHTS: _Signature((_WORDS,), NUMBER),
    Operation.LENGTH: _Signature((_WORDS,), NUMBER),
    Operation.FIRST_NUMBER: _Signature((_TEXT,), NUMBER),
    Operation.CALENDAR_PART: _Signature((_TEMPORAL,), NUMBER),
    Operation.MILLISECONDS: _Signature((_TEMPORAL,), NUMBER),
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
    """A finite number, a missing number, or text."""

    value: float | str | None

    def __post_init__(self) -> None:
        if isinstance(self.value, str | None):
            return
        if not abs(self.value) <= sys.float_info.max:
            raise ExpressionError(f"a constant must be finite, not {self.value}")

    @property
    def type(self) -> str:
        return "text" if isinstance(self.value, str) else NUMBER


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
    """The value of the first `(condition, value)` whose condition holds, or else `otherwise`."""

    branches: tuple[tuple["Expression", "Expression"], ...]
    otherwise: "Expression" = Literal(None)

    def __post_init__(self) -> None:
        _require_type(self.otherwise, _DOUBLE, "a case's value")
        if not self.branches:
            raise ExpressionError("a case needs at least one branch")
        for condition, value in self.branches:
            _require_type(condition, _CONDITION, "a case's condition")
            _require_type(value, _DOUBLE, "a case's value")

    @property
    def type(self) -> str:
        values = (*(value for _, value in self.branches), self.otherwise)
        return NUMBER if all(value.type == NUMBER for value in values) else UNCHECKED


@dataclass(frozen=True, slots=True)
class Lookup(_Operators):
    """The number that a table holds for the row's `keys`, or else the `default`.

    `levels` has a tuple for each key. Position i of all of them is the combination that has
    `values[i]`, and None matches a missing value. The table is left out of the hash, as it may
    be long.
    """

    keys: tuple[Column, ...]
    levels: tuple[tuple[Level, ...], ...] = field(hash=False, repr=False)
    values: tuple[float, ...] = field(hash=False, repr=False)
    default: float

    def __post_init__(self) -> None:
        lengths = {len(self.values), *map(len, self.levels)}
        if not self.keys or len(self.keys) != len(self.levels) or len(lengths) > 1:
            raise ExpressionError("a lookup needs a level of each key for each value")
        for key, levels in zip(self.keys, self.levels, strict=True):
            _require_type(key, _KEY, "a lookup")
            if not set(map(type, levels)) <= {_LEVEL_TYPES[key.type], type(None)}:
                raise ExpressionError(f"the levels of {key.name!r} must be of type {key.type}")

    @property
    def type(self) -> str:
        return NUMBER


Expression = Column | Literal | Call | Case | Lookup


def children_of(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly below this one."""
    match expression:
        case Call():
            return expression.arguments
        case Case():
            parts = (part for branch in expression.branches for part in branch)
            return (*parts, expression.otherwise)
        case Lookup():
            return expression.keys
        case _:
            return ()


def is_deeper(expression: Expression, depth: int) -> bool:
    """Whether anything lies more than `depth` levels below the expression."""
    return depth < 0 or any(is_deeper(child, depth - 1) for child in children_of(expression))


def to_number(value: Expression) -> Call:
    """The value as a double, and missing unless it is finite."""
    return Call(Operation.TO_NUMBER, (value,))


def to_finite(value: Expression) -> Expression:
    """As `to_number`, but a `NUMBER` is left alone."""
    return value if value.type == NUMBER else to_number(value)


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
