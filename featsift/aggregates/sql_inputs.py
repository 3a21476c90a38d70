"""A query that reads one table's keys, times and values for the aggregates in SQL."""

import re
from collections.abc import Sequence

from featsift.aggregates.catalog import Catalog, TableInfo
from featsift.aggregates.expressions import (
    Stream,
    count_ticks,
    get_tick,
    get_time,
    read_presence,
    read_season,
    read_value,
)
from featsift.durations import DAY, Duration
from featsift.features.expression import Call, Expression, Operation
from featsift.features.kinds.times import read_part
from featsift.features.sql.dialects import Dialect
from featsift.features.sql.lookups import make_exact, read_numeral
from featsift.features.sql.query import Binding, Names, Query, Sql
from featsift.features.to_sql import Compiler

# The days from the year 0 to the first of a month, which is counted from March of that year.
_FIRST_OF_MONTH = (
    "365 * FLOOR({0} / 12) + FLOOR({0} / 48) - FLOOR({0} / 1200) + FLOOR({0} / 4800) "
    "+ FLOOR((153 * ({0} - 12 * FLOOR({0} / 12)) + 2) / 5)"
)


class Inputs:
    """Each method adds a column to the query, once, and gives its name, which needs no quotes."""

    def __init__(self, dialect: Dialect, table: Sequence[str], info: TableInfo) -> None:
        self._query = Query(dialect, table)
        self._compiler = Compiler(self._query, [], info.reading)
        self._names = Names(dialect)
        self._outputs: dict[Sql, str] = {}

    def write(self) -> str:
        fold = str.upper if self._query.dialect.name == "snowflake" else str  # as it reads them
        return self._query.write([(fold(name), value) for value, name in self._outputs.items()])

    def add(self, expression: Expression, label: str) -> str:
        return self._output(self._compiler.compile(expression), label)

    def add_row_number(self) -> str:
        return self._output(self._query.store(Sql("ROW_NUMBER() OVER ()"), "position"), "row")

    def add_value(self, table: TableInfo, name: str, level: str | float | None = None) -> str:
        value = read_value(table, name, level)
        compiled = self._compiler.compile(value)
        return self._output(
            make_exact(self._query, compiled) if value.type == "text" else compiled, "value"
        )

    def add_keys(self, catalog: Catalog, stream: Stream) -> list[str]:
        table = catalog.tables[stream.table]
        keys = [self._output(self._read_key(table, name), "key") for name in stream.keys]
        return [*keys, *(self.add(read_season(table, part), "season") for part in stream.season)]

    def add_now(self, catalog: Catalog, table: str) -> str:
        return self.add(count_ticks(catalog.main, catalog.tables[table]), "now")

    def add_known(self, catalog: Catalog, stream: Stream) -> str:
        """As `Record.read_known`."""
        table, query = catalog.tables[stream.table], self._query
        time = self._store("{0}", self._compiler.compile(count_ticks(table, catalog.main)))
        known = self._store(f"{{0}} + {get_tick(table)}", time)
        if stream.target is not None:
            later = query.apply("greatest", known, self._add_horizon(time, table, catalog.delay))
            present = self._compiler.compile(read_presence(table, stream.target))
            known = query.fill("CASE WHEN {0} IS NOT NULL THEN {1} END", present, later)
        if stream.where:
            has_level = self._compiler.compile(read_value(table, *stream.where))
            known = query.fill("CASE WHEN {0} = 1 THEN {1} END", has_level, known)
        return self._output(known, "known")

    def _read_key(self, table: TableInfo, name: str) -> Sql:
        """As text; a number without the zeros that another table may spell it with."""
        query, kind = self._query, table.types[name]
        if kind in ("date", "datetime"):
            return self._compiler.compile(
                count_ticks(
                    TableInfo(time=name, types=table.types, reading=table.reading), TableInfo()
                )
            )
        text = query.store(query.apply("text", query.column(name)), name)
        if name in table.numeric_keys:
            text = query.apply("unpadded", read_numeral(query, name, text))
        return query.store(make_exact(query, text), f"{name}_key")

    def _add_horizon(self, time: Sql, table: TableInfo, horizon: Duration) -> Sql:
        """As `add_horizon`."""
        later = self._store(f"{{0}} + {horizon.ticks}", time)
        if horizon.months:
            later = self._store(
                f"{{0}} + {{1}} * {DAY}", later, self._count_days(table, horizon.months)
            )
        if not (table.zone and horizon.follows_calendar):
            return later
        clock = self._compiler.compile(
            Call(Operation.MILLISECONDS, (get_time(table),), (table.zone,))
        )
        there = self._compiler.zones.write_offset(
            table.zone, self._store("{0} / 1000", later), "offset_then"
        )
        fallback = self._store("{0} - {1} - 1000 * {2}", clock, time, there)
        return self._store("{0} + CASE WHEN {1} > 0 THEN {1} ELSE 0 END", later, fallback)

    def _count_days(self, table: TableInfo, months: int) -> Sql:
        """From each row's date to the same day so many months on, or to that month's last."""
        year, month, day = (
            self._store("{0}", self._compiler.compile(read_part(get_time(table), part, table.zone)))
            for part in ("year", "month", "day")
        )
        now, then, after = (
            self._store(
                _FIRST_OF_MONTH, self._store(f"{{0}} * 12 + {{1}} - 3 + {ahead}", year, month)
            )
            for ahead in (0, months, months + 1)
        )
        arrival = self._query.apply("least", self._store("{0} + {1}", then, day), after)
        return self._store("{0} - {1} - {2}", arrival, now, day)

    def _store(self, template: str, *values: Sql) -> Sql:
        return self._query.store(self._query.fill(template, *values, binding=Binding.SUM), "ticks")

    def _output(self, value: Sql, label: str) -> str:
        if value not in self._outputs:
            self._outputs[value] = self._names.take(
                f"{make_identifier(label)}_{len(self._outputs)}"
            )
        return self._outputs[value]


def make_identifier(label: str) -> str:
    """A name in plain letters, which every dialect takes without quotes if a suffix follows."""
    return "_".join(re.findall("[a-z]+", label.lower()))[-40:].strip("_") or "column"
