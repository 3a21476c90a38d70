"""Aggregates in SQL, as window functions.

For each stream, the events and the times that are asked about are merged into one timeline, with a
row for each key and time. No step pairs every row with every earlier one.
"""

from collections.abc import Iterator, Mapping, Sequence

from featsift.aggregates import sql_inputs
from featsift.aggregates.catalog import Catalog, list_aggregates
from featsift.aggregates.expressions import Stream, get_tick, get_unit, group_by_stream
from featsift.aggregates.sql_inputs import Inputs
from featsift.aggregates.sql_windows import HAS_EVENTS, Windows, write_window
from featsift.errors import FeatsiftError
from featsift.features.expression import Column
from featsift.features.feature import Feature
from featsift.features.kinds.aggregates import Aggregate
from featsift.features.sql.dialects import Dialect
from featsift.features.sql.query import Names

_CONTRASTS = {"difference": "{0} - {1}", "ratio": "{0} / NULLIF({1}, 0)"}
_PERIOD = 10**7  # ticks, which as milliseconds are under three hours


class Extension:
    """The steps that give a table's `copied` columns and its features from other rows.

    The last step, `name`, has them under the short names in `aliases`. `tables` has the parts of
    each table's name, with the rows' own under None.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        copied: Sequence[str],
        catalog: Catalog,
        tables: Mapping[str | None, Sequence[str]],
        dialect: Dialect,
    ) -> None:
        if dialect.name == "tsql":
            raise FeatsiftError(
                "tsql has no window over a range of times, which features from other rows need. "
                "Use transform, or another dialect."
            )
        self._catalog, self._tables, self._dialect = catalog, tables, dialect
        self._names = Names(dialect, ["t", *(parts[-1] for parts in tables.values())])
        self._steps: list[str] = []
        self._asked = self._names.take("asked")
        self._rows = Inputs(dialect, tables[None], catalog.main)
        self._joins: list[str] = []
        named = list_aggregates(features)
        values = {name: f"t.{self._rows.add(Column(name, 'text'), name)}" for name in copied}
        found: dict[Aggregate, str] = {}
        for stream, aggregates in group_by_stream(named.values(), catalog).items():
            is_lookup = catalog.tables[stream.table].time is None
            found.update((self._look_up if is_lookup else self._summarize)(stream, aggregates))
        values |= {name: found[each] for name, each in named.items()}
        for each in (each for each in features if each.name not in named):
            sides = (values[n] if n in named else self._read_number(n) for n in each.inputs)
            values[each.name] = _CONTRASTS[each.kind].format(*sides)
        columns = Names(dialect)
        self.aliases = {name: columns.take(name) for name in values}
        order = [f"ORDER BY t.{self._rows.add_row_number()}"] if dialect.keeps_order else []
        self._steps.insert(0, self._write_step(self._asked, self._rows.write(), once=True))
        outputs = [f"{values[n]} AS {dialect.quote(alias)}" for n, alias in self.aliases.items()]
        self.name = self._names.take("extended")
        body = _select(outputs, self._asked, *self._joins, *order)
        self._steps.append(self._write_step(dialect.quote(self.name), body, once=True))

    def write_before(self, query: str) -> str:
        """A query on the last step, with all the steps before it."""
        result = self._names.take("features")
        steps = ",\n".join([*self._steps, self._write_step(result, query)])
        return f"WITH {steps}\nSELECT * FROM {result}"

    def _read_number(self, name: str) -> str:
        return f"t.{self._rows.add_value(self._catalog.main, name)}"

    def _look_up(
        self, stream: Stream, aggregates: Sequence[Aggregate]
    ) -> Iterator[tuple[Aggregate, str]]:
        """A key that the database holds twice finds nothing, so that no row is ever doubled."""
        info = self._catalog.tables[stream.table]
        table = Inputs(self._dialect, self._tables[stream.table], info)
        keys = table.add_keys(self._catalog, stream)
        names = [table.add(Column(str(each.column), "text"), "value") for each in aggregates]
        step = self._add_step(f"{stream.table}_rows", table.write())
        copies = f"COUNT(*) OVER (PARTITION BY {', '.join(keys)}) AS copies"
        step = self._add_step(f"{stream.table}_counted", _select(["t.*", copies], step))
        self._join(step, keys, self._rows.add_keys(self._catalog, stream), f"{step}.copies = 1")
        return zip(aggregates, (f"{step}.{name}" for name in names), strict=True)

    def _summarize(
        self, stream: Stream, aggregates: Sequence[Aggregate]
    ) -> Iterator[tuple[Aggregate, str]]:
        info, label = self._catalog.tables[stream.table], stream.table or "history"
        table = Inputs(self._dialect, self._tables[stream.table], info)
        keys = table.add_keys(self._catalog, stream)
        known = table.add_known(self._catalog, stream)
        values: dict[tuple, str] = {
            (each.column, each.level): table.add_value(info, each.column, each.level)
            for each in aggregates
            if each.column is not None
        }
        events = self._add_step(f"{label}_events", table.write())
        asked = [
            *self._rows.add_keys(self._catalog, stream),
            self._rows.add_now(self._catalog, stream.table),
        ]
        if others := [each for each in aggregates if each.how != "distinct"]:
            read = {values[each.column, each.level]: each for each in others if each.column}
            texts = {name for name, each in read.items() if self._catalog.find_type(each) == "text"}
            timeline = self._merge(label, events, [*keys, known], asked, list(read), texts)
            if any(each.last for each in others):
                timeline = self._number(label, timeline, keys)
            windows = Windows(keys, self._dialect, get_tick(info), get_unit(info))
            formulas = [
                windows.write(each, values.get((each.column, each.level)), texts) for each in others
            ]
            timeline = self._add_windows(label, timeline, windows)
            found = self._attach(label, timeline, keys, asked, others, formulas)
            yield from zip(others, found, strict=True)
        for each in (each for each in aggregates if each.how == "distinct"):
            changes = self._list_changes(
                label, events, keys, known, values[each.column, None], each.ticks
            )
            timeline = self._merge(label, changes, [*keys, known], asked, ["step"], set())
            total = write_window("SUM(step_sum)", keys)
            yield each, self._attach(label, timeline, keys, asked, [each], [total])[0]

    def _merge(
        self,
        label: str,
        events: str,
        place: Sequence[str],
        asked: Sequence[str],
        values: Sequence[str],
        texts: set[str],
    ) -> str:
        """A row for each key and time of the events or the rows, with that moment's totals."""
        *keys, known = place
        first = [*keys, f"{known} AS moment", "1 AS is_event", *values]
        second = [*asked, *["NULL"] * (1 + len(values))]
        both = f"{_select(first, events)}\nUNION ALL\n{_select(second, self._asked)}"
        totals = [*keys, "moment", "COUNT(is_event) AS events"]
        for name in values:
            parts = ("min",) if name in texts else ("count", "sum", "min", "max")
            totals += [f"{part.upper()}({name}) AS {name}_{part}" for part in parts]
        present = " AND ".join(f"{name} IS NOT NULL" for name in (*keys, "moment"))
        grouped = _select(
            totals,
            f"(\n{_indent(both)}\n)",
            f"WHERE {present}",
            f"GROUP BY {', '.join([*keys, 'moment'])}",
        )
        return self._add_step(f"{label}_moments", grouped)

    def _number(self, label: str, timeline: str, keys: Sequence[str]) -> str:
        """With `place`, which counts the moments that have had events."""
        count = f"COUNT({HAS_EVENTS})"
        if keys or not self._dialect.spreads_by_key:
            place = write_window(count, keys)
            return self._add_step(
                f"{label}_places", _select(["t.*", f"{place} AS place"], timeline)
            )
        # Each period is numbered by itself, and only their totals meet on one machine.
        period = f"FLOOR(moment / {_PERIOD})"
        counts = _select([f"{period} AS period", f"{count} AS own"], timeline, f"GROUP BY {period}")
        earlier = write_window("SUM(own)", [], "period ROWS UNBOUNDED PRECEDING")
        totals = _select(["period", f"{earlier} - own AS earlier"], f"(\n{_indent(counts)}\n)")
        periods = self._add_step(f"{label}_periods", totals)
        place = f"earlier + {write_window(count, ['period'])} AS place"
        body = _select(["t.*", place], timeline, f"JOIN {periods} ON period = {period}")
        return self._add_step(f"{label}_places", body)

    def _add_windows(self, label: str, timeline: str, windows: Windows) -> str:
        for columns in windows.list_steps():
            timeline = self._add_step(f"{label}_timeline", _select(["t.*", *columns], timeline))
        return timeline

    def _list_changes(
        self, label: str, events: str, keys: Sequence[str], known: str, value: str, span: int | None
    ) -> str:
        """A step of 1 where a value enters the window, and of -1 where it leaves."""
        columns = ", ".join([*keys, value, known])
        present = f"{value} IS NOT NULL AND {known} IS NOT NULL"
        seen = f"(SELECT DISTINCT {columns} FROM {events} WHERE {present})"
        over = f"OVER (PARTITION BY {', '.join([*keys, value])} ORDER BY {known})"
        pauses = [
            f"{known} - LAG({known}) {over} AS before_it",
            f"LEAD({known}) {over} - {known} AS after_it",
        ]
        runs = self._add_step(f"{label}_pauses", _select([*keys, known, *pauses], seen))
        is_first = "before_it IS NULL" + (f" OR before_it >= {span}" if span else "")
        changes = _select([*keys, known, "1 AS step"], runs, f"WHERE {is_first}")
        if span:
            ends = _select(
                [*keys, f"{known} + {span}", "-1"],
                runs,
                f"WHERE after_it IS NULL OR after_it >= {span}",
            )
            changes += f"\nUNION ALL\n{ends}"
        return self._add_step(f"{label}_changes", changes)

    def _attach(
        self,
        label: str,
        timeline: str,
        keys: Sequence[str],
        asked: Sequence[str],
        aggregates: Sequence[Aggregate],
        formulas: Sequence[str],
    ) -> list[str]:
        """Join the formulas' values to the rows."""
        named = [f"{formula} AS result_{at}" for at, formula in enumerate(formulas)]
        step = self._add_step(f"{label}_windows", _select([*keys, "moment", *named], timeline))
        self._join(step, [*keys, "moment"], asked)
        values = []
        for at, each in enumerate(aggregates):
            value = f"{step}.result_{at}"
            if each.how in ("count", "times", "distinct"):
                value = self._dialect.template("double").format(f"COALESCE({value}, 0)")
            values.append(value)
        return values

    def _join(self, step: str, keys: Sequence[str], asked: Sequence[str], *more: str) -> None:
        matches = (f"{step}.{key} = t.{own}" for key, own in zip(keys, asked, strict=True))
        self._joins.append(f"LEFT JOIN {step} ON {' AND '.join([*matches, *more])}")

    def _add_step(self, wanted: str, body: str) -> str:
        name = self._names.take(sql_inputs.make_identifier(wanted))
        self._steps.append(self._write_step(name, body))
        return name

    def _write_step(self, name: str, body: str, *, once: bool = False) -> str:
        template = self._dialect.fence if once else Dialect.fence
        return template.format(name=name, body=_indent(body))


def _select(values: Sequence[str], source: str, *clauses: str) -> str:
    return "\n".join(["SELECT", _indent(",\n".join(values)), f"FROM {source} AS t", *clauses])


def _indent(text: str) -> str:
    """Steps that quote users' text are not indented, since a literal may hold a line break."""
    return (
        text if "'" in text or '"' in text else "\n".join(f"  {line}" for line in text.split("\n"))
    )
