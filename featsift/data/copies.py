"""Rows that are copies of each other, and columns that are copies of the target."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from featsift.data.columns import Column, encode
from featsift.data.dataset import CheckedData
from featsift.data.structure import is_time

FEWEST_ROWS = 20  # among fewer distinct rows, a match may well be chance
BEYOND_CHANCE = 10  # times as many matches as chance gives
# Copies that raise the variance of a mean by less than this factor change no test or interval.
NOTABLE_DESIGN_EFFECT = 1.1
# Rows that differ in one column are copies only if the rest all but always fixes their target.
# In a designed experiment, that column is a factor, and the target changes with it.
NEAR_AGREEMENT = 0.99
_NEGLIGIBLE = 1e-6  # as a probability, or as an expected number of matches
_GLANCED_ROWS, _GLANCED_COLUMNS = 100, 8  # which settle most tables
_SEARCHED_ROWS = 5000  # for the column in which copies differ
_LIKELY_AGREEMENT = 0.9  # with less on those rows, that column is not worth a pass over the table


def with_copies(data: CheckedData) -> CheckedData:
    """The data with its copied rows marked, so that no split has them on both sides."""
    compared = data
    if data.unread_codes is not None:  # twice, since a text's words match less often than a level
        compared = data.with_columns(data.unread * 2, data.unread_codes.T, data.unread_codes.T)
    if (copies := find_copies(compared)) is None:
        return data
    sizes = np.bincount(copies)
    has_roles = data.groups is not None or data.time is not None
    if has_roles or sizes @ sizes < NOTABLE_DESIGN_EFFECT * data.height:
        return replace(data, copies=copies)
    return replace(data, copies=copies, groups=copies, groups_are_copies=True)


def find_copies(data: CheckedData) -> np.ndarray | None:
    """A code for each row, which only its copies share; or None if chance explains every match.

    Copies may differ in row numbers, and in one column such as a batch or a load time. With
    `time`, that is the column.
    """
    columns = [at for at in range(data.width) if not (_numbers_rows(data, at) or is_time(data, at))]
    events = [] if data.event is None else [data.event]
    targets = (*data.y.reshape(data.height, -1).T, *events)
    outcomes = code_rows(round_floats(*encode(pl.Series(each))) for each in targets)
    if not columns:
        return None
    rows, halves = _list_possible_copies(data, columns, outcomes)
    if not len(rows):
        return None
    if data.time is not None:
        copies = _match(data, columns, outcomes, is_near=True)
        return None if copies is None or _persist(copies, data.time) else copies
    if (odd := _find_odd_column(data, columns, outcomes, rows, halves)) is not None:
        others = [at for at in columns if at != odd]
        if (copies := _match(data, others, outcomes, is_near=True)) is not None:
            return copies
    return _match(data, columns, outcomes, is_near=False)


def _list_possible_copies(
    data: CheckedData, columns: Sequence[int], outcomes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that recur in the target and in one half of the columns, and each half's keys.

    Rows that differ in at most one column do, for any set of columns.
    """
    rows = np.arange(data.height)
    for some in (columns[:_GLANCED_COLUMNS], columns):
        halves = np.stack([_hash_rows(data, rows, some[start::2]) for start in (0, 1)])
        recur = np.logical_or(*map(_recur, halves + _hash(outcomes[rows], data.width)))
        if not len(rows := rows[recur]):
            break
    return rows, halves[:, recur]


def _find_odd_column(
    data: CheckedData,
    columns: Sequence[int],
    outcomes: np.ndarray,
    rows: np.ndarray,
    halves: np.ndarray,
) -> int | None:
    """The column that tells most of these rows apart, where the others and the target do not."""
    if len(columns) < 2:
        return None
    best, most = None, FEWEST_ROWS // 2 - 1
    for start in (0, 1):
        # A sample by the other half's key has a row's copies too.
        sample = np.argsort(halves[1 - start], kind="stable")[:_SEARCHED_ROWS]
        keys, target = halves[:, sample].sum(axis=0), _hash(outcomes[rows[sample]], data.width)
        repeats, whole_repeats = _count_repeats(keys), _count_repeats(keys + target)
        for at in columns[start::2]:
            without = keys - _hash_rows(data, rows[sample], [at])
            gain = _count_repeats(without + target) - whole_repeats
            if gain > most and gain >= _LIKELY_AGREEMENT * (_count_repeats(without) - repeats):
                best, most = at, gain
    return best


def _match(
    data: CheckedData, columns: Sequence[int], outcomes: np.ndarray, *, is_near: bool
) -> np.ndarray | None:
    """Codes that are equal where these columns and the target are, beyond chance.

    Rows of a few coarse columns match anyway, and so will new rows. To call those copies would
    take from a fold's training rows just the outcomes that it is tested on.
    """
    patterns = code_rows(_read(data, position) for position in columns)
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
    agreement = _measure_agreement(patterns[is_suspect], rows[is_suspect])
    if is_near and (is_copy.sum() < FEWEST_ROWS or agreement < NEAR_AGREEMENT):
        return None
    usual = np.mean(np.bincount(outcomes)[outcomes] - 1) / (data.height - 1)
    if agreement * (1 - usual) <= BEYOND_CHANCE * usual * (1 - agreement):
        return None
    return code_rows([np.where(is_copy, rows, -1 - np.arange(data.height))])


def _persist(copies: np.ndarray, time: np.ndarray) -> bool:
    """Whether equal rows mostly follow each other in time, as those of a lasting state do."""
    order = np.lexsort((time, copies))
    steps = np.diff(time[order])[np.diff(copies[order]) == 0]
    return bool((steps == 1).sum() >= (steps > 1).sum())


def _numbers_rows(data: CheckedData, position: int) -> bool:
    """Whether a column differs in every row, and is no measurement."""
    column, values = data.columns[position], data.X[:, position]
    head = values[:_GLANCED_ROWS]
    if column.type == "float" and (column.numbers(head) % 1 > 0).any():
        return False
    return _are_distinct(head) and _are_distinct(values)


def _are_distinct(values: np.ndarray) -> bool:
    return bool((np.diff(np.sort(values)) > 0).all())


def _read(data: CheckedData, position: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    return round_floats(data.columns[position], data.X[:, position][rows])


def round_floats(column: Column, codes: np.ndarray) -> np.ndarray:
    """Floats as the boosters see them, so that storage in 32 bits hides no copy."""
    return codes.astype(np.float32) if column.type == "float" else codes


def _hash(values: np.ndarray, salt: int) -> np.ndarray:
    """A key for each value, by SplitMix64. A row's key is their sum, so one can be taken out."""
    keys = np.where(np.isnan(values), np.inf, values).astype(float).view(np.uint64)
    keys += np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


def _hash_rows(data: CheckedData, rows: np.ndarray, columns: Iterable[int]) -> np.ndarray:
    hashes = (_hash(_read(data, at, rows), at) for at in columns)
    return sum(hashes, np.zeros(len(rows), np.uint64))


def _recur(keys: np.ndarray) -> np.ndarray:
    return pl.Series(keys).is_duplicated().to_numpy()


def _count_repeats(keys: np.ndarray) -> int:
    return int((np.diff(np.sort(keys)) == 0).sum())


def code_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Codes from 0, in the order of first appearance, that are equal where all the columns are."""
    keys = sum((_hash(each, at) for at, each in enumerate(columns)), np.zeros(1, np.uint64))
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _expect_matches(data: CheckedData, columns: Iterable[int]) -> np.ndarray:
    """How many other rows would have each row's values, if the columns were independent."""
    others = data.height - 1
    expected = np.full(data.height, float(others))
    for position in columns:
        values = _read(data, position)
        distinct, sizes = np.unique(values, return_counts=True)  # its inverse is slow on ties
        expected *= ((sizes - 1) / others)[np.searchsorted(distinct, values)]
        if expected.max() < _NEGLIGIBLE:
            break
    return expected


def _measure_agreement(patterns: np.ndarray, rows: np.ndarray) -> float:
    """How often rows with the same columns have the same target.

    Columns that depend on each other, such as a shop's attributes, match more often than
    independent ones. But only copies always match in their target too.
    """
    sizes = np.bincount(patterns)[patterns]
    return float(np.average((np.bincount(rows)[rows] - 1) / (sizes - 1), weights=1 / sizes))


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
