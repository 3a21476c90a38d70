"""Text and lookups in SQL: a small table is a CASE, and a large one a join."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from featsift.features.expression import Column, Level, Lookup
from featsift.features.levels import match_numerals
from featsift.features.sql.arithmetic import read_number
from featsift.features.sql.dialects import write_numeral
from featsift.features.sql.query import MAX_NESTING, Names, Query, Sql, make_name
from featsift.features.sql.templates import BREAK

MAX_CASES = 24
_EXACT_AS_DOUBLE = 2**53


def read_text(query: Query, column: Column, levels: Sequence[Level] = ()) -> Sql:
    """The column as text. Stored as a number, it is the one of the `levels` that spells it."""
    text = query.store(query.apply("text", query.column(column.name)), column.name)
    numerals = match_numerals(levels)
    if not numerals:
        return text
    stored = query.column(column.name)
    is_number = f"CASE WHEN {query.dialect.template('is_number').format(stored)} THEN 1 ELSE 0 END"
    flag = query.store(Sql(is_number), make_name(column.name, "is_number"))
    shortest = query.fill("CASE WHEN {0} = 1 THEN {1} END", flag, query.apply("shortest", text))
    level = query.store(shortest, make_name(column.name, "numeral"))
    if respelled := {number: each for number, each in numerals.items() if number != each}:
        level = _respell(query, column, level, respelled)
    either = query.fill("CASE WHEN {0} = 1 THEN {1} ELSE {2} END", flag, level, text)
    return query.store(either, make_name(column.name, "text"))


def read_compared(query: Query, column: Column, levels: Sequence[Level]) -> Sql:
    """As `read_text`, to be compared with `write_compared` whatever the column's collation."""
    if match_numerals(levels):
        text = read_text(query, column, levels)
    else:
        text = Sql(query.dialect.template("text").format(query.column(column.name)))
    return query.store(make_exact(query, text), make_name(column.name, "level"))


def _respell(query: Query, column: Column, numeral: Sql, levels: dict[str, str]) -> Sql:
    """A number's level, where that is spelled in another way, as with leading zeros."""
    exact = make_exact(query, numeral)
    rows = [
        [write_compared(query, number), query.dialect.write_text(level)]
        for number, level in levels.items()
    ]
    if len(rows) <= MAX_CASES:
        branches = "".join(f"{BREAK}  WHEN {number} THEN {level}" for number, level in rows)
        text = f"CASE {exact}{branches}{BREAK}  ELSE {numeral}{BREAK}END"
        return replace(numeral, text=text, nesting=1)
    number, level = map(query.dialect.quote, ("numeral", "level"))
    table = query.add_table(make_name(column.name, "spellings"), [number, level], rows)
    key = query.store(exact, make_name(column.name, "key"))
    alias, step = query.join(table, [(number, key)])
    spelled = replace(numeral, text=f"COALESCE({alias}.{level}, {numeral})", step=step)
    return query.store(spelled, make_name(column.name, "spelled"))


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
    columns = [add_column(make_name(name), _write_values(each.values)) for name, each in named]
    table_name = make_name("by", *(column.name for column in first.keys))
    table = query.add_table(table_name, list(cells), list(zip(*cells.values(), strict=True)))
    alias, step = query.join(table, matches)
    values = []
    for quoted, (name, lookup) in zip(columns, named, strict=True):
        found = query.dialect.template("double").format(f"{alias}.{quoted}")
        value = Sql(f"COALESCE({found}, {query.number(lookup.default)})", step=step)
        values.append(query.store(value, make_name(name)))
    return values


def _write_values(values: Sequence[float]) -> Iterable[str]:
    if all(abs(value) < _EXACT_AS_DOUBLE and value == int(value) for value in values):
        return (str(int(value)) for value in values)
    return map(write_numeral, values)
