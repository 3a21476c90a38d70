"""Features from other rows, as a Python function of a row and the lists of those rows."""

from collections.abc import Callable, Sequence

from featsift.aggregates.catalog import Catalog, list_aggregates
from featsift.aggregates.expressions import (
    Stream,
    count_ticks,
    get_tick,
    get_time,
    get_unit,
    group_by_stream,
    read_presence,
    read_season,
    read_value,
)
from featsift.features.expression import Call, Column, Expression, Operation
from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import OWN, Aggregate
from featsift.features.types import TEMPORAL
from featsift.standalone.expressions import Body
from featsift.standalone.inputs import Reader
from featsift.standalone.source import INDENT, Source, comment

_OF_VALUES = {
    "sum": "total",
    "mean": "mean",
    "share": "mean",
    "min": "smallest",
    "max": "largest",
    "distinct": "count_distinct",
}


def add_other_rows(source: Source, features: Sequence[Feature], catalog: Catalog) -> str:
    """Define the function that gives a row with these features in it, and return its name."""
    body = Body(source, Reader(source, catalog.main.reading))
    named, writer = list_aggregates(features), _Writer(source, catalog, body)
    values = {
        aggregate: value
        for stream, aggregates in group_by_stream(named.values(), catalog).items()
        for aggregate, value in zip(aggregates, writer.write(stream, aggregates), strict=True)
    }
    lines = [*body.lines, "row = dict(row)"]
    types = {**catalog.main.types, **dict.fromkeys(named, "float")}
    for each in features:  # each comes after those that it reads
        written = len(body.lines)
        if each.name in named:
            value = values[named[each.name]]
        else:
            value = body.write(each.build(types), each.name)
        lines += [*body.lines[written:], *comment(each.describe()), f"row[{each.name!r}] = {value}"]
    return source.add_function(
        "add features from other rows", ["row", "history", "related"], [*lines, "return row"]
    )


class _Writer:
    """Finds each stream's rows in the `body`, and writes the summaries of them."""

    def __init__(self, source: Source, catalog: Catalog, body: Body) -> None:
        self._source, self._catalog, self._body = source, catalog, body
        self._functions: dict[tuple[str, ...], str] = {}

    def write(self, stream: Stream, aggregates: Sequence[Aggregate]) -> list[str]:
        table, label = self._catalog.tables[stream.table], stream.table or "history"
        rows = self._match(stream, label)
        if table.time is None:
            columns = (
                Column(str(each.column), table.types[str(each.column)]) for each in aggregates
            )
            readers = (self._define_reader(stream.table, each.name, each) for each in columns)
            return [f"look_up({rows}, {read})" for read in readers]
        now = self._define_reader(OWN, "now", count_ticks(self._catalog.main, table), asks=True)
        known = self._define(
            stream.table, f"when {stream.target or label} is known", self._write_known, stream
        )
        moments = self._body.assign(
            f"{label} moments", f"list_moments({rows}, {known}, {now}(row))"
        )
        return [self._summarize(each, moments) for each in aggregates]

    def _match(self, stream: Stream, label: str) -> str:
        if stream.table == OWN:
            given, argument = "history", "history=rows"
        else:
            given = f"(related or {{}}).get({stream.table!r})"
            argument = f"related={{{stream.table!r}: rows}}"
        rows = self._body.assign(f"{label} rows", f"read_table({given}, {argument!r})")
        if not (stream.keys or stream.season):
            return rows
        shared = " ".join([*stream.keys, *stream.season])
        own, other = (
            self._define(table, f"key by {shared}", self._write_key, stream, table, asks=asks)
            for table, asks in ((OWN, True), (stream.table, False))
        )
        return self._body.assign(f"{label} by {shared}", f"match_rows({own}(row), {rows}, {other})")

    def _write_key(self, body: Body, stream: Stream, side: str) -> list[str]:
        table, types = self._catalog.tables[stream.table], self._catalog.tables[side].types
        keys = [
            body.write(Column(name, types[name]), name)
            if types[name] in TEMPORAL
            else f"read_key(row, {name!r}{', is_numeric=True' * (name in table.numeric_keys)})"
            for name in stream.keys
        ]
        keys += [body.write(read_season(table, part), part) for part in stream.season]
        return [f"return [{', '.join(keys)}]"]

    def _write_known(self, body: Body, stream: Stream) -> list[str]:
        """When a row became known, or NaN if it does not count."""
        table, never = self._catalog.tables[stream.table], f"{INDENT}return math.nan"
        time = body.assign("time", body.write(count_ticks(table, self._catalog.main), "time"))
        soonest = f"{time} + {get_tick(table)}"
        if stream.where:
            is_level = body.write(read_value(table, *stream.where), " is ".join(stream.where))
            return [f"if {is_level} != 1:", never, f"return {soonest}"]
        if stream.target is None:
            return [f"return {soonest}"]
        horizon, offset = self._catalog.delay, None
        if table.zone and horizon.follows_calendar:
            clock = Call(Operation.MILLISECONDS, (get_time(table),), (table.zone,))
            clock_time = body.assign("clock", body.write(clock, "clock"))
            offset = f"({clock_time} - {time})"
            time = clock_time
        later = f"add_months({time}, {horizon.months})" if horizon.months else time
        known = self._source.name_variable("known", "known")
        lines = [
            f"if math.isnan({body.write(read_presence(table, stream.target), stream.target)}):",
            never,
            *comment(f"The horizon is {self._catalog.horizon}."),
            f"{known} = {later} + {horizon.ticks}{f' - {offset}' if offset else ''}",
        ]
        if offset:  # a day ends at the later of 24 hours and the same time of day
            lines.append(f"{known} += max({offset} - find_offset({known}, {table.zone!r}), 0)")
        return [*lines, f"return max({known}, {soonest})"]

    def _summarize(self, aggregate: Aggregate, moments: str) -> str:
        table, how, last = self._catalog.tables[aggregate.table], aggregate.how, aggregate.last
        if aggregate.column is not None:
            value = read_value(table, aggregate.column, aggregate.level)
            label = aggregate.column + ("" if aggregate.level is None else f" is {aggregate.level}")
            read = self._define_reader(aggregate.table, label, value)
            moments = self._body.assign(f"{label} by moment", f"read_moments({moments}, {read})")
        if how == "lag":
            moments += f"[-{last}:{f'-{last - 1}' if last and last > 1 else ''}]"
        elif last or how == "since_last":
            moments += f"[-{last or 1}:]"
        elif aggregate.span:
            moments = f"within({moments}, {aggregate.ticks:_})"
        if aggregate.column is None:
            if how in ("count", "times"):
                return f"count_{'rows' if how == 'count' else how}({moments})"
            return f"measure_age({moments}, {get_tick(table):_}, {get_unit(table):_})"
        if how == "std":
            return f"measure_deviation({moments})"
        if how == "lag":  # of several levels at one time, the one that sorts first
            how = "min" if value.type == "text" else "mean"
        return f"{_OF_VALUES[how]}(list_values({moments}))"

    def _define_reader(
        self, table: str, label: str, value: Expression, *, asks: bool = False
    ) -> str:
        def write(body: Body) -> list[str]:
            return [f"return {body.write(value, label)}"]

        return self._define(table, label, write, asks=asks)

    def _define(
        self,
        table: str,
        label: str,
        write: Callable[..., list[str]],
        *arguments: object,
        asks: bool = False,
    ) -> str:
        """A function of one of the table's rows, or of the row that `asks` for its features."""
        info = self._catalog.tables[table]
        clock = None if asks or info.is_daily else info.time
        body = Body(self._source, Reader(self._source, info.reading, clock))
        last = write(body, *arguments)
        lines = (*body.lines, *last)
        if lines not in self._functions:
            self._functions[lines] = self._source.add_function(f"get {label}", ["row"], lines)
        return self._functions[lines]
