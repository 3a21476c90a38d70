"""The Polars back end of expressions."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

import polars as pl
import polars.selectors as cs

from featsift.features import words
from featsift.features.expression import (
    LARGEST_EXPONENT,
    NUMBER,
    Call,
    Case,
    Column,
    Expression,
    Level,
    Literal,
    Lookup,
    Operation,
    Part,
    children_of,
    is_deeper,
)
from featsift.features.levels import match_numerals
from featsift.features.summation import sum_pairwise
from featsift.features.types import column, finite

# A term for each value is quick to run but slow to plan, so longer sums go in blocks of arrays.
MAX_SEPARATE_TERMS = 200
BLOCK_SIZE = 64
MAX_CACHED_COLUMNS = 8192
MAX_REPEATED_DEPTH = 4  # copies of deeper arguments would multiply at every level

_READING_TEXT = {Operation.TERM_WEIGHTS, Operation.LENGTH, Operation.FIRST_NUMBER}
_INT64 = range(-(2**63), 2**63)

_NANOSECONDS_PER_MILLISECOND = 1_000_000


@dataclass(frozen=True)
class _Field:
    """In place of a number that is computed once, and held in a struct."""

    name: str
    type = NUMBER


def to_polars(expression: Expression) -> pl.Expr:
    """Compile the expression to Polars."""
    if _count_text_calls(expression) < 2:
        return _compile(expression)
    fields: dict[int, tuple[_Field, Call]] = {}
    outer = _compile(_replace_text_calls(expression, fields))
    held = pl.struct(_compile(call).alias(field.name) for field, call in fields.values())
    return held.struct.with_fields(result=outer).struct.field("result")


def _count_text_calls(expression: Expression) -> int:
    if isinstance(expression, Call) and expression.operation in _READING_TEXT:
        return 1
    return sum(map(_count_text_calls, children_of(expression)))


def _replace_text_calls(expression: Any, fields: dict[int, tuple[_Field, Call]]) -> Any:
    """A curve uses its number in every branch, and Polars would read the text again for each."""
    match expression:
        case Call() if expression.operation in _READING_TEXT:
            return fields.setdefault(id(expression), (_Field(f"text{len(fields)}"), expression))[0]
        case Call():
            arguments = _replace_text_calls(expression.arguments, fields)
            return replace(expression, arguments=arguments)
        case Case():
            return Case(*_replace_text_calls((expression.branches, expression.otherwise), fields))
        case tuple():
            return tuple(_replace_text_calls(each, fields) for each in expression)
    return expression


def _compile(expression: Expression | _Field) -> pl.Expr:
    match expression:
        case _Field():
            return pl.field(expression.name)
        case Column():
            return column(expression.name)
        case Call(arguments=(Column(),)):
            return _compile_conversion(expression)
        case Call():
            return _compile_call(expression)
        case Literal(value=str() as text):
            return pl.lit(text, pl.String)
        case Literal():
            return pl.lit(None if expression.value is None else float(expression.value), pl.Float64)
        case Case():
            chain: Any = pl
            for condition, value in expression.branches:
                chain = chain.when(_compile(condition)).then(_compile(value))
            return chain.otherwise(_compile(expression.otherwise))
        case Lookup():
            return _compile_lookup(expression)
        case _:
            assert_never(expression)


def _compile_call(call: Call) -> pl.Expr:
    arguments = [_compile(argument) for argument in call.arguments]
    if call.operation in _TIME_OPERATIONS:
        return _TIME_OPERATIONS[call.operation](*call.constants, call.arguments[0].type, *arguments)
    operation: Callable[..., pl.Expr] = functools.partial(
        _OPERATIONS[call.operation], *call.constants
    )
    if call.operation == Operation.DIVIDE and _is_constant(call.arguments[1]):
        operation = _divide_exactly
    elif call.operation not in _REPEATING:
        return operation(*arguments)
    if is_deeper(call, MAX_REPEATED_DEPTH):
        return _compute_once(operation, arguments)
    return operation(*arguments)


def _is_constant(expression: Expression) -> bool:
    return not isinstance(expression, Column | _Field) and all(
        map(_is_constant, children_of(expression))
    )


def _compute_once(operation: Callable[..., pl.Expr], arguments: Sequence[pl.Expr]) -> pl.Expr:
    """Hold the arguments in a struct, since Polars plans a copy of an expression for each use."""
    fields = {f"x{position}": argument for position, argument in enumerate(arguments)}
    held = pl.struct(argument.alias(name) for name, argument in fields.items())
    result = operation(*map(pl.field, fields))
    return held.struct.with_fields(result=result).struct.field("result")


# Thousands of features may read the same columns, and Polars is slow to build an expression.
_compile_conversion = functools.lru_cache(MAX_CACHED_COLUMNS)(_compile_call)


def _to_number(value: pl.Expr) -> pl.Expr:
    double = value.cast(pl.Float64)
    return pl.when(double.is_finite()).then(double)


def _to_integer(value: pl.Expr) -> pl.Expr:
    """Widened to Int64 and not cast to it, which would cut off a fraction."""
    return pl.coalesce(finite(value), pl.lit(None, pl.Int64))


def _divide_exactly(dividend: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    """Polars would multiply by a constant's reciprocal, and 49 × (1 / 49) is less than 1."""
    return dividend / (divisor + dividend.is_null().cast(pl.Float64))


def _log10(x: pl.Expr) -> pl.Expr:
    """Polars divides two logarithms, and so gives 2.9999999999999996 for 1000."""
    logarithm = pl.when(x > 0).then(x).log10()
    whole = logarithm.round()
    return pl.when(pl.lit(10.0).pow(whole) == x).then(whole).otherwise(logarithm)


def _remainder(dividend: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    whole = _divide_exactly(dividend.abs(), divisor.abs()).floor()
    return dividend - dividend.sign() * (divisor.abs() * whole)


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
def _compile_lookup(lookup: Lookup) -> pl.Expr:
    """Number each key's levels, and look up the numbers as the digits of one integer.

    Joined strings could collide, and joins are not expressions.
    """
    values = pl.Series(lookup.values, dtype=pl.Float64)
    default = float(lookup.default)
    if len(lookup.keys) == 1:
        return _map_levels(lookup.keys[0], lookup.levels[0], values, default)
    row_code = pl.lit(0, pl.Int64)
    table_codes = pl.zeros(len(values), pl.Int64, eager=True)
    for key, levels in zip(lookup.keys, lookup.levels, strict=True):
        codes = {level: code for code, level in enumerate(dict.fromkeys(levels))}
        unseen = len(codes)
        code = _map_levels(key, list(codes), pl.int_range(unseen, eager=True), unseen)
        row_code = row_code * (unseen + 1) + code
        table_codes = table_codes * (unseen + 1) + pl.Series(map(codes.get, levels), dtype=pl.Int64)
    return _replace(row_code, table_codes, values, default)


def _to_levels(stored: pl.Expr) -> pl.Expr:
    """A column as text, with a number in its shortest spelling: 3.0 is "3", and NaN is missing."""
    text = stored.cast(pl.String)
    widened = text.cast(pl.Float32, strict=False).cast(pl.Float64).cast(pl.String)  # as in fitting
    text = (
        pl.when(pl.dtype_of(stored).matches(cs.by_dtype(pl.Float32))).then(widened).otherwise(text)
    )
    numeral = pl.when(text != "NaN").then(text.str.replace(r"(\.\d*[1-9])0+$|\.0+$", "${1}"))
    return pl.when(_is_number(stored)).then(numeral).otherwise(text)


def _is_number(stored: pl.Expr) -> pl.Expr:
    return pl.dtype_of(stored).matches(cs.numeric())


def _map_levels(key: Column, levels: Sequence[Level], values: pl.Series, default: float) -> pl.Expr:
    stored = column(key.name)
    if key.type == "text":
        text = _to_levels(stored)
        if respelled := {n: level for n, level in match_numerals(levels).items() if n != level}:
            text = pl.when(_is_number(stored)).then(text.replace(respelled)).otherwise(text)
        return _replace(text, pl.Series(levels, dtype=pl.String), values, default)
    numbers = [None if level is None else int(level) for level in levels]
    dtype = pl.Int64 if all((number or 0) in _INT64 for number in numbers) else pl.Int128
    whole = stored.cast(dtype, strict=False)
    # The cast cuts a fraction off, and makes null of a number that is too large.
    exact = whole.cast(pl.Float64).eq_missing(finite(stored).cast(pl.Float64))
    found = _replace(whole, pl.Series(numbers, dtype=dtype), values, default)
    return pl.when(exact).then(found).otherwise(pl.lit(default, values.dtype))


def _replace(key: pl.Expr, old: pl.Series, new: pl.Series, default: Any) -> pl.Expr:
    fallback = pl.lit(default, new.dtype)
    if old.is_empty():
        return key.is_null().cast(new.dtype) * 0 + fallback  # a bare literal would be one row
    return key.replace_strict(old, new, default=fallback, return_dtype=new.dtype)


def _read_part(zone: str | None, part: Part, column_type: str, value: pl.Expr) -> pl.Expr:
    clock = (value.dt.convert_time_zone(zone) if zone else value).dt
    if part == Part.DAYS_TO_MONTH_END:
        return (clock.days_in_month() - clock.day()).cast(pl.Float64)
    return getattr(clock, "ordinal_day" if part == Part.DAY_OF_YEAR else part)().cast(pl.Float64)


def _count_milliseconds(zone: str | None, column_type: str, value: pl.Expr) -> pl.Expr:
    if column_type == "time":
        return (value.cast(pl.Int64) // _NANOSECONDS_PER_MILLISECOND).cast(pl.Float64)
    if column_type == "datetime":
        value = (value.dt.convert_time_zone(zone) if zone else value).dt.replace_time_zone(None)
    return value.dt.epoch("ms").cast(pl.Float64)


# Each takes a call's constants, then its column's type, and the column.
_TIME_OPERATIONS: dict[Operation, Callable[..., pl.Expr]] = {
    Operation.CALENDAR_PART: _read_part,
    Operation.MILLISECONDS: _count_milliseconds,
}
_OPERATIONS: dict[Operation, Callable[..., pl.Expr]] = {
    Operation.TO_NUMBER: _to_number,
    Operation.TO_INTEGER: _to_integer,
    Operation.TO_TEXT: _to_levels,
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MULTIPLY: operator.mul,
    Operation.DIVIDE: operator.truediv,
    Operation.LESS: operator.lt,
    Operation.LESS_OR_EQUAL: operator.le,
    Operation.GREATER: operator.gt,
    Operation.GREATER_OR_EQUAL: operator.ge,
    Operation.EQUAL: operator.eq,
    Operation.SAME_TEXT: operator.eq,
    Operation.IS_IN: lambda numbers, value: value.is_in([float(each) for each in numbers]),
    Operation.IS_IN_TEXT: lambda strings, value: value.is_in(list(strings)),
    Operation.IS_MISSING: pl.Expr.is_null,
    Operation.AND: operator.and_,
    Operation.OR: operator.or_,
    Operation.NOT: operator.invert,
    Operation.WEIGHTED_SUM: _sum_weighted,
    Operation.NEGATE: operator.neg,
    Operation.REMAINDER: _remainder,
    Operation.WHOLE_POWER: lambda exponent, x: functools.reduce(operator.mul, [x] * exponent),
    Operation.POWER: operator.pow,
    Operation.LN: lambda x: pl.when(x > 0).then(x).log(),
    Operation.LOG10: _log10,
    Operation.EXP: lambda x: pl.when(x <= LARGEST_EXPONENT).then(x).exp(),
    Operation.SQRT: lambda x: pl.when(x >= 0).then(x).sqrt(),
    Operation.ABS: pl.Expr.abs,
    Operation.SIGN: pl.Expr.sign,
    Operation.SIN: pl.Expr.sin,
    Operation.COS: pl.Expr.cos,
    Operation.FLOOR: pl.Expr.floor,
    Operation.CEIL: pl.Expr.ceil,
    Operation.ROUND: lambda x: x.round(mode="half_away_from_zero"),
    Operation.LEAST: pl.min_horizontal,
    Operation.GREATEST: pl.max_horizontal,
    Operation.COALESCE: pl.coalesce,
    Operation.NULLIF: lambda x, other: pl.when(x.ne_missing(other)).then(x),
    Operation.WORDS: words.normalize,
    Operation.TERM_WEIGHTS: words.sum_weights,
    Operation.LENGTH: words.measure_length,
    Operation.FIRST_NUMBER: words.read_first_number,
}
# These use an argument more than once.
_REPEATING = {
    Operation.TO_NUMBER,
    Operation.REMAINDER,
    Operation.WHOLE_POWER,
    Operation.LN,
    Operation.LOG10,
    Operation.EXP,
    Operation.SQRT,
    Operation.NULLIF,
}
