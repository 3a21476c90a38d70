"""Warnings that save a user from a false result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import is_sorted_by_target
from featsift.data.structure import (
    HistoryUnused,
    find_row_numbers,
    find_series,
    find_unnamed_structure,
)
from featsift.data.target import winsorize
from featsift.data.units import count_effective_rows
from featsift.errors import listed
from featsift.features.feature import Feature
from featsift.messages.cautions import Caution
from featsift.messages.text import counted
from featsift.model_selection import leaks
from featsift.settings import Settings

FEW_ROWS = 50
FEW_IN_A_CLASS = 10
FEW_EVENTS = 25
DUPLICATE_SHARE = 0.1
_TOO_FEW = "too few to tell real effects from chance. Treat the result as a guess."
_NO_SIGNAL = "Nothing beats a constant prediction on held-out rows"


def _it_or_each(names: Sequence[str]) -> str:
    return "it" if len(names) == 1 else "each"


@dataclass(frozen=True)
class Identifiers(Caution):
    code = "identifiers"
    columns: Sequence[str]

    def __str__(self) -> str:
        look = "looks like an identifier" if len(self.columns) == 1 else "look like identifiers"
        return (
            f"{listed(self.columns)} {look}: {_it_or_each(self.columns)} differs "
            "in nearly every row, and will say nothing of new rows. Leave it out with exclude. "
            "If it counts time, name it as time, and if it names subjects, as groups."
        )


@dataclass(frozen=True)
class TargetOutliers(Caution):
    code = "target_outliers"
    target: str
    count: int
    worst_value: float
    worst_row: int  # from 0

    def __str__(self) -> str:
        return (
            f"{self.target!r} has {counted(self.count, 'outlier')}, such as {self.worst_value:g} "
            f"in row {self.worst_row + 1:,}, that can outweigh all other rows. Check for a "
            "mistake, or replace a positive target by its logarithm."
        )


@dataclass(frozen=True)
class DuplicateRows(Caution):
    code = "duplicate_rows"
    duplicates: int
    rows: int

    def __str__(self) -> str:
        verb = "duplicates" if self.duplicates == 1 else "duplicate"
        return (
            f"{self.duplicates:,} of {self.rows:,} rows {verb} an earlier row. No fold trained "
            "on a copy of its test rows. Do the same when you validate a model, or remove the "
            "copies."
        )


@dataclass(frozen=True)
class FewRows(Caution):
    code = "few_rows"
    rows: int

    def __str__(self) -> str:
        return f"{self.rows} rows are {_TOO_FEW}"


@dataclass(frozen=True)
class UnevenWeights(Caution):
    code = "uneven_weights"
    effective_rows: float

    def __str__(self) -> str:
        rows = counted(round(self.effective_rows), "row")
        return f"The weights are so uneven that the effective sample size is {rows}, {_TOO_FEW}"


@dataclass(frozen=True)
class FewGroups(Caution):
    code = "few_groups"
    groups: int

    def __str__(self) -> str:
        return f"{self.groups} groups are {_TOO_FEW}"


@dataclass(frozen=True)
class RareClass(Caution):
    code = "rare_class"
    label: object
    rows: int

    def __str__(self) -> str:
        return f"Class {self.label!r} has {counted(self.rows, 'row')}, {_TOO_FEW}"


@dataclass(frozen=True)
class DenominatorCrossesZero(Caution):
    code = "denominator_crosses_zero"
    ratios: Sequence[str]

    def __str__(self) -> str:
        return (
            f"The denominator of {listed(self.ratios)} crosses zero, so the ratio can jump to any "
            "size on new rows. Check that it makes sense, or leave / out of operators."
        )


@dataclass(frozen=True)
class NoSignal(Caution):
    code = "no_signal"

    def __str__(self) -> str:
        return f"{_NO_SIGNAL}, so no feature was kept."


@dataclass(frozen=True)
class KeptWithoutSignal(Caution):
    code = "kept_without_signal"

    def __str__(self) -> str:
        return f"{_NO_SIGNAL}, so these features may have been chosen by chance."


@dataclass(frozen=True)
class NothingKeptDespiteSignal(Caution):
    code = "nothing_kept"
    method: str | None  # None in the core flow

    def __str__(self) -> str:
        if self.method is None:
            return "No feature is left. Check the overrides and the limits."
        if self.method == "discoveries":  # trying other settings would void its rate
            return (
                "No single column could be shown to matter given all the others, as is usual with "
                "few rows or similar columns. Two methods make weaker claims: univariate_scores "
                "finds the columns that are related to the target by themselves, and "
                "stability_scores a few that the lasso picks reliably. Report each that you run. "
                "To predict, use the default selection."
            )
        return (
            f"{self.method} kept no feature, though the columns do predict the target. "
            "Loosen its settings, or use another method."
        )


@dataclass(frozen=True)
class SettingsNotUsed(Caution):
    code = "settings_not_used"
    names: Sequence[str]
    flow: str

    def __str__(self) -> str:
        return (
            f"{self.flow} makes no use of {' or '.join(self.names)}. "
            "For those features, use the preset auto without a method."
        )


@dataclass(frozen=True)
class FewEvents(Caution):
    code = "few_events"
    events: int

    def __str__(self) -> str:
        return f"Only {counted(self.events, 'row')} had the event, {_TOO_FEW}"


@dataclass(frozen=True)
class SortedByTarget(Caution):
    code = "sorted_by_target"
    target: str

    def __str__(self) -> str:
        return (
            f"The rows are sorted by the target {self.target!r}, so the folds were shuffled and "
            "not cut in row order. If the order is that of time, name its column with time."
        )


def about_data(data: CheckedData) -> list[str]:
    """What was done to the input, then what looks wrong with it."""
    return list(dict.fromkeys([*data.summary.notes, *map(str, _find_cautions(data))]))


def _find_cautions(data: CheckedData) -> Iterator[Caution]:
    yield from (each for each in data.summary.assumptions if each.is_doubtful)
    kind = data.target_kind
    yield from leaks.find_in_columns(data)
    if identifiers := list(find_row_numbers(data)):
        yield Identifiers(identifiers)
    targets = kind.split(data)
    yield from filter(None, map(_check_outliers, targets))
    yield from filter(None, [_check_duplicate_rows(data), *map(_check_sample_size, targets)])


def about_features(data: CheckedData, features: Sequence[Feature]) -> list[Caution]:
    """Warnings about the chosen features themselves."""
    crossing = []
    for feature in features:
        if feature.kind == "ratio":
            position = data.positions(feature.inputs[1:])[0]
            values = data.columns[position].numbers(data.X[:, position])
            if np.fmin.reduce(values) < 0 < np.fmax.reduce(values):
                crossing.append(feature.name)
    ratios = [DenominatorCrossesZero(crossing)] if crossing else []
    return [
        *leaks.find_in_features(data, features),
        *ratios,
        *find_unnamed_structure(data, features),
    ]


def about_settings(data: CheckedData, settings: Settings) -> list[Caution]:
    """Warnings about what was asked for and not done."""
    return [
        *_check_generation(settings),
        *_check_row_order(data, settings),
        *_check_history(data, settings),
    ]


def about_signal(has_features: bool, signal: bool, method: str | None) -> Iterator[Caution]:
    if not signal:
        yield KeptWithoutSignal() if has_features else NoSignal()
    elif not has_features:
        yield NothingKeptDespiteSignal(method)


def _check_generation(settings: Settings) -> Iterator[Caution]:
    """A warning if settings ask for features that this flow never makes."""
    asked = {
        "generate": set(settings.generate or ()) - {"pairs"},
        "cross_fit": settings.cross_fit,
        "earlier rows": settings.horizon,
        "related": settings.related,
        "formulas": settings.formulas and not settings.runs_core_flow,
    }
    unused = [name for name, value in asked.items() if value]
    if unused and not (settings.runs_core_flow and settings.preset == "auto"):
        yield SettingsNotUsed(unused, settings.method or settings.preset)


def _check_history(data: CheckedData, settings: Settings) -> Iterator[Caution]:
    """No horizon is guessed, since one that is too short would leak."""
    is_wanted = settings.generate is None or "history" in settings.generate
    if settings.time and not settings.horizon and settings.preset == "auto" and is_wanted:
        entity = None if settings.method else settings.entity or find_series(data)
        if entity is not None:
            example = "1i" if data.types.get(settings.time) == "integer" else "7d"
            yield HistoryUnused(entity, example, settings.entity is not None)


def _check_row_order(data: CheckedData, settings: Settings) -> Iterator[Caution]:
    """The recipes cut their folds in row order, unless that is the order of the target."""
    in_row_order = data.time is None and data.groups is None and isinstance(settings.cv, int | None)
    if settings.preset in ("classic", "paper") and in_row_order and is_sorted_by_target(data):
        yield SortedByTarget(data.target)


def _check_outliers(data: CheckedData) -> Caution | None:
    if not data.target_kind.is_number:
        return None
    y = data.y / np.abs(data.y).max()
    beyond = np.abs(y - winsorize(y))
    if beyond @ beyond < 0.25 * y.var() * data.height:
        return None
    count, worst = int(np.count_nonzero(beyond)), int(beyond.argmax())
    return TargetOutliers(data.target, count, data.y[worst], data.rows[worst])


def _check_duplicate_rows(data: CheckedData) -> Caution | None:
    if data.copies is None:
        return None
    repeats = data.height - len(np.unique(data.copies))
    is_many = repeats >= DUPLICATE_SHARE * data.height
    return DuplicateRows(repeats, data.height) if is_many else None


def _check_sample_size(data: CheckedData) -> Caution | None:
    if data.height < FEW_ROWS:
        return FewRows(data.height)
    effective = data.height if data.weights is None else float(count_effective_rows(data.weights))
    if effective < FEW_ROWS / 2:
        return UnevenWeights(effective)
    if data.has_named_groups and (count := len(np.unique(np.asarray(data.groups)))) < 5:
        return FewGroups(count)
    if data.event is not None and data.event.sum() < FEW_EVENTS:
        return FewEvents(int(data.event.sum()))
    if data.classes:
        sizes = np.bincount(data.y, minlength=len(data.classes))
        if sizes.min() < FEW_IN_A_CLASS:
            return RareClass(data.classes[sizes.argmin()], sizes.min())
    return None
