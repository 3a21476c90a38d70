"""The other rows that a row sees, and their summaries."""

import decimal
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from featsift.standalone.runtime.arithmetic import divide, finite
from featsift.standalone.runtime.inputs import read_value

Row = Mapping[str, Any]
Moments = Sequence[tuple[float, Sequence[Any]]]  # each one's age and rows, the oldest first


def read_table(rows: Iterable[Row] | None, argument: str) -> Sequence[Row]:
    if rows is None:
        raise ValueError(f"the features need other rows. Pass them as {argument}.")
    rows = rows if isinstance(rows, list | tuple) else list(rows)
    if rows and not isinstance(rows[0], Mapping):
        raise ValueError(f"each of the rows in {argument} must be a dict.")
    return rows


def read_key(row: Row, name: str, is_numeric: bool = False) -> Any:
    value = row.get(name)
    if type(value) not in (str, int):
        value = read_value(row, name)
    return to_key_number(value) if is_numeric and isinstance(value, str) else value


def to_key_number(key: Any) -> Any:
    is_numeral = re.fullmatch(r"[+-]?[0-9]+(\.[0-9]*)?", str(key))
    return decimal.Decimal(str(key)) if is_numeral else key


def is_same_key(key: Any, other: Any) -> bool:
    """Text matches the number that it spells."""
    if type(key) is type(other):
        return key == other
    return to_key_number(key) == to_key_number(other)


def match_rows(keys: Sequence[Any], rows: Sequence[Row], read: Callable[[Row], Any]) -> list[Row]:
    """Those that have these keys. A missing key matches nothing."""
    if any(key is None or key != key for key in keys):
        return []
    return [row for row in rows if keys == (own := read(row)) or all(map(is_same_key, keys, own))]


def look_up(rows: Sequence[Row], read: Callable[[Row], Any]) -> Any:
    if len(rows) > 1:
        raise ValueError("a related table has this row's key more than once. Keep one row for it.")
    return read(rows[0]) if rows else None


def list_moments(rows: Sequence[Row], read_known: Callable[[Row], float], now: float) -> Moments:
    """The rows that were known by now. Those of one time enter and leave a window together."""
    by_age: dict[float, list[Row]] = {}
    for row in rows:
        if (age := now - read_known(row)) >= 0:
            by_age.setdefault(age, []).append(row)
    return sorted(by_age.items(), reverse=True)


def within(moments: Moments, span: float) -> Moments:
    return [moment for moment in moments if moment[0] < span]


def count_rows(moments: Moments) -> float:
    return float(sum(len(rows) for _, rows in moments))


def count_times(moments: Moments) -> float:
    return float(len(moments))


def measure_age(moments: Moments, tick: int, unit: int) -> float:
    """Of the oldest, from its own time, which is one tick before it was known."""
    return (moments[0][0] + tick) / unit if moments else math.nan


def read_moments(moments: Moments, read: Callable[[Row], Any]) -> Moments:
    """With each row's value in its place, unless that is missing."""
    return [
        (age, [value for row in rows if (value := read(row)) is not None and value == value])
        for age, rows in moments
    ]


def list_values(moments: Moments) -> list[Any]:
    return [value for _, values in moments for value in values]


def count_distinct(values: Sequence[Any]) -> float:
    return float(len(set(values)))


def total(values: Sequence[float]) -> float:
    return finite(sum(values)) if values else math.nan


def mean(values: Sequence[float]) -> float:
    return divide(total(values), len(values))


def smallest(values: Sequence[Any]) -> Any:
    return min(values, default=None)


def largest(values: Sequence[float]) -> float | None:
    return max(values, default=None)


def measure_deviation(moments: Moments) -> float:
    """The standard deviation of the means at each time."""
    means = [mean(values) for _, values in moments if values]
    centre = mean(means)
    squares = total([(each - centre) * (each - centre) for each in means])
    return math.sqrt(squares / (len(means) - 1)) if len(means) > 1 else math.nan
