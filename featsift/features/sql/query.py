"""A query under construction: its named steps, its tables of constants and its joins."""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from featsift.errors import FeatsiftError
from featsift.features.sql.dialects import Dialect
from featsift.features.sql.templates import BREAK

MAX_REPEATED_LENGTH = 32  # a longer value that is used twice gets a name
MAX_NESTED_LENGTH = 300
MAX_NESTING = 6  # SQL Server nests CASE ten deep, and SQLite's parser has a small stack
MAX_COPIES = 200
MAX_JOINS = 25  # in a step. SQLite joins 64 tables, and MySQL 61
ROWS_IN_A_PART = 2000
MAX_PARTS = 400  # SQLite unites 500 at most
LONGEST_ALIAS = 56  # in bytes, which leaves room for a number in every dialect


class Binding(IntEnum):
    """How tightly a piece of SQL holds together."""

    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    ATOM = 6


@dataclass(frozen=True)
class Sql:
    """A value in SQL."""

    text: str
    binding: Binding = Binding.ATOM
    label: str = "value"  # names the value if a step has to hold it
    step: int = 0  # the first step that can compute it
    nesting: int = 0
    copies: int = 1  # how many leaves it has when an engine inlines the earlier steps
    digits: float = math.inf  # it is 0, or between 10 to the power of minus and plus this
    constant: float | None = None

    @property
    def is_condition(self) -> bool:
        return self.binding <= Binding.COMPARISON

    def __format__(self, binding: str) -> str:
        loose = binding and self.binding < Binding[binding.upper()]
        return f"({self.text})" if loose else self.text


class Names:
    """Hands out names that differ in more than letter case."""

    def __init__(self, dialect: Dialect, taken: Sequence[str] = ()) -> None:
        self._dialect = dialect
        self._taken = {name.casefold() for name in taken}

    def take(self, wanted: str, longest: int = LONGEST_ALIAS) -> str:
        stem = self._dialect.adapt_name(wanted).encode()[:longest].decode(errors="ignore").strip()
        name = stem = stem or "value"
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name.casefold())
        return name


@dataclass
class _Step:
    aliases: dict[str, str] = field(default_factory=dict)  # by the text of each value
    joins: list[str] = field(default_factory=list)
    is_fenced: bool = False


class Query:
    """The first step reads the table. Each later one adds columns to the step before it."""

    def __init__(self, dialect: Dialect, table: Sequence[str]) -> None:
        self.dialect = dialect
        self.subject = ""  # the feature that is being written, which values are named after
        self._source = ".".join(map(dialect.quote, table))
        self._steps: defaultdict[int, _Step] = defaultdict(_Step)
        self._tables: list[str] = []
        self._columns = Names(dialect)
        self._relations = Names(dialect, [table[-1], "t"])

    def column(self, name: str) -> Sql:
        """A column of the table, which only the first step can read.

        It is qualified, because SQLite reads a bare quoted name that it cannot find as a string.
        """
        return Sql(f"t.{self.dialect.quote(name)}")

    def number(self, value: float) -> Sql:
        digits = abs(math.log10(abs(value))) if value else 0
        return Sql(self.dialect.write_double(value), digits=digits, constant=float(value))

    def apply(self, name: str, *values: Sql, binding: Binding = Binding.ATOM) -> Sql:
        """One of the dialect's templates, filled in."""
        filled = self.fill(self.dialect.template(name), *values, binding=binding)
        return replace(filled, label=name.removeprefix("guarded_"))

    def fill(self, template: str, *values: Sql, binding: Binding = Binding.ATOM) -> Sql:
        """The template with these values. Those that are long, or used twice, are named first."""
        uses = Counter(key for _, key, _, _ in string.Formatter().parse(template))
        counts = [uses[str(position)] for position in range(len(values))]
        parts = [self._shorten(value, count) for value, count in zip(values, counts, strict=True)]
        chains = binding != Binding.ATOM and all(part.binding >= binding for part in parts)
        return Sql(
            template.format(*parts),
            binding,
            step=max((part.step for part in parts), default=0),
            nesting=max((part.nesting for part in parts), default=0) + (not chains),
            copies=sum(part.copies * count for part, count in zip(parts, counts, strict=True)),
        )

    def store(self, value: Sql, name: str | None = None) -> Sql:
        """The value as a column of the first step that can compute it."""
        step = self._steps[value.step]
        if value.text not in step.aliases:
            alias = self._columns.take(name or make_name(self.subject, value.label))
            step.aliases[value.text] = self.dialect.quote(alias)
        step.is_fenced |= value.copies > MAX_COPIES
        return Sql(
            f"t.{step.aliases[value.text]}",
            step=value.step + 1,
            copies=1 if value.copies > MAX_COPIES else value.copies,
            digits=value.digits,
        )

    def compute_once(self, stored: Sql) -> Sql:
        """A result of `store`, whose step an engine may not inline: it is slow, and much used."""
        self._steps[stored.step - 1].is_fenced = True
        return replace(stored, copies=1)

    def add_table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """Define a table of literals, with columns that are quoted already. Gives its name."""
        name = self.dialect.quote(self._relations.take(name))
        row = self.dialect.template("row")
        lines = [row.format(", ".join(cells)) for cells in rows]
        if self.dialect.has("first_row"):
            named = (f"{cell} AS {column}" for cell, column in zip(rows[0], columns, strict=True))
            lines[0] = self.dialect.template("first_row").format(", ".join(named))
        body = _list_rows(lines)
        template = self.dialect.template("table")
        if len(lines) > ROWS_IN_A_PART and self.dialect.has("long_table"):
            size = max(ROWS_IN_A_PART, math.ceil(len(lines) / MAX_PARTS))
            parts = (_list_rows(lines[at : at + size]) for at in range(0, len(lines), size))
            body = self.dialect.template("between_parts").join(parts)
            template = self.dialect.template("long_table")
        self._tables.append(template.format(name=name, columns=", ".join(columns), rows=body))
        return name

    def join(self, table: str, matches: Sequence[tuple[str, Sql]]) -> tuple[str, int]:
        """Left join a table where each column equals its value. Gives the alias and the step."""
        position = max(value.step for _, value in matches)
        while len(self._steps[position].joins) >= MAX_JOINS:
            position += 1
        is_joined = any(f"JOIN {table} ON" in j for s in self._steps.values() for j in s.joins)
        alias = self.dialect.quote(self._relations.take("again")) if is_joined else table
        condition = " AND ".join(f"{alias}.{column} = {value:sum}" for column, value in matches)
        source = f"{table} AS {alias}" if is_joined else table
        self._steps[position].joins.append(f"LEFT JOIN {source} ON {condition}")
        return alias, position

    def write(self, outputs: Sequence[tuple[str, Sql]]) -> str:
        """The whole query, which gives these named values."""
        if not outputs:  # SQL has no table without columns
            return f"SELECT NULL AS no_features\nFROM {self._source}"
        steps = [step for _, step in sorted(self._steps.items()) if step.aliases]
        if self.dialect.most_steps and len(steps) > self.dialect.most_steps:
            raise FeatsiftError(
                f"a formula is too deep for {self.dialect.name}: it takes {len(steps)} steps, and "
                f"{self.dialect.most_steps} fit in a query. Simplify it, or use transform."
            )
        order = None
        if self.dialect.keeps_order and any(step.joins for step in steps):
            order = self.store(Sql("ROW_NUMBER() OVER ()"), "row_order").text
        parts = list(self._tables)
        source = self._source
        joins = 0
        for position, step in enumerate(steps):
            name = self._relations.take(f"step_{position}" if position else "inputs")
            values = [f"{text} AS {alias}" for text, alias in step.aliases.items()]
            lines = [*_select(["t.*", *values] if position else values, source), *step.joins]
            joins += len(step.joins)
            template = Dialect.fence
            if step.is_fenced or joins >= MAX_JOINS:
                template = self.dialect.fence
                joins = 0
            parts.append(template.format(name=name, body=_indent(lines, "  ")))
            source = name
        values = [f"{value} AS {self.dialect.quote(name)}" for name, value in outputs]
        ending = [f"ORDER BY {order}"] if order else []
        return "WITH " + ",\n".join(parts) + "\n" + _indent([*_select(values, source), *ending], "")

    def _shorten(self, value: Sql, uses: int) -> Sql:
        is_plain = value.nesting == 0 and value.binding == Binding.ATOM
        if is_plain or not uses or value.is_condition:  # SQL Server has no column of conditions
            return value
        longest = MAX_REPEATED_LENGTH if uses > 1 else MAX_NESTED_LENGTH
        if len(value.text) > longest or value.nesting >= MAX_NESTING:
            return self.store(value)
        return value


def make_name(*words: str) -> str:
    """The words in snake case."""
    return "_".join(re.findall(r"[^\W_]+", " ".join(words)))


def _list_rows(rows: Sequence[str]) -> str:
    return ",\n".join(f"    {row}" for row in rows)


def _select(values: Sequence[str], source: str) -> list[str]:
    listed = f",{BREAK}".join(values).split(BREAK)
    return ["SELECT", *(f"  {line}" for line in listed), f"FROM {source} AS t"]


def _indent(lines: Sequence[str], margin: str) -> str:
    return "\n".join(margin + line for line in lines)
