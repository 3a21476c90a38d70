"""The features to train a model on."""

from typing import Any

import polars as pl

from featsift import reading
from featsift.data.dataset import CheckedData
from featsift.dataflows.artifact import artifact
from featsift.model_selection.cross_fitting import find_out_of_fold
from featsift.selection import Selection, rows
from featsift.selection.fitted_rows import OutOfFold
from featsift.selection.other_rows import OtherRows


@artifact("selection", internal=True)
def out_of_fold(extended_data: CheckedData, selection: Selection) -> OutOfFold:
    """The values of the cross-fitted features, for each row from other rows alone."""
    return find_out_of_fold(extended_data, selection._chosen)


@artifact("selection")
def training_features(
    data: Any,
    read_options: reading.ReadOptions,
    checked_data: CheckedData,
    selection: Selection,
    out_of_fold: OutOfFold,
) -> pl.DataFrame:
    """The selection's features for every row of `data`, out of fold where `cross_fit` needs it."""
    source = reading.with_options(data, read_options)
    features, _ = selection._compute(source, OtherRows.of(checked_data.record), out_of_fold)
    return rows.collected(selection._with_categories(features))
