"""The dialects of SQL: how each one writes names, literals and operations."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.sql import templates

_NEAR_A_TIE = 0.495  # in units of the last place
_VARIABLE = "${"  # Spark replaces ${name} anywhere in a query, even within quotes


@dataclass(frozen=True, eq=False)
class Dialect:
    """What sets a dialect apart. sqlglot, which knows it by its `name`, does the rest."""

    name: str
    own_templates: Mapping[str, str]
    # Keeps a step from being inlined, which would copy its expressions for each use.
    fence: str = "{name} AS (\n{body}\n)"
    keeps_order: bool = False  # whether a table is read in an order that is worth keeping
    longest_name: int = 255  # in bytes
    barred_in_names: Sequence[str] = ()
    longest_query: int | None = None  # in characters
    most_steps: int | None = None  # in a chain, each of which reads the one before
    rescans_frames: bool = False  # it adds up a sliding window anew for each row
    spreads_by_key: bool = False  # so a window without a key would run on one machine
    is_standard: bool = False  # it needs no translation, which saves importing sqlglot

    @property
    def raises_on_overflow(self) -> bool:
        return self.has("guarded_sum")

    def has(self, template: str) -> bool:
        return template in self.own_templates

    def template(self, name: str) -> str:
        if name in self.own_templates:
            return self.own_templates[name]
        if name not in templates.TRANSLATED:
            return templates.COMMON[name]
        standard = templates.TRANSLATED[name]
        return standard if self.is_standard else _translate(standard, self.name)

    def quote(self, name: str) -> str:
        if not name or "\0" in name or (_VARIABLE in name and _VARIABLE in self.barred_in_names):
            raise FeatsiftError(f"SQL cannot name {name!r}. Rename it, or use transform.")
        if self.is_standard:
            return '"' + name.replace('"', '""') + '"'
        from sqlglot import exp

        return _generator(self.name).sql(exp.Identifier(this=name, quoted=True))

    def write_text(self, text: str) -> str:
        if "\0" in text:
            raise FeatsiftError(
                f"SQL cannot spell {text!r:.60}, which holds a NUL character. Use transform."
            )
        if self.name == "mysql" and re.search(r"[\\\x00-\x1f]", text):
            return f"_utf8mb4 X'{text.encode().hex()}'"  # what a backslash means is a setting
        if self.is_standard or self.name == "mysql":
            return "'" + text.replace("'", "''") + "'"
        literal = f"'{_generator(self.name).escape_str(text)}'"
        if _VARIABLE in self.barred_in_names:
            return literal.replace(_VARIABLE, "$' '{")  # adjacent literals are one
        if self.name != "tsql":
            return literal
        # It would drop a backslash and the line break after it.
        return "N" + re.sub(r"\\(?=\r?\n)", lambda _: "\\' + N'", literal)

    def write_double(self, number: float) -> str:
        """A literal that is a double, and can be an operand."""
        text = write_numeral(number)
        if self.has("number_literal"):
            text = self.template("number_literal").format(text.removesuffix("e0"))
        return f"({text})" if text.startswith("-") else text

    def adapt_name(self, name: str) -> str:
        """The name, without what the dialect does not allow in one."""
        for barred in self.barred_in_names:
            name = name.replace(barred, _SPELLED.get(barred, "_"))
        return name.encode()[: self.longest_name].decode(errors="ignore")


def write_numeral(number: float) -> str:
    """The number with an exponent, without which DuckDB would read it as a DECIMAL."""
    number = float(number)
    text = repr(number).removesuffix(".0")
    # SQLite rounds twice, so digits that only just name this double may give it the next one.
    if float(abs(Decimal(text) - Decimal(number))) > _NEAR_A_TIE * math.ulp(number):
        text = f"{number:.17g}"
    return text if "e" in text else f"{text}e0"


@functools.cache
def _generator(dialect: str) -> Any:
    import sqlglot

    return sqlglot.Dialect.get_or_raise(dialect).generator()


@functools.cache
def _translate(template: str, dialect: str) -> str:
    """Only templates go through sqlglot, which is slow on long text and rewrites numbers."""
    import sqlglot

    (text,) = sqlglot.transpile(template.format("field0", "field1"), "postgres", dialect)
    return re.sub(r"field(\d)", r"{\1}", text)


_SPELLED = {"/": "_over_", "*": "_times_", "^": "_pow_"}
_MATERIALIZED = "{name} AS MATERIALIZED (\n{body}\n)"
_ANY_LENGTH = 2**31
_SPARK = Dialect(
    "spark",
    templates.SPARK,
    longest_name=_ANY_LENGTH,
    barred_in_names=[_VARIABLE],
    rescans_frames=True,
    spreads_by_key=True,
)
DEFAULT_DIALECT = "duckdb"
DIALECTS = {
    "duckdb": Dialect(
        "duckdb", templates.DUCKDB, keeps_order=True, longest_name=_ANY_LENGTH, is_standard=True
    ),
    "sqlite": Dialect(
        "sqlite",
        templates.SQLITE,
        _MATERIALIZED,
        keeps_order=True,
        longest_name=_ANY_LENGTH,
        rescans_frames=True,
        is_standard=True,
    ),
    "postgres": Dialect(
        "postgres",
        templates.POSTGRES,
        _MATERIALIZED,
        keeps_order=True,
        longest_name=63,
        rescans_frames=True,
    ),
    "bigquery": Dialect(
        "bigquery", templates.BIGQUERY, barred_in_names='!"$()*,./;?@[\\]^`{}~', longest_query=2**20
    ),
    "snowflake": Dialect("snowflake", templates.SNOWFLAKE),
    "spark": _SPARK,
    "mysql": Dialect(
        "mysql",
        templates.MYSQL,
        f"{{name}} AS (\n{{body}}\n  LIMIT {2**63 - 1}\n)",
        keeps_order=True,
        longest_name=64,
        most_steps=63,
        rescans_frames=True,
    ),
    "tsql": Dialect("tsql", templates.TSQL, longest_name=128),
    # A Delta table refuses these in the name of a column.
    "databricks": replace(
        _SPARK, name="databricks", longest_name=255, barred_in_names=[_VARIABLE, *" ,;{}()\n\t="]
    ),
}
_ALIASES = {
    **dict.fromkeys(("postgresql", "pg", "psql"), "postgres"),
    **dict.fromkeys(("sqlserver", "mssql", "transactsql"), "tsql"),
    **dict.fromkeys(("sparksql", "pyspark"), "spark"),
    **dict.fromkeys(("bq", "googlesql"), "bigquery"),
    "sqlite3": "sqlite",
}


def find_dialect(name: str) -> Dialect:
    """The dialect of this name or alias."""
    key = re.sub(r"[-_ ]", "", str(name)).casefold()
    if (key := _ALIASES.get(key, key)) not in DIALECTS:
        raise FeatsiftError(
            f"there is no SQL dialect {name!r:.60}.{did_you_mean(key, [*DIALECTS, *_ALIASES])} "
            f"The dialects are {', '.join(DIALECTS)}."
        )
    return DIALECTS[key]
