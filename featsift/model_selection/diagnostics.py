"""Warnings that save a user from a false result."""

from collections.abc import Iterator, Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import is_sorted_by_target
from featsift.data.structure import find_row_numbers, find_unnamed_structure
from featsift.data.target import winsorize
from featsift.data.units import count_effective_rows
from featsift.features.feature import Feature
from featsift.messages import cautions
from featsift.messages.cautions import Caution, FewEvents, SortedByTarget
from featsift.model_selection import leaks
from featsift.settings import Settings

FEW_ROWS = 50
FEW_IN_A_CLASS = 10
FEW_EVENTS = 25
DUPLICATE_SHARE = 0.1


def about_data(data: CheckedData) -> list[str]:
    """What was done to the input, then what looks wrong with it."""
    return list(dict.fromkeys([*data.summary.notes, *map(str, _find_cautions(data))]))


def _find_cautions(data: CheckedData) -> Iterator[Caution]:
    yield from (each for each in data.summary.assumptions if each.is_doubtful)
    kind = data.target_kind
    yield from leaks.find_in_columns(data)
    if identifiers := list(find_row_numbers(data)):
        yield cautions.Identifiers(identifiers)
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
    ratios = [cautions.DenominatorCrossesZero(crossing)] if crossing else []
    return [
        *leaks.find_in_features(data, features),
        *ratios,
        *find_unnamed_structure(data, features),
    ]


def about_settings(data: CheckedData, settings: Settings) -> list[Caution]:
    """Warnings about what was asked for and not done."""
    return [*_check_generation(settings), *_check_row_order(data, settings)]


def about_signal(has_features: bool, signal: bool, method: str | None) -> Iterator[Caution]:
    if not signal:
        yield cautions.KeptWithoutSignal() if has_features else cautions.NoSignal()
    elif not has_features:
        yield cautions.NothingKeptDespiteSignal(method)


def _check_generation(settings: Settings) -> Iterator[Caution]:
    """A warning if settings ask for features that this flow never makes."""
    asked = {
        "generate": set(settings.generate or ()) - {"pairs"},
        "cross_fit": settings.cross_fit,
        "formulas": settings.formulas and not settings.runs_core_flow,
    }
    unused = [name for name, value in asked.items() if value]
    if unused and not (settings.runs_core_flow and settings.preset == "auto"):
        yield cautions.SettingsNotUsed(unused, settings.method or settings.preset)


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
    return cautions.TargetOutliers(data.target, count, data.y[worst], data.rows[worst])


def _check_duplicate_rows(data: CheckedData) -> Caution | None:
    if data.copies is None:
        return None
    repeats = data.height - len(np.unique(data.copies))
    is_many = repeats >= DUPLICATE_SHARE * data.height
    return cautions.DuplicateRows(repeats, data.height) if is_many else None


def _check_sample_size(data: CheckedData) -> Caution | None:
    if data.height < FEW_ROWS:
        return cautions.FewRows(data.height)
    effective = data.height if data.weights is None else float(count_effective_rows(data.weights))
    if effective < FEW_ROWS / 2:
        return cautions.UnevenWeights(effective)
    if data.has_named_groups and (count := len(np.unique(np.asarray(data.groups)))) < 5:
        return cautions.FewGroups(count)
    if data.event is not None and data.event.sum() < FEW_EVENTS:
        return FewEvents(int(data.event.sum()))
    if data.classes:
        sizes = np.bincount(data.y, minlength=len(data.classes))
        if sizes.min() < FEW_IN_A_CLASS:
            return cautions.RareClass(data.classes[sizes.argmin()], sizes.min())
    return None
