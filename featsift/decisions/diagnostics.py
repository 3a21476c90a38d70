"""Warnings that save a user from a false result."""

from collections.abc import Iterator, Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.target import winsorize
from featsift.decisions import leaks
from featsift.decisions.structure import find_row_numbers, find_unnamed_structure
from featsift.features.feature import Feature
from featsift.messages import cautions
from featsift.messages.cautions import Caution
from featsift.messages.targets import FewEvents

FEW_ROWS = 50
FEW_IN_A_CLASS = 10
FEW_EVENTS = 25
DUPLICATE_SHARE = 0.1


def about_data(data: CheckedData) -> list[str]:
    """What was done to the input, then what looks wrong with it."""
    return list(dict.fromkeys([*data.notes, *map(str, _find_cautions(data))]))


def _find_cautions(data: CheckedData) -> Iterator[Caution]:
    yield from (each for each in data.assumptions if each.is_doubtful)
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
    if data.weights is not None and (effective := _effective_rows(data.weights)) < FEW_ROWS / 2:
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


def _effective_rows(weights: np.ndarray) -> float:
    return float(1 / np.square(weights / weights.sum()).sum())
