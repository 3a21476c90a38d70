"""The `tuned_model` artifact: fitted boosters behind a selection, so that it takes raw rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.features.types import as_floats
from featsift.reading.sparse import is_sparse
from featsift.selection import Selection


class TunedModel:
    """The mean of the best trials' boosters, each refitted on every row.

    It holds no score: the search's folds chose both the features and the parameters, so their
    scores would promise more than new rows will give.
    """

    def __init__(
        self,
        selection: Selection,
        train: CheckedData,
        members: Sequence[Callable[[np.ndarray], np.ndarray]],
        *,
        parameters: Sequence[dict[str, Any]],
        trials: int,
        metric: str,
        warnings: Sequence[str],
    ) -> None:
        self.selection, self.trials, self.metric = selection, trials, metric
        self.parameters, self.warnings = list(parameters), list(warnings)
        self.classes_ = np.array(train.classes)
        self._columns, self._members = train.columns, tuple(members)
        self._constant = np.average(train.outcomes(), axis=0, weights=train.weights)

    def predict(self, data: Any, **options: Any) -> np.ndarray:
        """A value or a class label for each raw row. The arguments are those of `read_table`."""
        output = self._output(data, options)
        return self.classes_[output.argmax(axis=1)] if len(self.classes_) else output[:, 0]

    def predict_proba(self, data: Any, **options: Any) -> np.ndarray:
        """Each raw row's probability of each of `classes_`."""
        if not len(self.classes_):
            raise FeatsiftError("a regression model has no class probabilities. Call predict.")
        return self._output(data, options)

    def __repr__(self) -> str:
        if not self._members:
            return "TunedModel(a constant, as no feature was selected)"
        text = (
            f"TunedModel(features={len(self._columns)}, boosters={len(self._members)}, "
            f"trials={self.trials}, metric={self.metric!r})"
        )
        return "\n".join([text, *(f"warning: {warning}" for warning in self.warnings)])

    def _output(self, data: Any, options: dict[str, Any]) -> np.ndarray:
        if is_sparse(data):
            data = self.selection._open(data)[0]  # the inputs alone, dense
        features = self.selection.transform(data, **options)
        if isinstance(features, pl.LazyFrame):
            features = features.collect()
        if not self._members or not features.height:
            return np.tile(self._constant, (features.height, 1))
        X = np.column_stack([_codes(features[column.name], column) for column in self._columns])
        return np.mean([member(X) for member in self._members], axis=0).reshape(len(X), -1)


def _codes(series: pl.Series, column: Column) -> np.ndarray:
    """New values, coded as the training rows were. A level not seen there is missing."""
    values = series.alias("")
    if column.type == "text":
        values = values.cast(pl.Enum(column.levels), strict=False).to_physical()
    return (as_floats(values).to_numpy() - column.offset) / column.scale
