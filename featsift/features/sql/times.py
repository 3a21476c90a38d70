"""Dates and times in SQL: with an engine's own types, or from their ISO text."""

from collections.abc import Mapping
from dataclasses import replace

from featsift.features.expression import Column, Part
from featsift.features.sql.query import Binding, Query, Sql, make_name
from featsift.features.sql.templates import BREAK
from featsift.features.sql.zones import Zones

_DIGITS = 16  # of the milliseconds to any date
# PostgreSQL would read these names as fixed offsets. The IANA database links them to these.
_LINKED_ZONES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}


class NativeTimes:
    """For a dialect with types for dates and times. `fitted` has the zones of the columns."""

    def __init__(self, query: Query, fitted: Mapping[str, str]) -> None:
        self._query = query
        self._fitted = fitted
        self.zones = Zones(query)
        self._clocks: dict[tuple[Column, str | None], Sql] = {}

    def read_part(self, column: Column, zone: str | None, part: Part) -> Sql:
        return self._as_double(part, self._read_clock(column, zone))

    def count_milliseconds(self, column: Column, zone: str | None) -> Sql:
        name = "time_milliseconds" if column.type == "time" else "milliseconds"
        count = self._as_double(name, self._read_clock(column, zone))
        return self._query.store(count, make_name(column.name, "ms"))

    def _as_double(self, template: str, clock: Sql) -> Sql:
        double = self._query.apply("double", self._query.apply(template, clock))
        return replace(double, label=template, digits=_DIGITS)

    def _read_clock(self, column: Column, zone: str | None) -> Sql:
        if (column, zone) not in self._clocks:
            self._clocks[column, zone] = self._write_clock(column, zone)
        return self._clocks[column, zone]

    def _write_clock(self, column: Column, zone: str | None) -> Sql:
        query = self._query
        stored = query.column(column.name)
        if zone is None:
            template = "time" if column.type == "time" else "naive"
            return query.store(query.apply(template, stored), column.name)
        if zone == "UTC":
            return query.store(self._write_utc(column), make_name(column.name, "utc"))
        utc, name = self._read_clock(column, "UTC"), make_name(column.name, "local")
        if query.dialect.has("local"):
            return query.store(query.apply("local", utc, self._name(zone)), name)
        seconds = query.fill("{0} / 1000", self.count_milliseconds(column, "UTC"))
        seconds = query.store(seconds, make_name(column.name, "seconds"))
        offset = self.zones.write_offset(zone, seconds, make_name(column.name, "offset"))
        return query.store(query.apply("shifted", utc, offset), name)

    def _write_utc(self, column: Column) -> Sql:
        """A time that is stored without a zone is in the fitted one, as `transform` reads it."""
        query = self._query
        stored = query.column(column.name)
        if not query.dialect.has("has_zone"):
            return query.apply("utc", stored)
        has_zone, utc, naive = (
            query.dialect.template(each).format(stored) for each in ("has_zone", "utc", "naive")
        )
        if (zone := self._fitted.get(column.name, "UTC")) == "UTC":
            return Sql(f"CASE WHEN {has_zone}{BREAK}  THEN {utc}{BREAK}  ELSE {naive} END")
        instant, clock = (
            query.store(
                Sql(f"CASE WHEN {test}{BREAK}  THEN {value} END"), make_name(column.name, n)
            )
            for test, value, n in [(has_zone, utc, "zoned"), (f"NOT {has_zone}", naive, "naive")]
        )
        return query.fill("COALESCE({0}, {1})", instant, self._place(column, clock, zone))

    def _place(self, column: Column, clock: Sql, zone: str) -> Sql:
        """A zone's clock in UTC. Of a repeated hour, most engines would take the second."""
        query = self._query
        if not query.dialect.has("from_local"):
            seconds = query.fill("{0} / 1000", self._as_double("milliseconds", clock))
            seconds = query.store(seconds, make_name(column.name, "clock_seconds"))
            name = make_name(column.name, "clock_offset")
            offset = self.zones.write_offset(zone, seconds, name, by_clock=True)
            return query.apply("shifted", clock, query.apply("negative", offset))
        placed = query.apply("from_local", clock, self._name(zone))
        placed = query.store(placed, make_name(column.name, "placed"))
        before = query.apply("shifted", placed, Sql("(-3600)"), binding=Binding.SUM)
        shown = query.apply("local", before, self._name(zone))
        return query.fill("CASE WHEN {0} = {1} THEN {2} ELSE {3} END", shown, clock, before, placed)

    def _name(self, zone: str) -> Sql:
        return Sql(self._query.dialect.write_text(_LINKED_ZONES.get(zone, zone)))


def _number_at(start: int) -> str:
    """The two digits at a place in the text, or 0 if it ends before them."""
    return f"CAST(SUBSTR({{0}}, {start}, 2) AS REAL)"


def _format(code: str) -> str:
    return f"CAST(STRFTIME('%{code}', {{0}}) AS REAL)"


_LAST_DAY = "CAST(STRFTIME('%d', {0}, 'start of month', '+1 month', '-1 day') AS REAL)"
# From a date.
_DATE_PARTS = {
    Part.YEAR: _format("Y"),
    Part.QUARTER: f"CEIL({_format('m')} / 3)",
    Part.MONTH: _format("m"),
    Part.DAY: _format("d"),
    Part.DAY_OF_YEAR: _format("j"),
    Part.WEEKDAY: f"(MOD({_format('w')} + 6, 7) + 1)",
    # December 9999 has no next month.
    Part.DAYS_TO_MONTH_END: f"(COALESCE({_LAST_DAY}, 31){BREAK}  - {_format('d')})",
}
# From the seconds since any midnight.
_CLOCK_PARTS = {
    Part.HOUR: "(FLOOR({0} / 3600) - 24 * FLOOR({0} / 86400))",
    Part.MINUTE: "(FLOOR({0} / 60) - 60 * FLOOR({0} / 3600))",
    Part.SECOND: "({0} - 60 * FLOOR({0} / 60))",
}
# From a time of day as text, which may go on with a fraction and an offset.
_SECONDS = (
    f"{_number_at(1)} * 3600 + {_number_at(4)} * 60{BREAK}"
    f"  + CASE WHEN SUBSTR({{0}}, 6, 1) = ':' THEN {_number_at(7)} ELSE 0 END"
)
_OFFSET = "LTRIM({0}, '0123456789:. ')"
_FRACTION = f"SUBSTR({{0}}, 10, LENGTH({{0}}) - LENGTH({_OFFSET}) - 9)"
_MILLISECONDS = (
    f"CASE WHEN SUBSTR({{0}}, 9, 1) = '.'{BREAK}"
    f"  THEN CAST(SUBSTR(RTRIM({_FRACTION}) || '000', 1, 3) AS INTEGER) ELSE 0 END"
)
# From an offset without its colons.
_OFFSET_SECONDS = (
    f"CASE SUBSTR({{0}}, 1, 1) WHEN '+' THEN 1 WHEN '-' THEN -1 ELSE 0 END{BREAK}"
    f"  * ({_number_at(2)} * 3600 + {_number_at(4)} * 60{BREAK}  + {_number_at(6)})"
)


class TextTimes:
    """For SQLite, which keeps times as ISO text.

    The text is cut up here, as SQLite's functions would round its seconds.
    """

    def __init__(self, query: Query, fitted: Mapping[str, str]) -> None:
        self._query = query
        self._fitted = fitted
        self.zones = Zones(query)
        self._zoned_seconds: dict[tuple[Column, str], Sql] = {}

    def read_part(self, column: Column, zone: str | None, part: Part) -> Sql:
        if part in _DATE_PARTS:
            value = self._query.fill(_DATE_PARTS[part], self._read_date(column, zone))
        else:
            seconds = self._count_seconds(column, zone) if zone else self._read_seconds(column)
            value = self._query.fill(_CLOCK_PARTS[part], seconds)
        return replace(value, label=part, digits=_DIGITS)

    def count_milliseconds(self, column: Column, zone: str | None) -> Sql:
        seconds = self._count_seconds(column, zone)
        if column.type == "date":
            count = self._store(column, "ms", "{0:product} * 1000", seconds)
        else:
            fraction = self._query.fill(_MILLISECONDS, self._read_clock(column))
            count = self._store(column, "ms", "{0:product} * 1000 + {1}", seconds, fraction)
        return replace(count, digits=_DIGITS)

    def _store(self, column: Column, noun: str, template: str, *values: Sql) -> Sql:
        value = self._query.fill(template, *values, binding=Binding.SUM)
        return self._query.store(value, make_name(column.name, noun))

    def _read(self, column: Column, noun: str, part: str) -> Sql:
        """A part of the column's text, which is missing unless that has the ISO form."""
        text = self._query.dialect.template("text").format(self._query.column(column.name))
        form = "__:__%" if column.type == "time" else "____-__-__%"
        value = Sql(f"CASE WHEN {text} LIKE '{form}' THEN {part.format(text)} END")
        return self._query.store(value, make_name(column.name, noun))

    def _read_clock(self, column: Column) -> Sql:
        return self._read(column, "clock", "{0}" if column.type == "time" else "SUBSTR({0}, 12)")

    def _read_date(self, column: Column, zone: str | None) -> Sql:
        if zone is None:
            return self._read(column, "date", "DATE(SUBSTR({0}, 1, 10))")
        days = self._query.fill("FLOOR({0} / 86400)", self._count_seconds(column, zone))
        return self._query.store(
            self._query.apply("date", days), make_name(column.name, "local_date")
        )

    def _read_seconds(self, column: Column) -> Sql:
        return self._store(column, "seconds_of_day", _SECONDS, self._read_clock(column))

    def _count_seconds(self, column: Column, zone: str | None) -> Sql:
        """Since 1970 on the zone's wall clock, or as the text has it if there is no zone."""
        query = self._query
        if column.type == "time":
            return self._read_seconds(column)
        if zone is None:
            date = self._read_date(column, None)
            days = query.store(query.apply("days", date), make_name(column.name, "days"))
            if column.type == "date":
                return query.fill("{0} * 86400", days, binding=Binding.PRODUCT)
            template = "{0} * 86400 + {1}"
            return query.fill(template, days, self._read_seconds(column), binding=Binding.SUM)
        if (column, zone) not in self._zoned_seconds:
            self._zoned_seconds[column, zone] = self._write_zoned_seconds(column, zone)
        return self._zoned_seconds[column, zone]

    def _write_zoned_seconds(self, column: Column, zone: str) -> Sql:
        query = self._query
        if zone != "UTC":
            utc = query.compute_once(self._count_seconds(column, "UTC"))
            offset = self.zones.write_offset(zone, utc, make_name(column.name, "offset"))
            return self._store(column, "local_seconds", "{0} + {1}", utc, offset)
        clock = self._read_clock(column)
        suffix = self._store(column, "suffix", f"REPLACE({_OFFSET}, ':', '')", clock)
        written = self._count_seconds(column, None)
        if (fitted := self._fitted.get(column.name, "UTC")) == "UTC":
            return self._store(column, "utc_seconds", "{1} - " + _OFFSET_SECONDS, suffix, written)
        # A time without an offset is in the fitted zone, as `transform` reads it.
        written = self._store(column, "clock_seconds", "{0}", written)
        naive = self._store(column, "naive", "CASE WHEN {0} = '' THEN {1} END", suffix, written)
        name = make_name(column.name, "clock_offset")
        offset = self.zones.write_offset(fitted, query.compute_once(naive), name, by_clock=True)
        template = f"{{1}} - CASE WHEN {{0}} = '' THEN {{2}} ELSE {_OFFSET_SECONDS} END"
        return self._store(column, "utc_seconds", template, suffix, written, offset)
