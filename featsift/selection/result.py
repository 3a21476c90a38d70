"""The `Selection`: which features were chosen and why, and how to compute them from raw rows."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from warnings import warn

import polars as pl

from featsift import reading
from featsift.errors import FeatsiftError, listed
from featsift.features.feature import Feature, from_record, inputs_of
from featsift.files import replacing
from featsift.messages.generation import FittedRows
from featsift.reading.sparse import SparseTable, is_sparse, to_matrix
from featsift.selection import document, fitted_rows, resizing, rows, sql, story
from featsift.selection.fitted_frontier import read_frontier
from featsift.selection.frontier import Frontier

WHERE_IT_RUNS = frozenset({"n_jobs", "scheduler", "cache_dir"})  # settings that change no result
_VERDICT = dict.fromkeys(("feature", "kept", "stage", "code", "related", "reason"), pl.String) | {
    "kept": pl.Boolean
}


class Selection:
    """The result of `select`, of the `selection` artifact, or of `load`."""

    def __init__(
        self,
        chosen: Sequence[Feature],
        types: Mapping[str, str],
        decisions: pl.DataFrame,
        *,
        warnings: Sequence[str],
        candidates: Sequence[Feature],
        passed: Sequence[tuple[str, str, str]],
        settings: Mapping[str, Any],
        data: Mapping[str, Any],
        profile: Mapping[str, Any] | None = None,
        frontier: Frontier | None = None,
    ) -> None:
        self._chosen, self._types = tuple(chosen), dict(types)
        self._candidates, self._settings, self._data = tuple(candidates), dict(settings), dict(data)
        self._passed = tuple(passed)  # feature, stage and reason, for each stage that kept it
        self._profile = profile  # by column, for `drift`; files of format 1 have none
        self._frontier = frontier
        self._versions = dict(document.library_versions())
        self.decisions = decisions
        self.warnings = list(warnings)

    @property
    def features(self) -> list[str]:
        """The chosen features' names, most useful first."""
        return [feature.name for feature in self._chosen]

    @property
    def inputs(self) -> list[str]:
        """The raw columns that the features need."""
        return inputs_of(self._chosen)

    @property
    def frontier(self) -> pl.DataFrame:
        """The best set found at each size: `size`, `features`, `score`, `spread` and `cost`.

        The score is cross-validated, in the run's `metric`, and higher is better. The features were
        chosen on the same rows, so it is optimistic; `evaluate` gives the curve without that bias.
        """
        return self._get_frontier().to_frame()

    def at(self, size: int | None = None, *, max_cost: float | None = None) -> "Selection":
        """The selection at another point of the frontier, without another search.

        Pass a `size`, or else `max_cost` for the set with the best score that costs no more.
        """
        frontier = self._get_frontier()
        size = resizing.find_size(frontier, size, max_cost)
        if size == len(self._chosen):
            return self
        return _from_document(document.plain(resizing.resize(self._document(), frontier, size)))

    def expressions(self) -> list[pl.Expr]:
        """One Polars expression for each feature."""
        spellings = self._data.get("reading", {})
        return [rows.with_inputs_read(each, self._types, spellings) for each in self._chosen]

    def transform(self, data: Any, **options: Any) -> Any:
        """The features of raw rows, as a Polars frame. A LazyFrame stays lazy.

        `data` is anything that `read_table` takes, and needs only the `inputs`. The keywords are
        those of `read_table`, such as `sheet`. A SciPy sparse matrix gives a sparse matrix.
        """
        source = reading.with_options(data, options)
        if is_sparse(data):
            self._check_width(data)
            return to_matrix(self._compute_blocks(SparseTable.of(data)), like=data)
        features, notes = self._compute(source)
        for note in notes:
            warn(note, stacklevel=2)
        return features if isinstance(data, pl.LazyFrame) else rows.collected(features)

    def drift(self, rows: Any, **options: Any) -> pl.DataFrame:
        """How new rows differ from those that the selection was made on.

        The arguments are those of `transform`. The result has a row for each of `inputs`:
        `column`, `drifted`, `reason`, and the figures behind them.
        """
        from featsift.selection.monitoring import measure_drift  # `transform` needs none of it

        drift, notes = measure_drift(self, reading.with_options(rows, options))
        for note in notes:
            warn(note, stacklevel=2)
        return drift

    def to_sql(self, table: str, dialect: str | None = None) -> str:
        """A SELECT that gives the same values from a table.

        `table` is a name, such as `orders` or `sales.orders`. It is quoted for you. Without a
        `dialect`, such as "postgres" or "bigquery", the text runs on DuckDB and SQLite.
        """
        text, notes = self._write_sql(table, dialect)
        for note in notes:
            warn(note, stacklevel=2)
        return text

    def explain(self, name: str) -> str:
        """One column's or candidate's story through the stages."""
        return story.explain(self, name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the selection as JSON, which `featsift.load` reads in this or any later release."""
        text = document.as_text(self._document())
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        return story.as_text(self)

    def _repr_html_(self) -> str:
        return story.as_html(self)

    def __eq__(self, other: object) -> bool:
        """The same result from the same data and settings, wherever it was computed."""
        return self._result() == other._result() if isinstance(other, Selection) else False

    def __hash__(self) -> int:
        return hash(self._chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_document, (self._document(),)

    def _compute(
        self, data: Any, out_of_fold: fitted_rows.OutOfFold | None = None
    ) -> tuple[pl.LazyFrame, list[str]]:
        """The features, and what the user must be told. `out_of_fold` is for the fitted table."""
        source, notes = self._open(data, is_fitted=out_of_fold is not None)
        features, more = self._compute_opened(source, (), out_of_fold)
        return features, [*notes, *more]

    def _compute_blocks(self, table: SparseTable) -> Iterator[pl.DataFrame]:
        """The features of a sparse matrix, for a block of its rows at a time."""
        for block in table.iter_blocks(self.inputs):
            features, notes = self._compute(block)
            for note in notes:
                warn(note, stacklevel=2)
            yield rows.collected(features) if self._chosen else block

    def _open(
        self, data: Any, copied: Sequence[str] = (), *, is_fitted: bool = False
    ) -> tuple[pl.LazyFrame, list[str]]:
        """New rows, read as the fitted ones were. `is_fitted` says that they are those."""
        bare = data.data if isinstance(data, reading.Source) else data
        self._check_width(bare)
        if is_sparse(bare) or isinstance(bare, SparseTable):
            needed = [*self.inputs, *copied, self._settings.get("groups") or ""]
            data = SparseTable.of(bare).to_frame(needed)
        spellings = self._data.get("reading")
        known = self._columns
        return rows.opened(data, self._types, known, copied, spellings, every_row=not is_fitted)

    def _compute_opened(
        self, source: pl.LazyFrame, copied: Sequence[str], out_of_fold: fitted_rows.OutOfFold | None
    ) -> tuple[pl.LazyFrame, list[str]]:
        features = rows.computed(source, self._chosen, self._types, copied)
        if out_of_fold is not None:
            return out_of_fold.substitute(features), []
        if cross_fitted := fitted_rows.find_cross_fitted(self._chosen):
            marks = fitted_rows.list_marks(self._chosen, self._types)
            first = rows.computed(source, marks, self._types).head(fitted_rows.INSPECTED_ROWS)
            saved = self._data.get("fitted_rows", {})
            if fitted_rows.look_fitted(rows.collected(first), self._chosen, saved):
                return features, [str(FittedRows([each.name for each in cross_fitted]))]
        return features, []

    def _get_frontier(self) -> Frontier:
        if self._frontier is None:
            raise FeatsiftError(
                "this selection has no frontier, since an earlier release saved it. Select again."
            )
        return self._frontier

    def _write_sql(self, table: str, dialect: str | None = None) -> tuple[str, list[str]]:
        spellings = self._data.get("reading", {})
        return sql.query(self._chosen, self._types, table, self._columns, dialect, spellings)

    @property
    def _targets(self) -> list[str]:
        several = [each["name"] for each in self._data.get("targets", ())]
        return several or [str(self._data.get("target"))]

    @cached_property
    def _columns(self) -> list[str]:
        """The raw columns that the selection was made on."""
        names = {*self.decisions["feature"].to_list(), *self._targets}
        return sorted(names - {feature.name for feature in self._candidates})

    def _check_width(self, data: Any) -> None:
        """An array's columns are known by their places, which a missing column would shift."""
        is_array = isinstance(data, getattr(sys.modules.get("numpy"), "ndarray", ()))
        if not (is_array or is_sparse(data)) or data.ndim != 2:
            return
        if named := [name for name in self.inputs if not re.fullmatch(r"x\d+", name)]:
            raise FeatsiftError(
                f"an array has no column names, and the features need {listed(named)}. "
                "Pass a frame with those columns."
            )
        width = self._data.get("columns")
        if not isinstance(width, int):
            return
        # The target's columns may be in the array, and must be if they were known by their places.
        events = [self._data["event"]] if "event" in self._data else []
        whole = width + len(self._targets)
        own = [*self._targets, *events]
        places = [int(name[1:]) for name in own if re.fullmatch(r"x(0|[1-9][0-9]*)", name)]
        needed = whole if any(place < whole - len(own) for place in places) else whole - len(own)
        if data.shape[1] not in (whole, needed):
            raise FeatsiftError(
                f"the array has {data.shape[1]:,} columns, and the selection was made on "
                f"{needed:,}. Pass the same columns, in the same order."
            )

    def _document(self) -> dict[str, Any]:
        fields = ("feature", "stage", "reason")
        frontier = {"frontier": self._frontier.to_document(self._chosen)} if self._frontier else {}
        return document.plain(
            {
                "format": document.FORMAT,
                "format_version": document.choose_version(self._data.get("task")),
                "features": [vars(feature) for feature in self._chosen],
                "inputs": self._types,
                "warnings": self.warnings,
                **frontier,
                "data": self._data,
                "settings": self._settings,
                "versions": self._versions,
                "decisions": self.decisions.to_dicts(),
                "candidates": [vars(feature) for feature in self._candidates],
                "passed": [dict(zip(fields, step, strict=True)) for step in self._passed],
                **({} if self._profile is None else {"profile": self._profile}),
            }
        )

    def _substance(self) -> dict[str, Any]:
        whole = self._document()
        settings = {k: v for k, v in whole["settings"].items() if k not in WHERE_IT_RUNS}
        return whole | {"settings": settings, "versions": None}

    def _result(self) -> dict[str, Any]:
        """The substance, less how the table was written."""
        whole = self._substance()
        settings = {
            k: v for k, v in whole["settings"].items() if k not in vars(reading.ReadOptions())
        }
        return whole | {"settings": settings, "data": whole["data"] | {"reading": None}}


def load(path: str | os.PathLike[str]) -> Selection:
    """The selection in a file that `save` or `featsift run` wrote. No code in it is ever run."""
    return _from_document(document.read(path))


def as_selection(given: Selection | str | os.PathLike[str]) -> Selection:
    return given if isinstance(given, Selection) else load(given)


def get_previous_targets(previous: Any) -> list[str]:
    """A `y` that has no name is taken for the target of the `previous` selection."""
    is_selection = isinstance(previous, Selection | str | os.PathLike)
    return as_selection(previous)._targets if is_selection else []


def _from_document(saved: Mapping[str, Any]) -> Selection:
    chosen = list(map(from_record, saved["features"]))
    frontier = saved.get("frontier")
    selection = Selection(
        chosen,
        saved["inputs"],
        pl.DataFrame({key: [row[key] for row in saved["decisions"]] for key in _VERDICT}, _VERDICT),
        warnings=saved["warnings"],
        candidates=list(map(from_record, saved["candidates"])),
        passed=[(step["feature"], step["stage"], step["reason"]) for step in saved["passed"]],
        settings=saved["settings"],
        data=saved["data"],
        profile=saved.get("profile"),
        frontier=frontier and read_frontier(frontier, chosen),
    )
    selection._versions = dict(saved["versions"])
    return selection
