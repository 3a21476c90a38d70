"""The SQL back end of expressions, in the SQL that DuckDB and SQLite share."""

import sys
from collections.abc import Callable, Sequence
from typing import assert_never

from featsift.errors import FeatsiftError
from featsift.features.expression import (
    NUMBER,
    UNCHECKED,
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Lookup,
    Operation,
)
from featsift.features.summation import sum_pairwise

_LARGEST_DOUBLE = repr(sys.float_info.max)


def to_sql(outputs: Sequence[tuple[str, Expression]], table: Sequence[str]) -> str:
    """Compile named expressions to one SELECT from a table, given as the parts of its name.

    An inner SELECT reads and converts each column once, and the outer one computes from that.
    """
    source = ".".join(map(_quote, table))
    if not outputs:  # SQL has no table without columns
        return f"SELECT NULL AS no_features\nFROM {source}"
    compiler = _Compiler()
    outer = ",\n".join(f"  {compiler.compile(value)} AS {_quote(name)}" for name, value in outputs)
    inner = ",\n".join(f"    {text} AS {alias}" for text, alias in compiler.aliases.items())
    return f"SELECT\n{outer}\nFROM (\n  SELECT\n{inner}\n  FROM {source} AS t\n) AS t"


class _Compiler:
    """Writes the outer SELECT's values, and collects what they need from the inner one."""

    def __init__(self) -> None:
        self.aliases: dict[str, str] = {}

    def compile(self, expression: Expression) -> str:
        match expression:
            case Column():
                return self._select_inside(_write_column(expression))
            case Call(arguments=(Column() as column,)):
                return self._select_inside(_write_call(expression, [_write_column(column)]))
            case Call():
                return _write_call(expression, [self.compile(a) for a in expression.arguments])
            case Literal():
                return _write_number(float(expression.value or 0))
            case Case():
                branches = " ".join(
                    f"WHEN {self.compile(condition)} THEN {self.compile(value)}"
                    for condition, value in expression.branches
                )
                return f"CASE {branches} END"
            case Lookup():
                raise FeatsiftError("a lookup has no SQL form. Use transform.")
            case _:
                assert_never(expression)

    def _select_inside(self, text: str) -> str:
        return "t." + self.aliases.setdefault(text, f"x{len(self.aliases) + 1}")


def _write_call(call: Call, arguments: Sequence[str]) -> str:
    if call.operation in _INFIX:
        operands = [
            f"({text})" if isinstance(node, Call) and node.operation in _INFIX else text
            for node, text in zip(call.arguments, arguments, strict=True)
        ]
        return _INFIX[call.operation].format(*operands)
    if call.operation == Operation.TO_NUMBER and call.arguments[0].type in (NUMBER, UNCHECKED):
        return _keep_finite(*arguments)  # already a double
    return _FUNCTIONS[call.operation](*call.constants, *arguments)


def _write_column(column: Column) -> str:
    """Qualified, because SQLite reads a bare quoted name that it cannot find as a string."""
    return f"t.{_quote(column.name)}"


def _write_number(number: float) -> str:
    """A double. Without an exponent, DuckDB would read it as a DECIMAL."""
    text = repr(float(number))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def _quote(name: str) -> str:
    if not name or "\0" in name:
        raise FeatsiftError(f"SQL cannot name {name!r}. Rename it, or use transform.")
    return '"' + name.replace('"', '""') + '"'


def _to_double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _keep_finite(double: str, then: str | None = None) -> str:
    """NaN fails the test too: DuckDB sorts it above infinity, and SQLite makes it NULL."""
    return f"CASE WHEN ABS({double}) <= {_LARGEST_DOUBLE} THEN {then or double} END"


def _sum_weighted(centres: Sequence[float], weights: Sequence[float], *values: str) -> str:
    terms = [
        f"COALESCE(({value} - {_write_number(centre)}) * {_write_number(weight)}, 0)"
        for value, centre, weight in zip(values, centres, weights, strict=True)
    ]
    return sum_pairwise(terms, "({} + {})".format)


# These need parentheses when they are operands themselves.
_INFIX = {
    Operation.ADD: "{} + {}",
    Operation.SUBTRACT: "{} - {}",
    Operation.MULTIPLY: "{} * {}",
    Operation.DIVIDE: "{} / NULLIF({}, 0)",
    Operation.LESS: "{} < {}",
    Operation.LESS_OR_EQUAL: "{} <= {}",
    Operation.GREATER_OR_EQUAL: "{} >= {}",
}
# Each takes a call's constants, then its compiled arguments.
_FUNCTIONS: dict[Operation, Callable[..., str]] = {
    Operation.TO_NUMBER: lambda value: _keep_finite(_to_double(value)),
    Operation.TO_INTEGER: lambda value: _keep_finite(_to_double(value), then=value),
    Operation.TO_TEXT: lambda value: f"CAST({value} AS VARCHAR)",
    Operation.WEIGHTED_SUM: _sum_weighted,
}
