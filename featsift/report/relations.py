"""How the target goes with one kept feature: its mean in each bin, and that in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.columns import Column, encode
from featsift.data.dataset import CheckedData
from featsift.data.units import find_units
from featsift.features.feature import Feature
from featsift.messages.text import joined
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.models.additive.export import list_sources
from featsift.report.redaction import HIDDEN, Redaction
from featsift.stats import binned_means
from featsift.stats.binned_means import MISSING, Means, Rows

MAX_ROWS = 100_000
MAX_CLASSES = 10  # the commonest, of which the one that a feature tells apart best is shown
LISTED_LEVELS = 5  # up to which a sentence gives every level's mean


class Outcome(NamedTuple):
    """What is averaged: a number, whether a row is of one class, or events per unit of time."""

    words: str
    amounts: np.ndarray
    exposures: np.ndarray
    is_share: bool = False

    def average(self, codes: np.ndarray, rows: Rows) -> Means:
        return binned_means.average(codes, self.amounts, self.exposures, rows)

    def show(self, values: Sequence[float] | np.ndarray) -> list[str]:
        if not self.is_share:
            return show_numbers(values)
        return [f"{v:.1%}" if 0 < min(v, 1 - v) < 0.1 else f"{v:.0%}" for v in values]


class Relation(NamedTuple):
    """The outcome in each bin of `axis`: the feature, or what a fitted shape is a function of."""

    axis: str
    labels: list[str]
    is_ordered: bool
    has_rare_levels: bool  # which are in no bin
    outcome: Outcome
    means: Means
    by_presence: Means | None  # where the axis has a value, and where it is missing
    shape: Means | None  # the fitted shape's own values
    is_hidden: bool = False  # the labels would be a hidden column's values

    def describe(self) -> str:
        trend = binned_means.find_trend(self.means, self.is_ordered)
        what = self.outcome.words
        if self.by_presence is None or not binned_means.differ(self.by_presence):
            if len(self.labels) < 2:
                return f"`{self.axis}` varies in too few rows to show how {what} goes with it."
            if trend == "flat":
                return f"Taken alone, `{self.axis}` makes no clear difference to {what}."
            return self._describe_trend(trend)
        present, missing = self.outcome.show(self.by_presence.values)
        contrast = f"is {missing} where `{self.axis}` is missing, and {present} elsewhere."
        if trend == "flat":
            return f"{_capitalize(what)} {contrast}"
        return f"{self._describe_trend(trend)} It {contrast}"

    def _describe_trend(self, trend: binned_means.Trend) -> str:
        values, what = self.means.values, _capitalize(self.outcome.words)
        where = [f"at {each}" if self.is_ordered else f"for `{each}`" for each in self.labels]
        points = self.outcome.show(values)
        if not self.is_hidden:
            points = [f"{a} ({b})" for a, b in zip(points, where, strict=True)]
        if trend != "uneven":
            verb = "rises" if trend == "rising" else "falls"
            return f"{what} {verb} as `{self.axis}` rises, from {points[0]} to {points[-1]}."
        extremes = f"lowest, {points[values.argmin()]}, and highest, {points[values.argmax()]}"
        if self.is_ordered:
            return f"{what} goes both up and down with `{self.axis}`. It is {extremes}."
        opening = f"{what} varies with `{self.axis}`."
        if self.has_rare_levels:
            return f"{opening} Among the {len(values)} commonest levels it is {extremes}."
        return f"{opening} It is {joined(points) if len(points) <= LISTED_LEVELS else extremes}."


def relate(
    data: CheckedData, features: Sequence[Feature], redaction: Redaction
) -> Iterator[Relation]:
    """One for each feature. Cross-fitted features have their out-of-fold values."""
    drawn = np.random.default_rng(0).permutation(data.height)[:MAX_ROWS]
    sample = data.take(drawn, [])
    outcomes = list(_list_outcomes(sample, any(f.kind in ("shape", "table") for f in features)))
    weights = np.ones(len(drawn)) if sample.weights is None else sample.weights
    rows = Rows(weights, find_units(sample))
    for feature in features:
        values = compute_for_training(data, [feature]).to_series()[drawn]
        # The target's rise with a shape itself would say nothing.
        source = list_sources(feature)[0] if feature.kind == "shape" else None
        if source:
            axis = data.compute([source]).to_series()[drawn]
            relation = _relate(axis, outcomes, rows, values.to_numpy())
        else:
            relation = _relate(values, outcomes, rows, None)
        if redaction.hides_values(source or feature):
            relation = relation._replace(labels=[HIDDEN] * len(relation.labels), is_hidden=True)
        yield relation


def show_numbers(values: Sequence[float] | np.ndarray) -> list[str]:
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


def _capitalize(words: str) -> str:
    return words[0].upper() + words[1:]


def _list_outcomes(data: CheckedData, is_linear: bool) -> Iterator[Outcome]:
    """Of two classes, the rarer; or the second, if that is whose log-odds the shapes add up to."""
    ones = np.ones(data.height)
    for each in data.target_kind.split(data):
        if each.event is not None:
            yield Outcome(
                f"the rate of events per unit of `{each.target}`", each.event * ones, each.y
            )
        elif not each.classes:
            yield Outcome(f"the mean of `{each.target}`", each.y, ones)
        else:
            commonest = np.argsort(-np.bincount(each.y, minlength=2), kind="stable")
            shown = commonest[:MAX_CLASSES].tolist()
            if len(each.classes) == 2:
                shown = [1] if is_linear else shown[1:]
            for code in shown:
                words = f"the share of `{each.target}` = `{each.classes[code]}`"
                yield Outcome(words, (each.y == code) * ones, ones, is_share=True)


def _relate(
    axis: pl.Series, outcomes: Sequence[Outcome], rows: Rows, shape: np.ndarray | None
) -> Relation:
    column, values = encode(axis)
    is_ordered = column.type not in ("text", "boolean")
    codes, centres = binned_means.cut(values, not is_ordered)
    is_missing = codes == MISSING
    with_missing = np.where(is_missing, len(centres), codes)
    outcome = max(outcomes, key=lambda each: each.average(with_missing, rows).chi_squared)
    means = outcome.average(codes, rows)
    order = np.arange(len(centres)) if is_ordered else np.argsort(means.values)
    by_presence = fitted = None
    if min(is_missing.sum(), (~is_missing).sum()) >= binned_means.MIN_ROWS:
        by_presence = outcome.average(is_missing.astype(int), rows)
    if shape is not None:
        fitted = Outcome("", shape, np.ones(len(shape))).average(with_missing, rows)
        fitted = fitted.take(np.append(order, [len(centres)] * bool(by_presence)).astype(int))
    return Relation(
        axis=axis.name,
        labels=_label(column, centres[order]),
        is_ordered=is_ordered,
        has_rare_levels=bool((codes == binned_means.RARE).any()),
        outcome=outcome,
        means=means.take(order),
        by_presence=by_presence,
        shape=fitted,
    )


def _label(column: Column, centres: np.ndarray) -> list[str]:
    if column.type in ("float", "integer"):
        return show_numbers(column.numbers(centres))
    return [str(each) for each in column.restore(centres)]
