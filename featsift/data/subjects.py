"""Columns of IDs that repeat, as a patient's or a customer's does, though `groups` names none."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.features.identifiers import is_named_as_id

# The fewest levels, and the least share of rows whose level recurs. Where more rows are alone in
# their level, shuffled folds have tested unseen levels already. A name is evidence, so asks less.
_NAMED, _UNNAMED = (10, 0.25), (20, 0.8)
_FALSE_ALARM_RATE = 0.001
_MIN_ROUGHNESS = 0.25  # about 0.5 for codes, and 0 for a measure with a smooth effect


class Subjects(NamedTuple):
    column: str
    codes: np.ndarray  # for each row; one without an ID has a code of its own
    explained: float  # the target's share of variance between IDs, or 0 if chance may explain it


def find_subjects(data: CheckedData, names: Iterable[str]) -> Subjects | None:
    """The repeated ID that matters most: of these columns, any named as an ID, and one excluded."""
    named = (name for name in data.names if is_named_as_id(name))
    columns = [(data.columns[at], data.X[:, at]) for at in data.positions([*names, *named])]
    if data.summary.excluded_id is not None and data.excluded_id_codes is not None:
        columns.append((data.summary.excluded_id, data.excluded_id_codes))
    return choose_subjects(data, columns)


def choose_subjects(
    data: CheckedData, columns: Iterable[tuple[Column, np.ndarray]]
) -> Subjects | None:
    """Of these columns and their codes, the repeated ID on which the target depends most."""
    usable = [each for each in columns if each[0].type in ("text", "integer", "float")]
    if data.has_named_groups or not usable:
        return None
    outcomes = data.outcomes()
    outcomes = outcomes / (np.abs(outcomes).max() or 1)
    found = (_examine(data, *each, outcomes, _FALSE_ALARM_RATE / len(usable)) for each in usable)
    return max(
        filter(None, found),
        key=lambda each: (is_named_as_id(each.column), each.explained),
        default=None,
    )


def _examine(
    data: CheckedData,
    column: Column,
    values: np.ndarray,
    outcomes: np.ndarray,
    false_alarm_rate: float,
) -> Subjects | None:
    present, is_named = ~np.isnan(values), is_named_as_id(column.name)
    # pandas holds whole numbers as floats if one is missing.
    if column.type == "float" and not (is_named and (values[present] % 1 == 0).all()):
        return None
    _, codes, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    fewest, min_recurring = _NAMED if is_named else _UNNAMED
    if len(sizes) < fewest or sizes[sizes > 1].sum() < min_recurring * len(values):
        return None
    if data.copies is not None and _are_only_copies(codes, data.copies[present]):
        return None
    outcomes = outcomes[present]
    explained = _measure_gain(codes, np.zeros_like(codes), outcomes, false_alarm_rate)
    # A category, such as a country, has fewer levels than rows in each.
    if not is_named and not (explained and len(sizes) >= sizes.mean()):
        return None
    if not is_named and column.type == "integer":
        # In a measure, such as age, neighbouring numbers have nearly the same target.
        roughness = _measure_gain(codes, codes // 2, outcomes, false_alarm_rate)
        if roughness < _MIN_ROUGHNESS * explained:
            return None
    every_row = np.cumsum(~present) + len(sizes) - 1
    every_row[present] = codes
    return Subjects(column.name, every_row, explained)


def _are_only_copies(codes: np.ndarray, copies: np.ndarray) -> bool:
    """Whether an ID repeats only where its whole row does, which the folds allow for already."""
    return bool(len(np.unique(copies)) <= codes.max() + 1)


def _measure_gain(
    fine: np.ndarray, coarse: np.ndarray, outcomes: np.ndarray, false_alarm_rate: float
) -> float:
    """The share of the variance that means by the fine codes explain beyond the coarse codes'.

    It is less what chance gives, and 0 unless their F test passes.
    """
    added, left = fine.max() - coarse.max(), len(fine) - fine.max() - 1
    residual = _sum_squared_residuals(fine, outcomes)
    gain, noise = _sum_squared_residuals(coarse, outcomes) - residual, residual / left
    if gain <= scipy.special.fdtri(added, left, 1 - false_alarm_rate) * added * noise:
        return 0.0
    return float((gain - added * noise) / _sum_squared_residuals(np.zeros_like(fine), outcomes))


def _sum_squared_residuals(codes: np.ndarray, outcomes: np.ndarray) -> float:
    sizes = np.bincount(codes)
    return sum(np.square(y - (np.bincount(codes, y) / sizes)[codes]).sum() for y in outcomes.T)
