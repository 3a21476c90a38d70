"""A feature's values cut into bins, with the words for each bin and for a run of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.columns import encode
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.features.notation import Notation, find_notation
from featsift.report.redaction import Redaction
from featsift.stats import binned_means
from featsift.stats.binned_means import MISSING

_HOURS = 24
_FEWEST_HOURS = 12  # from which a time of day has a bin for each hour
_IN_AN_HOUR = {"time": 3600, "time_of_day": 1}
_PREPOSITIONS = {
    **dict.fromkeys(("weekday", "date", "datetime", "day_of_year"), "on"),
    **dict.fromkeys(("month", "quarter", "year"), "in"),
}


class Values(NamedTuple):
    """A feature's value in each row, and how to speak of them."""

    subject: str  # such as "`age`" or "the weekday of `day`"
    numbers: np.ndarray  # in the notation's unit, or else positions in `levels`
    notation: Notation
    levels: tuple[str, ...] | None  # of a category
    is_hidden: bool  # they may identify people

    def count_distinct(self) -> int:
        return len(np.unique(self.numbers[~np.isnan(self.numbers)]))


class Axis:
    """The bins of some values. Those of a hidden column are only numbered."""

    def __init__(
        self, values: Values, bins: int = binned_means.BINS, most: int = binned_means.MAX_VALUES
    ) -> None:
        self.subject, self.notation = values.subject, values.notation
        self.is_ordered, self.is_hidden = values.levels is None, values.is_hidden
        if self.notation.unit == "hour" and values.count_distinct() > most:
            hours = _HOURS // bins  # equal parts of the day are easier to read than quantiles
            self.codes, *marks = binned_means.cut(values.numbers // hours * hours, False)
            marks[-1] = marks[-1] + hours - 1
        else:
            self.codes, *marks = binned_means.cut(values.numbers, not self.is_ordered, bins, most)
        self.is_one_value = marks[0] == marks[-1]
        self.has_rare_levels = bool((self.codes == binned_means.RARE).any())
        self.is_missing = self.codes == MISSING
        self._lows, self.labels, self._highs = (_show(values, each) for each in marks)
        if self.notation.unit == "hour":
            self._highs = [each.replace(":00", ":59") for each in self._highs]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def has_missing(self) -> bool:
        """Whether enough rows lack a value, and enough have one, to compare them."""
        return int(min(self.is_missing.sum(), (~self.is_missing).sum())) >= binned_means.MIN_ROWS

    def code_with_missing(self) -> np.ndarray:
        """The codes, with one more bin for missing values if they are enough."""
        return np.where(self.is_missing & self.has_missing, len(self), self.codes)

    def locate(self, at: int) -> str:
        """Such as "at 3.5", "on Monday" or "for `pro`"."""
        if not self.is_ordered:
            return f"for `{self.labels[at]}`"
        if self.notation.is_moment and not self.is_one_value[at]:
            return f"around {self.labels[at]}"
        return f"{_PREPOSITIONS.get(self.notation.unit, 'at')} {self.labels[at]}"

    def name_run(self, first: int, last: int, *, is_brief: bool = False) -> str:
        """The values of these bins and those between. A cycle's run may wrap around.

        It names neither the least value nor the greatest, which could be one row's.
        """
        shorten = self.notation.abbreviate if is_brief else str
        low, high = shorten(self._lows[first]), shorten(self._highs[last])
        if not self.is_ordered:
            return low if is_brief else f"`{low}`"
        if first == last and (self.is_one_value[first] or self.is_hidden):
            return low
        if len(self) == 1:
            return "any value"
        are_two = last == first + 1 and self.is_one_value[[first, last]].all()
        if are_two and self.notation.unit != "hour":
            return f"{low} or {high}"
        if first == 0 and not self.notation.is_cyclic:
            return f"up to {high}"
        if last == len(self) - 1 and not self.notation.is_cyclic:
            return f"{low} or {'later' if self.notation.is_moment else 'more'}"
        return f"{low} to {high}"


def read_values(
    feature: Feature, series: pl.Series, data: CheckedData, redaction: Redaction
) -> Values:
    column, codes = encode(series)
    is_hidden = redaction.hides_values(feature)
    feature = data.derived.get(feature.name, feature)
    numbers, notation = column.numbers(codes), find_notation(feature, column.type, column.zone)
    if feature.parameters.get("how") in ("since_first", "since_last") and data.summary.catalog:
        notation = Notation("number" if data.summary.catalog.main.counts_steps else "days")
    if length := _IN_AN_HOUR.get(notation.unit):
        hours = numbers // length
        if len(np.unique(hours[~np.isnan(hours)])) >= _FEWEST_HOURS:
            numbers, notation = hours, Notation("hour")
    levels = column.levels if column.type == "text" else None
    return Values(_name_subject(feature), numbers, notation, levels, is_hidden)


def _name_subject(feature: Feature) -> str:
    if feature.kind == "has_term":
        return f"`{feature.parameters['term'].strip()}` in `{feature.inputs[0]}`"
    if feature.kind != "calendar" or feature.parameters["part"] == "days_to_month_end":
        return f"`{feature.name}`"
    if feature.parameters["part"] == "weekend":
        return f"the weekday of `{feature.inputs[0]}`"
    return feature.describe()


def _show(values: Values, numbers: np.ndarray) -> list[str]:
    if values.is_hidden:
        return [f"#{at + 1}" for at in range(len(numbers))]
    if values.levels is not None:
        return [values.levels[int(code)] for code in numbers]
    return values.notation.show(numbers)
