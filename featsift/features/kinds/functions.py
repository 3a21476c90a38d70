"""The functions that a formula may call, and the expression that each one builds."""

import datetime as dt
import functools
import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from featsift.features.expression import (
    CONDITION,
    NUMBER,
    UNCHECKED,
    Call,
    Case,
    Column,
    Expression,
    ExpressionError,
    Literal,
    Operation,
    to_finite,
    to_number,
    to_text,
)
from featsift.features.kinds.times import MILLISECONDS_IN, PARTS, count_milliseconds, read_part
from featsift.features.types import ARITHMETIC

MAX_WHOLE_POWER = 8  # higher ones are not multiplied out
MAX_DIGITS = 15
_EPOCH = dt.datetime(1970, 1, 1)


class Moment(NamedTuple):
    """A column of dates or times, with its zone, or a fixed wall-clock time."""

    source: Column | dt.datetime
    zone: str | None

    @property
    def type(self) -> str:
        return self.source.type if isinstance(self.source, Column) else "datetime"


Value = Expression | Moment


class WrongType(ExpressionError):
    """An argument that a function cannot take."""

    def __init__(self, value: Value, wanted: str) -> None:
        source = value.source if isinstance(value, Moment) else value
        subject = repr(source.name) if isinstance(source, Column) else "this"
        held = _TYPE_WORDS.get(value.type, "a number")
        super().__init__(f"{subject} is {held}, where {wanted} is needed")
        self.value = value
        self.wanted = wanted

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ExpressionError, (str(self),)


_TYPE_WORDS = {
    "text": "text",
    "date": "a date",
    "datetime": "a timestamp",
    "time": "a time of day",
    "duration": "a duration",
    "boolean": "a boolean",
    CONDITION: "a condition",
}


class Function(NamedTuple):
    """`build` takes `fewest` to `most` values, or any more than `fewest` if `most` is None."""

    build: Callable[..., Expression]
    fewest: int
    most: int | None

    def takes(self, count: int) -> bool:
        return self.fewest <= count <= (self.most or count)


def as_number(value: Value) -> Expression:
    """The value as a double. A condition counts as 0 or 1."""
    if isinstance(value, Moment) or value.type not in {*ARITHMETIC, NUMBER, UNCHECKED, CONDITION}:
        raise WrongType(value, "a number")
    return value if value.type in (NUMBER, UNCHECKED) else to_number(value)


def _as_finite(value: Value) -> Expression:
    return to_finite(as_number(value))


def _as_condition(value: Value) -> Expression:
    if isinstance(value, Moment) or value.type not in (CONDITION, "boolean"):
        raise WrongType(value, "a condition")
    if value.type == CONDITION:
        return value
    return _negate_condition(Call(Operation.EQUAL, (to_number(value), Literal(0))))


def _as_text(value: Value) -> Expression:
    if isinstance(value, Moment) or value.type != "text":
        raise WrongType(value, "text")
    return to_text(value) if isinstance(value, Column) else value


def _as_milliseconds(*values: Value) -> list[Expression]:
    """Moments on one scale. A fixed one is on the wall clock of the column that it meets."""
    columns = []
    zones = []
    for value in values:
        if not isinstance(value, Moment):
            raise WrongType(value, "a date or time")
        if isinstance(value.source, Column):
            columns.append(value.source)
            zones.append(value.zone)
    if len(columns) == len(values):
        return list(count_milliseconds(columns, zones))
    return [_read_wall_clock(value) for value in values if isinstance(value, Moment)]


def _read_wall_clock(moment: Moment) -> Expression:
    if not isinstance(moment.source, Column):
        return Literal((moment.source - _EPOCH) // dt.timedelta(milliseconds=1))
    if moment.type == "time":
        raise WrongType(moment, "a date")
    return Call(Operation.MILLISECONDS, (moment.source,), (moment.zone,))


def _on_finite(operation: Operation) -> Callable[..., Expression]:
    return lambda *values: Call(operation, tuple(map(_as_finite, values)))


def _on_conditions(operation: Operation) -> Callable[..., Expression]:
    return lambda *values: Call(operation, tuple(map(_as_condition, values)))


_negate_condition = _on_conditions(Operation.NOT)


def _subtract(left: Value, right: Value) -> Expression:
    if isinstance(left, Moment):
        end, start = _as_milliseconds(left, right)
        return (end - start) / MILLISECONDS_IN["days"]
    return as_number(left) - as_number(right)


def _divide(dividend: Value, divisor: Value) -> Expression:
    return as_number(dividend) / _as_finite(divisor)


def _power(base: Value, exponent: Value) -> Expression:
    constant = exponent.value if isinstance(exponent, Literal) else None
    if constant == 0.5:
        return Call(Operation.SQRT, (_as_finite(base),))
    if isinstance(constant, int | float) and abs(constant) in range(1, MAX_WHOLE_POWER + 1):
        product = as_number(base)
        if abs(constant) > 1:
            product = Call(Operation.WHOLE_POWER, (product,), (int(abs(constant)),))
        return product if constant > 0 else _divide(Literal(1), product)
    return Call(Operation.POWER, (_as_finite(base), _as_finite(exponent)))


def _logarithm(base: Value, value: Value) -> Expression:
    return _divide(_ln(value), _ln(base))


_ln = _on_finite(Operation.LN)


def _round(value: Value, digits: Value | None = None) -> Expression:
    count = 0 if digits is None else digits.value if isinstance(digits, Literal) else None
    if not isinstance(count, int | float) or abs(count) not in range(MAX_DIGITS + 1):
        raise ExpressionError(
            f"ROUND's digits must be a whole number from -{MAX_DIGITS} to {MAX_DIGITS}"
        )
    if count == 0:
        return Call(Operation.ROUND, (_as_finite(value),))
    scale = math.pow(10, abs(count))
    if count > 0:
        return _round(as_number(value) * scale) / scale
    return _round(as_number(value) / scale) * scale


def _compare(operation: Operation, left: Value, right: Value) -> Expression:
    if isinstance(left, Moment) or isinstance(right, Moment):
        return Call(operation, tuple(_as_milliseconds(left, right)))
    if operation == Operation.EQUAL and left.type == "text":
        return Call(Operation.SAME_TEXT, (_as_text(left), _as_text(right)))
    return Call(operation, (_as_finite(left), _as_finite(right)))


def _is_in(value: Value, *options: Value) -> Expression:
    is_text = value.type == "text"
    convert = _as_text if is_text else _as_finite
    tested = convert(value)
    constants = [
        each.value if isinstance(each, Literal) else None for each in map(convert, options)
    ]
    if None in constants:
        raise ExpressionError("IN takes a list of numbers or of text, and no NULL or column")
    return Call(
        Operation.IS_IN_TEXT if is_text else Operation.IS_IN, (tested,), (tuple(constants),)
    )


def _is_null(value: Value) -> Expression:
    if isinstance(value, Moment):
        value = _as_milliseconds(value)[0]
    elif value.type in {*ARITHMETIC, UNCHECKED, CONDITION}:
        value = to_number(value)
    return Call(Operation.IS_MISSING, (value,))


def _case(*values: Value) -> Expression:
    """Conditions and their values in turn. One left over is the value for all other rows."""
    branches = zip(map(_as_condition, values[:-1:2]), map(as_number, values[1::2]), strict=True)
    return Case(tuple(branches), as_number(values[-1]) if len(values) % 2 else Literal(None))


def _read_part(part: str, value: Value) -> Expression:
    if not isinstance(value, Moment) or not isinstance(value.source, Column):
        raise WrongType(value, "a column of dates or times")
    return read_part(value.source, part, value.zone)


def _on_numbers(apply: Callable[[Expression, Expression], Expression]) -> Function:
    return Function(lambda left, right: apply(as_number(left), as_number(right)), 2, 2)


def _comparison(operation: Operation) -> Function:
    return Function(functools.partial(_compare, operation), 2, 2)


FUNCTIONS: dict[str, Function] = {
    "add": _on_numbers(operator.add),
    "subtract": Function(_subtract, 2, 2),
    "multiply": _on_numbers(operator.mul),
    "divide": Function(_divide, 2, 2),
    "remainder": Function(_on_finite(Operation.REMAINDER), 2, 2),
    "power": Function(_power, 2, 2),
    "negate": Function(_on_finite(Operation.NEGATE), 1, 1),
    "number": Function(as_number, 1, 1),
    "ln": Function(_ln, 1, 1),
    "log": Function(_logarithm, 2, 2),
    "log10": Function(_on_finite(Operation.LOG10), 1, 1),
    "exp": Function(_on_finite(Operation.EXP), 1, 1),
    "sqrt": Function(_on_finite(Operation.SQRT), 1, 1),
    "abs": Function(_on_finite(Operation.ABS), 1, 1),
    "sign": Function(_on_finite(Operation.SIGN), 1, 1),
    "sin": Function(_on_finite(Operation.SIN), 1, 1),
    "cos": Function(_on_finite(Operation.COS), 1, 1),
    "floor": Function(_on_finite(Operation.FLOOR), 1, 1),
    "ceil": Function(_on_finite(Operation.CEIL), 1, 1),
    "round": Function(_round, 1, 2),
    "least": Function(_on_finite(Operation.LEAST), 2, None),
    "greatest": Function(_on_finite(Operation.GREATEST), 2, None),
    "coalesce": Function(_on_finite(Operation.COALESCE), 2, None),
    "nullif": Function(_on_finite(Operation.NULLIF), 2, 2),
    "case": Function(_case, 2, None),
    "less": _comparison(Operation.LESS),
    "less_or_equal": _comparison(Operation.LESS_OR_EQUAL),
    "greater": _comparison(Operation.GREATER),
    "greater_or_equal": _comparison(Operation.GREATER_OR_EQUAL),
    "equal": _comparison(Operation.EQUAL),
    "not_equal": Function(lambda a, b: _negate_condition(_compare(Operation.EQUAL, a, b)), 2, 2),
    "in": Function(_is_in, 2, None),
    "is_null": Function(_is_null, 1, 1),
    "and": Function(_on_conditions(Operation.AND), 2, 2),
    "or": Function(_on_conditions(Operation.OR), 2, 2),
    "not": Function(_negate_condition, 1, 1),
    **{part: Function(functools.partial(_read_part, part), 1, 1) for part in PARTS},
}
