"""Text and lookups in SQL: a small table is a CASE, and a large one a join."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from featsift.features.expression import Column, Level, Lookup
from featsift.features.levels import match_numerals
from featsift.features.sql.arithmetic import read_number
from featsift.features.sql.dialects import write_numeral
from featsift.features.sql.query import MAX_NESTING, Names, Query, Sql, make_name
from featsift.features.sql.templates import BREAK

MAX_CASES = 24
_EXACT_AS_DOUBLE = 2**53
_TINY = re.compile(r"-?[1-9](\.[0-9]+)?e-[1-9][0-9]{0,2}")  # as Polars writes a small float


def read_text(query: Query, column: Column, levels: Sequence[Level] = ()) -> Sql:
    """The column as text. Stored as a number, it is the one of the `levels` that spells it."""
    name = column.name
    text = query.store(query.apply("text", query.column(name)), name)
    if not _has_numerals(levels):
        return text
    flag = _read_flag(query, name)
    shortest = query.fill("CASE WHEN {0} = 1 THEN {1} END", flag, read_numeral(query, name, text))
    level = query.store(shortest, make_name(name, "numeral"))
    if respelled := {
        write_compared(query, n): v for n, v in match_numerals(levels).items() if n != v
    }:
        level = _respell(query, name, make_exact(query, level), respelled, level)
    # Each engine writes a fraction with its own number of digits, so those are matched by value.
    if fractions := {query.number(n).text: each for n, each in _list_fractions(levels).items()}:
        level = _respell(query, name, _read_double(query, name), fractions, level)
    either = query.fill("CASE WHEN {0} = 1 THEN {1} ELSE {2} END", flag, level, text)
    return query.store(either, make_name(name, "text"))


def read_compared(query: Query, column: Column, levels: Sequence[Level]) -> Sql:
    """As `read_text`, to be compared with `write_compared` whatever the column's collation."""
    if _has_numerals(levels):
        text = read_text(query, column, levels)
    else:
        text = Sql(query.dialect.template("text").format(query.column(column.name)))
    return query.store(make_exact(query, text), make_name(column.name, "level"))


def read_numeral(query: Query, name: str, text: Sql) -> Sql:
    """A column's `text`, with a number in its shortest spelling.

    A whole number goes by way of an integer, since an engine may write a float as 1.23457e+06.
    """
    digits = query.dialect.template("text").format(query.dialect.template("long").format("{0}"))
    is_whole = f"ABS({{0}}) < {_EXACT_AS_DOUBLE} AND {{0}} = FLOOR({{0}})"
    template = f"CASE WHEN {is_whole}{BREAK}  THEN {digits}{BREAK}  ELSE {{1}} END"
    return query.fill(template, _read_double(query, name), query.apply("shortest", text))


def _read_flag(query: Query, name: str) -> Sql:
    is_number = query.dialect.template("is_number").format(query.column(name))
    flag = Sql(f"CASE WHEN {is_number} THEN 1 ELSE 0 END")
    return query.store(flag, make_name(name, "is_number"))


def _read_double(query: Query, name: str) -> Sql:
    """A column of any type as a double, which is missing unless it is stored as a number."""
    is_number, double = (
        query.dialect.template(each).format(query.column(name))
        for each in ("is_number", "any_double")
    )
    value = Sql(f"CASE WHEN {is_number}{BREAK}  THEN {double} END")
    return query.store(value, make_name(name, "number"))


def _has_numerals(levels: Sequence[Level]) -> bool:
    return bool(match_numerals(levels) or _list_fractions(levels))


def _list_fractions(levels: Sequence[Level]) -> dict[float, str]:
    """By its value, each level that is the shortest spelling of a double with a fraction."""
    tiny = {each: each for each in levels if isinstance(each, str) and _TINY.fullmatch(each)}
    return {
        float(numeral): level
        for numeral, level in (tiny | match_numerals(levels)).items()
        if float(numeral) % 1 and Decimal(repr(float(numeral))) == Decimal(numeral)
    }


def _respell(query: Query, name: str, key: Sql, levels: dict[str, str], otherwise: Sql) -> Sql:
    """The level that is listed under the literal that equals the key."""
    # A join's columns can be read only in its own step, which must not precede `otherwise`.
    key = query.store(replace(key, step=max(key.step, otherwise.step - 1)), make_name(name, "key"))
    rows = [[literal, query.dialect.write_text(level)] for literal, level in levels.items()]
    if len(rows) <= MAX_CASES:
        branches = "".join(f"{BREAK}  WHEN {literal} THEN {level}" for literal, level in rows)
        text, step = f"CASE {key}{branches}{BREAK}  ELSE {otherwise}{BREAK}END", key.step
    else:
        numeral, level = map(query.dialect.quote, ("numeral", "level"))
        table = query.add_table(make_name(name, "spellings"), [numeral, level], rows)
        alias, step = query.join(table, [(numeral, key)])
        text = f"COALESCE({alias}.{level}, {otherwise})"
    spelled = Sql(text, step=step, copies=key.copies + otherwise.copies)
    return query.store(spelled, make_name(name, "spelled"))


def write_compared(query: Query, text: str) -> str:
    """A literal to compare with exact text."""
    return query.dialect.write_text(f"{text}|" if query.dialect.has("compared") else text)


def make_exact(query: Query, text: Sql) -> Sql:
    exact = query.dialect.template("exact").format(text)
    if query.dialect.has("compared"):
        exact = query.dialect.template("compared").format(exact)
    return replace(text, text=exact)


def write_lookups(query: Query, named: Sequence[tuple[str, Lookup]]) -> list[Sql]:
    """The values of lookups that share their keys and levels, and so one table."""
    first = named[0][1]
    keys = [_read_key(query, *each) for each in zip(first.keys, first.levels, strict=True)]
    if len(first.values) * len(named) <= MAX_CASES:
        values = [_write_case(query, keys, lookup) for _, lookup in named]
    else:
        values = _write_join(query, keys, named)
    return [
        replace(value, digits=_count_digits(query, lookup))
        for value, (_, lookup) in zip(values, named, strict=True)
    ]


def _count_digits(query: Query, lookup: Lookup) -> float:
    sizes = [abs(value) for value in (*lookup.values, lookup.default) if value] or [0]
    return max(query.number(min(sizes)).digits, query.number(max(sizes)).digits)


def _read_key(query: Query, column: Column, levels: Sequence[Level]) -> Sql:
    if column.type != "text":
        is_long = any(abs(int(level or 0)) >= _EXACT_AS_DOUBLE for level in levels)
        return read_number(query, column, keep_digits=is_long)
    return read_compared(query, column, levels)


def _write_level(query: Query, level: Level) -> str:
    return write_compared(query, level) if isinstance(level, str) else str(int(level or 0))


def _write_case(query: Query, keys: Sequence[Sql], lookup: Lookup) -> Sql:
    if not lookup.values:
        return query.number(lookup.default)

    def write_test(combination: Iterable[Level]) -> str:
        return " AND ".join(
            f"{key} IS NULL" if level is None else f"{key} = {_write_level(query, level)}"
            for key, level in zip(keys, combination, strict=True)
        )

    branches = "".join(
        f"{BREAK}  WHEN {write_test(combination)} THEN {query.number(value)}"
        for *combination, value in zip(*lookup.levels, lookup.values, strict=True)
    )
    return Sql(
        f"CASE{branches}{BREAK}  ELSE {query.number(lookup.default)}{BREAK}END",
        label="lookup",
        step=max(key.step for key in keys),
        nesting=MAX_NESTING,  # so that it gets a name before it is an operand
        copies=sum(key.copies for key in keys) * len(lookup.values),
    )


def _write_join(
    query: Query, keys: Sequence[Sql], named: Sequence[tuple[str, Lookup]]
) -> list[Sql]:
    """Only = can use a hash or an index everywhere, so a missing level gets a column of its own."""
    first = named[0][1]
    names = Names(query.dialect)
    cells: dict[str, list[str]] = {}

    def add_column(name: str, literals: Iterable[str]) -> str:
        quoted = query.dialect.quote(names.take(name))
        cells[quoted] = list(literals)
        return quoted

    matches = []
    for column, key, levels in zip(first.keys, keys, first.levels, strict=True):
        filler = _write_level(query, "" if column.type == "text" else 0)
        literals = (filler if level is None else _write_level(query, level) for level in levels)
        held = add_column(column.name, literals)
        if None not in levels:
            matches.append((held, key))
            continue
        flags = add_column(f"{column.name}_missing", (str(int(each is None)) for each in levels))
        matches.append((held, query.fill("COALESCE({0}, {1})", key, Sql(filler))))
        matches.append((flags, query.fill("CASE WHEN {0} IS NULL THEN 1 ELSE 0 END", key)))
    columns = [add_column(make_name(n), _write_values(query, each.values)) for n, each in named]
    table_name = make_name("by", *(column.name for column in first.keys))
    table = query.add_table(table_name, list(cells), list(zip(*cells.values(), strict=True)))
    alias, step = query.join(table, matches)
    values = []
    for quoted, (name, lookup) in zip(columns, named, strict=True):
        found = query.dialect.template("double").format(f"{alias}.{quoted}")
        value = Sql(f"COALESCE({found}, {query.number(lookup.default)})", step=step)
        values.append(query.store(value, make_name(name)))
    return values


def _write_values(query: Query, values: Sequence[float]) -> Iterable[str]:
    if all(abs(value) < _EXACT_AS_DOUBLE and value == int(value) for value in values):
        return (str(int(value)) for value in values)
    return (query.dialect.template("listed_number").format(write_numeral(n)) for n in values)
