"""How the target goes with one kept feature: its mean in each bin, and that in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data.columns import Column, encode
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.stats import binned_means
from featsift.stats.binned_means import Means

MAX_ROWS = 100_000
MAX_CLASSES = 10  # the commonest, of which the one that a feature tells apart best is shown


class Outcome(NamedTuple):
    """What is averaged: a number, whether a row is of one class, or events per unit of time."""

    words: str
    amounts: np.ndarray
    exposures: np.ndarray
    is_share: bool = False

    def show(self, value: float) -> str:
        if not self.is_share:
            return show_number(value)
        return f"{value:.1%}" if 0 < min(value, 1 - value) < 0.1 else f"{value:.0%}"


class Relation(NamedTuple):
    """The outcome in each bin of `axis`: the feature, or what a fitted shape is a function of."""

    axis: str
    labels: list[str]
    is_ordered: bool
    outcome: Outcome
    means: Means
    if_missing: float | None  # the outcome where the axis has no value
    shape: Means | None  # the fitted shape's own values

    def describe(self) -> str:
        sentence = self._describe_trend()
        if self.if_missing is None:
            return sentence
        value = self.outcome.show(self.if_missing)
        return f"{sentence} Where `{self.axis}` is missing, it is {value}."

    def _describe_trend(self) -> str:
        values, what = self.means.values, self.outcome.words
        trend = binned_means.find_trend(self.means, self.is_ordered)
        if len(values) < 2:
            return f"Too few rows share a value of `{self.axis}` to show how {what} varies with it."
        if trend == "flat":
            return f"Taken alone, `{self.axis}` makes no clear difference to {what}."

        shown = [self.outcome.show(value) for value in values]
        where = [f"at {each}" if self.is_ordered else f"for `{each}`" for each in self.labels]
        what = what[0].upper() + what[1:]
        if trend == "uneven":
            low, high = values.argmin(), values.argmax()
            return (
                f"{what} {'rises and falls' if self.is_ordered else 'varies'} with `{self.axis}`: "
                f"it is lowest {where[low]} ({shown[low]}), and highest {where[high]} "
                f"({shown[high]})."
            )
        verb = "rises" if trend == "rising" else "falls"
        ends = f"from {shown[0]} {where[0]} to {shown[-1]} {where[-1]}"
        return f"{what} {verb} as `{self.axis}` rises, {ends}."


def relate(data: CheckedData, features: Sequence[Feature]) -> Iterator[Relation]:
    """One for each feature. Cross-fitted features have their out-of-fold values."""
    rows = np.random.default_rng(0).permutation(data.height)[:MAX_ROWS]
    sample = data.take(rows, [])
    outcomes = list(_list_outcomes(sample))
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights
    for feature in features:
        values = compute_for_training(data, [feature]).to_series()[rows]
        if source := _find_source(feature):
            axis = data.compute([source]).to_series()[rows]
            yield _relate(axis, outcomes, weights, values.to_numpy())
        else:
            yield _relate(values, outcomes, weights, None)


def show_number(value: float) -> str:
    """Three significant digits, or all the digits before the point."""
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:z.3g}"
    return text.replace("-", "−", text.startswith("-"))


def _find_source(feature: Feature) -> Feature | None:
    """What a shape is a function of. The target's rise with the shape itself would say nothing."""
    if feature.kind != "shape":
        return None
    (axis,) = feature.parameters["axes"]
    inputs = tuple(feature.inputs[at] for at in axis["inputs"])
    return Feature(axis["name"], axis.get("kind", "column"), inputs, axis.get("parameters", {}))


def _list_outcomes(data: CheckedData) -> Iterator[Outcome]:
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
            for code in commonest[1:] if len(each.classes) == 2 else commonest[:MAX_CLASSES]:
                words = f"the share of `{each.target}` = `{each.classes[code]}`"
                yield Outcome(words, (each.y == code) * ones, ones, is_share=True)


def _relate(
    axis: pl.Series, outcomes: Sequence[Outcome], weights: np.ndarray, shape: np.ndarray | None
) -> Relation:
    column, values = encode(axis)
    is_ordered = column.type not in ("text", "boolean")
    bins = binned_means.cut(values, not is_ordered)
    found = [binned_means.average(bins.codes, o.amounts, o.exposures, weights) for o in outcomes]
    clearest = int(np.argmax([each.chi_squared for each in found]))
    outcome, means = outcomes[clearest], found[clearest]
    order = np.arange(len(means.values)) if is_ordered else np.argsort(means.values)
    if_missing = fitted = None
    if (missing := bins.codes == -1).sum() >= binned_means.MIN_ROWS:
        if_missing = binned_means.average(missing - 1, *outcome[1:3], weights).values[0]
    if shape is not None:
        fitted = binned_means.average(bins.codes, shape, np.ones(len(shape)), weights).take(order)
    labels = _label(column, bins.centres[order])
    return Relation(axis.name, labels, is_ordered, outcome, means.take(order), if_missing, fitted)


def _label(column: Column, centres: np.ndarray) -> list[str]:
    if column.type not in ("float", "integer"):
        return [str(each) for each in column.restore(centres)]
    numbers = column.numbers(centres)
    if column.type == "integer" and np.abs(numbers).max(initial=0) < 10_000:  # it may be a year
        return [f"{each:.0f}".replace("-", "−") for each in numbers]
    labels = [show_number(each) for each in numbers]
    return labels if len(set(labels)) == len(labels) else [f"{each:.8g}" for each in numbers]
