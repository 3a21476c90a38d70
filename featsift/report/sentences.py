"""How the target goes with a kept feature, in words."""

from collections.abc import Callable

import numpy as np

from featsift.messages.text import joined
from featsift.report.axes import Axis
from featsift.report.relations import Crossing, Relation
from featsift.stats import trends

LISTED_LEVELS = 5  # up to which a sentence gives every level's mean
LISTED_PEAKS = 3


def describe(relation: Relation | Crossing) -> str:
    if isinstance(relation, Crossing):
        return _describe_crossing(relation)
    axis, what = relation.axis, relation.outcome.words
    varies = trends.differ(relation.means)
    if relation.by_presence is None or not trends.differ(relation.by_presence):
        if len(axis) < 2:
            return _capitalize(
                f"{axis.subject} varies in too few rows to show how {what} goes with it."
            )
        if not varies:
            return f"Taken alone, {axis.subject} makes no clear difference to {what}."
        return f"{_capitalize(what)} {_describe_pattern(relation)}."
    present, missing = relation.outcome.show(relation.by_presence.values)
    contrast = f"is {missing} where {axis.subject} is missing, and {present} elsewhere."
    if not varies:
        return f"{_capitalize(what)} {contrast}"
    return f"{_capitalize(what)} {_describe_pattern(relation)}. It {contrast}"


def _describe_pattern(relation: Relation) -> str:
    """What follows the outcome's name, for bins that differ."""
    axis, means = relation.axis, relation.means
    shown = relation.outcome.show(means.values)
    lowest, highest = int(means.values.argmin()), int(means.values.argmax())
    if axis.is_hidden:
        among = " among its commonest levels" * axis.has_rare_levels
        return f"varies with {axis.subject}, from {shown[lowest]} to {shown[highest]}{among}"
    if not axis.is_ordered:
        return _describe_levels(relation)
    if len(axis) == 2 and axis.is_one_value.all():
        return _describe_plateau(relation, np.array([trends.OUTSIDE, trends.INSIDE]))
    is_cyclic = axis.notation.is_cyclic
    if (sides := trends.find_plateau(means, axis.is_one_value, is_cyclic)) is not None:
        return _describe_plateau(relation, sides)
    if not is_cyclic and (course := _describe_course(relation)):
        return course
    peaks = trends.find_peaks(means, is_cyclic)
    verb = "varies" if is_cyclic else "goes both up and down"
    if 1 < len(peaks) <= LISTED_PEAKS and highest in peaks:
        low, *tops = (f"{axis.locate(at)} ({shown[at]})" for at in (lowest, *peaks))
        return f"{verb} with {axis.subject}. It peaks {joined(tops)}, and is lowest {low}"
    return f"{verb} with {axis.subject}. It is {_name_extremes(relation, axis.locate)}"


def _describe_levels(relation: Relation) -> str:
    axis, values = relation.axis, relation.means.values
    opening, extremes = f"varies with {axis.subject}.", _name_extremes(relation, axis.locate)
    if axis.has_rare_levels:
        return f"{opening} Among the {len(axis)} commonest levels it is {extremes}"
    shown = relation.outcome.show(values)
    points = [f"{shown[at]} {axis.locate(at)}" for at in np.argsort(values)]
    return f"{opening} It is {joined(points) if len(points) <= LISTED_LEVELS else extremes}"


def _describe_plateau(relation: Relation, sides: np.ndarray) -> str:
    axis = relation.axis
    outer, inner = relation.outcome.show(trends.pool(relation.means, sides))
    inside, outside = (np.flatnonzero(sides == side) for side in (trends.INSIDE, trends.OUTSIDE))
    before, after = outside[outside < inside[0]], outside[outside > inside[-1]]
    within, around = axis.name_run(*inside[[0, -1]]), axis.name_run(*before[[0, -1]])
    if not len(after):
        return f"is {outer} where {axis.subject} is {around}, and {inner} where it is {within}"
    if axis.notation.is_cyclic:
        around = axis.name_run(after[0], before[-1])
    else:
        around = f"either {around}, or {axis.name_run(*after[[0, -1]])}"
    return f"is {inner} where {axis.subject} is {within}, and {outer} where it is {around}"


def _describe_course(relation: Relation) -> str | None:
    """If the means go one way, or turn once."""
    axis, means = relation.axis, relation.means
    shown = relation.outcome.show(means.values)
    points = [f"{value} ({axis.locate(at)})" for at, value in enumerate(shown)]
    growing = f"as {axis.subject} {'gets later' if axis.notation.is_moment else 'rises'}"
    trend = trends.find_trend(means)
    if trend != "uneven":
        verb = "rises" if trend == "rising" else "falls"
        return f"{verb} {growing}, from {points[0]} to {points[-1]}"
    peaks, dips = (trends.find_peaks(means._replace(values=s * means.values)) for s in (1, -1))
    if len(peaks) + len(dips) != 1:
        return None
    turn = points[(peaks or dips)[0]]
    if peaks:
        course = f"from {points[0]} up to {turn}, then down to {points[-1]}"
        return f"rises and then falls {growing}: {course}"
    return (
        f"falls and then rises {growing}: from {points[0]} down to {turn}, then up to {points[-1]}"
    )


def _describe_crossing(crossing: Crossing) -> str:
    axes, what = (crossing.down, crossing.across), crossing.outcome.words
    both = " and ".join(axis.subject for axis in axes)
    if len(crossing.cells) < 2:
        return f"Too few rows share their values of {both} to show how {what} goes with them."
    if not trends.differ(crossing.means):
        return f"Taken alone, {both} make no clear difference to {what}."

    def locate(cell: int) -> str:
        places = zip(axes, crossing.cells[cell], strict=True)
        return "where " + " and ".join(_state_bin(axis, at) for axis, at in places)

    return f"In the grid, {what} is {_name_extremes(crossing, locate)}."


def _state_bin(axis: Axis, at: int) -> str:
    return f"{axis.subject} is {axis.name_run(at, at) if at < len(axis) else 'missing'}"


def _name_extremes(relation: Relation | Crossing, locate: Callable[[int], str]) -> str:
    values = relation.means.values
    shown, low, high = relation.outcome.show(values), int(values.argmin()), int(values.argmax())
    return f"lowest ({shown[low]}) {locate(low)}, and highest ({shown[high]}) {locate(high)}"


def _capitalize(words: str) -> str:
    return words[0].upper() + words[1:]
