"""The coordinates of the small plots beside a kept feature. The page's template draws them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from featsift.features.notation import Numbers
from featsift.report.axes import Axis
from featsift.report.labels import shortened_apart
from featsift.stats.binned_means import Means

WIDTH, HEIGHT, MARGIN = 250, 64, 5
LONGEST_LEVEL = 60  # letters
_LETTER, _SPACE = 6.6, 6  # the room for a label's letter in a wide font, and between labels
MISSING_LABEL = "(missing)"
_INTERVAL_Z = 1.96


class Measure(NamedTuple):
    """What a plot shows of each bin."""

    title: str
    means: Means
    show: Callable[[Numbers], list[str]]
    limits: tuple[float, float] | None = None  # that no interval passes. None if it has none


class Point(NamedTuple):
    """Its places are shares of the scale, from 0 at the least value."""

    label: str
    value: str
    place: float
    low: float  # of its 95% interval
    high: float


class Tick(NamedTuple):
    mark: float  # where its bin is
    x: float  # the middle of its label, which stays within the plot
    label: str


class Dots(NamedTuple):
    """A row for each level, with its name."""

    title: str
    points: list[Point]
    baseline: float  # where the mean of all rows is
    note: str
    form: str = "dots"


class Sparkline(NamedTuple):
    """The bins at equal steps, since deciles of a skewed feature would otherwise pile up."""

    title: str
    points: list[Point]
    baseline: float
    note: str
    xs: list[float]
    joined: int  # how many of the first points a line connects
    ticks: list[Tick]
    bottom: str  # the values at the ends of the scale
    top: str
    form: str = "line"


def lay_out(measure: Measure, axis: Axis, order: np.ndarray) -> Sparkline | Dots:
    """The bins in this order. If the measure has one more, that is of the missing values."""
    has_missing = len(measure.means.values) > len(axis)
    means = measure.means.take(np.append(order, len(axis)) if has_missing else order)
    lows = highs = means.values
    if measure.limits:
        reach = _INTERVAL_Z * means.standard_errors
        lows, highs = ((means.values + side * reach).clip(*measure.limits) for side in (-1, 1))
    least, greatest = min(lows.min(), means.overall), max(highs.max(), means.overall)

    def place(numbers: Numbers) -> list[float]:
        return ((np.asarray(numbers) - least) / ((greatest - least) or 1.0)).round(3).tolist()

    labels = [axis.labels[at] for at in order]
    has_rows = not axis.is_hidden and (not axis.is_ordered or len(axis) <= 2)
    if has_rows:
        labels = shortened_apart(
            [axis.name_run(at, at, is_brief=True) for at in order], LONGEST_LEVEL
        )
    columns = (measure.show(means.values), place(means.values), place(lows), place(highs))
    points = [
        Point(*each) for each in zip(labels + [MISSING_LABEL] * has_missing, *columns, strict=True)
    ]
    common = (measure.title, points, place([means.overall])[0], _write_note(axis))
    if has_rows:
        return Dots(*common)
    right = WIDTH - has_missing * (_measure(MISSING_LABEL) + _SPACE)
    xs = (np.arange(len(labels)) + 0.5) * right / len(labels)
    ticks = [] if axis.is_hidden else _place_ticks(axis, xs, right)
    if has_missing:
        ticks.append(Tick(x := round(WIDTH - _measure(MISSING_LABEL) / 2, 1), x, MISSING_LABEL))
        xs = np.append(xs, x)
    bottom, top = measure.show([least, greatest])
    return Sparkline(*common, xs.round(1).tolist(), len(axis) * axis.is_ordered, ticks, bottom, top)


def _write_note(axis: Axis) -> str:
    commonest = f"The {len(axis)} commonest levels. " * axis.has_rare_levels
    hidden = (
        f"The {'values' if axis.is_ordered else 'names'} may identify people, so they are hidden."
    )
    hidden *= axis.is_hidden
    return (commonest + hidden).strip()


def _measure(label: str) -> float:
    return len(label) * _LETTER


def _place_ticks(axis: Axis, xs: np.ndarray, right: float) -> list[Tick]:
    """Every label, or every second and so on: the most that fit side by side."""
    labels = [axis.notation.abbreviate(each) for each in axis.labels]
    halves = np.array([_measure(each) / 2 for each in labels])
    centres = xs.clip(halves, right - halves).round(1)
    ticks = list(map(Tick, xs.round(1).tolist(), centres.tolist(), labels))
    count = len(labels)
    length = count if axis.notation.is_cyclic else count - 1  # which a stride had best divide
    strides = sorted(range(1, (count + 1) // 2), key=lambda stride: length % stride > 0)
    evenly = (np.arange(0, count, stride) for stride in strides)
    for picked in (*evenly, np.array([0, count - 1])):
        if (np.diff(centres[picked]) >= halves[picked][1:] + halves[picked][:-1] + _SPACE).all():
            return [ticks[at] for at in picked]
    return ticks[:1]
