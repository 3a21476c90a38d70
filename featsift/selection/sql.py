"""A selection as one SQL query."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from featsift.aggregates.sql import Extension
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.expression import Column
from featsift.features.feature import Feature, inputs_of
from featsift.features.sql.dialects import Dialect, find_dialect
from featsift.features.to_sql import Spellings, to_sql
from featsift.reading.table import ISO, find_column
from featsift.selection.other_rows import NO_OTHER_ROWS, Derived, OtherRows
from featsift.selection.passthrough import list_copied

_PART = r'"(?:[^"]|"")+"|[^."]+'
_CASE_BLIND = "most databases do not tell names apart by letter case"
_CASE_SENSITIVE = ("postgres", "snowflake")  # for quoted names
_FOLDING_ALL_LETTERS = ("mysql", "spark", "databricks")  # others fold only those of ASCII
_NOTATIONS = {
    "symbols": "symbols or thousands separators, which the query does not parse: store it as a "
    "plain number, with 5% as 0.05",
    "clock": "times in another form than 13:05:00, which the query does not parse: store it as a "
    "time, or as text in that form",
    "padding": "spaces around its values, which the query does not remove: store it without them",
}


def query(
    features: Sequence[Feature],
    types: Mapping[str, str],
    table: str,
    others: Collection[str],
    dialect: str,
    spellings: Spellings,
    passthrough: str | Sequence[str] = (),
    derived: Derived | None = None,
    tables: OtherRows = NO_OTHER_ROWS,
) -> tuple[str, list[str]]:
    """The SELECT of the features and then the `passthrough` columns, and to tell the user.

    `others` names the table's other columns, and `tables` the database's tables for `derived`.
    """
    parts = _split_table_name(table)
    copied = _list_copied(passthrough, features, others)
    notes: list[str] = []
    raw = [name for name in inputs_of(features) if not derived or name not in derived.names]
    needed = list(dict.fromkeys([*raw, *copied, *(derived.inputs if derived else ())]))
    engine = find_dialect(dialect)
    if engine.name not in _CASE_SENSITIVE:
        notes += _check_case(needed, others, engine)
    notes += _check_spellings(raw, spellings, engine)
    if derived is None:
        text = _compile(features, types, copied, parts, dialect, spellings, {})
        return _require_short(text, engine), notes
    catalog = derived.catalog
    notes += _check_spellings(derived.inputs, catalog.main.reading, engine)
    names: dict[str | None, list[str]] = {None: parts}
    _require_known(tables, catalog.tables)
    for name, columns in derived.tables.items():
        given = tables.get(name)
        names[name] = _split_table_name((name or table) if given is None else given)
        notes += _check_spellings(columns, catalog.tables[name].reading, engine)
    spellings = {**spellings, **derived.spellings}
    carried = list(dict.fromkeys([*raw, *copied]))
    extension = Extension(derived.features, carried, catalog, names, engine)
    text = _compile(
        features, types, copied, [extension.name], dialect, spellings, extension.aliases
    )
    return _require_short(extension.write_before(text), engine), list(dict.fromkeys(notes))


def _require_short(text: str, dialect: Dialect) -> str:
    if dialect.longest_query and len(text) > dialect.longest_query:
        raise FeatsiftError(
            f"the query has {len(text):,} characters, and {dialect.name} takes "
            f"{dialect.longest_query:,}. It lists every level and word that a feature looks up. "
            "Use transform, or select again with the column of most levels in exclude."
        )
    return text


def _require_known(tables: OtherRows, known: Collection[str]) -> None:
    if not isinstance(tables.related, Mapping | None):
        raise FeatsiftError("related takes each table's name, as in {'orders': 'sales.orders'}.")
    for name in tables.related or ():
        if name not in known:
            raise FeatsiftError(f"there is no related table {name!r}.{did_you_mean(name, known)}")


def _compile(
    features: Sequence[Feature],
    types: Mapping[str, str],
    copied: Sequence[str],
    table: Sequence[str],
    dialect: str,
    spellings: Spellings,
    aliases: Mapping[str, str],
) -> str:
    """`aliases` has the table's name for each column, where that is another."""

    def rename(name: str) -> str:
        return aliases.get(name, name)

    types = {rename(name): kind for name, kind in types.items()}
    renamed = (replace(each, inputs=tuple(map(rename, each.inputs))) for each in features)
    outputs = [(feature.name, feature.build(types)) for feature in renamed]
    outputs += [(name, Column(rename(name), "text")) for name in copied]  # which is not cast
    return to_sql(outputs, table, dialect, {rename(n): each for n, each in spellings.items()})


def _list_copied(
    passthrough: str | Sequence[str], features: Sequence[Feature], known: Collection[str]
) -> list[str]:
    """A name that is not `known` is taken as given: the training rows need not have had the key."""
    is_list = isinstance(passthrough, Iterable) and not isinstance(passthrough, str)
    names = list(passthrough) if is_list else [passthrough]
    columns = {*known, *(feature.name for feature in features)}
    for name in names:
        if not isinstance(name, str):
            raise FeatsiftError(
                f"passthrough takes a column's name or a list of names, not {name!r:.60}."
            )
    return list_copied([find_column(name, columns) or str(name) for name in names], features)


def _split_table_name(table: str) -> list[str]:
    """Dots part a schema from its table, except within double quotes. All else is a name."""
    if not isinstance(table, str) or not table:
        given = repr(table) if isinstance(table, str | None) else f"a {type(table).__name__}"
        raise FeatsiftError(f"to_sql takes a table's name, such as 'sales.orders', not {given}.")
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", table):
        return [table]
    parts = re.findall(_PART, table)
    return [part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts]


def _check_spellings(
    inputs: Sequence[str], spellings: Spellings, dialect: Dialect
) -> Iterator[str]:
    """The query parses no local notation, and SQLite would misread such text without a word."""
    for name in inputs:
        spelling = spellings.get(name, {})
        if (written := spelling.get("date_format") or ISO) != ISO:
            yield (
                f"{name!r} was read from text as {written}, which the query does not parse: "
                "store it as a date or a timestamp, or in SQLite as ISO text."
            )
        if spelling.get("offsets") and not spelling.get("zone"):
            yield (
                f"{name!r} was read as its clock shows, and a database would convert it by its UTC "
                "offset: store the local time, without an offset or a zone."
            )
        elif any(spelling.get("offsets", ())):
            yield (
                f"{name!r} had one UTC offset when the selection was made, and the query converts "
                "every time to that, with no allowance for summer time."
            )
        if spelling.get("decimal") == ",":
            yield (
                f"{name!r} was read from text with decimal commas, which the query does not "
                "parse: store it as a number."
            )
        elif notation := _NOTATIONS.get(spelling.get("notation", "")):
            yield f"{name!r} was read from text with {notation}."
        if (spelling.get("zone") or "UTC") != "UTC" and dialect.name == "mysql":
            yield (
                f"{name!r} was fitted in {spelling['zone']}, and mysql has no type with a zone: "
                "store it as a DATETIME in UTC, or as a TIMESTAMP with the session's zone at UTC."
            )


def _check_case(inputs: Sequence[str], others: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """An engine would read one column in place of the other, without a word."""

    def fold(name: str) -> bytes:
        return (name.lower() if dialect.name in _FOLDING_ALL_LETTERS else name).encode().lower()

    first_with: dict[bytes, str] = {}
    for name in inputs:
        if (twin := first_with.setdefault(fold(name), name)) != name:
            raise FeatsiftError(
                f"the features need both {twin!r} and {name!r}, and {_CASE_BLIND}. "
                "Rename one and select again, or use transform."
            )
    for name in others:
        if (twin := first_with.get(fold(name), name)) != name:
            yield f"The query reads {twin!r}, and {_CASE_BLIND}: leave {name!r} out of the table."
