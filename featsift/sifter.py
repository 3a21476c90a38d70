"""`FeatureSifter`: the selection as a scikit-learn transformer."""

import inspect
import re
import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsift import reading
from featsift.data.attaching import attach, attach_target
from featsift.errors import FeatsiftError, did_you_mean, with_safe_repr
from featsift.features.feature import Feature, make_distinct
from featsift.features.kinds.aggregates import OWN
from featsift.features.types import column, type_of
from featsift.files import is_stream
from featsift.process import restoring_filters
from featsift.reading.records import are_records
from featsift.reading.sparse import SparseTable, is_sparse, to_matrix
from featsift.selection.model_input import for_model, name_for_model, to_pandas
from featsift.selection.other_rows import OtherRows
from featsift.selection.result import Selection, get_previous_targets
from featsift.settings import PRESETS, Settings, lists_settings
from featsift.settings.shared import as_names

# A setting that some preset supplies defaults to None here, which leaves it to the preset.
_DEFAULTS: dict[str, Any] = {
    name: None if any(name in preset for preset in PRESETS.values()) else field.default
    for name, field in Settings.model_fields.items()
}


@lists_settings
class FeatureSifter(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that selects features in `fit` and computes them in `transform`.

    In a `Pipeline` the selection is repeated in each fold, so cross-validated scores have no
    selection bias.

    Parameters
    ----------
    encode_text : str, default=None
        How selected text columns become numbers for the next step. `"ordinal"` gives a level's
        position among the training levels, or -1 if it is unseen or missing. `"onehot"` gives a
        0/1 column for each training level. By default, it is a category with those levels.
    **settings
        Any field of `Settings`. Each is a parameter for `get_params` and `set_params`. One that a
        preset supplies, such as `operators`, is None there until you give it.

    Attributes
    ----------
    selection_ : Selection
        The fitted selection, with its `decisions`, `warnings`, `save` and `to_sql`.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names. It is defined only if `X` was a frame whose labels are all text.

    Raises
    ------
    FeatsiftError
        If a setting's name is unknown. The values are checked in `fit`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.datasets import load_diabetes
    >>> from featsift import FeatureSifter
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = make_pipeline(FeatureSifter(max_features=2, operators="", cv=2), Ridge()).fit(X, y)
    >>> sorted(model[0].selection_.features)
    ['bmi', 's5']
    >>> round(model.score(X, y), 2)
    0.46
    """

    # Asked for by default, as by GroupKFold: groups that are left out would leak between folds.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self, *, encode_text: Literal["ordinal", "onehot"] | None = None, **settings: Any
    ) -> None:
        if unknown := [name for name in settings if name not in _DEFAULTS]:
            hint = did_you_mean(unknown[0], [*_DEFAULTS, "encode_text"])
            raise FeatsiftError(f"no setting named {unknown[0]!r}.{hint}")
        self.encode_text = encode_text
        for name, value in (_DEFAULTS | settings).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        # A Pipeline prints its steps' parameters itself, so a `__repr__` here would not hide them.
        super().__setattr__(name, with_safe_repr(value) if name in _DEFAULTS else value)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Select the features of `X` that predict `y`.

        The arguments' rows are matched by position, never by a pandas index.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_columns)
            The raw columns. A frame may hold text, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target, which is required. Several columns are several targets, or else a
            survival time and its event: in a structured array of scikit-survival's, or where
            `task` or `event` says so.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for every fit and score. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), default=None
            Group labels. No group is ever on both sides of a split.

        Returns
        -------
        FeatureSifter
            This transformer, fitted.

        Raises
        ------
        FeatsiftError
            If a setting or the data is invalid, or if weights or groups are given both here and as
            a setting.

        Warns
        -----
        UserWarning
            For each of the selection's `warnings`, such as a column that may leak the target.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsift import FeatureSifter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> clinics = X.index // 20
        >>> sifter = FeatureSifter(max_features=2, operators="", cv=2).fit(X, y, groups=clinics)
        >>> sorted(sifter.selection_.features)
        ['bmi', 's5']
        """
        self._fit(X, y, sample_weight, groups)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        """Fit, and return the features of `X` to train on.

        With `cross_fit=True`, target means are computed out of fold, as in scikit-learn's
        `TargetEncoder`. The result then differs from `fit(X, y).transform(X)`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_columns)
            The raw columns. A frame may hold text, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target, which is required. Several columns are several targets, or else a
            survival time and its event: in a structured array of scikit-survival's, or where
            `task` or `event` says so.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for every fit and score. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), default=None
            Group labels. No group is ever on both sides of a split.

        Returns
        -------
        ndarray, sparse matrix or DataFrame of shape (n_samples, n_features_out)
            The features, in the form that `transform` gives.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsift import FeatureSifter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> FeatureSifter(max_features=2, operators="", cv=2).fit_transform(X, y).shape
        (442, 2)
        """
        return self._present([self._fit(X, y, sample_weight, groups)], X)

    @restoring_filters()
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> pl.DataFrame:
        """Fit, and return the training features."""
        from featsift.driver import driver_for  # a fitted sifter transforms without Hamilton

        if self.encode_text not in (None, "ordinal", "onehot"):
            raise FeatsiftError(
                f"encode_text cannot be {self.encode_text!r}: use 'ordinal', 'onehot' or None."
            )
        if y is None:
            raise FeatsiftError("FeatureSifter requires y to be passed, but the target y is None.")
        given = {k: v for k in _DEFAULTS if (v := getattr(self, k)) is not _DEFAULTS[k]}
        table = self._table(X, reset=True)
        columns = table.columns
        names, task = get_previous_targets(given.get("previous")), given.get("task")
        table, target, given["event"] = attach_target(
            table, y, "y", names, task, given.get("event")
        )
        for setting, argument, values in (
            ("weights", "sample_weight", sample_weight),
            ("groups", "groups", groups),
        ):
            if values is None:
                continue
            if given.get(setting) is not None:
                raise FeatsiftError(
                    f"fit was given {argument}, and the setting {setting} names the column "
                    f"{given[setting]!r}. Use only one."
                )
            table, given[setting] = attach(table, values, argument)
        frame = table.frame
        if sample_weight is not None and not np.any(frame[given["weights"]].to_numpy()):
            raise FeatsiftError("every sample_weight is zero. Give some rows a weight above zero.")
        inputs = {"data": table, "target": target}
        driver = driver_for(Settings(**given))
        made = driver.execute(["selection", "training_features", "checked_data"], inputs=inputs)
        self.selection_, features = made["selection"], made["training_features"]
        for warning in self.selection_.warnings:  # inside a search, nobody reads `selection_`
            warnings.warn(warning, stacklevel=4)
        self._on_record = _keep_needed(OtherRows.of(made["checked_data"].record), self.selection_)
        self._columns, self._encoding = columns, self.encode_text
        self._levels = {
            series.name: _list_levels(series, frame.schema.get(series.name))
            for series in features
            if type_of(series.dtype) == "text"
        }
        return features if features.width else pl.DataFrame(height=frame.height)

    def transform(self, X: Any, history: Any = None, related: Any = None) -> Any:
        """Compute the selected features from raw rows.

        Parameters
        ----------
        X : DataFrame, dict, list of dict, array or sparse matrix of shape (n_samples, n_columns)
            After fitting on a frame, the columns of a frame or of dicts are matched by name, and
            only `selection_.inputs` are needed. Otherwise, the fitted columns in the same order.
        history : DataFrame or path, default=None
            As for `Selection.transform`, with the target named as `y` was. By default, the rows and
            targets that `fit` saw, which the transformer keeps if a feature needs them.
        related : dict, default=None
            As for `Selection.transform`. By default, the tables in the setting `related`.

        Returns
        -------
        ndarray, sparse matrix or DataFrame of shape (n_samples, n_features_out)
            Unless `encode_text` is set, text is a category with the training levels, in which an
            unseen level is missing. All else is float. It is the frame that `set_output` asked
            for, or else an array, which is sparse if `X` is. Only a frame can hold a category, so
            with one it is a pandas frame if `X` has named columns.

        Raises
        ------
        NotFittedError
            If `fit` has not been called.
        FeatsiftError
            If a column that the features need is absent, or of another type than in `fit`.

        Warns
        -----
        UserWarning
            If no feature was selected. The result then has no columns.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsift import FeatureSifter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> sifter = FeatureSifter(max_features=2, operators="", cv=2).fit(X, y)
        >>> features = sifter.set_output(transform="pandas").transform(X[["bmi", "s5"]].head(2))
        >>> features["bmi"].tolist()
        [32.1, 21.6]
        """
        check_is_fitted(self)
        goes_by_name = hasattr(self, "feature_names_in_")
        if not (is_stream(X) and goes_by_name and self.selection_.features):
            X = reading.collect(X)
        if goes_by_name and (is_stream(X) or are_records(X) or _has_names(X)):
            rows = X
        elif isinstance(table := self._table(X, reset=False), SparseTable):
            return self._present(self.selection_._compute_blocks(table), X)
        else:
            rows = table.frame
        if not self.selection_.features:
            return self._present([pl.DataFrame(height=reading.convert(rows).frame.height)], X)
        history = self._on_record.history if history is None else history
        related = {**(self._on_record.related or {}), **(related or {})}
        return self._present([self.selection_.transform(rows, history=history, related=related)], X)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Get the columns of `X` that the features are computed from.

        These are not the columns of `transform`, which are in another order, and of which some may
        combine several inputs.

        Parameters
        ----------
        indices : bool, default=False
            Whether to return the columns' positions in place of a mask.

        Returns
        -------
        ndarray
            A Boolean mask over the columns of `X`, or the positions at which it is true.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsift import FeatureSifter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> sifter = FeatureSifter(max_features=2, operators="", cv=2).fit(X, y)
        >>> list(X.columns[sifter.get_support()])
        ['bmi', 's5']
        >>> sifter.get_support(indices=True).tolist()
        [2, 8]
        """
        check_is_fitted(self)
        inputs = set(self.selection_.inputs)
        mask = np.array([name in inputs for name in self._columns], bool)
        return np.flatnonzero(mask) if indices else mask

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Get the names of the columns of `transform`, the most useful first.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Names for the columns of a fitted array, in place of `x0`, `x1`, ... After fitting on a
            frame, they must equal `feature_names_in_`.

        Returns
        -------
        ndarray of str
            The names. With `encode_text="onehot"`, a text feature has one for each level, as
            `column_level`. Characters that a booster refuses are replaced, as in `count(a; b)`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsift import FeatureSifter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> sifter = FeatureSifter(max_features=2, operators="", cv=2).fit(X.to_numpy(), y)
        >>> sorted(sifter.get_feature_names_out())
        ['x2', 'x8']
        >>> sorted(sifter.get_feature_names_out(X.columns))
        ['bmi', 's5']
        """
        check_is_fitted(self)
        names = self.selection_.features
        labels = names if input_features is None else self._relabelled(list(input_features))
        if self._encoding != "onehot":
            return np.array(name_for_model(labels), object)
        result: list[str] = []
        for name, label in zip(names, labels, strict=True):
            if name in self._levels:
                result += make_distinct(
                    [f"{label}_{x}" for x in self._levels[name]], labels + result
                )
            else:
                result.append(label)
        return np.array(name_for_model(result), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    @restoring_filters()
    def _table(self, X: Any, *, reset: bool) -> reading.Table | SparseTable:
        """`X` in Polars, its columns named by position unless it has names that fit knows."""
        X = reading.collect(X)
        if are_records(X) and len(X):
            X = reading.convert(X).frame
        if reading.is_file(X):
            raise FeatsiftError("X must be a frame or an array. Read a file with read_table first.")
        try:
            if not hasattr(X, "columns"):
                X = check_array(
                    np.array(X, object) if isinstance(X, list) else X,  # or numbers become text
                    accept_sparse=True,
                    dtype=None,
                    ensure_all_finite=False,
                    ensure_min_samples=2 if reset else 1,
                    estimator=self,
                )
            validate_data(self, _with_names(X), reset=reset, skip_check_array=True)
        except ValueError as error:
            raise FeatsiftError(str(error)) from error
        if is_sparse(X):
            return SparseTable.of(X, None if reset else self._columns)
        table = reading.convert(X, reading.Expected(text=as_names(self.categorical)))
        if reset and _has_names(X):
            return table
        names = [f"x{i}" for i in range(table.frame.width)] if reset else self._columns
        columns = dict(zip(names, table.frame, strict=True))
        categories = {name for name, each in columns.items() if each.name in table.categories}
        return reading.Table(pl.DataFrame(columns), categories=frozenset(categories))

    def _present(self, blocks: Iterable[pl.DataFrame], X: Any) -> Any:
        """The features, which come in blocks of rows, as `encode_text` and `set_output` ask."""
        if not self.selection_.features:
            warnings.warn("No feature was selected: see selection_.warnings.", stacklevel=4)
        return self._contained(map(self._encode_block, blocks), X)

    def _encode_block(self, features: pl.DataFrame) -> pl.DataFrame:
        if not features.width:
            return features
        columns = [part for each in features for part in self._encoded(each)]
        return pl.DataFrame(dict(zip(self.get_feature_names_out(), columns, strict=True)))

    def _encoded(self, series: pl.Series) -> list[pl.Series]:
        levels = self._levels.get(series.name)
        values = for_model(series.alias(""), levels)
        if levels is not None and self._encoding == "onehot":
            return [values.eq_missing(level).cast(pl.Float64) for level in levels]
        if levels is not None and self._encoding == "ordinal":
            return [values.to_physical().cast(pl.Float64).fill_null(-1)]
        return [values]

    def _contained(self, blocks: Iterable[pl.DataFrame], X: Any) -> Any:
        """What `set_output` asked for. By way of an array, text would spoil every dtype."""
        chosen = getattr(self, "_sklearn_output_config", {})
        container = chosen.get("transform", get_config()["transform_output"])
        if is_sparse(X) and container == "default":
            return to_matrix(blocks, like=X)
        features = pl.concat(blocks)
        if not features.width and container != "polars":
            return np.empty((features.height, 0))
        has_categories = bool(self._levels) and self._encoding is None
        is_named = hasattr(self, "feature_names_in_") and not isinstance(X, np.ndarray)
        # Not Polars by default, whose categories LightGBM cannot read.
        if container == "pandas" or (container == "default" and has_categories and is_named):
            frame = to_pandas(features)
            return frame.set_axis(X.index) if hasattr(X, "iloc") else frame
        return features if container == "polars" else features.to_numpy(writable=True)

    def _relabelled(self, inputs: list[str]) -> list[str]:
        """The features' names, had the columns of an array been called `inputs`."""
        if hasattr(self, "feature_names_in_"):
            if inputs != list(self.feature_names_in_):
                raise FeatsiftError("input_features is not equal to feature_names_in_.")
            return self.selection_.features
        if len(inputs) != self.n_features_in_:
            raise FeatsiftError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(inputs)}."
            )
        renamed = dict(zip(self._columns, map(str, inputs), strict=True))
        return make_distinct([_label(feature, renamed) for feature in self.selection_._chosen], [])


def _keep_needed(tables: OtherRows, selection: Selection) -> OtherRows:
    """Only the columns that the features read, since a pickle of the transformer holds them."""
    needed = selection._derived.tables if selection._derived else {}
    frames = {name: tables.get(name).select(map(column, each)) for name, each in needed.items()}
    return OtherRows(frames.pop(OWN, None), frames)


def _label(feature: Feature, renamed: dict[str, str]) -> str:
    """The feature's name, with each input that it spells out renamed."""
    if feature.kind in ("component", "formula"):
        return feature.name
    inputs = sorted(feature.inputs, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, inputs)), lambda found: renamed[found[0]], feature.name)


def _has_names(X: Any) -> bool:
    labels = getattr(_with_names(X), "columns", None)
    return labels is not None and all(isinstance(label, str) for label in labels)


def _with_names(X: Any) -> Any:
    """A frame in place of an Arrow table, whose `columns` are its values and not their names."""
    if not hasattr(X, "column_names"):
        return X
    return reading.convert(X.slice(0, 0)).frame


def _list_levels(values: pl.Series, dtype: pl.DataType | None) -> list[str]:
    """In the order of an ordered category, or else sorted."""
    levels = values.alias("").cast(pl.String).drop_nulls().unique()
    return (levels.cast(dtype) if isinstance(dtype, pl.Enum) else levels).sort().to_list()


# Scikit-learn reads an estimator's parameters, and their defaults, from this signature.
FeatureSifter.__init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in {"encode_text": None, **_DEFAULTS}.items()
    ]
)
