"""Numbers and conditions. A missing one is NaN, and a condition is otherwise 1.0 or 0.0."""

import math
import operator
from collections.abc import Callable, Sequence

from featsift.features.summation import sum_pairwise


def to_result(x: float) -> float | None:
    """Between reading and here a missing number is NaN, which arithmetic passes on."""
    return x if math.isfinite(x) else None


def finite(x: float) -> float:
    return x if math.isfinite(x) else math.nan


def divide(x: float, divisor: float) -> float:
    return x / divisor if divisor else math.nan


def remainder(x: float, divisor: float) -> float:
    """With the sign of x, as in SQL."""
    return x - sign(x) * (abs(divisor) * floor(divide(abs(x), abs(divisor))))


def whole_power(x: float, exponent: int) -> float:
    return math.prod([x] * exponent)


def power(x: float, exponent: float) -> float:
    try:
        return math.nan if math.isnan(x) or math.isnan(exponent) else math.pow(x, exponent)
    except (ValueError, OverflowError):
        return math.nan


def ln(x: float) -> float:
    return math.log(x) if x > 0 else math.nan


def log10(x: float) -> float:
    return math.log10(x) if x > 0 else math.nan


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.nan


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else x


def floor(x: float) -> float:
    return x // 1


def ceil(x: float) -> float:
    return -floor(-x)


def round_half_away(x: float) -> float:
    whole = floor(abs(x))
    return math.copysign(whole + (abs(x) - whole >= 0.5), x)


def least(*numbers: float) -> float:
    return min((x for x in numbers if not math.isnan(x)), default=math.nan)


def greatest(*numbers: float) -> float:
    return max((x for x in numbers if not math.isnan(x)), default=math.nan)


def coalesce(*numbers: float) -> float:
    return next((x for x in numbers if not math.isnan(x)), math.nan)


def nullif(x: float, other: float) -> float:
    return math.nan if x == other else x


def weighted_sum(centres_and_weights: Sequence[tuple[float, float]], *numbers: float) -> float:
    """A missing number adds 0."""
    terms = [
        0.0 if math.isnan(x) else (x - centre) * weight
        for x, (centre, weight) in zip(numbers, centres_and_weights, strict=True)
    ]
    return sum_pairwise(terms, operator.add)


def compare(x: float, holds: Callable[[float, float], bool], other: float) -> float:
    return math.nan if math.isnan(x) or math.isnan(other) else float(holds(x, other))


def is_among(x: float, numbers: Sequence[float]) -> float:
    return math.nan if math.isnan(x) else float(x in numbers)


def both(first: float, second: float) -> float:
    """As SQL's AND: false if either is, even if the other is missing."""
    return 0.0 if first == 0 or second == 0 else first * second


def either(first: float, second: float) -> float:
    """As SQL's OR: true if either is, even if the other is missing."""
    return 1.0 if first == 1 or second == 1 else first + second
