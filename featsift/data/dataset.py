"""The checked data: one matrix, with everything that must follow its rows and its columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featsift.aggregates.values import Record
from featsift.data.columns import Column, encode
from featsift.data.summary import InputSummary
from featsift.data.target_kinds import Number, Target, save_labels
from featsift.data.text import Contents
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.costs import Costs
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.text import TEXT_KINDS
from featsift.features.types import ARITHMETIC
from featsift.messages.reasons import Excluded
from featsift.messages.verdict import Verdict

_MANY_ROWS = 4  # more than one row in so many
_BLOCK_CELLS = 100_000
_BY_ROW = (
    *("y", "event", "weights", "groups", "time", "revealed", "entity"),
    *("rows", "copies", "excluded_id_codes", "unread_codes"),
)


@dataclass(frozen=True, eq=False, repr=False)
class CheckedData:
    """The table as every stage sees it: the `checked_data` artifact, for nodes of your own.

    It holds only the usable rows and columns. Rely on the attributes below, and on `frame` and
    `take`, and change none of them. The constructor and all other members are private.

    Attributes
    ----------
    names : list of str
        The names of the columns of `X`.
    X : ndarray of shape (height, n_columns)
        The columns as float64. NaN is missing, and text is coded by its sorted levels. Use `frame`
        for values in their own units.
    y : ndarray of shape (height,) or (height, n_targets)
        The target: floats, or positions in `classes`. For survival, the times. One of several
        targets is NaN in the rows that lack it.
    height : int
        The number of rows.
    task : str
        `"regression"`, `"classification"`, `"count"`, `"survival"`, or `"multioutput"` for several
        targets.
    classes : tuple
        The class labels as given. It is empty unless the task is classification.
    event : ndarray or None
        For survival, whether each time in `y` was observed, and not censored.
    weights : ndarray or None
        The row weights, all above 0.
    groups : ndarray or None
        A code for each row's group. Without that setting, copies of a row make a group if there
        are many.
    time : ndarray or None
        The dense rank of each row's time.
    rows : ndarray
        Each row's number in the input, from 0.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> data = featsift.build_driver().execute(["checked_data"], inputs=inputs)["checked_data"]
    >>> data.X.shape, data.task
    ((442, 10), 'regression')
    >>> data.names[:3]
    ['age', 'sex', 'bmi']
    """

    columns: tuple[Column, ...]
    X: np.ndarray
    y: np.ndarray
    target: str  # of several, their names with commas between
    summary: InputSummary
    classes: tuple[Any, ...] = ()
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    keep: frozenset[str] = frozenset()
    formulas: tuple[Feature, ...] = ()  # the user's own candidates
    kept_formulas: frozenset[str] = frozenset()
    costs: Costs = field(default_factory=Costs)
    copies: np.ndarray | None = None  # a code for each row, which only its copies share
    groups_are_copies: bool = False  # `groups` is not the user's, but has those codes
    excluded_id_codes: np.ndarray | None = None  # of `summary.excluded_id`
    is_part: bool = False  # some of the rows only, so a class may be rare or absent
    target_kind: Target = field(default_factory=Number)
    event: np.ndarray | None = None
    revealed: np.ndarray | None = None  # the first `time` at which each row's target is known
    entity: np.ndarray | None = None  # a code for each row's, if there is a horizon
    record: Record | None = None  # every row of every table, until `derived` is computed from it
    derived: Mapping[str, Feature] = field(default_factory=dict)  # the columns from other rows
    unread: tuple[Column, ...] = ()  # free text, until it joins the columns
    unread_codes: np.ndarray | None = None  # a column for each of those
    texts: Mapping[str, Contents] = field(default_factory=dict)  # the columns that may be read
    free_text: frozenset[str] = frozenset()  # those of them that are never features themselves

    def __repr__(self) -> str:
        return f"CheckedData({self.height:,} rows, {self.width:,} columns, {self.task})"

    @property
    def height(self) -> int:
        return self.X.shape[0]

    @property
    def width(self) -> int:
        return self.X.shape[1]

    @property
    def task(self) -> str:
        return self.target_kind.task

    @property
    def targets(self) -> list[str]:
        return self.target_kind.name_targets(self)

    @property
    def varies(self) -> bool:
        """Whether the target of these rows holds anything to learn."""
        return self.target_kind.varies(self)

    @property
    def is_unextended(self) -> bool:
        """Whether `extended_data` may add columns to it."""
        return self.record is not None or bool(self.unread)

    @property
    def has_named_groups(self) -> bool:
        return self.groups is not None and not self.groups_are_copies

    @property
    def is_screened(self) -> bool:
        """Whether these columns were picked from a large sparse matrix, with the target's help."""
        return self.summary.screened_out is not None

    @property
    def screened_out(self) -> int:
        """How many further columns that screen tested and left out."""
        return self.summary.screened_out or 0

    @property
    def saved_classes(self) -> list[Any]:
        """The labels as a saved selection holds them."""
        return save_labels(self.classes)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}

    @cached_property
    def is_text(self) -> np.ndarray:
        return np.array([column.type == "text" for column in self.columns], bool)

    @cached_property
    def is_arithmetic(self) -> np.ndarray:
        return np.array([column.type in ARITHMETIC for column in self.columns], bool)

    @cached_property
    def is_free_text(self) -> np.ndarray:
        return np.array([name in self.free_text for name in self.names], bool)

    @cached_property
    def must_keep(self) -> np.ndarray:
        return np.array([name in self.keep for name in self.names], bool)

    @cached_property
    def computed(self) -> dict[object, tuple[Column, np.ndarray]]:
        """Where `computing.add_remembered` keeps the features that it has made of these rows."""
        return {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _set_aside_names(self) -> set[str]:
        return {verdict.feature for verdict in self.summary.set_aside}

    def usable(self, names: Iterable[str]) -> list[str]:
        """The names, once each, less those that were set aside. An unknown name is an error."""
        unique = list(dict.fromkeys(names))
        for name in unique:
            if name not in self._positions and name not in self._set_aside_names:
                raise FeatsiftError(f"no feature named {name!r}.{did_you_mean(name, self.names)}")
        return [name for name in unique if name in self._positions]

    def positions(self, names: Iterable[str]) -> np.ndarray:
        """Where the usable ones of these columns are in `X`."""
        return np.array([self._positions[name] for name in self.usable(names)], np.intp)

    def take(
        self, rows: np.ndarray | None = None, columns: Sequence[int] | np.ndarray | None = None
    ) -> "CheckedData":
        """Take some rows and columns, with the target, weights, groups and times of those rows.

        Parameters
        ----------
        rows : ndarray of int, default=None
            Positions among the rows of `X`. By default, all.
        columns : array-like of int, default=None
            Positions in `names`. By default, all.

        Returns
        -------
        CheckedData
            That part. This one is unchanged.

        Examples
        --------
        >>> import numpy as np
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
        >>> data = featsift.build_driver().execute(["checked_data"], inputs=inputs)["checked_data"]
        >>> part = data.take(rows=np.array([0, 5]), columns=[2, 8])
        >>> part.names, part.rows.tolist(), part.y.tolist()
        (['bmi', 's5'], [0, 5], [151.0, 97.0])
        """
        changes: dict[str, Any] = {}
        wanted = np.arange(self.width) if columns is None else np.asarray(columns, np.intp)
        if columns is not None:
            changes["columns"] = tuple(self.columns[position] for position in wanted)
        if rows is None or (len(rows) == self.height and (np.diff(rows) == 1).all()):
            return self if columns is None else replace(self, X=self.X.T[wanted].T, **changes)
        for name in _BY_ROW:
            if (values := getattr(self, name)) is not None:
                changes[name] = values[rows]
        if len(rows) * _MANY_ROWS < self.height:
            X = self.X.T[np.ix_(wanted, rows)].T
        else:  # a copy of whole columns first is quicker than picking cell by cell
            X = np.empty((len(wanted), len(rows))).T
            for start in range(0, len(wanted), step := 1 + _BLOCK_CELLS // self.height):
                block = slice(start, start + step)
                X.T[block] = self.X.T[wanted[block]].take(rows, axis=1)
        return replace(self, X=X, is_part=True, **changes)

    def only(self, names: Iterable[str]) -> "CheckedData":
        """These columns, in this order."""
        wanted = dict.fromkeys(names)
        aside = tuple(verdict for verdict in self.summary.set_aside if verdict.feature in wanted)
        return self.take(columns=self.positions(wanted)).with_summary(set_aside=aside)

    def excluding(self, names: Collection[str]) -> "CheckedData":
        """As if `exclude` had named these columns, and no other setting did."""
        aside = (Verdict.of(name, "input", Excluded()) for name in names)
        formulas = tuple(each for each in self.formulas if set(each.inputs).isdisjoint(names))
        left = [at for at, column in enumerate(self.unread) if column.name not in names]
        return replace(
            self.take(columns=self.positions(name for name in self.names if name not in names)),
            unread=tuple(self.unread[at] for at in left),
            unread_codes=self.unread_codes[:, left]
            if left and self.unread_codes is not None
            else None,
            summary=replace(self.summary, set_aside=(*self.summary.set_aside, *aside)),
            keep=self.keep.difference(names),
            formulas=formulas,
            kept_formulas=self.kept_formulas & {each.name for each in formulas},
        )

    def frame(self, names: Iterable[str] | None = None) -> pl.DataFrame:
        """Get columns in their own units.

        Parameters
        ----------
        names : iterable of str, default=None
            The columns, in the order wanted; by default, all. One that was set aside, such as a
            constant, is left out.

        Returns
        -------
        polars.DataFrame
            Numbers as Float64, text as text, and missing values as null.

        Raises
        ------
        FeatsiftError
            If the table has no column of one of these names.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
        >>> data = featsift.build_driver().execute(["checked_data"], inputs=inputs)["checked_data"]
        >>> data.frame(["age", "bmi"]).row(0)
        (59.0, 32.1)
        """
        wanted = range(self.width) if names is None else self.positions(names)
        series = {self.names[at]: self.columns[at].decode(self.X[:, at]) for at in wanted}
        return pl.DataFrame(series) if series else pl.DataFrame(height=self.height)

    def compute(self, features: Sequence[Feature]) -> pl.DataFrame:
        """The values of these features, by the expressions that a `Selection` applies."""
        if not features:
            return pl.DataFrame(height=self.height)
        for feature in features:
            for name in feature.inputs:
                if name not in self.types:
                    raise FeatsiftError(
                        f"{feature.name!r} needs {name!r}, which is not a usable column."
                    )
        expressions = [feature.expression(self.types) for feature in features]
        inputs = self.positions(inputs_of(features))
        restored = {self.names[at]: self.columns[at].restore(self.X[:, at]) for at in inputs}
        if sum(each.kind in TEXT_KINDS for each in features) > 1:  # the planner reads a text once
            return pl.LazyFrame(restored).select(expressions).collect()
        return pl.DataFrame(restored).select(expressions)

    def joined(self, frame: pl.DataFrame) -> "CheckedData":
        """These columns, then those of a frame with the same rows."""
        if not frame.width:
            return self
        if frame.height != self.height:
            raise FeatsiftError(
                f"the new features have {frame.height:,} rows, and the data has {self.height:,}."
            )
        columns, values = zip(*map(encode, frame), strict=True)
        return self.with_columns(columns, *values)

    def beside(self, other: "CheckedData") -> "CheckedData":
        """These columns, then those of other data with the same rows."""
        return self.with_columns(other.columns, other.X.T)

    def with_columns(self, columns: Iterable[Column], *codes: np.ndarray) -> "CheckedData":
        """These columns, then further ones. Stacked, `codes` has a row for each of those."""
        return replace(self, columns=(*self.columns, *columns), X=np.vstack([self.X.T, *codes]).T)

    def with_unread(self, encoded: Sequence[tuple[Column, np.ndarray]]) -> "CheckedData":
        """With further columns of free text, held beside the others."""
        if not encoded:
            return self
        columns, codes = zip(*encoded, strict=True)
        earlier = [] if self.unread_codes is None else [self.unread_codes]
        stacked = np.column_stack([*earlier, *codes])
        return replace(self, unread=(*self.unread, *columns), unread_codes=stacked)

    def with_free_text(self) -> "CheckedData":
        """With the unread columns among the others."""
        if self.unread_codes is None:
            return self
        names = self.free_text.union(column.name for column in self.unread)
        aside = tuple(each for each in self.summary.set_aside if each.feature not in names)
        added = self.with_columns(self.unread, self.unread_codes.T).with_summary(set_aside=aside)
        return replace(added, free_text=names, unread=(), unread_codes=None)

    def without_free_text(self) -> "CheckedData":
        """With a constant in place of free text, whose levels a model could only learn by heart."""
        if not self.is_free_text.any():
            return self
        columns = (Column(c.name, "float") if c.name in self.free_text else c for c in self.columns)
        X = np.where(self.is_free_text[:, None], 0.0, self.X.T).T
        return replace(self, columns=tuple(columns), X=X)

    def with_summary(self, **changes: Any) -> "CheckedData":
        """The same data, with these fields of its summary replaced."""
        return replace(self, summary=replace(self.summary, **changes))

    def keeping_formulas(self) -> "CheckedData":
        """For the stages that see formulas beside columns: `keep` names both."""
        return replace(self, keep=self.keep | self.kept_formulas)

    def in_own_units(self) -> np.ndarray:
        """The matrix with each column's scale and offset undone."""
        scales = [column.scale for column in self.columns]
        return self.X * scales + [column.offset for column in self.columns]

    def as_features(self, features: Sequence[Feature]) -> "CheckedData":
        """Exactly these features, raw or computed, as the columns."""
        raw = [feature.name for feature in features if feature.kind == "column"]
        computed = self.compute([feature for feature in features if feature.kind != "column"])
        return self.only(raw).joined(computed).only(feature.name for feature in features)

    def outcomes(self) -> np.ndarray:
        """The target as a matrix: values, indicators of classes, or martingale residuals."""
        return self.target_kind.outcomes(self)
