"""The coordinates of the small plot beside a kept feature. The page's template draws it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from featsift.stats.binned_means import Means

WIDTH, HEIGHT, MARGIN = 160, 52, 4
_INTERVAL_Z = 1.96


class Point(NamedTuple):
    x: float
    y: float
    y_low: float  # of its 95% interval
    y_high: float
    label: str
    value: str


class Sparkline(NamedTuple):
    title: str
    points: list[Point]
    joined: int  # how many of the first points a line connects
    baseline: float  # where the mean of all rows is
    top: str  # the values at the edges
    bottom: str


def lay_out(
    title: str,
    labels: Sequence[str],
    means: Means,
    show: Callable[[np.ndarray], list[str]],
    *,
    joined: int,
    has_intervals: bool = True,
) -> Sparkline | None:
    """The bins at equal steps, since deciles of a skewed feature would otherwise pile up."""
    values = means.values
    if len(values) < 2:
        return None
    reach = _INTERVAL_Z * means.standard_errors * has_intervals
    lowest, highest = min(values.min(), means.overall), max(values.max(), means.overall)

    def place(numbers: np.ndarray) -> list[float]:
        heights = (numbers - lowest) / ((highest - lowest) or 1.0) * (HEIGHT - 2 * MARGIN)
        return (HEIGHT - MARGIN - heights).clip(0, HEIGHT).round(1).tolist()

    xs = np.linspace(MARGIN, WIDTH - MARGIN, len(values)).round(1).tolist()
    columns = (xs, place(values), place(values - reach), place(values + reach), labels)
    points = [Point(*each) for each in zip(*columns, show(values), strict=True)]
    (baseline,) = place(np.array([means.overall]))
    top, bottom = show(np.array([highest, lowest]))
    return Sparkline(title, points, joined, baseline, top, bottom)
