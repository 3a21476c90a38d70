"""The SQL back end of expressions."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, assert_never

from featsift.errors import listed
from featsift.features.expression import (
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Lookup,
    Operation,
    children_of,
)
from featsift.features.sql.arithmetic import ARITHMETIC, read_number
from featsift.features.sql.dialects import Dialect, find_dialect
from featsift.features.sql.lookups import read_compared, read_text, write_compared, write_lookups
from featsift.features.sql.query import Binding, Names, Query, Sql
from featsift.features.sql.templates import BREAK
from featsift.features.sql.text import TEXT
from featsift.features.sql.times import NativeTimes, TextTimes

# How each column was read, as a selection saves it. Its `codes` are the levels that the table may
# store as numbers, and its `zone` is that of any times that the table stores without one.
Spellings = Mapping[str, Mapping[str, Any]]

_ROOM_FOR_A_NUMBER = 6
_OPERATIONS = ARITHMETIC | TEXT
_COMPARISONS = {
    Operation.LESS: "{0} < {1}",
    Operation.LESS_OR_EQUAL: "{0} <= {1}",
    Operation.GREATER: "{0} > {1}",
    Operation.GREATER_OR_EQUAL: "{0} >= {1}",
    Operation.EQUAL: "{0} = {1}",
    Operation.IS_MISSING: "{0} IS NULL",
}
_LOGIC = {
    Operation.AND: ("{0:and} AND {1:and}", Binding.AND),
    Operation.OR: ("{0} OR {1}", Binding.OR),
    Operation.NOT: ("NOT {0:comparison}", Binding.NOT),
}


def to_sql(
    outputs: Sequence[tuple[str, Expression]],
    table: Sequence[str],
    dialect: str,
    spellings: Spellings | None = None,
) -> str:
    """Compile named expressions to one query on a table, given as the parts of its name."""
    query = Query(find_dialect(dialect), table)
    compiler = Compiler(query, outputs, spellings or {})
    values = []
    for name, expression in outputs:
        query.subject = name
        values.append(compiler.compile(expression))
    names = _adapt_names([name for name, _ in outputs], query.dialect)
    return query.write(list(zip(names, values, strict=True)))


def _adapt_names(names: Sequence[str], dialect: Dialect) -> list[str]:
    allowed = [name for name in names if dialect.adapt_name(name) == name]
    free = Names(dialect, allowed)
    longest = dialect.longest_name - _ROOM_FOR_A_NUMBER
    renamed = {n: free.take(n, longest) for n in names if dialect.adapt_name(n) != n}
    if renamed:
        warnings.warn(
            f"{dialect.name} cannot name a column {listed(renamed)}, so the query has "
            f"{listed(renamed.values())} instead.",
            stacklevel=7,
        )
    return [renamed.get(name, name) for name in names]


def _find_lookups(expression: Expression) -> Iterator[Lookup]:
    if isinstance(expression, Lookup):
        yield expression
    for child in children_of(expression):
        yield from _find_lookups(child)


class Compiler:
    """Writes expressions into a query. `outputs` has those whose lookups share their tables."""

    def __init__(
        self,
        query: Query,
        outputs: Sequence[tuple[str, Expression]],
        spellings: Spellings,
    ) -> None:
        self._query = query
        self._codes = {name: each.get("codes", ()) for name, each in spellings.items()}
        fitted = {name: each["zone"] for name, each in spellings.items() if each.get("zone")}
        self._times = (NativeTimes if query.dialect.has("naive") else TextTimes)(query, fitted)
        self.zones = self._times.zones
        tables: defaultdict[object, dict[Lookup, str]] = defaultdict(dict)
        for name, expression in outputs:
            for lookup in _find_lookups(expression):
                tables[lookup.keys, lookup.levels].setdefault(lookup, name)
        self._lookups: dict[Lookup, Sql] = {}
        for names in tables.values():
            values = write_lookups(query, [(name, lookup) for lookup, name in names.items()])
            self._lookups.update(zip(names, values, strict=True))

    def compile(self, expression: Expression) -> Sql:
        query = self._query
        match expression:
            case Column():
                return query.store(query.column(expression.name), expression.name)
            case Literal(value=None):
                return Sql(query.dialect.template("double").format("NULL"), digits=0)
            case Literal(value=str() as text):
                return Sql(query.dialect.write_text(text))
            case Literal():
                return query.number(float(expression.value or 0))
            case Lookup():
                return self._lookups[expression]
            case Case():
                return self._compile_case(expression)
            case Call():
                return self._compile_call(expression)
            case _:
                assert_never(expression)

    def _compile_case(self, case: Case) -> Sql:
        parts = [self.compile(part) for branch in case.branches for part in branch]
        clauses = [f"WHEN {{{at}}} THEN {{{at + 1}}}" for at in range(0, len(parts), 2)]
        values = parts[1::2]
        if case.otherwise != Literal(None):
            clauses.append(f"ELSE {{{len(parts)}}}")
            parts.append(self.compile(case.otherwise))
            values.append(parts[-1])
        template = f"CASE {' '.join(clauses)} END"
        if len(case.branches) > 1:
            template = f"{BREAK}  ".join(["CASE", *clauses]) + f"{BREAK}END"
        digits = max(value.digits for value in values)
        return replace(self._query.fill(template, *parts), label="case", digits=digits)

    def _compile_call(self, call: Call) -> Sql:
        query = self._query
        constants: tuple[Any, ...] = call.constants
        match call.operation, call.arguments:
            case Operation.TO_NUMBER, (Column() as column,):
                return read_number(query, column)
            case Operation.TO_INTEGER, (Column() as column,):
                return read_number(query, column, keep_digits=True)
            case Operation.TO_TEXT, (Column() as column,):
                return read_text(query, column, self._codes.get(column.name, ()))
            case Operation.CALENDAR_PART, (Column() as column,):
                return self._times.read_part(column, *constants)
            case Operation.MILLISECONDS, (Column() as column,):
                return self._times.count_milliseconds(column, *constants)
            case Operation.TO_INTEGER | Operation.TO_TEXT, (converted,):
                return self.compile(converted)
            case Operation.NOT, (Call(operation=Operation.NOT, arguments=(condition,)),):
                return self.compile(condition)
            case Operation.NOT, (Call(operation=Operation.EQUAL, arguments=sides),):
                numbers = map(self.compile, sides)
                return query.fill("{0} <> {1}", *numbers, binding=Binding.COMPARISON)
            case Operation.SAME_TEXT, sides:
                texts = map(self._compile_compared, sides)
                return query.fill("{0} = {1}", *texts, binding=Binding.COMPARISON)
            case Operation.IS_IN_TEXT, (value,):
                options = [write_compared(query, text) for text in constants[0]]
                return self._write_in(self._compile_compared(value), options)
            case Operation.IS_IN, (value,):
                options = [query.number(number).text for number in constants[0]]
                return self._write_in(self.compile(value), options)
        arguments = [self.compile(argument) for argument in call.arguments]
        if call.operation in _COMPARISONS:
            return query.fill(_COMPARISONS[call.operation], *arguments, binding=Binding.COMPARISON)
        if call.operation in _LOGIC:
            template, binding = _LOGIC[call.operation]
            return query.fill(template, *arguments, binding=binding)
        return _OPERATIONS[call.operation](query, *constants, *arguments)

    def _compile_compared(self, text: Expression) -> Sql:
        if isinstance(text, Literal):
            return Sql(write_compared(self._query, str(text.value)))
        if isinstance(text, Column):
            return read_compared(self._query, text, self._codes.get(text.name, ()))
        return self._compile_compared(children_of(text)[0])  # a conversion to text

    def _write_in(self, value: Sql, options: Sequence[str]) -> Sql:
        listed_options = Sql(", ".join(options))
        return self._query.fill("{0} IN ({1})", value, listed_options, binding=Binding.COMPARISON)
