"""The one test behind every check: has a share of the rows changed, surely and notably?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from featsift.drift.messages import Change

MIN_DIFFERENCE = 0.02  # of the rows; near 0 and 1, Cohen's h alone would let much less through


@dataclass(frozen=True)
class Shift:
    """A share among the fitted rows and among the new ones, with their effective sample sizes.

    `log_tries` is the logarithm of how many shares this one was picked from.
    """

    fitted: float
    new: float
    fitted_rows: float
    new_rows: float
    log_tries: float = 0.0

    @property
    def difference(self) -> float:
        return abs(self.new - self.fitted)

    @property
    def effect(self) -> float:
        """Cohen's h, by which 50% to 60% counts as much as 5% to 10%."""
        fitted, new = (math.asin(math.sqrt(min(share, 1))) for share in (self.fitted, self.new))
        return 2 * abs(new - fitted)

    @property
    def p_value(self) -> float:
        """One-sided, by the G-test with Yates's correction, then corrected by Bonferroni.

        This follows Fisher's exact test closely, and takes sizes that are not whole numbers.
        """
        sizes = (self.fitted_rows, self.new_rows)
        counts = (self.fitted * sizes[0], self.new * sizes[1])
        if not min(sizes):
            return 1.0
        pooled = sum(counts) / sum(sizes)
        excess = counts[1] - pooled * sizes[1]
        if abs(excess) <= 0.5:
            return 1.0
        excess -= math.copysign(0.5, excess)
        half_g = 0.0
        for size, surplus in zip(sizes, (-excess, excess), strict=True):
            for expected, extra in ((pooled * size, surplus), ((1 - pooled) * size, -surplus)):
                half_g += (expected + extra) * math.log1p(extra / expected)
        tail = math.erfc(math.sqrt(max(half_g, 0))) / 2
        log_tail = math.log(tail) if tail else -half_g  # an upper bound, where the tail underflows
        return math.exp(min(log_tail + self.log_tries, 0))


@dataclass(frozen=True)
class Threshold:
    """What a shift must reach to be reported."""

    significance: float
    effect: float

    def split(self, ways: int) -> "Threshold":
        """For each of several checks that share this chance of a false alarm."""
        return Threshold(self.significance / max(ways, 1), self.effect)

    def is_met(self, shift: Shift) -> bool:
        notable = shift.difference >= MIN_DIFFERENCE and shift.effect >= self.effect
        return notable and shift.p_value <= self.significance


@dataclass(frozen=True)
class Finding:
    """A shift that met the threshold, and what it means."""

    change: Change
    shift: Shift


def find_largest(candidates: Iterable[Finding], threshold: Threshold) -> Finding | None:
    """Of those that meet the threshold, the one that concerns the most rows."""
    met = (each for each in candidates if threshold.is_met(each.shift))
    return max(met, key=lambda each: each.shift.difference, default=None)
