"""Warnings that save a user from a false result."""

from collections.abc import Iterator, Sequence

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.data.target import winsorize
from featsift.decisions.structure import find_unnamed_structure
from featsift.features.feature import Feature
from featsift.messages import cautions
from featsift.messages.cautions import Caution
from featsift.messages.reasons import FreeText
from featsift.messages.targets import FewEvents
from featsift.stats.correlation import column_blocks, explained_share, pearson, ranks

FEW_ROWS = 50
FEW_IN_A_CLASS = 10
FEW_EVENTS = 25
LEAK_CORRELATION = 0.97
DUPLICATE_SHARE = 0.1


def about_data(data: CheckedData) -> list[str]:
    """What was done to the input, then what looks wrong with it."""
    return list(dict.fromkeys([*data.notes, *map(str, _find_cautions(data))]))


def _find_cautions(data: CheckedData) -> Iterator[Caution]:
    yield from (each for each in data.assumptions if each.is_doubtful)
    kind = data.target_kind
    for rows in kind.split_as_given(subsample(data, 3000)):
        if leaks := [rows.names[at] for at in np.flatnonzero(_gives_target_away(rows))]:
            yield cautions.TargetLeak(leaks, rows.target)
    if identifiers := list(_identifiers(kind.split_as_given(data)[0])):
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
    return [*ratios, *find_unnamed_structure(data, features)]


def _gives_target_away(data: CheckedData) -> np.ndarray:
    if data.height < 20:  # among so few rows, chance alone would
        return np.zeros(data.width, bool)
    present = (~np.isnan(data.X)).sum(axis=0)
    shares = np.nan_to_num(explained_share(data))
    for position in np.flatnonzero(data.is_text):  # many levels fit anything, so adjust as for R²
        levels = len(np.unique(data.X[:, position]))
        unexplained = (1 - shares[position]) * (data.height - 1)
        shares[position] = (
            1 - unexplained / max(data.height - levels, 1e-9) if levels < data.height else 0
        )
    for block in column_blocks(data):
        block = block[~data.is_text[block]]
        X = data.X[:, block]
        if data.classes:
            shares[block] = np.maximum(shares[block], _separates(X, data.y))
        elif block.size:
            by_rank = pearson(ranks(X), ranks(data.y[:, None]))[:, 0] ** 2
            shares[block] = np.fmax(shares[block], by_rank)
    return (shares >= LEAK_CORRELATION**2) & (present >= max(20, data.height // 2))


def _separates(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether the classes lie in ranges of each column that do not overlap."""
    members = [X[y == label] for label in np.unique(y)]
    if len(members) < 2 or sorted(map(len, members))[-2] < 5:
        return np.zeros(X.shape[1], bool)
    low = np.array([np.fmin.reduce(each) for each in members])
    high = np.array([np.fmax.reduce(each) for each in members])
    order = np.argsort(low, axis=0)
    low, high = np.take_along_axis(low, order, 0), np.take_along_axis(high, order, 0)
    return np.asarray((high[:-1] < low[1:]).all(axis=0))


def _identifiers(data: CheckedData) -> Iterator[str]:
    """Unique whole numbers that count up the rows, fill a range or sort with the target."""
    if data.height >= 20:
        head = data.X[:200]
        for position in np.flatnonzero(data.is_arithmetic & (head == np.round(head)).all(axis=0)):
            if len(np.unique(head[:, position])) < len(head):
                continue
            values = data.X[:, position]
            order = np.argsort(values)
            steps = np.diff(values[order])
            if not (steps >= 1).all() or np.array_equal(values, data.y):
                continue
            if _is_the_time(data, order):
                continue
            counts_up = (np.diff(order) == 1).all() or (np.diff(order) == -1).all()
            by_target = np.diff(data.y[order])
            if counts_up or steps.mean() < 2 or (by_target >= 0).all() or (by_target <= 0).all():
                yield data.names[position]
    yield from (verdict.feature for verdict in data.set_aside if verdict.code == FreeText.code)


def _is_the_time(data: CheckedData, order: np.ndarray) -> bool:
    """Whether a column that sorts in this order is `time`, let in by `time_features`."""
    if data.time is None:
        return False
    return bool((np.diff(data.time[order]) > 0).all())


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
