"""The rows that a cross-fitted selection learned from, whose plain values leak their target."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from featsift.features.feature import Feature
from featsift.features.types import column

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
