"""From a large sparse matrix to checked data of a few columns, with a verdict on each other one."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from featsift import reading
from featsift.data.checking import STAGE as INPUT
from featsift.data.checking import column_named, list_targets, named_roles
from featsift.data.dataset import CheckedData, Verdict
from featsift.memory import require_memory
from featsift.messages import reasons
from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.messages.text import counted
from featsift.reading.sparse import FEWER_COLUMNS, SparseTable
from featsift.selection.result import as_selection
from featsift.selectors.sparse_screen import screen

STAGE = "screen"
DENSE_CELLS = 20_000_000  # that the screen may leave, within these bounds on its room
MIN_COLUMNS = 100
MAX_COLUMNS = 1000
WELL_FILLED = 0.05  # the share of non-zero rows from which a column may go on without a test
UNTESTED_SHARE = 0.25  # of the room, at most, unless it would hold every column
VERDICT_BYTES = 1200  # at the peak of a run, for each column of the matrix

# The ordinary check of a table, given the settings `exclude` and `costs`.
Check = Callable[[Any, tuple, dict | None], CheckedData]


@dataclass(frozen=True)
class ScreenedOut(Reason):
    code = "screened_out"
    non_zero: int
    tested: int

    def __str__(self) -> str:
        return (
            f"non-zero in {counted(self.non_zero, 'row')}, and not significantly related to the "
            f"target after correcting for {counted(self.tested, 'test')}"
        )


@dataclass(frozen=True)
class CrowdedOut(Reason):
    code = "crowded_out"
    room: int

    def __str__(self) -> str:
        return (
            "related to the target, but screening a sparse matrix of this size passes only "
            f"{counted(self.room, 'column')}, and others ranked higher"
        )


@dataclass(frozen=True)
class SparseScreen(Caution):
    code = "sparse_screen"
    tested: int
    passed: int
    untested: int
    crowded_out: int

    def __str__(self) -> str:
        text = (
            f"The sparse matrix is too large to make dense, so it was screened: {self.passed:,} of "
            f"{counted(self.tested, 'column')} passed a test against the target, and "
            f"{self.untested:,} went on without one. A column that matters only together with "
            "another can be missed; name it in keep."
        )
        if self.crowded_out:
            text += f" There was no room for {self.crowded_out:,} more that passed the test."
        return text


def check_input(
    data: Any,
    check: Check,
    *,
    target: Any,
    roles: Mapping[str, str | None],
    named: Iterable[object],
    formulas: Mapping[str, str] | None,
    previous: Any,
    exclude: tuple,
    costs: dict | None,
    seed: int,
) -> CheckedData:
    """Any table, checked. A large sparse matrix is screened first, but for the columns in use."""
    if not isinstance(data, SparseTable) or data.is_small:
        return check(data, exclude, costs)
    named_roles(data.columns, target, roles)  # so that a misspelling is looked up among all columns
    needed = [*list_targets(target), *roles.values(), *named, *_list_needed(formulas, previous)]
    return _check_screened(data, check, needed, exclude, costs, seed)


def _list_needed(formulas: Mapping[str, str] | None, previous: Any) -> list[str]:
    """The columns of a matrix that formulas or a previous selection may use."""
    in_formulas = re.findall(r"\bx\d+\b", " ".join((formulas or {}).values()).casefold())
    return [*in_formulas, *([] if previous is None else as_selection(previous).inputs)]


def _check_screened(
    table: SparseTable,
    check: Check,
    named: Iterable[object],
    exclude: tuple,
    costs: dict | None,
    seed: int,
) -> CheckedData:
    """The checked data of the columns that pass the screen, the fullest, and those `named`."""
    what = f"a decision for each of {len(table.names):,} columns"
    require_memory(VERDICT_BYTES * len(table.names), what, FEWER_COLUMNS)
    known = dict.fromkeys(table.columns)
    names = np.array(table.names, object)
    excluded = {column_named(name, known, "exclude") for name in exclude}
    prices = {column_named(name, known, "costs"): price for name, price in (costs or {}).items()}
    needed = {reading.find_column(name, known) for name in named if name is not None}
    height = table.matrix.shape[0]

    def check_columns(positions: np.ndarray) -> CheckedData:
        frame = table.to_frame(names[positions])
        return check(
            reading.Table(frame),
            tuple(name for name in frame.columns if name in excluded),
            {name: prices[name] for name in frame.columns if name in prices},
        )

    is_needed = np.array([name in needed for name in names])
    is_excluded = np.array([name in excluded for name in names])
    is_free = ~is_needed & ~is_excluded
    room = int(np.clip(DENSE_CELLS // max(1, height), MIN_COLUMNS, MAX_COLUMNS))
    max_untested = room if is_free.sum() <= room else int(UNTESTED_SHARE * room)
    fullest = _find_fullest(table.by_column, is_free, max_untested)
    untested = np.union1d(np.flatnonzero(is_needed), fullest)
    first = check_columns(untested)  # settles the rows, the target and the roles

    columns = table.by_column if first.height == height else table.by_column[first.rows]
    is_tested = is_free & ~_is_constant(columns)
    is_tested[untested] = False
    candidates = np.flatnonzero(is_tested)
    given = np.array([at for at in untested if names[at] in first.types], np.intp)
    rows = table.screened_rows
    seen = (columns, first) if rows is None else (columns[rows], first.take(rows, []))
    passed, crowded_out = screen(*seen, candidates, given, room - len(fullest), seed)
    dense = np.union1d(untested, passed)
    data = check_columns(dense) if len(passed) else first

    causes = _explain(columns, is_excluded, is_tested, set(crowded_out), room)
    rest = np.setdiff1d(np.arange(len(names)), dense)
    verdicts = [Verdict.of(names[at], STAGE if is_tested[at] else INPUT, causes(at)) for at in rest]
    data = data.with_summary(
        columns=table.columns,
        fingerprint=_fingerprint(data, columns),
        set_aside=(*data.summary.set_aside, *verdicts),
    )
    if not len(candidates):
        return data
    caution = SparseScreen(len(candidates), len(passed), len(given), len(crowded_out))
    return data.with_summary(
        screened_out=len(candidates) - len(passed), cautions=(*data.summary.cautions, caution)
    )


def _find_fullest(columns: scipy.sparse.csc_array, allowed: np.ndarray, most: int) -> np.ndarray:
    """The well-filled columns, or else the one fullest. The target has no say in this choice."""
    counts = np.diff(columns.indptr)
    varying = np.flatnonzero(allowed & ~_is_constant(columns))
    order = varying[np.argsort(-counts[varying], kind="stable")][:most]
    return order[: max(1, int((counts[order] >= WELL_FILLED * columns.shape[0]).sum()))]


def _is_constant(columns: scipy.sparse.csc_array) -> np.ndarray:
    """Whether each column has one value in every row, or is missing in every row."""
    counts = np.diff(columns.indptr)
    constant = counts == 0
    for at in np.flatnonzero(counts == columns.shape[0]):
        values = columns.data[columns.indptr[at] : columns.indptr[at + 1]]
        constant[at] = not np.isfinite(values).any() or (values == values[0]).all()
    return constant


def _explain(
    columns: scipy.sparse.csc_array,
    is_excluded: np.ndarray,
    is_tested: np.ndarray,
    crowded_out: Collection[int],
    room: int,
) -> Callable[[int], Reason]:
    """Why the column at a position was not made dense."""
    counts = np.diff(columns.indptr)
    tested = int(is_tested.sum())

    def explain(at: int) -> Reason:
        if is_excluded[at]:
            return reasons.Excluded()
        if is_tested[at]:
            return CrowdedOut(room) if at in crowded_out else ScreenedOut(int(counts[at]), tested)
        is_missing = counts[at] and not np.isfinite(columns.data[columns.indptr[at]])
        return reasons.AllMissing() if is_missing else reasons.Constant()

    return explain


def _fingerprint(data: CheckedData, columns: scipy.sparse.csc_array) -> str:
    digest = hashlib.sha256(data.summary.fingerprint.encode())
    for part in (columns.indptr, columns.indices, columns.data):
        digest.update(np.ascontiguousarray(part, float).data)
    return digest.hexdigest()
