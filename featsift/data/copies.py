"""Rows that are copies of each other, and columns that are copies of the target."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData

FEWEST_ROWS = 20  # among fewer distinct rows, a match may well be chance
BEYOND_CHANCE = 10  # times as many matches as chance gives
# Copies that raise the variance of a mean by less than this factor change no test or interval.
NOTABLE_DESIGN_EFFECT = 1.1
_NEGLIGIBLE = 1e-6  # as a probability, or as an expected number of matches


def with_copies(data: CheckedData) -> CheckedData:
    """The data with its copied rows marked, so that every split keeps them together.

    With `time`, a copy has the same time, and so is on the same side already.
    """
    if data.time is not None or (copies := find_copies(data)) is None:
        return data
    sizes = np.bincount(copies)
    if data.groups is not None or sizes @ sizes < NOTABLE_DESIGN_EFFECT * data.height:
        return replace(data, copies=copies)
    return replace(data, copies=copies, groups=copies, groups_are_copies=True)


def find_copies(data: CheckedData) -> np.ndarray | None:
    """A code for each row, which only its copies share; or None if chance explains every match.

    Rows of a few coarse columns match anyway, and so will new rows. To call those copies would
    take from a fold's training rows just the outcomes that it is tested on.
    """
    if (columns := _list_compared(data)) is None:
        return None
    patterns = code_rows(data.X[:, position] for position in columns)
    if patterns.max() + 1 == data.height:
        return None
    events = [] if data.event is None else [data.event]
    outcomes = code_rows([*data.y.reshape(data.height, -1).T, *events])
    rows = code_rows([patterns, outcomes])
    if not FEWEST_ROWS <= rows.max() + 1 < data.height:
        return None
    by_chance = _expect_matches(data, columns)
    matches = np.bincount(patterns)[patterns] - 1
    is_suspect = matches > BEYOND_CHANCE * by_chance
    is_copy = is_suspect & (np.bincount(rows)[rows] > 1)
    # Of many rare patterns, a few recur by chance.
    if is_copy.sum() <= 2 * by_chance[by_chance < 1 / BEYOND_CHANCE].sum():
        return None
    if not _agree_on_target(patterns[is_suspect], rows[is_suspect], outcomes):
        return None
    return code_rows([np.where(is_copy, rows, -1 - np.arange(data.height))])


def _list_compared(data: CheckedData) -> list[int] | None:
    """The columns that a copy repeats, which a row number or a load time is not.

    None if a measurement differs in every row, so that there can be no copy.
    """
    compared = []
    for position, column in enumerate(data.columns):
        values = data.X[:, position]
        if _are_distinct(values[:100]) and _are_distinct(values):
            if column.type == "float" and (column.numbers(values) % 1 > 0).any():
                return None
        else:
            compared.append(position)
    return compared or None


def _are_distinct(values: np.ndarray) -> bool:
    return bool((np.diff(np.sort(values)) > 0).all())


def code_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Codes from 0, in the order of first appearance, that are equal where all the columns are."""
    keys = np.zeros(1, np.uint64)
    for values in columns:
        keys = keys + np.where(np.isnan(values), np.inf, values).astype(float).view(np.uint64)
        keys = (keys ^ keys >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _expect_matches(data: CheckedData, columns: Iterable[int]) -> np.ndarray:
    """How many other rows would have each row's values, if the columns were independent."""
    others = data.height - 1
    expected = np.full(data.height, float(others))
    for position in columns:
        _, codes, sizes = np.unique(data.X[:, position], return_inverse=True, return_counts=True)
        expected *= (sizes[codes] - 1) / others
        if expected.max() < _NEGLIGIBLE:
            break
    return expected


def _agree_on_target(patterns: np.ndarray, rows: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether rows with the same columns have the same target far more often than any two rows.

    Columns that depend on each other, such as a shop's attributes, match more often than
    independent ones. But only copies always match in their target too.
    """
    sizes = np.bincount(patterns)[patterns]
    agreement = np.average((np.bincount(rows)[rows] - 1) / (sizes - 1), weights=1 / sizes)
    usual = np.mean(np.bincount(outcomes)[outcomes] - 1) / (len(outcomes) - 1)
    return bool(agreement * (1 - usual) > BEYOND_CHANCE * usual * (1 - agreement))


def find_training_rows(
    data: CheckedData, split: tuple[np.ndarray, np.ndarray], whole_rows: np.ndarray
) -> np.ndarray:
    """The test rows that are training rows, unless chance explains them.

    `whole_rows` is a code for each row's values in all columns, those set aside too. By Good and
    Turing, a new row is among the training rows about as often as one of those is among the others.
    """
    train, test = split
    if data.copies is not None and (copied := np.isin(data.copies[test], data.copies[train])).any():
        return test[copied]
    seen = test[np.isin(whole_rows[test], whole_rows[train])]
    sizes = np.bincount(whole_rows[train])
    share = (sizes[sizes > 1].sum() + 1) / (len(train) + 1)
    is_many = len(seen) >= min(len(test), BEYOND_CHANCE * share * len(test))
    chance = scipy.special.bdtrc(len(seen) - 1, len(test), share)
    return seen if is_many and chance < _NEGLIGIBLE else seen[:0]


class Answer(NamedTuple):
    """One of the columns that are to be predicted."""

    name: str
    values: np.ndarray
    is_classes: bool


def find_copied_target(column: Column, codes: np.ndarray, answers: Iterable[Answer]) -> str | None:
    """The target that has this column's values, or its classes under other labels."""
    for name, y, is_classes in answers if len(codes) >= FEWEST_ROWS else ():
        for count in (FEWEST_ROWS, len(y)):  # the first few rows rule out most columns
            rows = np.flatnonzero(~np.isnan(y[:count]))
            if is_classes:
                is_same = _are_relabelled(codes[rows], y[rows])
            else:
                is_same = column.type != "text" and (column.numbers(codes[rows]) == y[rows]).all()
            if not is_same:
                break
        else:
            return name
    return None


def _are_relabelled(codes: np.ndarray, y: np.ndarray) -> bool:
    """Missing counts as a label, as in a flag that is set for one class and blank for the other."""
    pairs = set(zip(np.where(np.isnan(codes), np.inf, codes).tolist(), y.tolist(), strict=True))
    return len(pairs) == len({code for code, _ in pairs}) == len({label for _, label in pairs})
