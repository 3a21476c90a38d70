"""Operations on numbers in SQL, with guards for the engines that raise errors on overflow."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from featsift.features.expression import Column, Operation
from featsift.features.sql.query import Binding, Query, Sql
from featsift.features.sql.templates import BREAK, LARGEST
from featsift.features.summation import sum_pairwise

SAFE_DIGITS = 290  # a double can take the sum of this and any other
_CANCELLED_DIGITS = 17  # how much smaller than its terms a sum can be
_ROUNDS_TO_LARGEST = Fraction(LARGEST) + Fraction(math.ulp(LARGEST)) / 2 - 1
_SMALLEST = math.ulp(0)


def read_number(query: Query, column: Column, keep_digits: bool = False) -> Sql:
    """A column as a double, or as it is stored, and missing unless it is a finite number."""
    dialect = query.dialect
    stored = query.column(column.name)
    is_boolean = column.type == "boolean"
    # Most engines cast a boolean only to an integer.
    cast = "indicator" if is_boolean and dialect.name not in ("duckdb", "sqlite") else "double"
    double = dialect.template(cast).format(stored)
    is_long = column.type == "integer" and dialect.has("usable_integer")
    usable = dialect.template("usable_integer" if is_long else "usable").format(stored, double)
    value = stored.text if keep_digits else double
    if usable and cast == "double":
        value = f"CASE WHEN {usable}{BREAK}  THEN {value} END"
    if is_boolean and dialect.has("truth"):
        value = dialect.template("truth").format(stored, value)
    return query.store(Sql(value), column.name)


def keep_finite(query: Query, value: Sql) -> Sql:
    if value.is_condition:
        return replace(query.apply("indicator", _hold(query, value)), digits=0)
    if query.dialect.raises_on_overflow or value.digits <= SAFE_DIGITS:
        return value
    return query.apply("finite", value)


def _hold(query: Query, condition: Sql) -> Sql:
    return query.apply("holds", condition) if query.dialect.has("holds") else condition


def _add(name: str, query: Query, left: Sql, right: Sql) -> Sql:
    if query.dialect.raises_on_overflow and min(left.digits, right.digits) > SAFE_DIGITS:
        return query.apply(f"guarded_{name}", left, right)
    digits = max(left.digits, right.digits) + _CANCELLED_DIGITS
    return replace(query.apply(name, left, right, binding=Binding.SUM), digits=digits)


add = functools.partial(_add, "sum")
subtract = functools.partial(_add, "difference")


def multiply(query: Query, left: Sql, right: Sql) -> Sql:
    digits = left.digits + right.digits
    if query.dialect.raises_on_overflow and digits > SAFE_DIGITS:
        if left.constant is not None:
            left, right = right, left
        if right.constant is None and left == right:
            return query.apply("guarded_square", left)
        if right.constant is None:
            return query.apply("guarded_product", left, right)
        left = _limit(query, left, Fraction(right.constant))
    return replace(query.apply("product", left, right, binding=Binding.PRODUCT), digits=digits)


def divide(query: Query, dividend: Sql, divisor: Sql) -> Sql:
    digits = dividend.digits + divisor.digits
    if query.dialect.raises_on_overflow and digits > SAFE_DIGITS:
        if not divisor.constant:
            return query.apply("guarded_ratio", dividend, divisor)
        dividend = _limit(query, dividend, 1 / Fraction(divisor.constant))
    name = "scaled_down" if divisor.constant else "ratio"
    return replace(query.apply(name, dividend, divisor, binding=Binding.PRODUCT), digits=digits)


def _limit(query: Query, value: Sql, factor: Fraction) -> Sql:
    """Missing where its product with the factor would overflow, and 0 where that would be 0."""
    if abs(factor) in (0, 1):
        return value
    if abs(factor) > 1:
        largest = query.number(_round_down(_ROUNDS_TO_LARGEST / abs(factor)))
        return query.fill("CASE WHEN ABS({0}) <= {1} THEN {0} END", value, largest)
    vanishing = query.number(_round_down(Fraction(_SMALLEST) / 2 / abs(factor)))
    return query.fill("CASE WHEN ABS({0}) <= {1} THEN 0 ELSE {0} END", value, vanishing)


def _round_down(exact: Fraction) -> float:
    nearest = float(min(exact, Fraction(LARGEST)))
    return math.nextafter(nearest, 0) if nearest > exact else nearest


def _reuse(query: Query, value: Sql) -> Sql:
    """For a value that several templates will take."""
    return query.store(value) if value.nesting or value.binding != Binding.ATOM else value


def _remainder(query: Query, dividend: Sql, divisor: Sql) -> Sql:
    dividend = _reuse(query, dividend)
    size = _reuse(query, _keep_size("abs", query, divisor))
    quotient = divide(query, _keep_size("abs", query, dividend), size)
    multiple = multiply(query, size, _keep_size("floor", query, quotient))
    signed = query.apply(
        "product", query.apply("sign", dividend), multiple, binding=Binding.PRODUCT
    )
    return subtract(query, dividend, replace(signed, digits=multiple.digits))


def _keep_size(name: str, query: Query, value: Sql) -> Sql:
    """A function whose result is no more extreme than its argument."""
    if name == "abs" and value.constant is not None:
        return query.number(abs(value.constant))
    binding = Binding.PRODUCT if name == "rounded" else Binding.ATOM
    return replace(query.apply(name, value, binding=binding), digits=value.digits + 1)


def _whole_power(query: Query, exponent: int, base: Sql) -> Sql:
    factors = [_reuse(query, base)] * exponent
    return replace(functools.reduce(functools.partial(multiply, query), factors), label="power")


def _sum_weighted(
    query: Query, centres: Sequence[float], weights: Sequence[float], *values: Sql
) -> Sql:
    """Written as one text, since a column for each of a thousand terms would be too many."""
    values = tuple(_reuse(query, value) for value in values)
    terms = [
        _write_term(query, value, centre, weight, len(values))
        for value, centre, weight in zip(values, centres, weights, strict=True)
    ]
    return Sql(
        sum_pairwise(terms, f"({{}}{BREAK}  + {{}})".format),
        label="sum",
        step=max(value.step for value in values),
        nesting=1,
        copies=max(value.copies for value in values),
    )


def _write_term(query: Query, value: Sql, centre: float, weight: float, count: int) -> str:
    centred = f"({value:sum} - {query.number(centre)})"
    zero = query.number(0)
    if not query.dialect.raises_on_overflow:
        return f"COALESCE({centred} * {query.number(weight)}, {zero})"
    # No term may pass its share of the largest double, so that their sum cannot overflow.
    size = abs(Fraction(weight))
    largest = _round_down(Fraction(LARGEST) / max(size * count * 2, Fraction(1))) - abs(centre)
    vanishing = _round_down(Fraction(_SMALLEST) / 2 / size) if size else 0
    return (
        f"CASE WHEN {value} IS NULL THEN {zero} WHEN ABS({value}) > {query.number(largest)} "
        f"THEN NULL WHEN ABS{centred} <= {query.number(vanishing)} THEN {zero} "
        f"ELSE {centred} * {query.number(weight)} END"
    )


def _apply(name: str) -> Callable[..., Sql]:
    return lambda query, *values: query.apply(name, *values)


def _apply_pairwise(name: str) -> Callable[..., Sql]:
    return lambda query, *values: sum_pairwise(values, functools.partial(query.apply, name))


def _coalesce(query: Query, *values: Sql) -> Sql:
    fields = ", ".join(f"{{{position}}}" for position in range(len(values)))
    return query.fill(f"COALESCE({fields})", *values)


# Each takes the query, then a call's constants, then its compiled arguments.
ARITHMETIC: dict[Operation, Callable[..., Sql]] = {
    Operation.TO_NUMBER: keep_finite,
    Operation.ADD: add,
    Operation.SUBTRACT: subtract,
    Operation.MULTIPLY: multiply,
    Operation.DIVIDE: divide,
    Operation.REMAINDER: _remainder,
    Operation.WHOLE_POWER: _whole_power,
    Operation.POWER: _apply("power"),
    Operation.WEIGHTED_SUM: _sum_weighted,
    Operation.NEGATE: functools.partial(_keep_size, "negative"),
    Operation.ABS: functools.partial(_keep_size, "abs"),
    Operation.SIGN: functools.partial(_keep_size, "sign"),
    Operation.FLOOR: functools.partial(_keep_size, "floor"),
    Operation.CEIL: functools.partial(_keep_size, "ceil"),
    Operation.ROUND: functools.partial(_keep_size, "rounded"),
    Operation.LN: _apply("ln"),
    Operation.LOG10: _apply("log10"),
    Operation.EXP: _apply("exp"),
    Operation.SQRT: _apply("sqrt"),
    Operation.SIN: _apply("sin"),
    Operation.COS: _apply("cos"),
    Operation.LEAST: _apply_pairwise("least"),
    Operation.GREATEST: _apply_pairwise("greatest"),
    Operation.COALESCE: _coalesce,
    Operation.NULLIF: _apply("nullif"),
}
