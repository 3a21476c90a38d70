"""The target: which task it sets, and its values as numbers."""

import math
from typing import Any

import numpy as np
import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.types import as_floats, type_of

MOST_INFERRED_CLASSES = 10
MOST_CLASSES = 200


def is_present(series: pl.Series) -> np.ndarray:
    """Which rows have a value: not null, NaN, ±inf or empty text."""
    kind, values = type_of(series.dtype), series.alias("")
    if kind is None:
        raise FeatsiftError(
            f"{series.name!r} holds {series.dtype} values. Use a column of numbers, text or dates."
        )
    if kind == "text":
        return (values.cast(pl.String) != "").fill_null(False).to_numpy()
    return np.isfinite(as_floats(values).to_numpy())


def encode_target(series: pl.Series, task: str | None) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Floats and no classes for regression; class positions and the labels for classification."""
    name, kind = series.name, type_of(series.dtype)
    values = series.alias("").cast(pl.String) if kind == "text" else series.alias("")
    distinct = values.n_unique()
    if distinct < 2:
        raise FeatsiftError(
            f"the target {name!r} is {values[0]!r} in every row, so there is nothing to predict. "
            "Name a column that varies."
        )
    numbers = None if kind == "text" else as_floats(values).to_numpy()
    whole = numbers is None or distinct == 2 or bool((numbers == np.round(numbers)).all())
    if task is None:
        few = whole and distinct <= MOST_INFERRED_CLASSES and values.is_duplicated().all()
        labels = kind in ("text", "boolean") or distinct == 2
        task = "classification" if labels or few else "regression"
    fits_classes = whole and distinct <= min(MOST_CLASSES, max(2, len(values) // 2))
    if task == "regression":
        if numbers is None:
            fix = "Use task 'classification', or make" if fits_classes else "Make"
            raise FeatsiftError(
                f"the target {name!r} holds text such as {values[0]!r}, so it cannot be a "
                f"regression target. {fix} it a number."
            )
        if not 1e-100 < np.abs(numbers).max() < 1e100:
            raise FeatsiftError(
                f"the target {name!r} cannot be squared in these units. Rescale it."
            )
        return numbers, ()
    if not fits_classes:
        fix = "Name a column of classes" if numbers is None else "Use task 'regression'"
        raise FeatsiftError(
            f"the target {name!r} has {distinct:,} distinct values in {len(values):,} rows, so it "
            f"looks continuous or unique, not like classes. {fix}, or merge its values into a "
            "few words or whole numbers."
        )
    return values.rank("dense").to_numpy().astype(np.intp) - 1, tuple(values.unique().sort())


def winsorize(y: np.ndarray) -> np.ndarray:
    """A numeric target, with any value far beyond the middle 98% clipped to twice that range."""
    places = [math.ceil(0.01 * (len(y) - 1)), math.floor(0.99 * (len(y) - 1))]
    low, high = np.sort(y)[places]
    reach = 2 * (high - low)
    return y.clip(low - reach, high + reach) if reach > 0 else y
