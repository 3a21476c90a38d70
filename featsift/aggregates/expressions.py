"""What an aggregate reads from each row, as expressions that every back end compiles.

Times are whole ticks: milliseconds, or the steps of a counter. A row is known from the tick after
its own, and a date's rows from the end of that day.
"""

from collections.abc import Iterable
from typing import NamedTuple

from featsift.aggregates.catalog import Catalog, TableInfo
from featsift.durations import DAY
from featsift.features.expression import (
    Call,
    Case,
    Column,
    Expression,
    Literal,
    Operation,
    to_number,
    to_text,
)
from featsift.features.kinds.aggregates import Aggregate
from featsift.features.kinds.times import read_part


class Stream(NamedTuple):
    """The rows that some aggregates share, sorted once for all of them."""

    table: str
    keys: tuple[str, ...]
    season: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    target: str | None = None  # if they read it: only rows that have it count, after the horizon


def group_by_stream(
    aggregates: Iterable[Aggregate], catalog: Catalog
) -> dict[Stream, list[Aggregate]]:
    streams: dict[Stream, list[Aggregate]] = {}
    for each in dict.fromkeys(aggregates):
        target = each.column if catalog.reads_target(each) else None
        stream = Stream(each.table, each.keys, each.season, each.where, target)
        streams.setdefault(stream, []).append(each)
    return streams


def get_time(table: TableInfo) -> Column:
    return Column(str(table.time), table.types[str(table.time)])


def count_ticks(table: TableInfo, other: TableInfo) -> Expression:
    """The table's times on the scale that it shares with the other.

    Those are instants if both have zones. Otherwise they are what the clocks show.
    """
    time = get_time(table)
    if table.counts_steps:
        return Call(Operation.FLOOR, (to_number(time),))
    ticks = Call(
        Operation.MILLISECONDS, (time,), ("UTC" if table.zone and other.zone else table.zone,)
    )
    return Call(Operation.FLOOR, (to_number(ticks / DAY),)) * DAY if table.is_daily else ticks


def get_tick(table: TableInfo) -> int:
    """How long after its time a row is known."""
    return DAY if table.is_daily else 1


def get_unit(table: TableInfo) -> int:
    """The ticks in the unit of `since_first` and `since_last`."""
    return 1 if table.counts_steps else DAY


def read_season(table: TableInfo, part: str) -> Expression:
    if part != "week":
        return read_part(get_time(table), part, table.zone)
    day = read_part(get_time(table), "day_of_year", table.zone)
    return Call(Operation.FLOOR, (to_number((day - 1) / 7),))


def read_value(table: TableInfo, name: str, level: str | float | None = None) -> Expression:
    """A column as a number or as text; or with a `level`, 1 where it has that, and else 0."""
    column = Column(name, table.types[name])
    if level is None:
        return to_text(column) if column.type == "text" else to_number(column)
    if not isinstance(level, str):
        return to_number(Call(Operation.EQUAL, (to_number(column), Literal(float(level)))))
    is_level, is_blank = (Call(Operation.IS_IN_TEXT, (column,), ((text,),)) for text in (level, ""))
    return Case(((is_blank, Literal(None)),), to_number(is_level))


def read_presence(table: TableInfo, name: str) -> Expression:
    """A number that is missing where the column is."""
    return read_value(table, name, "" if table.types[name] == "text" else None)
