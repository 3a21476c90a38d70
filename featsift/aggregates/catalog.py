"""What was settled about the tables that aggregates read. A selection saves it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from featsift.durations import Duration
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.aggregates import OWN, Aggregate
from featsift.features.parameters import with_tuples
from featsift.features.types import ARITHMETIC

TIME_TYPES = ("date", "datetime", "integer")
_CONTRASTS = ("difference", "ratio")


@dataclass(frozen=True)
class TableInfo:
    """The main table, a table of events, or without `time` a table to look rows up in."""

    keys: tuple[str, ...] = ()  # for the main table, the entity
    time: str | None = None
    is_daily: bool = False  # its times are dates, even if they are stored as midnights
    longest_pause: int = 0  # between its times, in ticks
    matched: float | None = None  # the share of the main table's rows whose key it has
    numeric_keys: tuple[str, ...] = ()  # matched as numbers, since one table holds them so
    types: Mapping[str, str] = field(default_factory=dict)
    reading: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    layout: Mapping[str, Any] | None = None

    @property
    def zone(self) -> str | None:
        return self.reading.get(self.time or "", {}).get("zone")

    @property
    def counts_steps(self) -> bool:
        """Whether its times are whole numbers."""
        return self.types.get(self.time or "") == "integer"


@dataclass(frozen=True)
class Catalog:
    tables: Mapping[str, TableInfo]  # the main one is under `OWN`
    targets: tuple[str, ...] = ()  # the columns that are known only after the horizon
    horizon: str | None = None

    @property
    def main(self) -> TableInfo:
        return self.tables[OWN]

    @property
    def delay(self) -> Duration:
        return Duration.parse(self.horizon)

    def reads_target(self, aggregate: Aggregate) -> bool:
        return aggregate.table == OWN and aggregate.column in self.targets

    def list_inputs(self, aggregate: Aggregate) -> tuple[str, ...]:
        """The columns that a row needs for this aggregate."""
        time = () if aggregate.how == "lookup" else (str(self.main.time),)
        return tuple(dict.fromkeys([*aggregate.keys, *time]))

    def find_type(self, aggregate: Aggregate) -> str:
        """A copied value keeps its column's type. Every other is a float."""
        kind = self.tables[aggregate.table].types.get(aggregate.column or "")
        is_copy = aggregate.how == "lookup" or (aggregate.how == "lag" and kind == "text")
        return str(kind) if is_copy else "float"

    def find_fault(self, feature: Feature, defined: Mapping[str, Feature]) -> str | None:
        """Why the feature cannot be computed from these tables and features, if it cannot."""
        if feature.kind == "aggregate":
            aggregate = Aggregate.of(feature.parameters)
            if fault := self._find_aggregate_fault(aggregate):
                return fault
            wanted = self.list_inputs(aggregate)
            return None if feature.inputs == wanted else f"its inputs must be {list(wanted)}"
        if feature.kind not in _CONTRASTS:
            return "its kind must be aggregate, difference or ratio"
        for name in feature.inputs:
            kind = None if name in self.targets else self.main.types.get(name)
            if (part := defined.get(name)) and part.kind == "aggregate":
                kind = (
                    None
                    if self.find_fault(part, {})
                    else self.find_type(Aggregate.of(part.parameters))
                )
            if kind not in ARITHMETIC:
                return f"{name!r} is no numeric aggregate or column"
        return None

    def _find_aggregate_fault(self, aggregate: Aggregate) -> str | None:
        if (table := self.tables.get(aggregate.table)) is None:
            return f"there is no related table {aggregate.table!r}"
        if aggregate.table == OWN and self.horizon is None:
            return "earlier rows are used only with a horizon"
        if (aggregate.how == "lookup") != (table.time is None):
            return "a table with a time gives summaries, and one without gives lookups"
        if table.time is None and aggregate.keys != table.keys:
            return f"the key of {aggregate.table!r} is {list(table.keys)}"
        if not set(self.list_inputs(aggregate)) <= self.main.types.keys():
            return "the main table lacks its key or its time"
        if table.time and table.types.get(table.time) not in TIME_TYPES:
            return f"its table has no usable time {table.time!r}"
        for name in (*aggregate.keys, *aggregate.list_columns()):
            if name not in table.types:
                return f"its table has no usable column {name!r}"
        if not set(self.targets).isdisjoint(aggregate.keys):
            return "the target is no key"
        if aggregate.table != OWN and table.time and aggregate.season:
            return "seasons are for the table's own rows"
        if aggregate.where and not (
            aggregate.table and table.time and table.types[aggregate.where[0]] == "text"
        ):
            return "where is for a category of a related table's events"
        span = aggregate.span and Duration.parse(aggregate.span)
        if (span and span.is_count != table.counts_steps) or (
            aggregate.season and table.counts_steps
        ):
            return "its window does not suit the type of the time column"
        return _find_type_fault(aggregate, table.types.get(aggregate.column or ""))

    def restrict(self, features: Sequence[Feature]) -> Self:
        """With only the columns that these features from other rows need."""
        needed: dict[str, set[str | None]] = {OWN: {*inputs_of(features)}}
        for each in list_aggregates(features).values():
            names = needed.setdefault(each.table, {self.tables[each.table].time})
            names.update([*each.keys, *each.list_columns()])

        def cut(table: TableInfo, names: Collection[str | None]) -> TableInfo:
            types = {name: kind for name, kind in table.types.items() if name in names}
            reading = {name: each for name, each in table.reading.items() if name in names}
            return replace(table, types=types, reading=reading)

        tables = {name: cut(each, needed.get(name, ())) for name, each in self.tables.items()}
        return replace(self, tables=tables)

    def without_spellings(self, aggregates: Collection[Aggregate]) -> Self:
        """Without how the columns that these look up were written, which may list their values."""
        hidden = {(each.table, each.column) for each in aggregates if each.how == "lookup"}
        tables = {
            name: replace(
                table, reading={c: v for c, v in table.reading.items() if (name, c) not in hidden}
            )
            for name, table in self.tables.items()
        }
        return replace(self, tables=tables)

    def to_saved(self) -> dict[str, Any]:
        return vars(self) | {"tables": {name: vars(each) for name, each in self.tables.items()}}

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        def read(table: Mapping[str, Any]) -> TableInfo:
            known = {key: table[key] for key in vars(TableInfo()) if key in table}
            return TableInfo(**with_tuples(known))

        tables = {name: read(each) for name, each in saved["tables"].items()}
        return cls(tables, tuple(saved["targets"]), saved["horizon"])


def describe_related(catalog: Catalog | None) -> list[str]:
    """A sentence on each related table, with the share of the rows that it matches."""
    return [
        f"The related table {name!r} has {'events' if table.time else 'a row'} for "
        f"{table.matched:.1%} of the rows."
        for name, table in (catalog.tables if catalog else {}).items()
        if table.matched is not None
    ]


def list_aggregates(features: Iterable[Feature]) -> dict[str, Aggregate]:
    """By name, those of the features that are aggregates."""
    return {
        each.name: Aggregate.of(each.parameters) for each in features if each.kind == "aggregate"
    }


def list_sources(name: str, derived: Mapping[str, Feature]) -> list[str]:
    """The raw columns behind a column, those of a related table as in `orders.amount`."""
    if (feature := derived.get(name)) is None:
        return [name]
    read = Aggregate.of(feature.parameters).list_sources() if feature.kind == "aggregate" else []
    inputs = (source for each in feature.inputs for source in list_sources(each, derived))
    return list(dict.fromkeys([*read, *inputs]))


def _find_type_fault(aggregate: Aggregate, kind: str | None) -> str | None:
    if kind is None or aggregate.how == "lookup":
        return None
    takes_text = aggregate.how in ("lag", "distinct") or isinstance(aggregate.level, str)
    takes_numbers = not isinstance(aggregate.level, str)
    if takes_text if kind == "text" else takes_numbers and kind in ARITHMETIC:
        return None
    return f"{aggregate.how} cannot be taken of {aggregate.column!r}, which is of type {kind}"
