"""Has the distribution of a column of numbers changed, and would other units explain it?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from featsift.drift import messages
from featsift.drift.profile import Numbers
from featsift.drift.shares import Finding, Shift, Threshold, find_largest

MIN_FACTOR = 1.5  # less than this, either way, is told as a change of distribution
FACTOR_ERRORS = 4  # standard errors within which a round factor is preferred to the estimate
FACTOR_SLACK = 0.03  # and for a power of ten so much more, for the source's own slow change
MAX_LOG_FACTOR = 700  # beyond this, a factor overflows
MAX_UNEXPLAINED = 0.2  # the part of the distance that may remain once the units are undone
TIME_FACTORS = (12, 24, 365, 1440, 3600, 86_400)  # between units of time, and not round
# Each conversion's factor and offset, and the range of a plausible median before it.
TEMPERATURES = (
    (1.8, 32.0, (-90, 100)),
    (1 / 1.8, -32 / 1.8, (-130, 212)),
    (1.0, 273.15, (-90, 100)),
    (1.0, -273.15, (183, 373)),
)


@dataclass(frozen=True)
class NumberCheck:
    """Compares present values with a saved distribution, at these effective sample sizes."""

    fitted: Numbers
    fitted_rows: float
    new_rows: float
    value_type: str = "float"

    def list_shifts(self, values: pl.Series) -> list[Shift]:
        """At each cut, the share of the values under it."""
        counts = values.sort().search_sorted(pl.Series(self.fitted.cuts, dtype=pl.Float64))
        tries = math.log(2 * len(self.fitted.cuts))  # each share may rise or fall
        return [
            Shift(below, count / len(values), self.fitted_rows, self.new_rows, tries)
            for below, count in zip(self.fitted.below, counts, strict=True)
        ]

    def measure_distance(self, values: pl.Series) -> float:
        """The Kolmogorov-Smirnov distance, as far as the cuts show it."""
        return max(shift.difference for shift in self.list_shifts(values))

    def find_change(
        self, values: pl.Series, threshold: Threshold, *, is_secret: bool = False
    ) -> Finding | None:
        """Of numbers that may identify people, it quotes none, and tries no offset."""
        found = self._find_shift(values, threshold)
        if found is None:
            return None
        for factor, offset in self._propose_units(values):
            undone = (values - offset) / factor
            remaining = self._find_shift(undone, threshold)
            if offset and (remaining or is_secret):  # a like shift would pass for this one
                continue
            unexplained = remaining.shift.difference if remaining else 0.0
            if unexplained <= MAX_UNEXPLAINED * found.shift.difference:
                is_exact = offset or math.isclose(factor, 10.0 ** round(math.log10(factor)))
                estimate = factor if is_exact else math.exp(self._estimate_log_factor(values))
                return Finding(messages.ChangedUnits(factor, offset, estimate), found.shift)
        if is_secret:
            return Finding(messages.ChangedIdentifiers(found.shift.difference), found.shift)
        return found

    def _find_shift(self, values: pl.Series, threshold: Threshold) -> Finding | None:
        about = (self.fitted.median, _as_number(values.median()), self.value_type)
        candidates = (
            Finding(messages.ChangedNumbers(cut, shift.fitted, shift.new, *about), shift)
            for cut, shift in zip(self.fitted.cuts, self.list_shifts(values), strict=True)
        )
        return find_largest(candidates, threshold)

    def _propose_units(self, values: pl.Series) -> Iterator[tuple[float, float]]:
        """Factors and offsets that could have made the new values, likeliest first."""
        factors = [(factor, 0.0) for factor in self._propose_factors(values)]
        distance = self.measure_distance(values)
        for factor, offset, (low, high) in TEMPERATURES:
            if not low <= self.fitted.median <= high:
                continue
            # A plain factor can look much the same, so the closer fit comes first.
            left = self.measure_distance((values - offset) / factor)
            rivals = (self.measure_distance(values / each) for each, _ in factors[:1])
            if left <= MAX_UNEXPLAINED * distance and left < min(rivals, default=1):
                yield factor, offset
        yield from factors

    def _estimate_log_factor(self, values: pl.Series) -> float:
        """The logarithm of the ratio of the geometric means, which leave out the zeros."""
        return _as_number(values.filter(values != 0).abs().log().mean()) - self.fitted.log_size

    def _propose_factors(self, values: pl.Series) -> Iterator[float]:
        """Figures near the estimate, roundest first: no digit is claimed without need."""
        if not (nonzero := (values != 0).sum()):
            return
        estimate = self._estimate_log_factor(values)
        if not math.log(MIN_FACTOR) <= abs(estimate) <= MAX_LOG_FACTOR:
            return
        variance = (1 / self.fitted_rows + 1 / self.new_rows) * len(values) / float(nonzero)
        reach = FACTOR_ERRORS * self.fitted.log_spread * math.sqrt(variance)

        def miss(factor: float) -> float:
            return abs(math.log(factor) - estimate)

        power_of_ten = 10.0 ** round(estimate / math.log(10))
        if power_of_ten != 1 and miss(power_of_ten) <= reach + FACTOR_SLACK:
            yield power_of_ten
        size, sign = math.exp(abs(estimate)), math.copysign(1, estimate)
        roughly, *closely = (float(f"{size:.{digits}g}") ** sign for digits in (1, 2, 3))
        nearest = min(roughly, *(each**sign for each in TIME_FACTORS), key=miss)
        if miss(nearest) <= reach:
            yield nearest
        yield from closely


def _as_number(statistic: object) -> float:
    assert isinstance(statistic, float)
    return statistic
