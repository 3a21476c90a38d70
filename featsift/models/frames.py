"""The checked data as a pandas frame, for an estimator that picks columns by name or by type.

pandas is imported only when such an estimator is fitted.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.models import composition

_NUMBER = "float64"
_TIMESTAMP = "datetime64[us]"
_TAKE_MATRICES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
_REFUSED_IN_NAMES = re.compile(r'[][{}<,:"]')  # by LightGBM or XGBoost


def wants_frame(model: Any) -> bool:
    """Whether it shows in the estimator's parameters that a matrix would not do."""
    from sklearn.compose import make_column_selector

    parts = composition.list_first_parts(model)
    choices = composition.list_column_choices(parts)
    return (
        any(isinstance(choice, make_column_selector) for choice in choices)
        or any(composition.is_from(part, "skrub") for part in parts)
        or bool(composition.list_names(model))
    )


def may_want_frame(model: Any) -> bool:
    """Whether it holds code that declares nothing of its input: a function, or an unknown class."""
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import FunctionTransformer

    return any(
        isinstance(part, ColumnTransformer | FunctionTransformer)
        or type(part).__module__.partition(".")[0] not in _TAKE_MATRICES
        for part in composition.list_parts(model)
    )


@dataclass(frozen=True)
class Dtypes:
    """How each type of column must be stored for this estimator's selectors to find it."""

    by_type: dict[str, str]  # any other type is a float
    named: frozenset[str]  # the columns that the estimator names
    as_strings: frozenset[str]  # CatBoost's categories, which may be neither floats nor missing
    text_as_strings: bool

    @classmethod
    def choose(cls, model: Any) -> "Dtypes":
        parts = composition.list_first_parts(model)
        selectors = [each for each in composition.list_column_choices(parts) if callable(each)]
        named = frozenset(composition.list_names(model))
        takes_anything = not (selectors or named) or any(
            composition.is_from(part, "skrub") for part in parts
        )

        def is_singled_out(dtype: str, *others: str) -> bool:
            return any(
                _picks(selector, dtype) and not any(_picks(selector, other) for other in others)
                for selector in selectors
            )

        kinds = ["object", "category", "string"]
        # The user's own code is likelier to have been written for strings.
        if _takes_categories(model) and (selectors or wants_frame(model)):
            kinds = ["category", "object", "string"]
        text = next((kind for kind in kinds if is_singled_out(kind, _NUMBER)), kinds[0])
        by_type = {"text": text}
        for name, dtype in (("integer", "int64"), ("boolean", "bool")):
            if is_singled_out(dtype, _NUMBER):
                by_type[name] = dtype
        if takes_anything or is_singled_out(_TIMESTAMP, _NUMBER, text):
            by_type |= {"date": _TIMESTAMP, "datetime": _TIMESTAMP}
        boosters = [part for part in parts if composition.is_from(part, "catboost")]
        declared = (each.get_params().get("cat_features", ()) for each in boosters)
        as_strings = frozenset(name for names in declared for name in composition.read_names(names))
        return cls(by_type, named, as_strings, bool(boosters))


def _picks(selector: Callable[[Any], Any], dtype: str) -> bool:
    """Whether a ColumnTransformer's selector picks a column of this dtype."""
    import pandas
    from sklearn.compose import make_column_selector

    if isinstance(selector, make_column_selector):  # less its pattern, which is about names
        selector = make_column_selector(
            dtype_include=selector.dtype_include, dtype_exclude=selector.dtype_exclude
        )
    probe = pandas.DataFrame({"probe": [0]}).astype(dtype)
    try:
        picked = list(selector(probe))
    except (LookupError, AttributeError, TypeError):  # a function that expects certain columns
        return False
    return any(each == "probe" or each is True or each is np.True_ for each in picked)


def _takes_categories(model: Any) -> bool:
    """Whether a part treats pandas' `category` as such, and would refuse or parse strings."""
    return any(
        composition.is_from(part, library) or hasattr(part, "categorical_features")
        for part in composition.list_parts(model)
        for library in ("lightgbm", "xgboost", "skrub")
    )


@dataclass(frozen=True)
class Framer:
    """Turns matrices with the columns of `train` into frames."""

    train: CheckedData
    dtypes: Dtypes

    @cached_property
    def labels(self) -> list[str]:
        """The columns' names, made unique, since the shadow test passes copies of a column."""
        raw = set(self.train.summary.columns)
        labels: dict[str, None] = {}
        for column in self.train.columns:
            label = column.name if column.name in raw else _REFUSED_IN_NAMES.sub("_", column.name)
            while label in labels or (label != column.name and label in raw):
                label += "'"
            labels[label] = None
        return list(labels)

    def narrow(self, model: Any) -> None:
        """Change a copy of the estimator so that it asks for no column but these."""
        by_name: dict[str, list[str]] = {name: [] for name in self.train.summary.columns}
        for column, label in zip(self.train.columns, self.labels, strict=True):
            by_name.setdefault(column.name, []).append(label)
        text = [self.labels[at] for at in np.flatnonzero(self.train.is_text)]
        composition.narrow(model, by_name, text)

    def build(self, X: np.ndarray) -> Any:
        """Numbers in their own units, text by its levels, and missing values as they are."""
        import pandas

        columns = zip(self.labels, self.train.columns, X.T, strict=True)
        return pandas.DataFrame(
            {label: self._convert(each, codes) for label, each, codes in columns}
        )

    def build_imputed(self, X: np.ndarray) -> Any:
        """As `build`, with the training rows' median or commonest level for a missing value."""
        return self.build(np.where(np.isnan(X), self._typical, X))

    @cached_property
    def _typical(self) -> np.ndarray:
        typical = []
        for codes, is_text in zip(self.train.X.T, self.train.is_text, strict=True):
            present = codes[~np.isnan(codes)] if not np.isnan(codes).all() else np.zeros(1)
            typical.append(
                np.bincount(present.astype(np.intp)).argmax() if is_text else np.median(present)
            )
        return np.array(typical, float)

    def _convert(self, column: Column, codes: np.ndarray) -> Any:
        import pandas

        dtypes = self.dtypes
        dtype = dtypes.by_type.get(column.type, _NUMBER)
        if column.type == "text":
            positions = np.nan_to_num(codes, nan=-1).astype(np.intp)
            if dtypes.text_as_strings:
                return pandas.Series(_look_up(column.levels, positions, "nan"), dtype=object)
            if dtype == "category":
                return pandas.Categorical.from_codes(positions, column.levels)
            return pandas.Series(_look_up(column.levels, positions, np.nan), dtype=dtype)
        values = column.numbers(codes)
        if column.name in dtypes.as_strings:
            return pandas.Series(values.astype(str), dtype=object)
        is_date = column.type in ("date", "datetime")
        if dtype == _TIMESTAMP or (is_date and column.name in dtypes.named):
            return column.restore(codes).to_pandas()
        # As in pandas itself, whole numbers and booleans are floats if a value is missing.
        is_whole = np.isfinite(values).all() and (np.abs(values) < 2.0**63).all()
        return values.round().astype(dtype) if dtype != _NUMBER and is_whole else values


def _look_up(levels: Sequence[str], positions: np.ndarray, missing: object) -> np.ndarray:
    return np.array([*levels, missing], object)[positions]
