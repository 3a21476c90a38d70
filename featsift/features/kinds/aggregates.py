"""The kind of feature that is computed from other rows: earlier ones, or a related table's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from featsift.durations import Duration, spell_duration
from featsift.features.expression import Column, Expression, ExpressionError
from featsift.features.kinds.protocol import Definition, Parameters
from featsift.features.parameters import require_choice, with_tuples

OWN = ""  # in place of a related table's name: the table's own rows
MAX_DEVIATION_TIMES = 30  # SQL spells out a term for each
_MAX_TIMES = 1_000_000
# The calendar parts that two comparable rows share, in words.
SEASONS = {
    "hour": "hour",
    "time_of_day": "time of day",
    "weekday": "weekday",
    "day_of_year": "day of the year",
    "week": "week of the year",
    "month": "month",
}
_OF_ROWS = {
    "count": "the number of {rows}",
    "times": "the number of different times among the {rows}",
    "since_first": "the time since the first {row}",
    "since_last": "the time since the latest {row}",
}
_OF_A_COLUMN = {
    "lookup": "{value} in the row of {table}{shared}",
    "lag": "the {place} {value} in the {rows}",
    "sum": "the sum of {value} over the {rows}",
    "mean": "the mean of {value} over the {rows}",
    "min": "the lowest {value} in the {rows}",
    "max": "the highest {value} in the {rows}",
    "std": "the spread (standard deviation) of {value} over the {rows}",
    "distinct": "the number of different values of {value} in the {rows}",
    "share": "the share with {value} among the {rows}",
}


@dataclass(frozen=True)
class Aggregate:
    """A summary of the rows of `table` that have a row's `keys`, and were known at its time.

    The window is the `last` so many distinct times, or a `span` of time, or else all. Rows of one
    time are in no order, so they enter and leave a window together.
    """

    how: str
    table: str = OWN
    keys: tuple[str, ...] = ()
    column: str | None = None
    level: str | float | None = None  # of which `share` is taken
    where: tuple[str, ...] = ()  # a category and a level, which the rows that count have
    season: tuple[str, ...] = ()  # only rows that share these parts of the calendar count
    last: int | None = None  # for `lag`, that one time alone
    span: str | None = None

    @classmethod
    def of(cls, parameters: Parameters) -> Self:
        return cls(**with_tuples(parameters))

    def to_parameters(self) -> dict[str, Any]:
        given = {k: v for k, v in vars(self).items() if v != getattr(Aggregate, k, None)}
        return {key: list(each) if isinstance(each, tuple) else each for key, each in given.items()}

    @property
    def ticks(self) -> int | None:
        return None if self.span is None else Duration.parse(self.span).ticks

    @property
    def source(self) -> str | None:
        """What `costs` and `exclude` call the data that it reads, such as `orders.amount`."""
        return ".".join(filter(None, [self.table, self.column])) or None

    def list_columns(self) -> list[str]:
        """Those of its table whose values it reads."""
        return list(filter(None, [self.column, *self.where[:1]]))

    def list_sources(self) -> list[str]:
        """Its `source`, and the category that picks its rows."""
        picking = (f"{self.table}.{name}" for name in self.where[:1])
        return list(filter(None, [self.source, *picking]))

    def describe_window(self) -> str | None:
        if self.last is not None:
            return "last time" if self.last == 1 else f"last {self.last} times"
        return self.span and f"last {self.span}"

    def spell_window(self) -> str | None:
        """As `describe_window`, which is for names, in plain words."""
        if self.span:
            length = spell_duration(self.span)
            return f"last {length.removeprefix('1 ') if length.count(' ') == 1 else length}"
        if self.how == "lag" and self.last:
            return f"the {_write_place(self.last)}"
        return self.describe_window()

    def describe_season(self) -> str | None:
        return (
            f"same {' and '.join(SEASONS[part] for part in self.season)}" if self.season else None
        )


class FromOtherRows:
    """Its parameters are an `Aggregate`'s, and its inputs the keys and the time.

    It is computed before the row-wise features, which read it as they read a column.
    """

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        raise ExpressionError("an aggregate reads other rows, so it goes in aggregate_definitions")

    def check(self, input_count: int, parameters: Parameters) -> None:
        names = [each.name for each in fields(Aggregate)]
        if "how" not in parameters or not set(parameters) <= set(names):
            raise ValueError(f"its parameters must be how, and any of {', '.join(names[1:])}")
        aggregate = Aggregate.of(parameters)
        require_choice(aggregate.how, "how", [*_OF_ROWS, *_OF_A_COLUMN])
        if not isinstance(aggregate.keys, tuple) or not isinstance(aggregate.season, tuple):
            raise ValueError("keys and season must be lists")
        if not all(isinstance(each, str) for each in (aggregate.table, *aggregate.keys)):
            raise ValueError("table and keys must be names")
        is_pair = isinstance(aggregate.where, tuple) and [*map(type, aggregate.where)] == [str, str]
        if aggregate.where != () and not is_pair:
            raise ValueError("where must be a category's name and one of its levels")
        for part in aggregate.season:
            require_choice(part, "season", SEASONS)
        if not isinstance(aggregate.column, str if aggregate.how in _OF_A_COLUMN else type(None)):
            raise ValueError(
                f"{aggregate.how} takes {'a' if aggregate.how in _OF_A_COLUMN else 'no'} column"
            )
        if not isinstance(
            aggregate.level, str | int | float if aggregate.how == "share" else type(None)
        ):
            raise ValueError("share takes a level, and nothing else does")
        _check_window(aggregate)

    def describe(self, feature: Definition) -> str:
        aggregate = Aggregate.of(feature.parameters)
        value = f"`{aggregate.column}`"
        value += "" if aggregate.level is None else f" = {format_level(aggregate.level)}"
        table = f"`{aggregate.table}`"
        alike = [*(f"`{key}`" for key in aggregate.keys), *map(SEASONS.get, aggregate.season)]
        shared = f" with the same {' and '.join(map(str, alike))}" if alike else ""
        which = f" of {table}" * bool(aggregate.table) + shared
        which += " where `{}` = {}".format(*aggregate.where) if aggregate.where else ""
        words = (_OF_ROWS | _OF_A_COLUMN)[aggregate.how].format(
            value=value,
            row=f"row{which}",
            rows=f"earlier rows{which}",
            table=table,
            shared=shared,
            place=_write_place(aggregate.last or 1),
        )
        if aggregate.how != "lag" and (window := aggregate.spell_window()):
            return f"{words}, {'in the' if aggregate.span else 'at their'} {window}"
        return words


def format_level(level: str | float) -> str:
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def _write_place(number: int) -> str:
    """Counted from the end: "latest", "2nd latest" and so on."""
    if number == 1:
        return "latest"
    endings = {} if number // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')} latest"


def _check_window(aggregate: Aggregate) -> None:
    how, last, span = aggregate.how, aggregate.last, aggregate.span
    most = MAX_DEVIATION_TIMES if how == "std" else _MAX_TIMES
    if last is None and how in ("lag", "std"):
        raise ValueError(f"{how} needs last")
    if last is not None and not (type(last) is int and 1 <= last <= most):
        raise ValueError(f"last must be a whole number from 1 to {most:,}")
    if span is not None and (Duration.parse(span).months or not aggregate.ticks):
        raise ValueError("span must be a fixed length above 0, such as '30d'")
    if last is not None and (span is not None or how == "distinct"):
        raise ValueError("last goes neither with span nor with distinct")
    if how in ("lookup", "since_first", "since_last") and (last or span):
        raise ValueError(f"{how} takes no window")
