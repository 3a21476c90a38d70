"""The `Selection`: which features were chosen and why, and how to compute them from raw rows."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any
from warnings import warn

import polars as pl

from featsift import reading
from featsift.aggregates.catalog import Catalog
from featsift.errors import FeatsiftError, listed
from featsift.features.feature import Feature, from_record, inputs_of, list_needed
from featsift.features.sql.dialects import DEFAULT_DIALECT
from featsift.features.types import column
from featsift.files import PathOrAddress, is_path, locate, replacing
from featsift.messages.cautions import FittedRows
from featsift.messages.verdict import Verdict
from featsift.process import require_working_polars
from featsift.reading.sparse import SparseTable, is_sparse, to_matrix
from featsift.selection import document, fitted_rows, model_input, resizing, rows, sql, story
from featsift.selection.decisions import Evidence
from featsift.selection.frontier import Frontier
from featsift.selection.other_rows import NO_OTHER_ROWS, Derived, OtherRows
from featsift.selection.withholding import withhold, withhold_levels

WHERE_IT_RUNS = frozenset({"n_jobs", "scheduler", "cache_dir"})  # settings that change no result
_VERDICT = dict.fromkeys(Verdict._fields, pl.String) | {"kept": pl.Boolean}


class Selection:
    """The selected features, the reasons for them, and the means to compute them from raw rows.

    Get one from `select`, `load` or the `selection` artifact; the constructor is private. Two are
    equal if they are the same result from the same data and settings.

    Attributes
    ----------
    decisions : polars.DataFrame
        A row for every column and candidate: its name as `feature`, whether it was `kept`, the
        `stage` that decided, and the `reason` in words. For a program, `code` is the kind of
        reason and `related` is the other feature that it names, if any.
    warnings : list of str
        What to know before relying on the result, such as a suspected leak of the target.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> sorted(selection.features)
    ['bmi', 's5']
    >>> selection.decisions.filter(feature="age").select("kept", "code").rows()
    [(False, 'limit')]
    >>> selection.transform(table).shape
    (442, 2)
    """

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
        evidence: Evidence | None = None,
        was_cut_short: bool = False,
    ) -> None:
        self._chosen, self._types = tuple(chosen), dict(types)
        self._candidates, self._settings, self._data = tuple(candidates), dict(settings), dict(data)
        self._passed = tuple(passed)  # feature, stage and reason, for each stage that kept it
        self._profile = profile  # by column, for `drift`; files of format 1 have none
        self._frontier = frontier
        self._evidence = evidence  # for `at`; files of earlier releases have none
        self._was_cut_short = was_cut_short  # by `time_budget`
        self._versions = dict(document.library_versions())
        self.decisions = decisions
        self.warnings = list(warnings)

    @property
    def features(self) -> list[str]:
        """The selected features' names, the most useful first."""
        return [feature.name for feature in self._chosen]

    @property
    def inputs(self) -> list[str]:
        """The raw columns that the features are computed from, in order of first use.

        For a feature from other rows, those are the row's keys and time.
        """
        derived = self._derived
        raw = [name for name in inputs_of(self._chosen) if not derived or name not in derived.names]
        return list(dict.fromkeys([*raw, *(derived.inputs if derived else ())]))

    @property
    def settings(self) -> Mapping[str, Any]:
        """The settings that made the selection, as a read-only mapping of JSON values.

        It has every setting, defaults included, and is the same after `load`. A tuple is a list
        here, and an object such as an estimator is its description. A file from an earlier release
        has only the settings of that release.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> selection.settings["max_features"], selection.settings["preset"]
        (2, 'auto')
        """
        return MappingProxyType(document.plain(self._settings))

    @property
    def frontier(self) -> pl.DataFrame:
        """The best set of features found at each size, as a `schemas.Frontier` frame.

        Its columns are `size`, `features`, `score`, `spread`, `cost`, `measured` and `metric`. The
        score is cross-validated, and higher is better. The features were chosen on the same rows,
        so it is optimistic; `Evaluation.frontier` is the curve without that selection bias.
        """
        return self._get_frontier().to_frame()

    def at(self, size: int | None = None, *, max_cost: float | None = None) -> "Selection":
        """Get the selection at another point of the `frontier`, without another search.

        Parameters
        ----------
        size : int, default=None
            The number of features. It must be a size on the frontier.
        max_cost : float, default=None
            In place of `size`: take the set with the best score among those that cost no more.

        Returns
        -------
        Selection
            The selection with that set as its features. This one is unchanged.

        Raises
        ------
        FeatsiftError
            Unless exactly one argument is given and the frontier has such a set. After `load`, also
            if the set needs a column that `save` left out, or if the file has no frontier.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> len(selection.at(3).features)
        3

        A column costs 1 unless the setting `costs` gives its price:

        >>> len(selection.at(max_cost=1).inputs)
        1
        """
        frontier = self._get_frontier()
        size = resizing.find_size(frontier, size, max_cost)
        if size == len(self._chosen):
            return self
        return _from_document(document.plain(resizing.resize(self._document(), frontier, size)))

    def expressions(self) -> list[pl.Expr]:
        """Get the features as Polars expressions, for a query of your own.

        Unlike `transform`, they do not check the columns' types.

        Returns
        -------
        list of polars.Expr
            An expression over the raw columns for each of `features`, named after it.

        Raises
        ------
        FeatsiftError
            If a feature is computed from other rows.

        Examples
        --------
        >>> import polars as pl
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> rows = pl.DataFrame({"id": [7], "bmi": [24.0], "s5": [4.5]})
        >>> sorted(rows.select("id", *selection.expressions()).columns)
        ['bmi', 'id', 's5']
        """
        if self._derived:
            raise FeatsiftError(
                f"the features need {self._derived.describe_needs()}, which an expression over "
                "one row cannot read. Use transform or to_sql."
            )
        spellings = self._data.get("reading", {})
        return [rows.with_inputs_read(each, self._types, spellings) for each in self._chosen]

    def transform(
        self,
        data: Any,
        *,
        history: Any = None,
        related: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Any:
        """Compute the features from raw rows.

        Parameters
        ----------
        data : DataFrame, dict, list of dict, array, sparse matrix or path
            Anything that `read_table` takes, such as one row as a dict, or a SciPy sparse matrix.
            An array needs the fitted columns, in the same order. All else needs only the `inputs`.
        history : DataFrame or path, default=None
            For features from earlier rows: those rows, with their targets where known. It may hold
            these rows and later ones too, since a feature sees only what was known at its time.
        related : dict, default=None
            For features from related tables: each table, by its name in the setting `related`.
        **options
            The keywords of `read_table`, such as `separator` or `sheet`.

        Returns
        -------
        polars.DataFrame, polars.LazyFrame or sparse matrix
            A column for each of `features`, and a row for each row of `data`. A LazyFrame stays
            lazy, and a sparse matrix stays sparse. A category is a Categorical of its own, whose
            first codes are its fitted levels. An unseen level is kept.

        Raises
        ------
        FeatsiftError
            If one of the `inputs` is absent, or of another type than when the selection was made;
            or if the features need `history` or a `related` table that is not given.

        Warns
        -----
        UserWarning
            For whatever was skipped or read as missing, and if `history` or a table of events ends
            long before these rows. With `cross_fit`, also if these look like the training rows,
            whose features should come from the artifact `training_features`.

        Examples
        --------
        >>> import polars as pl
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> rows = pl.DataFrame({"bmi": [24.0, 31.5], "s5": [4.5, None]})
        >>> selection.transform(rows).select("bmi", "s5").rows()
        [(24.0, 4.5), (31.5, None)]
        """
        source = reading.with_options(data, options)
        if is_sparse(data):
            self._check_width(data)
            return to_matrix(self._compute_blocks(SparseTable.of(data)), like=data)
        features, notes = self._compute(source, OtherRows(history, related))
        for note in notes:
            warn(note, stacklevel=2)
        features = self._with_categories(features)
        return features if isinstance(data, pl.LazyFrame) else rows.collected(features)

    def to_model_input(
        self,
        data: Any,
        *,
        history: Any = None,
        related: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Any:
        """Compute the features in the form that LightGBM, XGBoost and scikit-learn all take.

        Parameters
        ----------
        data : DataFrame, dict, list of dict, array or path
            The raw rows, as for `transform`.
        history : DataFrame or path, default=None
            As for `transform`.
        related : dict, default=None
            As for `transform`.
        **options
            The keywords of `read_table`, such as `separator` or `sheet`.

        Returns
        -------
        pandas.DataFrame
            A column for each of `features`. A category has exactly its fitted levels, so an unseen
            one is missing. All else is float. In names, characters that a booster refuses are
            replaced, so `count(a, b)` is `count(a; b)`.

        Raises
        ------
        FeatsiftError
            As `transform` does.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> selection.to_model_input({"bmi": 24, "s5": 4.5})["bmi"].tolist()
        [24.0]
        """
        source = reading.with_options(data, options)
        features, notes = self._compute(source, OtherRows(history, related))
        for note in notes:
            warn(note, stacklevel=2)
        levels, digests = (self._data.get(key, {}) for key in ("levels", "level_digests"))
        columns = [
            model_input.for_model(model_input.to_digests(each), digests[each.name])
            if each.name in digests
            else model_input.for_model(each, levels.get(each.name))
            for each in rows.collected(features)
        ]
        names = model_input.name_for_model(self.features)
        return model_input.to_pandas(pl.DataFrame(dict(zip(names, columns, strict=True))))

    def drift(
        self,
        rows: Any,
        *,
        history: Any = None,
        related: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Test whether new rows are distributed like those that the selection was made on.

        Each of the `inputs` is checked for a change of distribution or of units, for unseen levels
        and for more missing values. A change must be both significant and large to count as drift.

        Parameters
        ----------
        rows : DataFrame, array, sparse matrix or path
            The new rows, as for `transform`. Of over 100,000, a random sample is compared.
        history : DataFrame or path, default=None
            As for `transform`. Without it and `related`, features from other rows are not checked.
        related : dict, default=None
            As for `transform`.
        **options
            The keywords of `read_table`, such as `separator` or `sheet`.

        Returns
        -------
        polars.DataFrame
            A row for each input: `column`, whether it `drifted`, and the `reason` in words. The
            figures behind them follow: `code`, `p_value`, `distance`, `factor`, `missing`,
            `missing_fitted`, `unseen`, `unseen_expected` and `rows`.

        Raises
        ------
        FeatsiftError
            As `transform` does, or if an earlier release saved the selection without a profile of
            its columns.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> drift = selection.drift(table.assign(bmi=table["bmi"] * 100))
        >>> drift.sort("column").select("column", "drifted", "code").rows()
        [('bmi', True, 'units'), ('s5', False, 'none')]
        """
        from featsift.selection.monitoring import measure_drift  # `transform` needs none of it

        drift, notes = measure_drift(
            self, reading.with_options(rows, options), OtherRows(history, related)
        )
        for note in notes:
            warn(note, stacklevel=2)
        return drift

    def to_sql(
        self,
        table: str,
        dialect: str = DEFAULT_DIALECT,
        *,
        passthrough: str | Sequence[str] = (),
        history: str | None = None,
        related: Mapping[str, str] | None = None,
    ) -> str:
        """Write a SQL query that computes the same features as `transform`.

        Parameters
        ----------
        table : str
            The table of raw rows, such as `orders` or `sales.orders`. It is quoted for you.
        dialect : str, default="duckdb"
            One of `"duckdb"`, `"sqlite"`, `"postgres"`, `"bigquery"`, `"snowflake"`, `"spark"`,
            `"databricks"`, `"mysql"` and `"tsql"`.
        passthrough : str or list of str, default=()
            Columns to copy as they are stored. A database returns rows in any order, so name the
            table's key.
        history : str, default=None
            For features from earlier rows, the table that holds those. By default, `table` itself.
        related : dict of str to str, default=None
            The database's name for each related table. By default, its name in the selection.

        Returns
        -------
        str
            One SELECT statement, with a column for each of `features`, and then `passthrough`.

        Raises
        ------
        FeatsiftError
            If the dialect is unknown, the query cannot be written in it, or a `passthrough` column
            has the name of a computed feature.

        Warns
        -----
        UserWarning
            If the database may read a column differently, such as a date that was text.

        Examples
        --------
        >>> import sqlite3
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE patients AS SELECT 7 AS id, 24.0 AS bmi, 4.5 AS s5")
        >>> query = selection.to_sql("patients", dialect="sqlite", passthrough="id")
        >>> *features, key = database.execute(query).fetchone()
        >>> key, sorted(features)
        (7, [4.5, 24.0])
        >>> database.close()
        """
        text, notes = self._write_sql(table, dialect, passthrough, OtherRows(history, related))
        for note in notes:
            warn(note, stacklevel=2)
        return text

    def to_python(self) -> str:
        """Write Python source that computes the same features as `transform`, one row at a time.

        Returns
        -------
        str
            A module that needs only the standard library. It defines `features(row)`, from a dict
            of the `inputs` to a dict of the `features`, in which None is missing. For features from
            other rows, that also takes `history` and `related`, with each table as a list of dicts.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> module = {}
        >>> exec(selection.to_python(), module)
        >>> sorted(module["features"]({"bmi": 24, "s5": None}).items())
        [('bmi', 24.0), ('s5', None)]
        """
        from featsift.selection.python import write_module  # `transform` needs none of it

        chosen = [from_record(document.plain(vars(each))) for each in self._chosen]  # no NumPy
        return write_module(chosen, self._types, self._data.get("reading", {}), self._derived)

    def explain(self, name: str) -> str:
        """Say why a column or a generated candidate was kept or dropped.

        Parameters
        ----------
        name : str
            Any `feature` in `decisions`.

        Returns
        -------
        str
            Each stage's decision with its evidence, and what became of related features. It is for
            people, and its wording may change; a program should read `decisions`.

        Raises
        ------
        FeatsiftError
            If there is no column or candidate of that name.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> print(selection.explain("bmi"))  # doctest: +ELLIPSIS
        `bmi` was kept...
        """
        require_working_polars()
        return story.explain(self, name)

    def save(self, path: PathOrAddress) -> None:
        """Write the selection as JSON, which `load` reads in this or any later release.

        The file has no values of a column that may identify people, unless a feature reads it. To
        use such a column at another size of the frontier, call `at` first.

        Parameters
        ----------
        path : str or path-like
            The file to write, or its address. Its folder is created if it is absent, and an
            existing file is replaced only when all is written.

        Raises
        ------
        FeatsiftError
            If the file cannot be written, or holds something other than JSON.

        Examples
        --------
        >>> import tempfile
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     selection.save(f"{folder}/selection.json")
        ...     featsift.load(f"{folder}/selection.json") == selection
        True
        """
        text = document.as_text(self._saved_document())
        with replacing(path) as scratch:
            document.require_replaceable(locate(path))
            scratch.write_bytes(text.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        require_working_polars()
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
        self,
        data: Any,
        others: OtherRows = NO_OTHER_ROWS,
        out_of_fold: fitted_rows.OutOfFold | None = None,
    ) -> tuple[pl.LazyFrame, list[str]]:
        """The features, and what the user must be told. `out_of_fold` is for the fitted table."""
        source, notes = self._open(data, others, is_fitted=out_of_fold is not None)
        features, more = self._compute_opened(source, (), out_of_fold)
        return features, [*notes, *more]

    def _compute_blocks(self, table: SparseTable) -> Iterator[pl.DataFrame]:
        """The features of a sparse matrix, for a block of its rows at a time."""
        for block in table.iter_blocks(self.inputs):
            features, notes = self._compute(block)
            for note in notes:
                warn(note, stacklevel=2)
            yield rows.collected(features) if self._chosen else block

    @reading.copying_once()
    def _open(
        self,
        data: Any,
        others: OtherRows | None,
        copied: Sequence[str] = (),
        *,
        is_fitted: bool = False,
    ) -> tuple[pl.LazyFrame, list[str]]:
        """New rows, read as the fitted ones were. `is_fitted` says that they are those.

        They get their features from other rows as columns, unless `others` is None.
        """
        require_working_polars()
        bare = data.data if isinstance(data, reading.Source) else data
        self._check_width(bare)
        if is_sparse(bare):
            needed = [*self.inputs, *copied, self._settings.get("groups") or ""]
            data = SparseTable.of(bare).to_frame(needed)
        types, spellings, keys = self._types, self._data.get("reading"), []
        if derived := self._derived:
            own = {name: kind for name, kind in types.items() if name not in derived.names}
            types, keys = derived.find_types() | own, derived.list_keys()
            spellings = {**derived.catalog.main.reading, **(spellings or {})}
        layout = reading.Layout.from_saved(self._data["layout"]) if "layout" in self._data else None
        source, notes = rows.opened(
            data,
            types,
            self._columns,
            copied,
            spellings,
            every_row=not is_fitted,
            layout=layout,
            keys=keys,
        )
        if derived and others is not None:
            source, more = derived.add_to(source, others)
            notes += more
        return source, notes

    @cached_property
    def _derived(self) -> Derived | None:
        """What the chosen features take from other rows, if anything."""
        needed = self._list_derived()
        return Derived(needed, Catalog.from_saved(self._data["other_rows"])) if needed else None

    def _list_used(self) -> list[str]:
        """The raw columns and the features from other rows that the features read."""
        return [*self.inputs, *(each.name for each in self._list_derived())]

    def _list_derived(self, *, every_size: bool = False) -> list[Feature]:
        if "other_rows" not in self._data:
            return []
        further = self._frontier.list_definitions() if every_size and self._frontier else ()
        return list_needed([*self._chosen, *further], {f.name: f for f in self._candidates})

    def _compute_opened(
        self, source: pl.LazyFrame, copied: Sequence[str], out_of_fold: fitted_rows.OutOfFold | None
    ) -> tuple[pl.LazyFrame, list[str]]:
        features = rows.computed(source, self._chosen, self._types, copied, self._compiled)
        if out_of_fold is not None:
            return out_of_fold.substitute(features), []
        if cross_fitted := fitted_rows.find_cross_fitted(self._chosen):
            from featsift.selection.recognition import look_fitted  # which alone needs NumPy

            if look_fitted(source, self._chosen, self._types, self._data):
                return features, [str(FittedRows([each.name for each in cross_fitted]))]
        return features, []

    def _get_frontier(self) -> Frontier:
        if self._frontier is None:
            raise FeatsiftError(
                "this selection has no frontier, since an earlier release saved it. Select again."
            )
        return self._frontier

    def _write_sql(
        self,
        table: str,
        dialect: str = DEFAULT_DIALECT,
        passthrough: str | Sequence[str] = (),
        tables: OtherRows = NO_OTHER_ROWS,
    ) -> tuple[str, list[str]]:
        spellings = self._data.get("reading", {})
        return sql.query(
            self._chosen,
            self._types,
            table,
            self._columns,
            dialect,
            spellings,
            passthrough,
            self._derived,
            tables,
        )

    @cached_property
    def _compiled(self) -> list[pl.Expr]:
        """Built once, since for a few rows that takes as long as computing them."""
        return [each.expression(self._types) for each in self._chosen]

    @cached_property
    def _raw(self) -> set[str]:
        """The columns that are features as they stand."""
        return {each.name for each in self._chosen if each.kind == "column"}

    @cached_property
    def _categories(self) -> dict[str, pl.Series]:
        levels = self._data.get("levels", {})
        return {name: model_input.make_categories(levels[name]) for name in self._raw & {*levels}}

    def _with_categories(self, features: pl.LazyFrame) -> pl.LazyFrame:
        casts = [column(name).cast(each.dtype) for name, each in self._categories.items()]
        return features.with_columns(casts) if casts else features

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
        if not (is_array or is_sparse(data)) or getattr(data, "ndim", None) != 2:
            return  # as for a `SparseTable`, whose columns have names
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
                "format_version": document.FORMAT_VERSION,
                "features": [vars(feature) for feature in self._chosen],
                "inputs": self._types,
                "warnings": self.warnings,
                **({"cut_short": True} if self._was_cut_short else {}),
                **frontier,
                "data": self._data,
                "settings": self._settings,
                "versions": self._versions,
                "decisions": self.decisions.to_dicts(),
                **({} if self._evidence is None else {"evidence": self._evidence}),
                "candidates": [vars(feature) for feature in self._candidates],
                "passed": [dict(zip(fields, step, strict=True)) for step in self._passed],
                **({} if self._profile is None else {"profile": self._profile}),
            }
        )

    def _saved_document(self) -> dict[str, Any]:
        """The document, less all values of the identifying columns that no feature reads."""
        whole = self._document()
        identifying = set(self._data.get("identifying", ()))
        whole = withhold_levels(whole, identifying - self._raw)
        read = {*self._types, *(each.name for each in self._list_derived())}  # which a key is not
        if not (unused := identifying - read):
            return whole
        return document.plain(withhold(whole, unused, self._frontier, self._chosen))

    def _substance(self, *, as_saved: bool = False) -> dict[str, Any]:
        whole = self._saved_document() if as_saved else self._document()
        settings = {k: v for k, v in whole["settings"].items() if k not in WHERE_IT_RUNS}
        return whole | {"settings": settings, "versions": None}

    def _result(self) -> dict[str, Any]:
        """The substance of the saved file, less how the table was written and the evidence."""
        whole = self._substance(as_saved=True)
        settings = {
            k: v for k, v in whole["settings"].items() if k not in vars(reading.ReadOptions())
        }
        data = whole["data"] | {"reading": None, "layout": None}
        return whole | {"settings": settings, "data": data, "evidence": None}


def load(path: PathOrAddress) -> Selection:
    """Read a saved selection.

    The file is plain JSON, and no code in it is ever run. Loading and applying a selection import
    neither Hamilton nor a booster.

    Parameters
    ----------
    path : str or path-like
        A file that `Selection.save`, `tasks.compute` or `featsift run` wrote, in this or any
        earlier release, or its address.

    Returns
    -------
    Selection
        The selection as it was saved.

    Raises
    ------
    FeatsiftError
        If the file is absent, damaged, not a selection, or in a later release's format.

    Examples
    --------
    >>> import tempfile
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> selection = featsift.select(table, "target", max_features=2, operators="", cv=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     selection.save(f"{folder}/selection.json")
    ...     loaded = featsift.load(f"{folder}/selection.json")
    >>> loaded.transform(table).shape
    (442, 2)
    """
    require_working_polars()
    return _from_document(document.read(path))


def as_selection(given: Selection | PathOrAddress) -> Selection:
    return given if isinstance(given, Selection) else load(given)


def get_previous_targets(previous: Any) -> list[str]:
    """A `y` that has no name is taken for the target of the `previous` selection."""
    is_selection = isinstance(previous, Selection) or is_path(previous)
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
        frontier=frontier and Frontier.from_document(frontier, chosen),
        evidence=saved.get("evidence"),
        was_cut_short=saved.get("cut_short", False),
    )
    selection._versions = dict(saved["versions"])
    return selection
