"""The rows that a cross-fitted selection learned from, whose plain values leak their target."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from featsift.features.feature import Feature, inputs_of
from featsift.features.types import ARITHMETIC, column

MARKED_ROWS = 32  # the first fitted rows, whose digest is saved
INSPECTED_ROWS = 20_000
_BY_CHANCE = 1e-4
_ROW = "\0row"  # a name that no file's column has


def find_cross_fitted(features: Sequence[Feature]) -> list[Feature]:
    return [each for each in features if each.parameters.get("fit", {}).get("cross_fit")]


@dataclass(frozen=True)
class OutOfFold:
    """The cross-fitted features' values for the rows that they learned from."""

    rows: pl.Series  # their numbers in the table
    values: pl.DataFrame

    def substitute(self, features: pl.LazyFrame) -> pl.LazyFrame:
        """The features of the whole table, with these values in their places."""
        if not self.values.width:
            return features
        row = pl.col(_ROW).cast(self.rows.dtype)
        replaced = (
            row.replace_strict(self.rows, values, default=column(values.name)).alias(values.name)
            for values in self.values
        )
        return features.with_row_index(_ROW).with_columns(replaced).drop(_ROW)


def list_marks(features: Sequence[Feature], types: Mapping[str, str]) -> list[Feature]:
    """What tells rows apart: the cross-fitted features, and the numeric inputs of all."""
    numeric = [Feature.raw(name) for name in inputs_of(features) if types[name] in ARITHMETIC]
    return [*find_cross_fitted(features), *numeric]


def mark(rows: Sequence[int], marks: pl.DataFrame) -> dict[str, Any]:
    """What is saved to know these rows again, given their values of `list_marks`.

    Each column has a digest of its own, since another size of the frontier has other columns.
    """
    return {"rows": list(rows), "digests": {each.name: _digest(each) for each in marks}}


def _digest(values: pl.Series) -> str:
    # In single precision, since the checked data may differ from the table in the last digit.
    rounded = values.alias("").cast(pl.Float64).cast(pl.Float32)
    text = repr([None if value is None else value + 0.0 for value in rounded])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def look_fitted(first: pl.DataFrame, features: Sequence[Feature], saved: Mapping[str, Any]) -> bool:
    """Whether a table's first rows, as values of `list_marks`, are among the fitted ones.

    They are if the marked rows are in their places. In any other order they show by having no
    unseen level, where so many new rows would all but surely have one.
    """
    rows = [row for row in saved.get("rows", []) if row < first.height]
    if rows and set(map(_digest, first[rows])) <= set(saved.get("digests", {}).values()):
        return True
    return any(
        (1 - each.parameters["fit"].get("unseen_share", 0)) ** first.height < _BY_CHANCE
        and (first[each.name] != each.parameters["default"]).all()
        for each in find_cross_fitted(features)
    )
