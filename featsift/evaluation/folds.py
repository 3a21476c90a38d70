"""The outer folds: cut from the table, or made of a test set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from featsift import reading
from featsift.data.attaching import name_target
from featsift.data.checking import column_named, list_targets, named_targets
from featsift.data.columns import encode
from featsift.data.copies import code_rows, find_training_rows, round_floats
from featsift.data.dataset import CheckedData
from featsift.data.splits import (
    Split,
    keep_divisible,
    make_folds,
    split_off_test,
)
from featsift.data.units import is_long
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError, listed
from featsift.execution.sending import derive
from featsift.features.types import type_of
from featsift.reading.sparse import SparseTable, is_sparse
from featsift.selection import rows
from featsift.selectors import sparse_input
from featsift.settings import Settings
from featsift.settings.shared import reusable_splits

if TYPE_CHECKING:
    from featsift.evaluation.selecting import Graph

# Up to this size, the default folds are cut a second time if the first cannot tell.
# So are the three of a long table.
REPEAT_ROWS, REPEAT_CELLS = 1000, 10_000
FOLDS, LONG_TABLE_FOLDS = 5, 3


@dataclass(frozen=True)
class FoldScreens:
    """For each outer fold, the columns that a screen of its training rows alone has left."""

    data: CheckedData  # every row, and each column that any screen has left
    names: Sequence[Sequence[str]]
    screened_out: Sequence[int]

    @classmethod
    def gather(cls, whole: CheckedData, folds: Iterable[CheckedData]) -> "FoldScreens":
        """`whole` was screened on all rows. Each of `folds` has those rows, with other columns."""
        data, names, screened_out = whole, [], []
        for fold in folds:
            data = data.beside(fold.only(name for name in fold.names if name not in data.types))
            names.append(fold.names)
            screened_out.append(fold.screened_out)
        # Only the columns that the settings name need a verdict in a fold.
        aside = [each for each in whole.summary.set_aside if each.stage != sparse_input.STAGE]
        set_aside = tuple(each for each in aside if each.feature not in data.types)
        return cls(data.with_summary(set_aside=set_aside), names, screened_out)

    def take(self, number: int, rows: np.ndarray) -> CheckedData:
        """These rows, with the columns of the fold of this number."""
        part = self.data.take(rows, self.data.positions(self.names[number]))
        return part.with_summary(screened_out=self.screened_out[number])

    def excluding(self, names: Sequence[str]) -> "FoldScreens":
        left = [[name for name in each if name not in names] for each in self.names]
        return replace(self, data=derive(CheckedData.excluding, self.data, names), names=left)


class OuterFolds(list[Split]):
    """The folds, and in `spare` a second cut of the same rows for when these cannot tell."""

    spare: Sequence[Split] = ()
    screens: FoldScreens | None = None  # of a large sparse matrix


def count_default_folds(data: CheckedData) -> int:
    """A long table has fewer, since their many test rows tell how sure the result is."""
    return LONG_TABLE_FOLDS if is_long(data) else FOLDS


def cut_outer_folds(data: CheckedData, outer_cv: Any, seed: int, gap: int) -> list[Split]:
    default = count_default_folds(data)
    return make_folds(data, outer_cv, default=default, seed=seed, gap=gap, setting="outer_cv")


def outer_folds(
    data: CheckedData, outer_cv: Any, graph: "Graph", inputs: Mapping[str, Any] | None = None
) -> list[Split]:
    """Screened data needs the `inputs` that it was made from, to be screened in each fold."""
    settings: Settings = graph.config["settings"]
    try:
        outer_cv = reusable_splits(outer_cv)
    except ValueError as error:
        raise FeatsiftError(f"outer_cv cannot be {outer_cv!r:.80}: {error}.") from None

    def cut(seed: int) -> list[Split]:
        folds = cut_outer_folds(data, outer_cv, seed, settings.gap)
        return keep_divisible(data, folds, settings.cv, settings.gap)

    # Other seeds than the inner folds', which would otherwise line up with these.
    folds = OuterFolds(cut(settings.seed + 1))
    if (event := data.event) is not None and not any(
        event[train].any() and event[test].any() for train, test in folds
    ):
        raise FeatsiftError(
            "no outer fold has events in both its training and its test rows, so nothing can be "
            "measured. Evaluate on a table whose events lie in more groups or periods."
        )
    if data.is_screened:
        assert inputs is not None
        folds.screens = _screen_again(graph, inputs, data, folds)
        return folds
    small = data.height <= REPEAT_ROWS and data.X.size <= REPEAT_CELLS
    # Time can be cut in one way only, and so can a few groups that each make a fold.
    can_differ = data.time is None and (data.groups is None or len(set(data.groups)) > len(folds))
    if (
        outer_cv is None
        and (small or is_long(data))
        and can_differ
        and settings.time_budget is None
    ):
        folds.spare = cut(settings.seed + 2)
    return folds


def _screen_again(
    graph: "Graph", inputs: Mapping[str, Any], data: CheckedData, folds: Sequence[Split]
) -> FoldScreens:
    def check(train: np.ndarray) -> CheckedData:
        table = replace(SparseTable.of(inputs["data"]), screened_rows=train)
        given = {**inputs, "data": table}
        # The user may have nodes of these names, which only an override displaces.
        overrides = given if isinstance(graph, RunningGraph) else None
        return graph.execute(["checked_data"], overrides, inputs=given)["checked_data"]

    return FoldScreens.gather(data, (check(train) for train, _ in folds))


def with_test_rows(
    graph: "Graph", data: Any, test: Any, target: str | Sequence[str]
) -> tuple[CheckedData, list[Split]]:
    """Both tables as one, so that levels and classes are coded alike, and the split."""
    config = graph.config
    is_large = any(is_sparse(each) and not SparseTable.of(each).is_small for each in (data, test))
    named = name_target(data, target, (), None, None)[1]
    if is_large or list_targets(named) != list_targets(target):
        raise FeatsiftError(
            "test takes no large sparse matrix, and needs a target that is a column's name. Stack "
            "the rows of both, and pass outer_cv=[(training_rows, test_rows)]."
        )
    options = graph.execute(["read_options"])["read_options"]
    expected = reading.Expected(
        config["categorical"],
        config["settings"]._list_keys(),
        targets=list_targets(target),
        time=config["time"],
    )
    table = reading.load(data, options, expected)
    first = table.frame
    second, test_notes = rows.read_like(table, reading.with_options(test, options.without_lines()))
    for name in named_targets(first.columns, target):
        column_named(name, second.columns, "the target in test")
    optional = graph.config["exclude"]
    if absent := [n for n in first.columns if n not in second.columns and n not in optional]:
        raise FeatsiftError(f"test lacks {listed(absent)}. Give it the same columns as data.")
    shared = pl.DataFrame({each.name: each for each in second if each.name in first.columns})
    both = pl.concat([first, shared], how="diagonal_relaxed")
    for series in first:
        if (both[series.name].dtype == pl.String) and series.dtype.is_numeric():
            raise FeatsiftError(
                f"{series.name!r} holds numbers in data and text in test. Mend test."
            )
    notes = (*table.notes, *(f"In test: {note}" for note in test_notes))
    offsets = {n: each.extend_constant(None, second.height) for n, each in table.offsets.items()}
    inputs = {"data": replace(table, frame=both, notes=notes, offsets=offsets), "target": target}
    checked = graph.execute(["checked_data"], inputs=inputs)["checked_data"]
    split = split_off_test(checked, first.height, graph.config["gap"])
    compared = (each for each in both if each.name in shared.columns and type_of(each.dtype))
    whole_rows = code_rows(round_floats(*encode(each))[checked.rows] for each in compared)
    if len(seen := find_training_rows(checked, split, whole_rows)):
        raise FeatsiftError(
            f"{len(seen):,} of the {len(split[1]):,} rows of test are also in data, first row "
            f"{checked.rows[seen[0]] - first.height + 1:,} of test, so they would flatter the "
            "score. Remove them from test, or pass all the rows as data and leave test unset."
        )
    return checked, [split]
