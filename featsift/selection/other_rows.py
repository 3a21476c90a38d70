"""New rows, with the features that a selection takes from their history and from related tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import polars as pl

from featsift import reading
from featsift.aggregates.catalog import Catalog, list_aggregates
from featsift.errors import FeatsiftError, listed, prefixing
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.aggregates import OWN
from featsift.features.types import TEMPORAL, column
from featsift.selection import rows
from featsift.settings.other_rows import Related

if TYPE_CHECKING:
    from featsift.aggregates.values import Record


class OtherRows(NamedTuple):
    """The tables as a user gives them beside new rows."""

    history: Any = None
    related: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, record: "Record | None") -> Self:
        """The tables that a selection was made on."""
        frames = dict(record.frames) if record else {}
        return cls(frames.pop(OWN, None), frames)

    def get(self, table: str) -> Any:
        return self.history if table == OWN else (self.related or {}).get(table)

    def list_sources(self) -> list[Any]:
        given = self.related.values() if isinstance(self.related, Mapping) else ()
        tables = [each.get("data") if isinstance(each, Mapping) else each for each in given]
        return [
            self.history,
            *(each.data if isinstance(each, Related) else each for each in tables),
        ]


NO_OTHER_ROWS = OtherRows()


@dataclass(frozen=True)
class Derived:
    """The features from other rows that some features read, each after those that it reads."""

    features: Sequence[Feature]
    catalog: Catalog

    @cached_property
    def names(self) -> list[str]:
        return [each.name for each in self.features]

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that each row needs for them."""
        return [name for name in inputs_of(self.features) if name not in self.names]

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The columns that each table needs."""
        needed: dict[str, list[str | None]] = {}
        for each in list_aggregates(self.features).values():
            names = needed.setdefault(each.table, [self.catalog.tables[each.table].time])
            names += [*each.keys, *each.list_columns()]
        return {table: list(dict.fromkeys(filter(None, names))) for table, names in needed.items()}

    @cached_property
    def spellings(self) -> dict[str, Mapping[str, Any]]:
        """By aggregate. A text or a date from another row is read as its own column is."""
        return {
            name: self.catalog.tables[each.table].reading.get(each.column or "", {})
            if self.catalog.find_type(each) in ("text", "date", "datetime")
            else {}
            for name, each in list_aggregates(self.features).items()
        }

    def list_keys(self, table: str | None = None) -> list[str]:
        """Of this table, or of the rows themselves: those that are read as they are written."""
        aggregates = list_aggregates(self.features).values()
        keys = (key for each in aggregates if table in (None, each.table) for key in each.keys)
        types = self.catalog.tables[table or OWN].types
        return [key for key in dict.fromkeys(keys) if types[key] not in TEMPORAL]

    def find_types(self, table: str | None = None) -> dict[str, str]:
        """The type of each other column that is needed."""
        types, keys = self.catalog.tables[table or OWN].types, self.list_keys(table)
        names = self.inputs if table is None else self.tables[table]
        return {name: types[name] for name in names if name not in keys}

    def describe_needs(self) -> str:
        related = [name for name in self.tables if name != OWN]
        needs = ["history"] * (OWN in self.tables) + [f"related {listed(related)}"] * bool(related)
        return " and ".join(needs)

    def add_to(self, source: pl.LazyFrame, given: OtherRows) -> tuple[pl.LazyFrame, list[str]]:
        """The rows with a column for each feature, and what the user must be told."""
        from featsift.aggregates.values import Record  # which alone needs NumPy

        self._require(given)
        asked = _collect(source, self.find_types(), self.list_keys())
        frames, notes = {}, []
        for table in self.tables:
            place = "in history" if table == OWN else f"in the related table {table!r}"
            with prefixing(place):
                frames[table], more = self._read(table, given.get(table))
            notes += [f"{place.capitalize()}: {note}" for note in more]
        with rows.explained("compute the features from other rows"):
            values = Record(self.catalog, frames).compute(asked, self.features, notes.append)
        others = source.drop(pl.selectors.by_name(self.names, require_all=False))
        return others.with_columns(list(values)), list(dict.fromkeys(notes))

    def _require(self, given: OtherRows) -> None:
        if not isinstance(given.related, Mapping | None):
            raise FeatsiftError("related takes each table by its name, as in {'orders': table}.")
        for table in self.tables:
            if given.get(table) is not None:
                continue
            if table == OWN:
                raise FeatsiftError(
                    "the features need earlier rows. Pass them with their targets as history, or "
                    "--history on the command line. It may hold these rows and later ones too."
                )
            hint = f" It is not among {listed(given.related)}." if given.related else ""
            raise FeatsiftError(
                f"the features need the related table {table!r}.{hint} Pass "
                f"related={{{table!r}: table}}, or --related {table}=FILE on the command line."
            )

    def _read(self, table: str, data: Any) -> tuple[pl.DataFrame, list[str]]:
        info, types, keys = (
            self.catalog.tables[table],
            self.find_types(table),
            self.list_keys(table),
        )
        data = Related(**data) if isinstance(data, Mapping) and "data" in data else data
        if isinstance(data, Related):
            data = reading.with_options(data.data, data.options)
        layout = reading.Layout.from_saved(info.layout) if info.layout else None
        clock = None if info.is_daily else info.time
        source, notes = rows.opened(
            data,
            types,
            (),
            (),
            info.reading,
            every_row=False,
            layout=layout,
            keys=keys,
            clock=clock,
        )
        return _collect(source, types, keys), notes


def _collect(source: pl.LazyFrame, types: Mapping[str, str], keys: Sequence[str]) -> pl.DataFrame:
    fitted = rows.with_fitted_types(source, [*types, *keys], types)
    return rows.collected(fitted.select(map(column, [*types, *keys])))
