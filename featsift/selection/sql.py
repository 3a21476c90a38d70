"""A selection as one SELECT, in the SQL that DuckDB and SQLite share."""

import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence

from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds import KINDS

_PART = r'"(?:[^"]|"")+"|[^."]+'
_CASE_BLIND = "DuckDB and SQLite do not tell names apart by letter case"


def query(
    features: Sequence[Feature], types: Mapping[str, str], table: str, others: Iterable[str]
) -> str:
    """The inner SELECT cleans each number once; the outer one computes the features.

    `others` are the names of the table's other columns. Every column is qualified, because SQLite
    reads a bare quoted name that it cannot find as a string.
    """
    source = _table_name(table)
    if not features:  # SQL has no table without columns
        return f"SELECT NULL AS no_features\nFROM {source}"
    _check_case(inputs_of(features), others)
    inner: dict[str, str] = {}

    def passed_up(value: str) -> str:
        return "t." + inner.setdefault(value, f"x{len(inner) + 1}")

    outer = []
    for feature in features:
        columns = [f"t.{_quoted(name)}" for name in feature.inputs]
        if feature.kind == "column":
            value = passed_up(_raw(columns[0], types[feature.inputs[0]]))
        else:
            numbers = [passed_up(_finite(_double(column))) for column in columns]
            value = _finite(KINDS[feature.kind].sql(numbers, feature.parameters))
        outer.append(f"  {value} AS {_quoted(feature.name)}")
    cleaned = [f"    {value} AS {alias}" for value, alias in inner.items()]
    lines = ["SELECT", ",\n".join(outer), "FROM (", "  SELECT", ",\n".join(cleaned)]
    return "\n".join([*lines, f"  FROM {source} AS t", ") AS t"])


def _raw(column: str, kind: str) -> str:
    if kind == "text":
        return f"CAST({column} AS VARCHAR)"
    if kind == "integer":  # not as a double, which would round it past 2**53
        return _finite(_double(column), then=column)
    return _finite(_double(column)) if kind == "float" else column


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _finite(value: str, then: str | None = None) -> str:
    """NaN fails the test too: DuckDB sorts it above infinity, and SQLite makes it NULL."""
    return f"CASE WHEN ABS({value}) <= {sys.float_info.max!r} THEN {then or value} END"


def _quoted(name: str) -> str:
    if not name or "\0" in name:
        raise FeatsiftError(f"SQL cannot name {name!r}. Rename it, or use transform.")
    return '"' + name.replace('"', '""') + '"'


def _table_name(table: str) -> str:
    """Dots part a schema from its table, except within double quotes. All else is a name."""
    if not isinstance(table, str) or not table:
        raise FeatsiftError(f"to_sql takes a table's name, such as 'sales.orders', not {table!r}.")
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", table):
        return _quoted(table)
    parts = re.findall(_PART, table)
    return ".".join(_quoted(p[1:-1].replace('""', '"') if p[0] == '"' else p) for p in parts)


def _check_case(inputs: Sequence[str], others: Iterable[str]) -> None:
    """Either engine would read one column in place of the other, without a word."""
    first_with: dict[bytes, str] = {}
    for name in inputs:
        if (twin := first_with.setdefault(name.encode().lower(), name)) != name:
            raise FeatsiftError(
                f"the features need both {twin!r} and {name!r}, and {_CASE_BLIND}. "
                "Rename one and select again, or use transform."
            )
    for name in others:
        if (twin := first_with.get(name.encode().lower(), name)) != name:
            warnings.warn(
                f"The query reads {twin!r}, and {_CASE_BLIND}: leave {name!r} out of the table.",
                stacklevel=4,
            )
