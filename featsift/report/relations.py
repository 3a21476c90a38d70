"""How the target goes with one kept feature: its mean in each bin, or in each cell of a grid."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.units import find_units
from featsift.features.feature import Feature
from featsift.features.notation import Numbers, show_numbers, show_shares
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.models.additive.export import list_sources
from featsift.report.axes import Axis, Values, read_values
from featsift.report.redaction import Redaction
from featsift.stats import binned_means
from featsift.stats.binned_means import RARE, Means, Rows

MAX_ROWS = 100_000
MAX_CLASSES = 10  # the commonest, of which the one that a feature tells apart best is shown
# A grid's quantiles, and the most values that get a bin each, so that it fits a phone.
ACROSS, DOWN, DOWN_A_CYCLE = (4, 5), (6, 12), (12, 12)


class Outcome(NamedTuple):
    """What is averaged: a number, whether a row is of one class, or events per unit of time."""

    words: str
    amounts: np.ndarray
    exposures: np.ndarray
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a mean

    def average(self, codes: np.ndarray, rows: Rows) -> Means:
        return binned_means.average(codes, self.amounts, self.exposures, rows)

    def show(self, values: Numbers) -> list[str]:
        return show_shares(values) if self.limits == (0, 1) else show_means(values)


class Relation(NamedTuple):
    """The outcome in each bin of `axis`: the feature, or what it gives a fitted value for."""

    axis: Axis
    outcome: Outcome
    means: Means
    by_presence: Means | None  # where the axis has a value, and where it is missing
    shape: Means | None  # the fitted shape's own values, the last for missing ones if those count


class Crossing(NamedTuple):
    """The outcome in each combination of two axes' bins that has enough rows."""

    down: Axis
    across: Axis
    cells: list[tuple[int, int]]  # one past an axis's last bin is its missing values
    outcome: Outcome
    means: Means
    shape: Means | None


def relate(
    data: CheckedData, features: Sequence[Feature], redaction: Redaction
) -> Iterator[Relation | Crossing]:
    """One for each feature. Cross-fitted features have their out-of-fold values."""
    drawn = np.random.default_rng(0).permutation(data.height)[:MAX_ROWS]
    sample = data.take(drawn, [])
    outcomes = list(_list_outcomes(sample, any(f.kind in ("shape", "table") for f in features)))
    weights = np.ones(len(drawn)) if sample.weights is None else sample.weights
    rows = Rows(weights, find_units(sample))

    def read(feature: Feature) -> Values:
        series = compute_for_training(data, [feature]).to_series()[drawn]
        return read_values(feature, series, data, redaction)

    for feature in features:
        first, *second = map(read, _list_axes(feature, data, redaction))
        shape = None
        if feature.kind in ("shape", "table"):
            shape = Outcome("", read(feature).numbers, np.ones(len(drawn)))
        if second:
            yield _cross(first, second[0], outcomes, rows, shape)
        else:
            yield _relate(Axis(first), outcomes, rows, shape)


def show_means(values: Numbers) -> list[str]:
    """Among means on both sides of 0, one that is near it gets no more decimals than the others."""
    if len(values) and min(values) < 0 < max(values):
        values = np.round(values, 2 - int(np.floor(np.log10(np.ptp(values)))))
    return show_numbers(values)


def _list_axes(feature: Feature, data: CheckedData, redaction: Redaction) -> list[Feature]:
    """The target's rise with a value that was fitted to it would say little."""
    if feature.kind in ("shape", "table"):
        return list_sources(feature)
    keys = [Feature.raw(name) for name in feature.inputs]
    can_name = all(
        data.types[key.name] == "text" and not redaction.hides_values(key) for key in keys
    )
    if feature.kind == "target_mean" and len(keys) <= 2 and can_name:
        return keys
    return [feature]


def _list_outcomes(data: CheckedData, is_linear: bool) -> Iterator[Outcome]:
    """Of two classes, the rarer; or the second, if that is whose log-odds the shapes add up to."""
    ones = np.ones(data.height)
    for each in data.target_kind.split(data):
        if each.event is not None:
            words = f"the rate of events per unit of `{each.target}`"
            yield Outcome(words, each.event * ones, each.y, (0, np.inf))
        elif not each.classes:
            yield Outcome(f"the mean of `{each.target}`", each.y, ones)
        else:
            commonest = np.argsort(-np.bincount(each.y, minlength=2), kind="stable")
            shown = commonest[:MAX_CLASSES].tolist()
            if len(each.classes) == 2:
                shown = [1] if is_linear else shown[1:]
            for code in shown:
                words = f"the share of `{each.target}` = `{each.classes[code]}`"
                yield Outcome(words, (each.y == code) * ones, ones, (0, 1))


def _choose(outcomes: Sequence[Outcome], codes: np.ndarray, rows: Rows) -> Outcome:
    return max(outcomes, key=lambda each: each.average(codes, rows).chi_squared)


def _relate(axis: Axis, outcomes: Sequence[Outcome], rows: Rows, shape: Outcome | None) -> Relation:
    codes = axis.code_with_missing()
    outcome = _choose(outcomes, codes, rows)
    by_presence = outcome.average(axis.is_missing.astype(int), rows) if axis.has_missing else None
    fitted = shape.average(codes, rows) if shape else None
    return Relation(axis, outcome, outcome.average(axis.codes, rows), by_presence, fitted)


def _cross(
    first: Values, second: Values, outcomes: Sequence[Outcome], rows: Rows, shape: Outcome | None
) -> Crossing:
    def need_for_room(values: Values) -> tuple[bool, bool, bool, int]:
        """Few values, or else the quantiles of a plain number, lose least by going across."""
        count, is_category = values.count_distinct(), values.levels is not None
        if count <= ACROSS[1]:
            return False, is_category, False, count
        return True, is_category, values.notation.is_cyclic, count if is_category else -count

    narrow, wide = sorted((second, first), key=need_for_room)
    across = Axis(narrow, *ACROSS)
    down = Axis(wide, *(DOWN_A_CYCLE if wide.notation.is_cyclic else DOWN))
    pairs = np.column_stack([down.code_with_missing(), across.code_with_missing()])
    cells, codes, counts = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    is_shown = (cells.min(axis=1) >= 0) & (counts >= binned_means.MIN_ROWS)
    codes = np.where(is_shown, np.cumsum(is_shown) - 1, RARE)[codes.ravel()]
    outcome = _choose(outcomes, codes, rows)
    fitted = shape.average(codes, rows) if shape else None
    shown = [(row, column) for row, column in cells[is_shown].tolist()]
    return Crossing(down, across, shown, outcome, outcome.average(codes, rows), fitted)
