"""Columns and features that by themselves all but give the target, as a leak does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.data.extending import list_values_read, reads_target
from featsift.data.splits import subsample, subsample_rows
from featsift.data.structure import is_time
from featsift.data.subjects import find_subjects
from featsift.data.target import winsorize
from featsift.data.units import find_units
from featsift.errors import listed
from featsift.features.feature import Feature, distinctly_named, inputs_of
from featsift.messages.cautions import Caution
from featsift.model_selection.cross_fitting import compute_for_training
from featsift.stats.correlation import column_blocks

# What one column must reach: its skill at a number or at classes, or its ROC AUC at two classes.
NUMBER_SKILL, CLASS_SKILL, ROC_AUC = 0.94, 0.9, 0.99
# With `time`, it must also have at most this share of the squared error of the latest target.
NAIVE_ERROR_SHARE = 0.25
MAX_ROWS, MAX_ROWS_IN_TIME = 3000, 20_000
FEWEST_ROWS = 20  # among fewer, chance alone would give the target
FEWEST_OF_A_CLASS = 10
FEWEST_FILLED = 50  # rows, or half of a smaller table, for a column to count by those alone
MAX_SERIES_COLUMNS = 20
_LEAST_SKILL_AT_AUC = 0.1  # a column with less cannot reach that AUC, and so is not ranked


@dataclass(frozen=True)
class TargetLeak(Caution):
    code = "target_leak"
    features: Sequence[str]
    columns: Sequence[str]  # that they are computed from
    target: str
    is_in_time: bool

    @property
    def finding(self) -> str:
        each = "it" if len(self.features) == 1 else "each"
        return (
            f"{listed(self.features)} may leak the target: alone, {each} predicts "
            f"{self.target!r} almost perfectly."
        )

    def __str__(self) -> str:
        unknown = "it" if len(self.columns) == 1 else "one of them"
        if list(self.columns) != list(self.features):
            unknown = f"{'one of ' * (len(self.columns) > 1)}{listed(self.columns)}"
        lags = " An earlier value of the target is fine if it is known by then." * self.is_in_time
        return (
            f"{self.finding} If {unknown} is not known when you predict, leave it out with "
            f"exclude.{lags}"
        )


def find_in_columns(data: CheckedData) -> list[TargetLeak]:
    """For each target that has any, the columns that give it away."""
    others = [name for name in data.names if not _is_clock(data, [name])]
    return [
        TargetLeak(names, names, target.target, data.time is not None)
        for target in data.target_kind.split_as_given(_limit_rows(data))
        if (names := _find_suspects(target, others))
    ]


def find_in_features(data: CheckedData, features: Sequence[Feature]) -> list[TargetLeak]:
    """Likewise the computed features, unless one of their columns does so by itself.

    Those from other rows are checked too, but not the target's own past, which is honest.
    """
    features = [each for each in features if not reads_target(data, each.inputs)]
    return [*_find_in_derived(data, inputs_of(features)), *_find_in_computed(data, features)]


def _find_in_derived(data: CheckedData, columns: Sequence[str]) -> list[TargetLeak]:
    if not (derived := [name for name in columns if name in data.derived]):
        return []
    is_in_time = data.time is not None
    return [
        TargetLeak(names, list_values_read(data.derived, names), target.target, is_in_time)
        for target in data.target_kind.split_as_given(_limit_rows(data))
        if (names := _find_suspects(target, derived))
    ]


def _find_in_computed(data: CheckedData, features: Sequence[Feature]) -> list[TargetLeak]:
    usable = (f for f in features if f.kind != "column" and data.types.keys() >= set(f.inputs))
    usable = (f for f in usable if not _is_clock(data, f.inputs))
    if not (computed := distinctly_named(usable, data.names)):
        return []
    data, found = _limit_rows(data), []
    data = data.joined(compute_for_training(data, computed))
    for target in data.target_kind.split_as_given(data):
        names = set(_find_suspects(target, [*inputs_of(computed), *(f.name for f in computed)]))
        if leaks := [f for f in computed if f.name in names and names.isdisjoint(f.inputs)]:
            shown = [each.name for each in leaks]
            columns = list_values_read(data.derived, inputs_of(leaks))
            found.append(TargetLeak(shown, columns, target.target, data.time is not None))
    return found


def _is_clock(data: CheckedData, names: Sequence[str]) -> bool:
    """Whether these are one column that says when a row is, which is known when it is predicted.

    Without `time`, that is any timestamp that is never missing, and the `later` scenario tests it.
    """
    if len(names) != 1:
        return False
    (position,) = data.positions(names)
    if data.time is not None:
        return is_time(data, position)
    return data.types[names[0]] in ("date", "datetime") and not np.isnan(data.X[:, position]).any()


def _limit_rows(data: CheckedData) -> CheckedData:
    """A sample; or with `time`, the latest rows, among which each still has the one before it."""
    if data.time is None:
        return subsample(data, MAX_ROWS)
    return data.take(np.sort(np.argsort(data.time, kind="stable")[-MAX_ROWS_IN_TIME:]))


def _find_suspects(data: CheckedData, names: Sequence[str]) -> list[str]:
    """Those of the columns that predict the data's one target almost perfectly."""
    if not names or data.height < FEWEST_ROWS or not data.varies:
        return []
    if not data.classes:
        data = replace(data, y=winsorize(data.y / np.abs(data.y).max()))
    skills = _screen(data, names)
    if skills and (subjects := find_subjects(data, data.names)):
        # Whatever is fixed for a subject looks up that subject's target, and leaks nothing.
        skills = _screen(replace(data, groups=subjects.codes), list(skills))
    max_error = 1.0
    if skills and data.time is not None:
        max_error = NAIVE_ERROR_SHARE * min(_measure_naive_errors(data), default=np.inf)
    return [name for name, skill in skills.items() if 1 - skill <= max_error]


def _screen(data: CheckedData, names: Sequence[str]) -> dict[str, float]:
    """The columns that reach a threshold, with their skill, the best first."""
    rows = subsample_rows(data, np.arange(data.height), MAX_ROWS, 0)
    shuffled = np.random.default_rng(0).permutation(rows)  # so that ties sort at random
    data = data.take(shuffled, data.positions(names))
    skills = _measure_skills(data)
    is_suspect = skills >= (CLASS_SKILL if data.classes else NUMBER_SKILL)
    if len(data.classes) == 2:
        ranked = np.flatnonzero((skills > _LEAST_SKILL_AT_AUC) & ~data.is_text)
        is_suspect[ranked] |= _measure_areas(data.take(columns=ranked)) >= ROC_AUC
    order = np.argsort(-skills, kind="stable")
    return {data.names[at]: float(skills[at]) for at in order[is_suspect[order]]}


def _measure_skills(data: CheckedData) -> np.ndarray:
    """The share of the target's variance that the best function of each column would explain.

    Rows that are neighbours in the column's order differ in their target by noise alone (Rice,
    1984). That needs no fit, and holds for any shape, for levels, and for missing values, which
    sort together. A column that is partly filled also counts by the rows that have it.
    """
    targets = [data.y] if data.classes else [data.y, scipy.stats.rankdata(data.y)]
    skills, fewest = np.zeros(data.width), min(FEWEST_FILLED, data.height / 2)
    for block in column_blocks(data):
        X = data.X[:, block].T
        order = np.argsort(X, axis=1, kind="stable")
        is_pair = np.ones((len(block), data.height - 1), bool)
        if data.groups is not None:
            is_pair = np.diff(data.groups[order]) != 0
        for y in targets:
            skills[block] = np.maximum(skills[block], _compare_neighbours(data, y[order], is_pair))
        counts = (~np.isnan(X)).sum(axis=1)
        for at in np.flatnonzero((counts < data.height) & (counts >= fewest)):
            rows = order[at, : counts[at]]
            for y in targets:
                filled = _compare_neighbours(
                    data, y[rows][None], is_pair[at, : len(rows) - 1][None]
                )
                skills[block[at]] = max(skills[block[at]], filled[0])
    return skills


def _compare_neighbours(data: CheckedData, y: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
    """For each order of the same targets, how much less neighbours differ than any two rows."""
    pairs = is_pair.sum(axis=1)
    differences = (_measure_steps(data, y) * is_pair).sum(axis=1) / pairs.clip(1)
    if not (usual := _measure_usual_step(data, y[0])):
        return np.zeros(len(y))
    return np.where(pairs >= FEWEST_ROWS - 1, 1 - differences / usual, 0)


def _measure_steps(data: CheckedData, y: np.ndarray) -> np.ndarray:
    return np.diff(y) != 0 if data.classes else np.square(np.diff(y))


def _measure_usual_step(data: CheckedData, y: np.ndarray) -> float:
    """The mean of `_measure_steps` in a random order."""
    if data.classes:
        return float(1 - np.square(np.bincount(y) / len(y)).sum())
    return float(2 * y.var())


def _measure_areas(data: CheckedData) -> np.ndarray:
    """Each number's ROC AUC at two classes, in its better direction and with missing at either end.

    Where one class is rare, a column can rank the rows all but perfectly and still have less skill.
    """
    areas = np.zeros(data.width)
    units = find_units(data, blocks=None)
    if min(len(np.unique(units[data.y == label])) for label in (0, 1)) < FEWEST_OF_A_CLASS:
        return areas
    ones = int(data.y.sum())
    for block in column_blocks(data):
        for end in (-np.inf, np.inf):
            X = data.X[:, block]
            ranks = scipy.stats.rankdata(np.where(np.isnan(X), end, X), axis=0)
            area = (data.y @ ranks / ones - (ones + 1) / 2) / (data.height - ones)
            areas[block] = np.maximum(areas[block], 0.5 + np.abs(area - 0.5))
            block = block[np.isnan(X).any(axis=0)]
    return areas


def _measure_naive_errors(data: CheckedData) -> Iterator[float]:
    """The error of predicting each target by the one before, as a share of a constant's.

    An honest lag of a smooth series is about that good, and a leak is far better. The rows may be
    one series, or one for each group or for each level of some column.
    """
    assert data.time is not None
    keys = [
        np.zeros(data.height),
        *(each for each in (data.groups, data.entity) if each is not None),
    ]
    coded = [at for at, column in enumerate(data.columns) if column.type in ("text", "integer")]
    for series in (*keys, *data.X.T[coded[:MAX_SERIES_COLUMNS]]):
        order = np.lexsort((data.time, series))
        follows = (np.diff(series[order]) == 0) & (np.diff(data.time[order]) > 0)
        if follows.mean() >= 0.5:
            steps = _measure_steps(data, data.y[order])[follows]
            yield float(2 * steps.mean() / _measure_usual_step(data, data.y))
