"""Columns that stand for `time` or `groups`. If those are not set, a score is optimistic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import CheckedData
from featsift.data.subjects import find_subjects
from featsift.errors import listed
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.text import TEXT_KINDS
from featsift.messages.cautions import Caution

_TIMESTAMPS = ("date", "datetime")
_MAX_SERIES_COLUMNS = 20
_GLANCED_ROWS = 100  # which rule out most columns


@dataclass(frozen=True)
class TimestampKept(Caution):
    code = "timestamp_kept"
    columns: Sequence[str]

    def __str__(self) -> str:
        kept = f"date or timestamp {listed(self.columns)} was"
        if len(self.columns) > 1:
            kept = f"dates or timestamps {listed(self.columns)} were"
        return (
            f"The raw {kept} kept on shuffled rows, where a "
            "model can look up a row's neighbours in time. If new rows will come later than "
            f"these, set time={self.columns[0]!r}."
        )


@dataclass(frozen=True)
class RepeatedId(Caution):
    code = "repeated_id"
    column: str
    is_read: bool  # by a chosen feature

    def __str__(self) -> str:
        risk = "The features were chosen to predict the IDs seen here."
        if not self.is_read:
            risk = "No feature reads it, but other columns may stand in for the IDs seen here."
        return (
            f"{self.column!r} repeats as a patient's or a customer's ID does, and its rows have "
            f"similar targets. {risk} If new rows will have others, set groups={self.column!r}."
        )


@dataclass(frozen=True)
class HistoryUnused(Caution):
    code = "history_unused"
    entity: str
    example: str
    is_named: bool = False  # by the setting

    def __str__(self) -> str:
        entity = "" if self.is_named else f"entity={self.entity!r} and "
        return (
            f"{self.entity!r} repeats over time: for features from its earlier rows, pass "
            f"{entity}how long a target takes to be known, such as horizon={self.example!r}."
        )


def find_series(data: CheckedData) -> str | None:
    """An ID that repeats, or a column that has one row for each level and time, as in a panel."""
    assert data.time is not None
    own = data.only(name for name in data.names if name not in data.derived)
    coded = [name for name, kind in own.types.items() if kind in ("text", "integer")]
    times = len(np.unique(data.time))
    for at in own.positions(coded[:_MAX_SERIES_COLUMNS] if 2 < times <= data.height / 2 else ()):
        levels, codes = np.unique(own.X[:, at], return_inverse=True)
        is_filled = len(levels) * times <= 2 * data.height
        if is_filled and len(np.unique(data.time * len(levels) + codes)) == data.height:
            return own.names[at]
    subjects = find_subjects(own, [name for name in coded if own.types[name] == "text"])
    return subjects and subjects.column


def find_unnamed_structure(data: CheckedData, features: Sequence[Feature]) -> Iterator[Caution]:
    """With `time`, the user predicts the future of known subjects, so neither needs a change."""
    if data.time is not None or not features:
        return
    raw = [feature.name for feature in features if feature.kind == "column"]
    if timestamps := [name for name in raw if data.types[name] in _TIMESTAMPS]:
        yield TimestampKept(timestamps)
    whole = inputs_of(each for each in features if each.kind not in TEXT_KINDS)
    if (subjects := find_subjects(data, whole)) and subjects.explained:
        yield RepeatedId(subjects.column, subjects.column in whole)


def find_clock(data: CheckedData, features: Sequence[Feature]) -> str | None:
    """The first timestamp or row number that a feature is made of alone."""
    names = (f.inputs[0] for f in features if len(f.inputs) == 1)
    alone = data.only(name for name in names if name in data.types)
    numbers = set(find_row_numbers(alone))
    clocks = (name for name, kind in alone.types.items() if kind in _TIMESTAMPS or name in numbers)
    return next(clocks, None)


def find_row_numbers(data: CheckedData) -> Iterator[str]:
    """Unique whole numbers that count up the rows, fill a range or sort with the target."""
    data = data.target_kind.split_as_given(data)[0]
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
            if is_time(data, int(position)):
                continue
            counts_up = (np.diff(order) == 1).all() or (np.diff(order) == -1).all()
            by_target = np.diff(data.y[order])
            if counts_up or steps.mean() < 2 or (by_target >= 0).all() or (by_target <= 0).all():
                yield data.names[position]


def is_time(data: CheckedData, position: int) -> bool:
    """Whether this is the `time` column, or another that rises with it."""
    if data.time is None:
        return False
    for count in (_GLANCED_ROWS, data.height):
        time, codes = data.time[:count], data.X[:count, position]
        by_rank = np.full(time.max() + 1, np.nan)
        by_rank[time] = codes
        in_order = by_rank[~np.isnan(by_rank)]
        if data.is_text[position]:  # whose codes are in alphabetical order
            in_order = np.sort(in_order)
        if not (np.array_equal(by_rank[time], codes) and (np.diff(in_order) > 0).all()):
            return False
    return True
