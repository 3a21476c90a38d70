"""A feature's values as people write them: a date as a date, and a weekday by its name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from featsift.features.feature import Feature
from featsift.features.kinds.times import MILLISECONDS_IN

Numbers = Sequence[float] | np.ndarray

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_NAMES: dict[str, Mapping[int, str]] = {
    "boolean": {0: "false", 1: "true"},
    "presence": {0: "absent", 1: "present"},
    "weekend": {0: "Monday to Friday", 1: "Saturday or Sunday"},
    "weekday": dict(enumerate(_WEEKDAYS, 1)),
    "month": dict(enumerate(_MONTHS, 1)),
    "quarter": {number: f"Q{number}" for number in range(1, 5)},
    "hour": {hour: f"{hour:02}:00" for hour in range(24)},
}
_LENGTHS = {**MILLISECONDS_IN, "duration": 1000}  # the milliseconds in 1 of each unit
_MOMENTS = {
    "date": MILLISECONDS_IN["days"],
    "datetime": 1000,
    "time": 1000,
    "time_of_day": MILLISECONDS_IN["hours"],
}
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S%.3f")
_DATES = ("%-d %b %Y", *(f"%-d %b %Y {clock}" for clock in _CLOCKS))
_FARTHEST = 8e15  # milliseconds from 1970, beyond which Polars writes no date
_CYCLES = ("weekday", "month", "quarter", "day_of_year", "hour", "time", "time_of_day")


class Notation(NamedTuple):
    """What numbers stand for. Those of a column are as `as_floats` gives them."""

    unit: str = "number"  # or a column's type, a calendar part, or a unit of time such as `days`
    zone: str | None = None

    @property
    def is_cyclic(self) -> bool:
        return self.unit in _CYCLES

    @property
    def is_moment(self) -> bool:
        """Whether a greater value is a later one."""
        return self.unit in (*_MOMENTS, *_CYCLES, "year")

    def show(self, values: Numbers, *, is_exact: bool = False) -> list[str]:
        """Briefly, yet so that they can be told apart; or else with all that they hold."""
        values = np.asarray(values, float)
        numbers = [f"{each:.10g}" for each in values] if is_exact else show_numbers(values)
        if names := _NAMES.get(self.unit):
            return [names.get(*each) for each in zip(values.tolist(), numbers, strict=True)]
        if self.unit in _MOMENTS:
            formats = _DATES if self.unit in ("date", "datetime") else _CLOCKS
            return _show_moments(values * _MOMENTS[self.unit], formats, self.zone, is_exact)
        if is_exact:
            return numbers
        if self.unit == "day_of_year":  # of a common year, whose last day also stands for the 366th
            days = values.clip(1, 365) - 1
            return _show_moments(days * MILLISECONDS_IN["days"], ["%-d %b"], None, False)
        if self.unit in _LENGTHS:
            return _show_lengths(values * _LENGTHS[self.unit])
        return show_shares(values) if self.unit == "share" else numbers

    def abbreviate(self, text: str) -> str:
        """One of the texts of `show`, for the axis of a plot."""
        if self.unit == "weekend":
            return "Mon–Fri" if text == _NAMES["weekend"][0] else "Sat–Sun"
        if self.unit in ("weekday", "month"):
            return text[:3]
        return text


def find_notation(feature: Feature, value_type: str, zone: str | None = None) -> Notation:
    """That of a feature whose values have this type and, if they are datetimes, this zone."""
    parameters = feature.parameters
    if feature.kind == "calendar":
        part = parameters["part"]
        return Notation("days" if part == "days_to_month_end" else part)
    if feature.kind == "span":
        return Notation(parameters["unit"])
    if feature.kind == "has_term":
        return Notation("presence")
    if feature.kind == "aggregate" and parameters["how"] == "share":
        return Notation("share")
    return Notation(value_type, zone)


def show_knots(feature: Feature, axis: Mapping[str, Any], types: Mapping[str, str]) -> list[str]:
    """The knots of one axis of a shape or a table, given the type of each input."""
    knots, parameters = np.array(axis["knots"]), axis["parameters"]
    input_type = types[feature.inputs[axis["inputs"][0]]]
    if axis["kind"] == "elapsed":
        knots = knots * (MILLISECONDS_IN[parameters["unit"]] / _MOMENTS[input_type])
        return Notation(input_type, parameters["zone"]).show(knots, is_exact=True)
    source = Feature(axis["name"], axis["kind"], (), parameters)
    notation = find_notation(source, input_type if source.kind == "column" else "float")
    return notation.show(knots, is_exact=True)


def show_numbers(values: Numbers) -> list[str]:
    """With three significant digits, or as many more as give their range two."""
    spread = np.ptp(values) if len(values) else 0

    def show(value: float) -> str:
        decimals = 2 - np.floor(np.log10(abs(value) or 1))
        if spread:
            decimals = max(decimals, 1 - np.floor(np.log10(spread)))
        if abs(value) >= 1e15 or decimals > 12:
            return f"{value:.3g}"
        text = f"{value:{',' if abs(value) >= 1e4 else ''}.{int(max(decimals, 0))}f}"  # not 2,024
        return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")

    return [show(value + 0.0) for value in values]


def show_shares(values: Numbers) -> list[str]:
    return [f"{v:.1%}" if 0 < min(v, 1 - v) < 0.1 else f"{v:.0%}" for v in values]


def _show_moments(
    milliseconds: np.ndarray, formats: Sequence[str], zone: str | None, is_exact: bool
) -> list[str]:
    """In the first of the formats that loses nothing, or that at least tells them apart."""
    ticks = milliseconds.clip(-_FARTHEST, _FARTHEST).round().astype(np.int64)
    moments = pl.Series(ticks).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone or "UTC")
    *briefer, fullest = (moments.dt.to_string(each).to_list() for each in formats)

    def suffices(texts: list[str]) -> bool:
        if not is_exact:
            return len(set(texts)) == len(set(fullest))
        pairs = zip(texts, fullest, strict=True)
        return not any(full.removeprefix(text).strip(" :.0") for text, full in pairs)

    return next(filter(suffices, briefer), fullest)


def _show_lengths(milliseconds: np.ndarray) -> list[str]:
    """Each in the longest unit that it fills, and 0 in that of the shortest of the others."""
    sizes = np.abs(milliseconds)
    sizes[sizes == 0] = sizes[sizes > 0].min(initial=MILLISECONDS_IN["days"])
    texts = np.full(len(sizes), "", object)
    for unit, length in MILLISECONDS_IN.items():
        fits = (texts == "") & ((sizes >= length) | (unit == "seconds"))
        texts[fits] = [
            f"{number} {unit.removesuffix('s') if number in ('1', '−1') else unit}"
            for number in show_numbers(milliseconds[fits] / length)
        ]
    return texts.tolist()
